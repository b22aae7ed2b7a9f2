"""Resamples whole problems, because the traces of one problem are not independent."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from statsmodels.stats.multitest import multipletests

from rg_local.statistics.observations import Codes, Floats
from rg_local.statistics.results import LEVEL, Correlation, Interval, Test

Tested = TypeVar("Tested", Test, Correlation)

FEWEST_FOR_INTERVAL = 5
FEWEST_FOR_TEST = 10
"""The fewest problems for a test. With fewer, a bootstrap understates the uncertainty badly."""
BATCH = 50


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
        return float(
            self.ratios(numerators, denominators, problems).std() * np.sqrt(count / (count - 1))
        )

    def mean(self, values: Floats, problems: Codes) -> Interval:
        """Return the mean, with a percentile interval if there are enough problems."""
        if not len(values):
            return Interval()
        if problems.max() + 1 < FEWEST_FOR_INTERVAL:
            return Interval(value=values.mean(), n=len(values))
        draws = self.ratios(values, np.ones(len(values)), problems)
        return percentiles(values.mean(), draws, len(values))


@functools.lru_cache(4)
def _counts(problems: int, draws: int, seed: int) -> NDArray[np.uint8]:
    random = np.random.default_rng(seed)
    counts = np.empty((draws, problems), np.uint8)
    for row in counts:
        row[:] = np.bincount(random.integers(problems, size=problems), minlength=problems)
    return counts


def percentiles(value: float, draws: Floats, n: int) -> Interval:
    """Attach a 95% percentile interval from bootstrap draws to an estimate."""
    low, high = np.nanquantile(draws, [LEVEL / 2, 1 - LEVEL / 2])
    return Interval(value=value, low=low, high=high, n=n)


def t_test(value: float, error: float, df: float, n: int, problems: int) -> Test:
    """Run a two-sided t-test of an estimate against 0.

    It takes a bootstrap's standard error, so that p is not limited by the number of draws.
    """
    margin = stats.t.ppf(1 - LEVEL / 2, df) * error
    p = 2 * stats.t.sf(abs(value) / error, df)
    return Test(value=value, low=value - margin, high=value + margin, n=n, problems=problems, p=p)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Apply Holm's correction to p-values. None stays None, and does not count as a test."""
    known = [p for p in p_values if p is not None]
    corrected = iter(multipletests(known, method="holm")[1] if known else [])
    return [None if p is None else float(next(corrected)) for p in p_values]


def corrected(tests: Sequence[Tested]) -> list[Tested]:
    """Return the tests with `p_holm` set, correcting them as one family."""
    p_values = holm([test.p for test in tests])
    return [test.model_copy(update={"p_holm": p}) for test, p in zip(tests, p_values, strict=True)]
