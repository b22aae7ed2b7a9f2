"""From votes to edges (the paper's Section 3.3). Pure functions over arrays.

Counts and probabilities have one row a pair, and the columns contradict, independent, support:
the column of relation c is c + 1.
"""

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]
Floats = NDArray[np.float64]

# 0.7 - 0.3 is below 0.4 in floating point. A value that equals a threshold must reach it.
ROUNDING = 1e-9


def probabilities(counts: Counts) -> Floats:
    """Normalise each pair's vote counts to sum to 1."""
    return np.asarray(counts / counts.sum(axis=1, keepdims=True), dtype=np.float64)


def standard_errors(counts: Counts) -> Floats:
    """Compute each pair's pooled standard error, as in the paper's stopping rule."""
    signed = probabilities(counts)[:, [0, 2]]
    return np.asarray(np.sqrt((signed * (1 - signed)).sum(axis=1) / counts.sum(axis=1)))


def exact_standard_errors(counts: Counts) -> Floats:
    """Compute each weight's standard error, with the +2 p(+1) p(-1) that Appendix F leaves out."""
    p = probabilities(counts)
    omitted = 2 * p[:, 0] * p[:, 2] / counts.sum(axis=1)
    return np.asarray(np.sqrt(standard_errors(counts) ** 2 + omitted))


def converged(counts: Counts, epsilon: float) -> bool:
    """Whether every pair's standard error is at most `epsilon`."""
    return bool(np.all(standard_errors(counts) <= epsilon + ROUNDING))


def next_batch(counts: Counts, epsilon: float, minimum: int, cap: int) -> int:
    """Return how many samples to draw now, or 0 to stop.

    The batch reaches to the first point at which the rule could hold, however the votes fall. So
    sampling stops exactly where it would if the rule were checked after every sample.
    """
    drawn = int(counts[0].sum())
    if drawn < minimum:
        return minimum - drawn
    for more in range(cap - drawn):  # It begins at 0, which is the rule itself.
        # The variance is concave in the counts, so it is least when new votes all agree.
        outcomes = [standard_errors(counts + more * vote) for vote in np.eye(3, dtype=np.int64)]
        if np.min(outcomes, axis=0).max() <= epsilon + ROUNDING:
            return more
    return cap - drawn


def threshold(weights: Floats, tau_pos: float, tau_neg: float) -> NDArray[np.int64]:
    """Turn each weight into a relation: +1 for support, -1 for contradiction, or else 0."""
    support = (weights > 0) & (weights >= tau_pos - ROUNDING)
    contradict = (weights < 0) & (weights <= -tau_neg + ROUNDING)
    return support.astype(np.int64) - contradict.astype(np.int64)
