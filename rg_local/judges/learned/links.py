"""Chooses the pairs of units that might be linked, and computes their features."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rg_local.judges.learned import attention_features
from rg_local.judges.learned.arrays import Columns, Floats, Integers, max_by, rank_by, sum_by
from rg_local.judges.learned.evidence import Evidence
from rg_local.judges.learned.network import Layer
from rg_local.judges.learned.terms import Shared

NEAREST = 24
"""Each unit's candidate sources are this many units before it, and those counted below."""
OPENING = 4
MOST_SIMILAR = 24
MOST_ATTENDED = 12

_TARGETS_AT_ONCE = 128

_OF_NEIGHBOURS = (
    *("formula", "item", "heading", "leads_in", "so", "concludes", "moves_on", "waits"),
    *("alternative", "length"),
)
_COUNTED_BETWEEN = (
    *("heading", "item", "concludes", "moves_on", "waits", "alternative", "checks", "answers"),
    *("plans", "equation", "faults", "leads_in", "closes_thinking", "repeats"),
)


@dataclass(frozen=True)
class CandidateLinks:
    """Pairs of units, ordered by target and then by source, with their features."""

    sources: Integers
    targets: Integers
    columns: Columns


def unit_columns(evidence: Evidence, components: Layer | None) -> Columns:
    """Returns the features of each unit. With `components`, they include the language model's."""
    columns = evidence.of_units()
    if components is not None:
        if evidence.attention is None:
            raise ValueError("These weights need evidence with attention.")
        columns |= attention_features.of_units(evidence.attention, components)
    return columns


def candidates(evidence: Evidence, components: Layer | None) -> Iterator[CandidateLinks]:
    """Yields the candidate links, a block of targets at a time, so that memory stays bounded."""
    of_units = unit_columns(evidence, components)
    for name in _OF_NEIGHBOURS:
        of_units[f"previous_{name}"] = np.append(0, of_units[name][:-1])
        of_units[f"next_{name}"] = np.append(of_units[name][1:], 0)
    unit_table = np.array(list(of_units.values()), dtype=np.float32)
    running = {name: np.cumsum(evidence.cues[name]) for name in _COUNTED_BETWEEN}
    running["text"] = np.cumsum(evidence.characters / 100)
    of_trace = evidence.of_trace()
    checked = _checked_units(evidence.cues)
    output = None if components is None else evidence.attention
    directions = None if output is None else attention_features.directions(output)

    for start in range(1, evidence.units, _TARGETS_AT_ONCE):
        block = range(start, min(start + _TARGETS_AT_ONCE, evidence.units))
        shared = {kind: index.shared(block) for kind, index in evidence.terms.items()}
        shares = None if output is None else attention_features.Shares(output, block)
        chosen = [_by_position(block, evidence.units), _most_similar(shared, evidence.units)]
        if shares is not None:
            chosen.append(shares.strongest(MOST_ATTENDED))
        keys = np.unique(np.concatenate(chosen))
        targets, sources = np.divmod(keys, evidence.units)

        columns = _distance_columns(sources, targets, running)
        # In a trace that loops, a unit depends on the latest copy of its source.
        columns["has_nearer_copy"] = (evidence.next_copy[sources] < targets) * 1.0
        columns["is_copy"] = (evidence.next_copy[sources] == targets) * 1.0
        # Separate checks of one result hang on that result, not on each other.
        columns["is_checked"] = (sources == checked[targets]) * 1.0
        columns["is_other_check"] = (sources > checked[targets]) * 1.0
        columns |= _term_columns(shared, keys, targets - start)
        for role, units in (("source", sources), ("target", targets)):
            rows = unit_table.take(units, axis=1)
            columns |= {f"{role}_{name}": row for name, row in zip(of_units, rows, strict=True)}
        columns |= {name: np.full(len(keys), value) for name, value in of_trace.items()}
        if shares is not None and directions is not None:
            columns |= shares.of_pairs(keys)
            cosine = np.einsum("ij,ij->i", directions[sources], directions[targets])
            columns["state_cosine"] = cosine
            columns |= _against_rivals("state", (1 + cosine) / 2, targets - start)
            columns |= _against_rivals("attention", columns["attention_mean"], targets - start)
        yield CandidateLinks(sources, targets, columns)


def _checked_units(cues: Columns) -> Integers:
    """For a unit that confirms something, the last one before it that does not. Else itself."""
    confirms = (cues["agrees"] > 0) & (cues["faults"] == 0)
    return np.maximum.accumulate(np.where(confirms, 0, np.arange(len(confirms))))


def _by_position(block: range, units: int) -> Integers:
    targets = np.array(block)[:, None]
    opening = np.tile(np.arange(OPENING), (len(block), 1))
    sources = np.hstack([targets - np.arange(1, NEAREST + 1), opening])
    return np.asarray((targets * units + sources)[(sources >= 0) & (sources < targets)])


def _most_similar(shared: dict[str, Shared], units: int) -> Integers:
    keys = np.concatenate([terms.keys for terms in shared.values()])
    parts = [terms.parts["cosine"] + terms.parts["first"] / 4 for terms in shared.values()]
    is_far = keys // units - keys % units > NEAREST
    distinct, pairs = np.unique(keys[is_far], return_inverse=True)
    similarity = sum_by(pairs, np.concatenate(parts)[is_far], len(distinct))
    return distinct[rank_by(distinct // units, similarity) < MOST_SIMILAR]


def _distance_columns(sources: Integers, targets: Integers, running: Columns) -> Columns:
    distance = targets - sources
    columns: Columns = {
        "log_distance": np.log(np.minimum(distance, 600)),
        "closeness": 1 / distance,
        "adjacent": (distance == 1) * 1.0,
    }
    for name, total in running.items():
        columns[f"between_{name}"] = 1 / np.sqrt(1 + total[targets - 1] - total[sources])
    return columns


def _term_columns(shared: dict[str, Shared], keys: Integers, groups: Integers) -> Columns:
    columns: Columns = {}
    for kind, terms in shared.items():
        columns |= {f"{kind}_{name}": np.sqrt(total) for name, total in terms.totals(keys).items()}
        cosine = columns[f"{kind}_cosine"]
        columns[f"{kind}_of_best"] = cosine / (
            max_by(groups, cosine, _TARGETS_AT_ONCE)[groups] + 0.05
        )
    similarity = np.mean([columns[f"{kind}_cosine"] for kind in shared], axis=0)
    columns["similarity"] = similarity
    return columns | _against_rivals("similarity", similarity, groups)


def _against_rivals(name: str, values: Floats, groups: Integers) -> Columns:
    """Compares a value between 0 and 1 with those of the same target's other sources."""
    # Lifting each group above the next lets one running maximum serve all of them.
    lifted = values - 2.0 * groups
    running = np.maximum.accumulate(lifted[::-1])[::-1]
    nearer = np.maximum(np.append(running[1:], -np.inf) + 2.0 * groups, 0)
    return {
        f"{name}_rank": 1 / (1 + rank_by(groups, values)),
        f"{name}_below_best": max_by(groups, values, _TARGETS_AT_ONCE)[groups] - values,
        f"{name}_above_nearer": values - nearer,
    }
