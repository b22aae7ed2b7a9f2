"""Regression with length controlled for: the columns that describe length, and their removal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import SplineTransformer

from rg_local.statistics.observations import (
    Codes,
    Floats,
    Observation,
    column,
    group_codes,
    model_codes,
)

TRACES_FOR_MORE_TERMS = 100
TRACES_A_STEP_COUNT = 20
TRACES_A_GROUP = 15


def indicators(codes: Codes) -> Floats:
    """One-hot encode integer codes."""
    return np.eye(codes.max() + 1)[codes]


def group_columns(rows: Sequence[Observation]) -> Floats:
    """Return a one-hot column for each model and condition."""
    return indicators(group_codes(rows))


def length_columns(
    rows: Sequence[Observation], residual_df: int, by_condition: bool = True
) -> Floats:
    """Build regressors that can fit any smooth function of the token and step counts.

    `residual_df` is the degrees of freedom available, which set how flexible the fit may be.
    """
    steps = column(rows, "steps")
    logs = [standardized(np.log1p(column(rows, "tokens"))), standardized(np.log(steps))]
    knots = int(np.clip(np.cbrt(residual_df), 2, 12)) if residual_df >= TRACES_FOR_MORE_TERMS else 2
    # With 1/K a chain's density is explained exactly, and not only to a spline's precision.
    parts = [_spline(logs[0], knots), _spline(logs[1], knots), standardized(1 / steps)[:, None]]
    if residual_df >= TRACES_FOR_MORE_TERMS:
        parts.append((logs[0] * logs[1])[:, None])
        # The same length can be short for one model or condition and long for another.
        groups = group_codes(rows)
        if not by_condition or residual_df < TRACES_A_GROUP * (groups.max() + 1):
            groups = model_codes(rows)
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
        centred = np.column_stack([_centred(one, strata) for one in columns.T])
        left, sizes, _ = np.linalg.svd(centred, full_matrices=False)
        return cls(left[:, sizes > 1e-7 * max(sizes.max(), 1)], strata)

    def residuals(self, values: Floats) -> Floats:
        """Return what is left of the values after regressing them on the controls."""
        centred = _centred(values, self.strata)
        return centred - self.basis @ (self.basis.T @ centred)

    @property
    def residual_df(self) -> int:
        """The residual degrees of freedom."""
        return len(self.strata) - int(self.strata.max() + 1) - len(self.basis.T)

    @property
    def leverage(self) -> Floats:
        """Each row's leverage on the columns, beyond its stratum's mean, capped at 0.9."""
        own = 1 - 1 / np.bincount(self.strata)[self.strata]
        return np.asarray(np.minimum((self.basis**2).sum(axis=1) / np.maximum(own, 1e-9), 0.9))


def _centred(values: Floats, strata: Codes) -> Floats:
    return values - (np.bincount(strata, values) / np.bincount(strata))[strata]
