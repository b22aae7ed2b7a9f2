"""Tells whether two steps are about the same problem at all.

In labelled traces nearly every step is linked to the next, so a network that is fitted on those
alone links any two neighbours, whatever they say. This one is fitted on traces into which other
problems' text was put, and no edge is likelier than it allows. Both judges share it.
"""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from rg_local.judges.learned.arrays import Columns, Floats, Integers, sum_by
from rg_local.judges.learned.network import Network
from rg_local.judges.learned.terms import TermIndex
from rg_local.util.records import Record

WEIGHTS = Path(__file__).with_name("relatedness.json")

KINDS = ("words", "phrases", "numbers", "expressions")

FEWEST_TERMS = 7
"""A step with fewer, such as "Wait, let me check that", would fit into any trace."""
FEWEST_IN_TRACE = 45
"""A trace with fewer terms is a few short sentences, which may share little and still follow."""

CommonTerms = Mapping[str, Mapping[str, float]]
"""For each kind, the weights of the terms that many problems share. Any other term weighs 1."""


class Relatedness(Record):
    """The fitted weights, which `scripts/fit-relatedness` rebuilds.

    The judges' own networks read these weights of terms too, so fit them again afterwards.
    """

    common_terms: dict[str, dict[str, float]]
    network: Network
    """Gives the probability that two steps belong together, from their `pair_columns`."""

    def of_pairs(
        self,
        terms: Mapping[str, TermIndex],
        starts: Sequence[int],
        sources: Integers,
        targets: Integers,
    ) -> tuple[Floats, Columns]:
        """Returns the probability that each pair belongs together, and the features behind it."""
        columns = pair_columns(terms, self.common_terms, starts, sources, targets)
        units = np.concatenate([terms[kind].unit for kind in ("words", "numbers", "expressions")])
        sizes = np.add.reduceat(np.bincount(units, minlength=terms["words"].units), starts)
        can_tell = np.minimum(sizes[sources], sizes[targets]) >= FEWEST_TERMS
        can_tell &= sizes.sum() >= FEWEST_IN_TRACE
        return np.where(can_tell, self.network.probabilities(columns)[:, 0], 1), columns


@functools.cache
def shipped_relatedness() -> Relatedness:
    """Loads the weights that ship with the package."""
    return Relatedness.model_validate_json(WEIGHTS.read_bytes())


def pair_columns(
    terms: Mapping[str, TermIndex],
    common_terms: CommonTerms,
    starts: Sequence[int],
    sources: Integers,
    targets: Integers,
) -> Columns:
    """Returns what the two steps of each pair share with each other, the rest and the question."""
    columns: Columns = {
        "log_distance": np.log(np.minimum(targets - sources, 12)),
        "log_steps": np.full(len(sources), np.log(min(len(starts), 30))),
    }
    for kind in KINDS:
        index, common = terms[kind], common_terms[kind]
        weights = np.array([common.get(name, 1) for name in index.names], dtype=np.float32)
        cosines, of_steps = _overlaps(index, weights, starts)
        columns[f"{kind}_cosine"] = cosines[sources, targets]
        columns[f"{kind}_continuity"] = np.full(len(sources), _continuity(index, weights))
        # How much steps share depends on the subject, so each is set against its trace's usual.
        table = np.array(list(of_steps.values()))
        usual = np.median(table, axis=1, keepdims=True)
        relative = np.log((table + 0.03) / (usual + 0.03))
        for role, rows in (
            ("usual", usual.repeat(len(sources), axis=1)),
            ("source", relative[:, sources]),
            ("target", relative[:, targets]),
        ):
            columns |= {
                f"{kind}_{role}_{name}": row for name, row in zip(of_steps, rows, strict=True)
            }
    return columns


def _overlaps(index: TermIndex, weights: Floats, starts: Sequence[int]) -> tuple[Floats, Columns]:
    """Returns the root of the cosine between each two steps, and the features of each step."""
    steps = len(starts)
    step_of = np.searchsorted(starts, index.unit, side="right") - 1
    keys, mentions = np.unique(index.term * steps + step_of, return_counts=True)
    term, step = np.divmod(keys, steps)
    steps_with = np.bincount(term, minlength=len(weights))
    others = steps_with[term] - 1
    weight = weights[term]
    total = sum_by(step, weight, steps) + 0.5

    # Only the terms of several steps need a column, which keeps the matrix small.
    shared, column = np.unique(term[others > 0], return_inverse=True)
    matrix = np.zeros((steps, len(shared)), dtype=np.float32)
    matrix[step[others > 0], column] = np.sqrt(weight[others > 0])
    cosines = np.sqrt(matrix @ matrix.T / np.sqrt(np.outer(total, total)))
    np.fill_diagonal(cosines, 0)

    def share(counted: Floats) -> Floats:
        return np.sqrt(sum_by(step, weight * counted, steps) / total)

    # The terms that run through a trace are its topic, and a foreign step lacks them.
    topical = weights * (steps_with / steps) ** 2 * (steps_with > 1)
    to_previous, across = np.diagonal(cosines, 1), np.diagonal(cosines, 2)
    return cosines, {
        "topic": np.sqrt(sum_by(step, topical[term], steps) / (topical.sum() + 0.1)),
        "near": np.maximum(np.append(to_previous, 0), np.append(0, to_previous)),
        # The two steps around an intruder resemble each other more than they resemble it.
        "bridged": np.concatenate([[0], across, [0]]),
        "own_topic": share((others == 0) * (mentions > 1) * 1.0),
        "size": np.log1p(total),
        "best": cosines.max(axis=1),
        "mean": cosines.sum(axis=1) / (steps - 1),
        "elsewhere": share((others > 0) * 1.0),
        "rare_elsewhere": share((others > 0) * (weight == 1.0) * 1.0),
        "asked": share(index.is_asked[term] * 1.0),
    }


def _continuity(index: TermIndex, weights: Floats) -> float:
    """Says how much more often a term recurs in the very next unit than it would by chance."""
    mentions = np.sort(index.term * (index.units + 1) + index.unit)
    recurs = mentions[1:][np.diff(mentions) == 1] // (index.units + 1)
    counts = np.bincount(index.term, minlength=len(weights))
    by_chance = weights @ (counts * (counts - 1)) / index.units
    return float(np.log((weights[recurs].sum() + 1) / (by_chance + 1)))
