"""Gathers the links between units into features of pairs of steps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rg_local.judges.learned.arrays import Columns, Floats, Integers, find, max_by, rank_by, sum_by
from rg_local.judges.learned.evidence import Evidence

POOLED = ("similarity", "words_cosine", "numbers_first", "sides_first", "phrases_cosine")
"""The features of links that are also pooled over each pair of steps."""

_STEP_CUES = (
    "equation",
    "heading",
    "waits",
    "alternative",
    "checks",
    "answers",
    "faults",
    "agrees",
    "repeats",
)


@dataclass(frozen=True)
class Links:
    """The candidate links of a trace, with what the link network says of them."""

    sources: Integers
    targets: Integers
    probability: Floats
    contradicts: Floats
    """The probability that the link contradicts, given that there is one."""
    pooled: Columns


@dataclass(frozen=True)
class StepPairs:
    """The pairs of steps that have a candidate link between them, with their features."""

    sources: Integers
    targets: Integers
    columns: Columns


def step_pairs(evidence: Evidence, links: Links, starts: Sequence[int]) -> StepPairs:
    """Returns the features of the pairs of steps, of which there must be at least two."""
    steps = len(starts)
    sizes = np.diff([*starts, evidence.units])
    step_of = np.repeat(np.arange(steps), sizes)
    crosses = step_of[links.sources] != step_of[links.targets]
    from_unit, to_unit = links.sources[crosses], links.targets[crosses]
    keys, pair = np.unique(step_of[from_unit] * steps + step_of[to_unit], return_inverse=True)
    source, target = np.divmod(keys, steps)
    count = len(keys)

    linked = links.probability[crosses]
    opposed = linked * links.contradicts[crosses]
    expected, expected_opposed = sum_by(pair, linked, count), sum_by(pair, opposed, count)
    # A unit with no likely source anywhere still has one somewhere, so shares are evidence too.
    share = linked / (sum_by(links.targets, links.probability, evidence.units)[to_unit] + 1e-3)
    columns = {
        "links": _log(expected),
        "best_link": _log(max_by(pair, linked, count)),
        "sure_links": _log(sum_by(pair, linked**2, count) ** 0.5),
        "any_link": 1 - np.exp(sum_by(pair, np.log1p(-0.999 * linked), count)),
        "link_shares": _log(sum_by(pair, share, count)),
        "best_share": _log(max_by(pair, share, count)),
        "source_units": _log(_over_units(pair, from_unit, linked, evidence.units)),
        "target_units": _log(_over_units(pair, to_unit, linked, evidence.units)),
        "contradictions": _log(expected_opposed),
        "best_contradiction": _log(max_by(pair, opposed, count)),
        "any_contradiction": 1 - np.exp(sum_by(pair, np.log1p(-0.999 * opposed), count)),
        "contradiction_share": _log(expected_opposed / (expected + 1e-6)),
        "candidates": np.log(np.bincount(pair) / (sizes[source] * sizes[target])),
        "neighbours": (target - source == 1) * 1.0,
        "next_but_one": (target - source == 2) * 1.0,
        "log_distance": np.log(np.minimum(target - source, 40)),
        "log_steps": np.full(count, np.log(min(steps, 40))),
        "source_is_first": (source == 0) * 1.0,
        "target_is_last": (target == steps - 1) * 1.0,
    }
    for name, values in links.pooled.items():
        columns[f"best_{name}"] = max_by(pair, values[crosses], count)
        columns[f"mean_{name}"] = sum_by(pair, values[crosses], count) / np.bincount(pair)
    beside = {
        "earlier_source": -steps,
        "later_source": steps,
        "earlier_target": -1,
        "later_target": 1,
    }
    for name, offset in beside.items():
        places, found = find(keys, keys + offset)
        columns[f"links_of_{name}"] = np.log(
            np.append(expected, 0)[np.where(found, places, -1)] + 0.02
        )
    for role, step in (("source", source), ("target", target)):
        columns[f"{role}_links"] = _log(sum_by(step, expected, steps)[step])
        columns[f"{role}_contradictions"] = _log(sum_by(step, expected_opposed, steps)[step])
        columns[f"{role}_rank"] = 1 / (1 + rank_by(step, expected))
        columns[f"{role}_size"] = np.log(np.minimum(sizes[step], 40))
        columns[f"{role}_position"] = step / steps
        for name in _STEP_CUES:
            columns[f"{role}_{name}"] = (sum_by(step_of, evidence.cues[name], steps) / sizes)[step]
    columns |= {name: np.full(count, value) for name, value in evidence.of_trace().items()}
    return StepPairs(source, target, columns)


def _log(values: Floats) -> Floats:
    return np.asarray(np.log(values + 1e-3))


def _over_units(pair: Integers, unit: Integers, linked: Floats, units: int) -> Floats:
    """Sums each unit's best link, since a unit's links to one step tend to be alternatives."""
    keys, group = np.unique(pair * units + unit, return_inverse=True)
    return sum_by(keys // units, max_by(group, linked, len(keys)), 0)
