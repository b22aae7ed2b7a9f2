"""Regression with length controlled for: the columns that describe length, and their removal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.preprocessing import SplineTransformer

from rg_local.results.measures import WAIT_RATE
from rg_local.statistics.bootstrap import Bootstrap
from rg_local.statistics.observations import Codes, Floats, Observations

TRACES_FOR_SPLINES = 18
TRACES_FOR_MORE_TERMS = 100
TRACES_A_STEP_COUNT = 20
TRACES_A_GROUP = 15
MOST_GROUPS_WITH_TERMS = 30
KEPT_VALUES = 40_000_000
"""How many numbers the cached projections may hold together."""


def indicators(codes: Codes) -> Floats:
    """One-hot encode integer codes."""
    return np.eye(codes.max() + 1)[codes]


def length_columns(data: Observations, residual_df: int, by_stratum: bool = True) -> Floats:
    """Build regressors that can fit any smooth function of the token and step counts.

    `residual_df` is the degrees of freedom available, which set how flexible the fit may be.
    """
    steps = data["steps"]
    logs = [standardized(np.log1p(data["tokens"])), standardized(np.log(steps))]
    if residual_df < TRACES_FOR_SPLINES:
        return np.column_stack([*logs, standardized(1 / steps)])
    knots = int(np.clip(np.cbrt(residual_df), 2, 12)) if residual_df >= TRACES_FOR_MORE_TERMS else 2
    # With 1/K a chain's density is explained exactly, and not only to a spline's precision.
    parts = [_spline(logs[0], knots), _spline(logs[1], knots), standardized(1 / steps)[:, None]]
    if residual_df >= TRACES_FOR_MORE_TERMS:
        parts.append((logs[0] * logs[1])[:, None])
        # The same length can be short for one model or condition and long for another.
        groups = data.numbered("stratum")
        if (
            residual_df < TRACES_A_GROUP * (groups.max() + 1)
            or groups.max() >= MOST_GROUPS_WITH_TERMS
        ):
            groups = data.numbered("model")
        if not by_stratum or groups.max() >= MOST_GROUPS_WITH_TERMS:
            groups = np.zeros(len(data), np.intp)
        own = indicators(groups)
        parts += [own * term[:, None] for log in logs for term in (log, log**2 / 2)]
        # Metrics jump between small step counts: two steps cannot branch, and three can.
        codes = np.unique(steps, return_inverse=True)[1]
        parts.append(indicators(codes)[:, np.bincount(codes) >= TRACES_A_STEP_COUNT][:, :30])
    return np.column_stack(parts)


def standardized(values: Floats) -> Floats:
    """Scale values to mean 0 and standard deviation 1. Constant values become zeros."""
    centred = values - values.mean()
    return centred / centred.std() if centred.std() > 1e-9 else np.zeros(len(values))


def imputed(values: Floats) -> Floats:
    """Standardise a feature, and give the mean to the traces that lack it."""
    known = ~np.isnan(values)
    return standardized(np.where(known, values, values[known].mean() if known.any() else 0))


def _spline(values: Floats, knots: int) -> Floats:
    places = np.unique(np.quantile(values, np.linspace(0, 1, knots)).round(9))
    if len(places) < 2:
        return np.empty((len(values), 0))
    return np.asarray(SplineTransformer(knots=places[:, None]).fit_transform(values[:, None]))


@dataclass(frozen=True)
class Projection:
    """Residualises variables on some control columns and a fixed effect for each stratum."""

    basis: Floats
    strata: Codes

    @classmethod
    def of(cls, columns: Floats, strata: Codes) -> "Projection":
        """Build an orthonormal basis of the columns, after centring them within each stratum."""
        within = np.array([centred(column, strata) for column in columns.T]).T
        if len(strata) < 5000:
            left, sizes, _ = np.linalg.svd(within, full_matrices=False)
            return cls(left[:, sizes > 1e-7 * max(sizes.max(), 1)], strata)
        # Ten times as fast on many rows, and precise enough where no column is that small.
        squares, directions = np.linalg.eigh(within.T @ within)
        kept = squares > 1e-11 * max(squares.max(), 1)
        return cls(within @ (directions[:, kept] / np.sqrt(squares[kept])), strata)

    def residuals(self, values: Floats) -> Floats:
        """Return what is left of the values after regressing them on the controls."""
        within = centred(values, self.strata)
        return within - self.basis @ (self.basis.T @ within)

    @property
    def residual_df(self) -> int:
        """The residual degrees of freedom."""
        return len(self.strata) - int(self.strata.max() + 1) - len(self.basis.T)

    @cached_property
    def leverage(self) -> Floats:
        """Each row's leverage on the columns, beyond its stratum's mean, capped at 0.9."""
        own = 1 - 1 / np.bincount(self.strata)[self.strata]
        return np.asarray(np.minimum((self.basis**2).sum(axis=1) / np.maximum(own, 1e-9), 0.9))


def centred(values: Floats, strata: Codes) -> Floats:
    """Subtract each stratum's mean."""
    return values - (np.bincount(strata, values) / np.bincount(strata))[strata]


class Controls:
    """Builds the projections of one set of data, and keeps them, since many measures share one."""

    def __init__(self, bootstrap: Bootstrap, wait_rate: bool = False) -> None:
        self.bootstrap = bootstrap
        self._wait_rate = wait_rate
        self._kept: dict[object, Projection] = {}

    @cached_property
    def with_wait_rate(self) -> "Controls":
        """Controls that add the rate of words such as "wait" to length."""
        return Controls(self.bootstrap, wait_rate=True)

    def projection(
        self, data: Observations, within_problem: bool, length: bool, by_stratum: bool
    ) -> Projection:
        """The projection that removes the chosen effects: of problems, of length and of strata."""
        key = data.kept.tobytes(), within_problem, length, by_stratum
        if key not in self._kept:
            while sum(cached.basis.size for cached in self._kept.values()) > KEPT_VALUES:
                del self._kept[next(iter(self._kept))]
            strata = data.numbered("stratum") if by_stratum else np.zeros(len(data), np.intp)
            columns = [indicators(strata) if within_problem else np.zeros((len(data), 1))]
            fixed = data.numbered("problem") if within_problem else strata
            if length:
                columns.append(length_columns(data, len(data) - fixed.max() - 1, by_stratum))
            if length and self._wait_rate:
                rate = data[WAIT_RATE]
                columns += [imputed(term)[:, None] for term in (rate, np.sqrt(rate))]
            self._kept[key] = Projection.of(np.column_stack(columns), fixed)
        return self._kept[key]
