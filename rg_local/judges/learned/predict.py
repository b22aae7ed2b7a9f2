"""From evidence and weights to steps and edges. These functions are pure and deterministic."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rg_local.judges.learned.arrays import Floats, logit, sigmoid
from rg_local.judges.learned.boundaries import boundary_columns, segment
from rg_local.judges.learned.edges import POOLED, Links, step_pairs
from rg_local.judges.learned.evidence import Evidence
from rg_local.judges.learned.links import candidates
from rg_local.judges.learned.network import Layer, Network
from rg_local.judges.learned.weights import Decision, Weights

__all__ = ["Evidence", "decide", "step_edges", "step_starts", "unit_links"]

_LARGEST_SHIFT = 1.0
_MARGIN = 0.1
"""If there is room, scores stay this far from the threshold, in log-odds."""


def step_starts(evidence: Evidence, weights: Weights, target: int) -> list[int]:
    """Returns the first unit of each step. The number of steps is near the target."""
    if evidence.units == 1:
        return [0]
    columns = boundary_columns(evidence, weights.state_components)
    log_odds = logit(weights.boundary.probabilities(columns)[:, 0])
    return segment(log_odds, target, weights.step_cost)


def step_edges(evidence: Evidence, starts: Sequence[int], weights: Weights) -> Floats:
    """Scores every pair of the steps that begin at `starts`, in the order of `np.triu_indices`.

    A score says how likely an edge is. A pair with no candidate link between its units gets 0.
    """
    if not len(starts) or starts[0] or any(a >= b for a, b in pairwise([*starts, evidence.units])):
        raise ValueError("The starts must be units of the trace, in ascending order from 0.")
    steps = len(starts)
    scores = np.zeros((steps, steps))
    if steps > 1:
        links = unit_links(evidence, weights.link, weights.state_components)
        pairs = step_pairs(evidence, links, starts)
        edge = weights.edge.probabilities(pairs.columns)[:, 0]
        scores[pairs.sources, pairs.targets] = decide(edge, pairs.related, weights.decision)
    return scores[np.triu_indices(steps, 1)]


def unit_links(evidence: Evidence, network: Network, components: Layer | None) -> Links:
    """Returns the probabilities of the candidate links of a trace with at least two units."""
    sources, targets, outputs, pooled = [], [], [], []
    for block in candidates(evidence, components):
        sources.append(block.sources)
        targets.append(block.targets)
        outputs.append(network.probabilities(block.columns)[:, 0])
        pooled.append([block.columns[name] for name in POOLED])
    columns = dict(zip(POOLED, np.concatenate(pooled, axis=1), strict=True))
    return Links(np.concatenate(sources), np.concatenate(targets), np.concatenate(outputs), columns)


def decide(edge: Floats, related: Floats, decision: Decision) -> Floats:
    """Scores one trace's pairs by the probabilities of an edge, and of being related at all."""
    log_odds = logit(edge)
    return np.minimum(sigmoid(log_odds + _shift(log_odds, decision)), related)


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
