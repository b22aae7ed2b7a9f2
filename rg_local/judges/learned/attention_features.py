"""Turns a language model's reading into features of units and of pairs of units."""

import numpy as np

from rg_local.judges.learned.arrays import Columns, Floats, Integers, find, rank_by
from rg_local.judges.learned.network import Layer
from rg_local.judges.learned.reading import QUESTION, Reading

_SMALLEST_SHARE = 1e-4


def of_units(reading: Reading, components: Layer) -> Columns:
    """Returns each unit's principal components, and its attention to itself and the question."""
    projected = components.apply(reading.states.reshape(len(reading.states), -1).astype(np.float32))
    columns = {f"state_{number}": column for number, column in enumerate(projected.T)}
    columns["to_question"] = reading.attention[reading.sources == QUESTION].mean(1, np.float32)
    columns["to_itself"] = reading.attention[reading.sources == reading.targets].mean(1, np.float32)
    return columns


def to_previous(reading: Reading) -> Columns:
    """Returns each head's attention from each unit but the first to the unit before it."""
    rows = (reading.sources == reading.targets - 1) & (reading.sources != QUESTION)
    by_head = reading.attention[rows].astype(np.float32).T
    return {f"head_{number}": values for number, values in enumerate(by_head)}


class Shares:
    """For some targets, each head's share of attention that goes to each earlier unit it saw."""

    def __init__(self, reading: Reading, targets: range) -> None:
        """The targets are consecutive units."""
        rows = np.arange(*np.searchsorted(reading.targets, [targets.start, targets.stop]))
        sources = reading.sources[rows]
        rows = rows[(sources != QUESTION) & (sources != reading.targets[rows])]
        self._target = reading.targets[rows].astype(np.int64)
        self.keys = self._target * len(reading.states) + reading.sources[rows]
        """The target times the number of units, plus the source, in ascending order."""
        self._logarithms = reading.attention[rows].astype(np.float32)
        attention = np.exp(self._logarithms)
        _, firsts, groups = np.unique(self._target, return_index=True, return_inverse=True)
        self.shares: Floats = attention / np.add.reduceat(attention, firsts)[groups]

    def strongest(self, count: int) -> Integers:
        """Returns the keys of each target's most attended sources."""
        return np.asarray(self.keys[rank_by(self._target, self.shares.mean(axis=1)) < count])

    def of_pairs(self, keys: Integers) -> Columns:
        """Returns the features of the given pairs. A pair that shared no window has no share."""
        places, seen = find(self.keys, keys)
        shares = np.zeros((len(keys), self.shares.shape[1]), dtype=np.float32)
        shares[seen] = self.shares[places[seen]]
        columns = {f"head_{k}": v for k, v in enumerate(np.log(shares + _SMALLEST_SHARE).T)}
        level = np.full(len(keys), -16.0)
        level[seen] = self._logarithms[places[seen]].mean(axis=1)
        return {
            **columns,
            "seen": seen * 1.0,
            "attention_level": level,
            "attention_mean": np.sqrt(shares.mean(axis=1)),
            "attention_most": np.sqrt(shares.max(axis=1)),
        }


def directions(reading: Reading) -> Floats:
    """Returns each unit's mean state at length 1, less the part that the whole trace shares."""
    means = reading.states[:, -1, 0].astype(np.float32)
    centred = means - means.mean(axis=0)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-6))
