"""The array types and the few array operations that the judge's modules share."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Integers = NDArray[np.int64]
Columns = dict[str, Floats]
"""Named features, each with one value a row."""


def sum_by(groups: Integers, values: Floats, size: int) -> Floats:
    """Returns the sum of the values in each of `size` groups."""
    return np.bincount(groups, values, minlength=size).astype(np.float64)


def max_by(groups: Integers, values: Floats, size: int) -> Floats:
    """Returns the greatest value in each of `size` groups, or 0 if that is greater."""
    greatest = np.zeros(size, dtype=values.dtype)
    np.maximum.at(greatest, groups, values)
    return greatest


def rank_by(groups: Integers, values: Floats) -> Integers:
    """Returns each value's rank in its group, from 0 for the greatest. Later rows win ties."""
    rows = np.arange(len(groups))
    order = np.lexsort((-rows, -values, groups))
    ranks = np.empty(len(groups), dtype=np.int64)
    ranks[order] = rows - np.searchsorted(groups[order], groups[order])
    return ranks


def find(sorted_keys: Integers, keys: Integers) -> tuple[Integers, NDArray[np.bool_]]:
    """Returns where each key is among the sorted keys, and whether it is there at all."""
    places = np.searchsorted(sorted_keys, keys)
    found = places < len(sorted_keys)
    found[found] = sorted_keys[places[found]] == keys[found]
    return places, found


def sigmoid(log_odds: Floats) -> Floats:
    """Turns log-odds into probabilities."""
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))


def logit(probabilities: Floats) -> Floats:
    """Turns probabilities into finite log-odds."""
    clipped = np.clip(probabilities, 1e-6, 1 - 1e-6)
    return np.asarray(np.log(clipped / (1 - clipped)))
