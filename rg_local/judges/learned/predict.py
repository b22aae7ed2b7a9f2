"""From evidence and weights to steps and edges. These functions are pure and deterministic."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rg_local.judges.learned.arrays import Floats, Integers, logit, sigmoid
from rg_local.judges.learned.boundaries import boundary_columns, segment
from rg_local.judges.learned.edges import POOLED, Links, step_pairs
from rg_local.judges.learned.evidence import Evidence
from rg_local.judges.learned.links import candidates
from rg_local.judges.learned.network import Layer, Network
from rg_local.judges.learned.weights import Decision, Weights

__all__ = ["Edges", "Evidence", "decide", "step_edges", "step_starts", "unit_links"]

_LARGEST_SHIFT = 1.0
_MARGIN = 0.1
"""If there is room, scores stay this far from the threshold, in log-odds."""


@dataclass(frozen=True)
class Edges:
    """What the judge says of some pairs of steps, with one value a pair in each array."""

    score: Floats
    """How likely an edge is, from 0 to 1, whatever its sign. The thresholds apply to this."""
    sign: Integers
    """The sign that the edge is given: 1 for support and -1 for contradiction."""
    sign_probability: Floats
    """The probability that this sign is right, given that there is an edge. Contradictions are
    rare, and too few are found if they must be the likelier sign, so this can be below 0.5."""


def step_starts(evidence: Evidence, weights: Weights, target: int) -> list[int]:
    """Returns the first unit of each step. The number of steps is near the target."""
    if evidence.units == 1:
        return [0]
    columns = boundary_columns(evidence, weights.state_components)
    log_odds = logit(weights.boundary.probabilities(columns)[:, 0])
    return segment(log_odds, target, weights.step_cost)


def step_edges(evidence: Evidence, starts: Sequence[int], weights: Weights) -> Edges:
    """Judges every pair of the steps that begin at `starts`, in the order of `np.triu_indices`.

    A pair with no candidate link between its units has a score of 0 and a sign probability of 0.5.
    """
    if not len(starts) or starts[0] or any(a >= b for a, b in pairwise([*starts, evidence.units])):
        raise ValueError("The starts must be units of the trace, in ascending order from 0.")
    steps = len(starts)
    count = steps * (steps - 1) // 2
    edges = Edges(np.zeros(count), np.ones(count, dtype=np.int64), np.full(count, 0.5))
    if not count:
        return edges
    links = unit_links(evidence, weights.link, weights.state_components)
    pairs = step_pairs(evidence, links, starts)
    distance = pairs.targets - pairs.sources
    judged = decide(
        weights.edge.probabilities(pairs.columns)[:, 0],
        weights.sign.probabilities(pairs.columns | pairs.wording)[:, 0],
        weights.decision,
    )
    places = pairs.sources * (2 * steps - pairs.sources - 1) // 2 + distance - 1
    edges.score[places] = judged.score
    edges.sign[places] = judged.sign
    edges.sign_probability[places] = judged.sign_probability
    return edges


def unit_links(evidence: Evidence, network: Network, components: Layer | None) -> Links:
    """Returns the probabilities of the candidate links of a trace with at least two units."""
    sources, targets, outputs, pooled = [], [], [], []
    for block in candidates(evidence, components):
        sources.append(block.sources)
        targets.append(block.targets)
        outputs.append(network.probabilities(block.columns))
        pooled.append([block.columns[name] for name in POOLED])
    probability, contradicts = np.concatenate(outputs).T
    columns = dict(zip(POOLED, np.concatenate(pooled, axis=1), strict=True))
    return Links(
        np.concatenate(sources), np.concatenate(targets), probability, contradicts, columns
    )


def decide(edge: Floats, contradicts: Floats, decision: Decision) -> Edges:
    """Turns one trace's probabilities of an edge, and of its contradicting, into a judgement.

    The whole score goes to one sign. If it were split between the two, a sure edge of unsure sign
    would have a weight near 0 and vanish.
    """
    log_odds = logit(edge)
    is_contradiction = edge * contradicts >= decision.contradiction_cut
    contradicts = decision.calibrated(contradicts)
    return Edges(
        score=sigmoid(log_odds + _shift(log_odds, decision)),
        sign=np.where(is_contradiction, -1, 1),
        sign_probability=np.where(is_contradiction, contradicts, 1 - contradicts),
    )


def _shift(log_odds: Floats, decision: Decision) -> float:
    """Returns the least change of log-odds that lets the expected number of edges pass.

    With one threshold on plain probabilities, a trace with many unsure pairs gets too few or too
    many edges, and its density is biased. The shift leaves the order of the pairs as it is.
    """
    wanted = min(round(decision.edges_per_expected * sigmoid(log_odds).sum()), len(log_odds))
    ranked = np.concatenate([[np.inf], -np.sort(-log_odds), [-np.inf]])
    last_in, first_out = ranked[wanted], ranked[wanted + 1]
    margin = min(_MARGIN, (last_in - first_out) / 2)
    threshold = logit(np.array(decision.threshold))
    shift = np.clip(0, threshold - last_in + margin, threshold - first_out - margin)
    return float(np.clip(shift, -_LARGEST_SHIFT, _LARGEST_SHIFT))
