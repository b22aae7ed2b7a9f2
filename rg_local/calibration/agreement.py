"""How far two sets of graphs of the same traces agree. Pure functions over arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rg_local.calibration.measures import (
    METRICS,
    Edges,
    Floats,
    Pooled,
    interval,
    metric_pairs,
    resample,
)
from rg_local.util.records import Estimate


@dataclass(frozen=True)
class Sketch:
    """The parts of a graph that are compared: its number of units, step starts and edges."""

    units: int
    starts: list[int]
    edges: Edges


def boundary_agreement(one: Sequence[Sequence[int]], other: Sequence[Sequence[int]]) -> Estimate:
    """F1 between two sets of step starts, the first aside."""
    both = zip(one, other, strict=True)
    return Pooled.of(
        [(2 * len({*a[1:]} & {*b[1:]}), len(a) + len(b) - 2) for a, b in both]
    ).estimate()


def edge_agreement(one: Sequence[Sketch], other: Sequence[Sketch]) -> dict[str, Estimate]:
    """The share of both sides' edges that the other side has too: F1, if the steps are the same."""
    counts = np.array([_matches(a, b) + _matches(b, a) for a, b in zip(one, other, strict=True)])
    names = ("edge_f1", "far_f1", "contradiction_f1")
    return {name: Pooled(counts[:, index]).estimate() for index, name in enumerate(names)}


def _matches(own: Sketch, other: Sketch) -> Edges:
    """For all, far and contradicting edges: how many the other has too, of how many compared."""
    step_of_unit = np.searchsorted(other.starts, np.arange(own.units), side="right") - 1
    # Each step stands for the other side's step that holds most of its units.
    twin = [np.bincount(part).argmax() for part in np.split(step_of_unit, own.starts[1:])]
    theirs = other.edges[np.ix_(twin, twin)]
    # The other side can have no opinion on an edge that lies inside one of its steps.
    compared = (own.edges != 0) & np.not_equal.outer(twin, twin)
    kinds = [
        (compared, theirs != 0),
        (np.triu(compared, 2), theirs != 0),
        (compared & (own.edges < 0), theirs < 0),
    ]
    return np.array([(np.sum(mine & found), np.sum(mine)) for mine, found in kinds])


def metric_agreement(one: Sequence[Sketch], other: Sequence[Sketch]) -> dict[str, Estimate]:
    """Each metric's mean absolute difference and correlation between two sets of graphs."""
    found = {}
    edges = [sketch.edges for sketch in one], [sketch.edges for sketch in other]
    for name, values in metric_pairs(*edges, (*METRICS, "steps")).items():
        differences = Pooled.of([(abs(a - b), 1) for a, b in values])
        found[f"{name}_difference"] = differences.estimate()
        found[f"{name}_correlation"] = _correlation(values)
    return found


def _correlation(values: Sequence[tuple[float, float]]) -> Estimate:
    """Pearson's r over traces."""
    points = np.array(values)
    if len(points) < 4 or not np.ptp(points, axis=0).all():
        return Estimate(value=None)
    return interval(_pearson(*points.T), resample(_pearson, *points.T))


def _pearson(x: Floats, y: Floats) -> float:
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else np.nan
