"""Measures that pool counts over traces, with bootstrap intervals. Pure functions over arrays."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rg_local.method.metrics import graph_metrics
from rg_local.results.measures import names_in
from rg_local.util.records import Estimate

Floats = NDArray[np.float64]
Edges = NDArray[np.int64]
"""Relations above the diagonal, and zeros elsewhere."""

RESAMPLES = 2000
FEWEST_FOR_CORRELATION = 10
"""Traces. The controls for the step count take four degrees of freedom."""
METRICS = names_in("paper")


@dataclass(frozen=True)
class Pooled:
    """A ratio of two sums over traces, as every measure here is."""

    parts: Floats
    """One row a trace: what it adds to the numerator and to the denominator."""

    @classmethod
    def of(cls, parts: Sequence[tuple[float, float]]) -> "Pooled":
        return cls(np.array(parts, dtype=np.float64).reshape(-1, 2))

    @property
    def value(self) -> float | None:
        numerator, denominator = self.parts.sum(axis=0)
        return float(numerator / denominator) if denominator else None

    @property
    def traces(self) -> int:
        return int(np.count_nonzero(self.parts[:, 1]))

    def resampled(self) -> Floats:
        return resample(_ratio, *self.parts.T)

    def estimate(self) -> Estimate:
        if self.value is None or self.traces < 2:
            return Estimate(value=self.value)
        return interval(self.value, self.resampled())

    def minus(self, other: "Pooled") -> Estimate:
        if self.value is None or other.value is None:
            return Estimate(value=None)
        if self.traces < 2:
            return Estimate(value=self.value - other.value)
        return interval(self.value - other.value, self.resampled() - other.resampled())


def _ratio(numerators: Floats, denominators: Floats, axis: int) -> Floats:
    total = denominators.sum(axis)
    return np.asarray(numerators.sum(axis) / np.where(total > 0, total, np.nan))


def resample(statistic: Callable[..., Floats | float], *columns: Floats) -> Floats:
    """Bootstrap a statistic of columns that have an entry for each trace. NaN is undefined.

    All statistics get the same draws, so their differences are paired.
    """
    from scipy import stats

    # SciPy warns that its own interval is NaN if any draw is. `interval` leaves those draws out.
    with warnings.catch_warnings(action="ignore", category=stats.DegenerateDataWarning):
        result = stats.bootstrap(
            columns,
            statistic,
            paired=True,
            method="percentile",
            n_resamples=RESAMPLES,
            batch=100,
            random_state=np.random.default_rng(0),
        )
    return np.asarray(result.bootstrap_distribution)


def interval(value: float, draws: Floats) -> Estimate:
    """A value with the 95% percentile interval of its bootstrap draws."""
    low, high = np.nanpercentile(draws, [2.5, 97.5])
    return Estimate(value=value, low=float(low), high=float(high))


def f1_parts(found: NDArray[np.bool_], true: NDArray[np.bool_]) -> tuple[float, float]:
    """The numerator and the denominator of F1, so that they can be summed over traces."""
    return 2.0 * np.sum(found & true), float(found.sum() + true.sum())


def edge_measures(found: Sequence[Edges], true: Sequence[Edges]) -> dict[str, Pooled]:
    """The F1 scores of predicted graphs against labelled ones, and each metric's error and bias."""
    pairs = list(zip(found, true, strict=True))
    measures = {
        "edge_f1": Pooled.of([f1_parts(a != 0, b != 0) for a, b in pairs]),
        "far_f1": Pooled.of([f1_parts(np.triu(a, 2) != 0, np.triu(b, 2) != 0) for a, b in pairs]),
        "contradiction_f1": Pooled.of([f1_parts(a < 0, b < 0) for a, b in pairs]),
    }
    for name, values in metric_pairs(found, true).items():
        measures[f"{name}_error"] = Pooled.of([(abs(a - b), 1) for a, b in values])
        measures[f"{name}_bias"] = Pooled.of([(a - b, 1) for a, b in values])
    return measures


def metric_pairs(
    one: Sequence[Edges], other: Sequence[Edges], names: Sequence[str] = METRICS
) -> dict[str, list[tuple[float, float]]]:
    """Each metric's two values for every trace where both are defined."""
    both = [
        (dict(graph_metrics(a)), dict(graph_metrics(b))) for a, b in zip(one, other, strict=True)
    ]
    return {
        name: [(a[name], b[name]) for a, b in both if None not in (a[name], b[name])]
        for name in names
    }


def correlations_given_steps(found: Sequence[Edges], true: Sequence[Edges]) -> dict[str, Estimate]:
    """Each metric's partial correlation with the labelled graph's, over traces.

    Metrics follow the step count so closely that even a fixed chain's correlate with the labels'.
    This is what remains once a smooth function of the step count is regressed out of both.
    """
    steps = [len(edges) for edges in true]
    return {
        name: _partial_correlation(np.column_stack([values, steps]))
        for name, values in metric_pairs(found, true).items()
    }


def _partial_correlation(rows: Floats) -> Estimate:
    """Each row has the judge's value, the labels' value and the step count."""

    def correlation(found: Floats, true: Floats, steps: Floats) -> float:
        values = np.column_stack([found, true])
        # A chain's ratios are linear in 1/K, and its density in 1/K and 1/(K - 1).
        controls = np.column_stack([np.ones(len(steps)), 1 / steps, 1 / (steps - 1), np.log(steps)])
        residuals = values - controls @ np.linalg.lstsq(controls, values, rcond=None)[0]
        if (residuals.var(axis=0) <= 1e-6 * values.var(axis=0) + 1e-18).any():
            return np.nan
        return float(np.corrcoef(residuals.T)[0, 1])

    value = correlation(*rows.T) if len(rows) >= FEWEST_FOR_CORRELATION else np.nan
    if np.isnan(value):
        return Estimate(value=None)
    return interval(value, resample(correlation, *rows.T))


def boundary_precision(starts: Sequence[Sequence[int]], true: Sequence[set[int] | None]) -> Pooled:
    """The share of predicted step starts, the first aside, that are labelled boundaries."""
    return Pooled.of(
        [
            (0, 0) if labelled is None else (len(labelled.intersection(found[1:])), len(found) - 1)
            for found, labelled in zip(starts, true, strict=True)
        ]
    )


def chain(steps: int, reach: int) -> Edges:
    """The baseline's graph, in which each step supports the next `reach` steps."""
    return np.tril(np.triu(np.ones((steps, steps), dtype=np.int64), 1), reach)
