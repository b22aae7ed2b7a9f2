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
    return np.asarray(counts / counts.sum(axis=1, keepdims=True), dtype=np.float64)


def standard_errors(counts: Counts) -> Floats:
    """The paper's pooled standard error, which the stopping rule uses."""
    signed = probabilities(counts)[:, [0, 2]]
    return np.asarray(np.sqrt((signed * (1 - signed)).sum(axis=1) / counts.sum(axis=1)))


def exact_standard_errors(counts: Counts) -> Floats:
    """The standard error of the weight, with the +2 p(+1) p(-1) that Appendix F leaves out."""
    p = probabilities(counts)
    omitted = 2 * p[:, 0] * p[:, 2] / counts.sum(axis=1)
    return np.asarray(np.sqrt(standard_errors(counts) ** 2 + omitted))


def converged(counts: Counts, epsilon: float) -> bool:
    return bool(np.all(standard_errors(counts) <= epsilon + ROUNDING))


def next_batch(counts: Counts, epsilon: float, minimum: int, cap: int) -> int:
    """How many samples to draw now; 0 to stop.

    The batch reaches to the first point at which the rule could hold, however the votes fall.
    So sampling stops exactly where it would if the rule were checked after every sample.
    """
    drawn = int(counts[0].sum())
    if drawn < minimum:
        return minimum - drawn
    for more in range(cap - drawn):
        # The variance is concave in the counts, so it is least when new votes all agree.
        outcomes = [standard_errors(counts + more * vote) for vote in np.eye(3, dtype=np.int64)]
        if np.min(outcomes, axis=0).max() <= epsilon + ROUNDING:
            return more
    return cap - drawn


def threshold(weights: Floats, tau_pos: float, tau_neg: float) -> NDArray[np.int64]:
    """The relation, +1, 0 or -1, of each weight."""
    support = (weights > 0) & (weights >= tau_pos - ROUNDING)
    contradict = (weights < 0) & (weights <= -tau_neg + ROUNDING)
    return support.astype(np.int64) - contradict.astype(np.int64)
