"""The evidence for a boundary, for a link between two units, and for an edge between two steps.

Each function gives named columns, which the weights of the same names multiply.
"""

from collections.abc import Sequence

import numpy as np

from rg_local.judges.encoder import reuse
from rg_local.judges.encoder.cues import Floats, unit_cues
from rg_local.steps.scoring import Embeddings

Columns = dict[str, Floats]


class Evidence:
    """The features of one trace."""

    def __init__(self, units: Sequence[str], embeddings: Embeddings) -> None:
        self.units = len(units)
        self.cues = unit_cues(units)
        # Without what all units share, which is the problem's topic.
        centred = embeddings.vectors - embeddings.vectors.mean(axis=0)
        self._vectors = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)
        self._reuse = {
            terms.__name__: reuse.Reuse(units, terms)
            for terms in (reuse.words, reuse.numbers, reuse.expressions)
        }
        self._reused = np.log1p(sum(index.introduced() for index in self._reuse.values()))

    def boundaries(self) -> Columns:
        """One row for each unit but the first."""
        vectors = self._vectors
        columns = {f"this_{name}": cue[1:] for name, cue in self.cues.items()}
        columns |= {f"previous_{name}": cue[:-1] for name, cue in self.cues.items()}
        columns["similarity"] = np.sum(vectors[1:] * vectors[:-1], axis=1)
        columns["wider_similarity"] = np.array(
            [
                vectors[max(0, unit - 3) : unit].mean(axis=0)
                @ vectors[unit : unit + 3].mean(axis=0)
                for unit in range(1, self.units)
            ]
        )
        return columns

    def links_to(self, target: int) -> Columns:
        """One row for each earlier unit."""
        distance = target - np.arange(target, dtype=np.float64)
        similarity = self._vectors[:target] @ self._vectors[target]
        later_best = np.append(np.maximum.accumulate(similarity[::-1])[::-1][1:], 0)
        columns = {
            "log_distance": np.log(distance),
            "next": (distance == 1) * 1.0,
            "next_but_one": (distance == 2) * 1.0,
            "similarity": similarity,
            # A unit is less likely to be the source if a nearer one says the same.
            "similarity_of_nearer": later_best,
            "best_similarity": np.full(target, similarity.max()),
            "source_is_early": 1 / (1 + np.arange(target)),
        }
        for kind, index in self._reuse.items():
            columns |= {f"{kind}_{name}": column for name, column in index.of(target).items()}
        for name, cue in self.cues.items():
            columns[f"source_{name}"] = cue[:target]
            columns[f"target_{name}"] = np.full(target, cue[target])
        # What is followed by a change of subject is a result, and results are what is cited.
        for name in ("moves_on", "objects", "checks", "formula"):
            columns[f"after_source_{name}"] = self.cues[name][1 : target + 1] * (distance > 1)
        for name in ("numbers_first", "numbers_last", "expressions_shared", "similarity"):
            columns[f"far_{name}"] = columns[name] * columns["log_distance"]
        columns["source_reused"] = self._reused[:target]
        for name in (
            "concludes",
            "refers_back",
            "checks",
            "uses",
            "answers",
            "formula",
            "switches",
        ):
            columns[f"far_{name}"] = self.cues[name][target] * columns["log_distance"]
        return columns


def pair_columns(links: Floats, contradictions: Floats, steps: Sequence[range]) -> Columns:
    """One row for each pair of steps, in the order of `np.triu_indices`.

    The arguments hold the expected numbers of links and of contradicting links between steps.
    """
    source, target = np.triu_indices(len(steps), 1)
    sizes = np.log([len(step) for step in steps])
    log_links = np.log(links[source, target] + 1e-4)
    return {
        "log_links": log_links,
        "log_contradictions": np.log(contradictions[source, target] + 1e-5),
        "neighbours": (target - source == 1) * 1.0,
        "log_distance": np.log(target - source),
        "log_sizes": sizes[source] + sizes[target],
        "source_is_first": (source == 0) * 1.0,
        "target_is_last": (target == len(steps) - 1) * 1.0,
        "log_steps": np.full(len(source), np.log(len(steps))),
        "log_links_of_source": np.log(np.triu(links, 1).sum(axis=1)[source] + 1e-4),
        "log_links_of_target": np.log(np.triu(links, 1).sum(axis=0)[target] + 1e-4),
    }
