"""Gathers the links between units into features of pairs of steps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rg_local.judges.learned.arrays import Columns, Floats, Integers, find, max_by, rank_by, sum_by
from rg_local.judges.learned.evidence import Evidence
from rg_local.judges.learned.relatedness import KINDS, shipped_relatedness

POOLED = ("similarity", "words_cosine", "numbers_first", "sides_first", "phrases_cosine")
"""The features of links that are also pooled over each pair of steps."""


@dataclass(frozen=True)
class Links:
    """The candidate links of a trace, with what the link network says of them."""

    sources: Integers
    targets: Integers
    probability: Floats
    pooled: Columns


@dataclass(frozen=True)
class StepPairs:
    """The pairs of steps that have a candidate link between them, with their features."""

    sources: Integers
    targets: Integers
    columns: Columns
    related: Floats
    """The probability that the two steps are about the same problem."""


def step_pairs(evidence: Evidence, links: Links, starts: Sequence[int]) -> StepPairs:
    """Returns the features of the pairs of steps, of which there must be at least two."""
    steps = len(starts)
    sizes = np.diff([*starts, evidence.units])
    step_of = np.repeat(np.arange(steps), sizes)
    crossing = np.flatnonzero(step_of[links.sources] != step_of[links.targets])
    link_keys = step_of[links.sources[crossing]] * steps + step_of[links.targets[crossing]]
    keys, pair = np.unique(link_keys, return_inverse=True)
    source, target = np.divmod(keys, steps)

    novelty = _novelty(evidence, links)
    columns = _link_columns(links, novelty, crossing, pair)
    columns |= _graph_columns(source, target, steps, columns)
    columns["candidates"] = np.log(np.bincount(pair) / (sizes[source] * sizes[target]))
    columns["trace_echo"] = np.full(len(keys), novelty["echo"].mean())
    for role, step in (("source", source), ("target", target)):
        columns[f"{role}_size"] = np.log(np.minimum(sizes[step], 40))
        for name, values in novelty.items():
            columns[f"{role}_{name}"] = (sum_by(step_of, values, steps) / sizes)[step]
    related, shared = shipped_relatedness().of_pairs(evidence.terms, starts, source, target)
    for kind in KINDS:
        cosine = columns[f"{kind}_step_cosine"] = shared[f"{kind}_cosine"]
        for role, step in (("source", source), ("target", target)):
            mean = sum_by(step, cosine, steps) / np.maximum(np.bincount(step, minlength=steps), 1)
            columns[f"{kind}_above_{role}_mean"] = cosine - mean[step]
    return StepPairs(source, target, columns, related)


def _novelty(evidence: Evidence, links: Links) -> Columns:
    """Tells the units that say something new from those that echo an earlier one.

    In a trace that loops, every unit resembles many distant ones without depending on them.
    """
    return {
        "new_phrases": evidence.terms["phrases"].of_units()["new"],
        "new_expressions": evidence.terms["expressions"].of_units()["new"],
        "echo": max_by(links.targets, links.pooled["similarity"], evidence.units),
        "repeats": evidence.cues["repeats"],
    }


def _link_columns(links: Links, novelty: Columns, crossing: Integers, pair: Integers) -> Columns:
    """Pools the links at the places `crossing`, each of which belongs to a pair of steps."""
    units, counts = len(novelty["echo"]), np.bincount(pair)
    source, target = links.sources[crossing], links.targets[crossing]
    linked = links.probability[crossing]
    # A unit with no likely source anywhere still has one somewhere, so shares are evidence too.
    share = linked / (sum_by(links.targets, links.probability, units)[target] + 1e-3)
    is_leading = rank_by(links.targets, links.probability)[crossing] < 3
    new = np.maximum(novelty["new_phrases"], novelty["new_expressions"])[target]

    def total(values: Floats) -> Floats:
        return sum_by(pair, values, len(counts))

    def best(values: Floats) -> Floats:
        return max_by(pair, values, len(counts))

    columns = {
        "links": _log(total(linked)),
        "best_link": _log(best(linked)),
        "sure_links": _log(np.sqrt(total(linked**2))),
        "any_link": 1 - np.exp(total(np.log1p(-0.999 * linked))),
        "leading_links": _log(total(linked * is_leading)),
        "links_to_new": _log(total(linked * new)),
        "links_without_echo": _log(total(linked * (1 - novelty["echo"][target]) ** 2)),
        "link_shares": _log(total(share)),
        "best_share": _log(best(share)),
        "source_units": _log(_over_units(pair, source, linked, units)),
        "target_units": _log(_over_units(pair, target, linked, units)),
    }
    for name, values in links.pooled.items():
        columns[f"best_{name}"] = best(values[crossing])
        columns[f"mean_{name}"] = total(values[crossing]) / counts
    return columns


def _graph_columns(source: Integers, target: Integers, steps: int, pooled: Columns) -> Columns:
    """Describes each pair's place in the graph, and its links beside those of other pairs."""
    expected = np.exp(pooled["links"])
    distance = target - source
    far = expected * (distance > 1)
    columns: Columns = {
        "neighbours": (distance == 1) * 1.0,
        "next_but_one": (distance == 2) * 1.0,
        "log_distance": np.log(np.minimum(distance, 40)),
        "log_steps": np.full(len(source), np.log(min(steps, 40))),
        "source_is_first": (source == 0) * 1.0,
        "target_is_last": (target == steps - 1) * 1.0,
        "far_links_a_step": np.full(len(source), np.log(far.sum() / steps + 0.05)),
    }
    keys = source * steps + target
    for role, step, stride in (("source", source, steps), ("target", target, 1)):
        columns[f"{role}_links"] = _log(sum_by(step, expected, steps)[step])
        columns[f"{role}_far_links"] = _log(sum_by(step, far, steps)[step])
        columns[f"{role}_rank"] = 1 / (1 + rank_by(step, expected))
        columns[f"{role}_position"] = step / steps
        for side, offset in (("earlier", -stride), ("later", stride)):
            places, found = find(keys, keys + offset)
            beside = np.zeros(len(keys))
            beside[found] = expected[places[found]]
            columns[f"links_of_{side}_{role}"] = np.log(beside + 0.02)
    return columns


def _log(values: Floats) -> Floats:
    return np.asarray(np.log(values + 1e-3))


def _over_units(pair: Integers, unit: Integers, linked: Floats, units: int) -> Floats:
    """Sums each unit's best link, since a unit's links to one step tend to be alternatives."""
    keys, group = np.unique(pair * units + unit, return_inverse=True)
    return sum_by(keys // units, max_by(group, linked, len(keys)), 0)
