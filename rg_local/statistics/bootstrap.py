"""Resamples whole problems, because the traces of one problem are not independent."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special
from statsmodels.stats.proportion import proportion_confint

from rg_local.statistics.observations import Codes, Floats
from rg_local.statistics.results import LEVEL, Interval, Test

FEWEST_FOR_INTERVAL = 5
FEWEST_FOR_TEST = 10
"""The fewest problems for a test. With fewer, a bootstrap understates the uncertainty badly."""
BATCH = 50
MOST_RESAMPLED = 1000
"""With more problems, the bootstrap's limit is computed directly, which is far faster."""


@dataclass(frozen=True)
class Bootstrap:
    """A seeded cluster bootstrap, in which each problem is a cluster."""

    draws: int
    seed: int

    def counts(self, problems: int) -> Iterator[Floats]:
        """Yield batches of resamples. Each row says how often each problem was drawn."""
        counts = _counts(problems, self.draws, self.seed)
        return (counts[at : at + BATCH].astype(float) for at in range(0, self.draws, BATCH))

    def ratios(self, numerators: Floats, denominators: Floats, problems: Codes) -> Floats:
        """Return sum(numerators) / sum(denominators) for each resample where that is defined."""
        sums = np.column_stack(
            [np.bincount(problems, numerators), np.bincount(problems, denominators)]
        )
        totals = np.concatenate([counts @ sums for counts in self.counts(len(sums))])
        totals = totals[totals[:, 1] > 0]
        return totals[:, 0] / totals[:, 1]

    def error(self, numerators: Floats, denominators: Floats, problems: Codes) -> float:
        """Return the bootstrap standard error of sum(numerators) / sum(denominators)."""
        count = int(problems.max()) + 1
        if count > MOST_RESAMPLED:
            ratio = numerators.sum() / denominators.sum()
            scores = np.bincount(problems, numerators - ratio * denominators)
            return error_of_sum(scores) / float(denominators.sum())
        return float(
            self.ratios(numerators, denominators, problems).std() * np.sqrt(count / (count - 1))
        )

    def share(self, right: Floats, chosen: Floats, problems: Codes) -> Interval:
        """Estimate an accuracy, with a Wilson interval on the effective sample size.

        Wilson's interval holds near 0 and 1, where a bootstrap interval shrinks to a point.
        """
        if not len(right):
            return Interval()
        total, count = chosen.sum(), np.count_nonzero(np.bincount(problems, chosen))
        accuracy = right.sum() / total
        # Repeats of a problem are correlated. The bootstrap's variance says how much.
        effective_n = float(count)
        if 1 < count < total and 0 < accuracy < 1:
            spread = accuracy * (1 - accuracy)
            effective_n = spread / max(self.error(right, chosen, problems) ** 2, spread / total)
        low, high = proportion_confint(accuracy * effective_n, effective_n, LEVEL, "wilson")
        return Interval(
            value=accuracy, low=min(low, accuracy), high=max(high, accuracy), n=round(total)
        )

    def mean(self, values: Floats, problems: Codes) -> Interval:
        """Return the mean, with a percentile interval if there are enough problems."""
        if not len(values):
            return Interval()
        if problems.max() + 1 < FEWEST_FOR_INTERVAL:
            return Interval(value=values.mean(), n=len(values))
        if problems.max() + 1 > MOST_RESAMPLED:
            margin = special.ndtri(1 - LEVEL / 2) * self.error(
                values, np.ones(len(values)), problems
            )
            mean = values.mean()
            return Interval(value=mean, low=mean - margin, high=mean + margin, n=len(values))
        draws = self.ratios(values, np.ones(len(values)), problems)
        return percentiles(values.mean(), draws, len(values))


@functools.lru_cache(32)
def _counts(problems: int, draws: int, seed: int) -> NDArray[np.uint8]:
    random = np.random.default_rng(seed)
    counts = np.empty((draws, problems), np.uint8)
    for row in counts:
        row[:] = np.bincount(random.integers(problems, size=problems), minlength=problems)
    return counts


def error_of_sum(scores: NDArray[Any]) -> float:
    """Return the standard error of a sum that has one term for each problem.

    A bootstrap over problems tends to this value as its draws increase.
    """
    return float(np.sqrt(len(scores)) * scores.std(ddof=1))


def percentiles(value: float, draws: Floats, n: int) -> Interval:
    """Attach a 95% percentile interval from bootstrap draws to an estimate."""
    low, high = np.nanquantile(draws, [LEVEL / 2, 1 - LEVEL / 2])
    return Interval(value=value, low=low, high=high, n=n)


def t_test(value: float, error: float, df: float, n: int, problems: int) -> Test:
    """Run a two-sided t-test of an estimate against 0.

    It takes a standard error, so that p is not limited by a bootstrap's number of draws.
    """
    margin = special.stdtrit(df, 1 - LEVEL / 2) * error
    p = 2 * special.stdtr(df, -abs(value) / error)
    return Test(value=value, low=value - margin, high=value + margin, n=n, problems=problems, p=p)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Apply Holm's correction to p-values. None stays None, and does not count as a test."""
    # Not statsmodels', which collects garbage on every call. Retests make hundreds of calls.
    known = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    corrected: list[float | None] = [None] * len(p_values)
    largest = 0.0
    for rank, (p, place) in enumerate(known):
        corrected[place] = largest = min(max(largest, (len(known) - rank) * p), 1.0)
    return corrected
