"""Suggests thresholds, and tests the suggestion on traces that it has not seen. Pure functions."""

from collections.abc import Sequence

import numpy as np

from rg_local.calibration.measures import Edges, Floats, edge_measures, f1_parts
from rg_local.method.votes import threshold
from rg_local.util.records import Estimate, Record

GRID = [step / 20 for step in range(1, 21)]
FEWEST_TRACES = 4


class Suggestion(Record):
    """The thresholds that score best on the labels."""

    tau_pos: float
    tau_neg: float
    held_out: dict[str, Estimate]
    """The scores when each trace gets the thresholds that suit all of the others."""
    edge_f1_gain: Estimate
    """Of those scores, over the present thresholds."""
    contradiction_f1_gain: Estimate


def suggest(
    weights: Sequence[Floats], true: Sequence[Edges], present: tuple[float, float]
) -> Suggestion | None:
    """Search a grid of thresholds, and score the choice by leaving each trace out in turn."""
    if len(true) < FEWEST_TRACES:
        return None
    # Nearest first, so that a tie leaves a threshold where it is.
    positives, negatives = (sorted({tau, *GRID}, key=lambda t: abs(t - tau)) for tau in present)
    traces = list(zip(weights, true, strict=True))
    edges = np.array(
        [
            [[f1_parts(threshold(w, p, n) != 0, t != 0) for p in positives] for n in negatives]
            for w, t in traces
        ]
    )
    contradictions = np.array(
        [[f1_parts(threshold(w, 1, n) < 0, t < 0) for n in negatives] for w, t in traces]
    )

    def choose(edge_parts: Floats, contradiction_parts: Floats) -> tuple[float, float]:
        """tau_neg for the best contradiction F1, and then tau_pos for the best edge F1."""
        negative = _best(contradiction_parts)
        return positives[_best(edge_parts[negative])], negatives[negative]

    totals = edges.sum(axis=0), contradictions.sum(axis=0)
    found = [
        threshold(w, *choose(totals[0] - edges[i], totals[1] - contradictions[i]))
        for i, w in enumerate(weights)
    ]
    scores = edge_measures(found, true)
    now = edge_measures([threshold(w, *present) for w in weights], true)
    tau_pos, tau_neg = choose(*totals)
    return Suggestion(
        tau_pos=tau_pos,
        tau_neg=tau_neg,
        held_out={name: s.estimate() for name, s in scores.items() if name.endswith("_f1")},
        edge_f1_gain=scores["edge_f1"].minus(now["edge_f1"]),
        contradiction_f1_gain=scores["contradiction_f1"].minus(now["contradiction_f1"]),
    )


def _best(parts: Floats) -> int:
    return int(np.argmax(parts[:, 0] / np.maximum(parts[:, 1], 1)))
