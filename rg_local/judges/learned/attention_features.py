"""Turns a language model's attention and states into features of units and of pairs of units."""

import numpy as np

from rg_local.judges.learned.arrays import Columns, Floats, Integers, find, rank_by
from rg_local.judges.learned.network import Layer
from rg_local.judges.learned.unit_attention import QUESTION, UnitAttention

_SMALLEST_SHARE = 1e-4


def of_units(output: UnitAttention, components: Layer) -> Columns:
    """Returns each unit's principal components, and its attention to itself and the question."""
    projected = components.apply(output.states.reshape(len(output.states), -1).astype(np.float32))
    columns = {f"state_{number}": column for number, column in enumerate(projected.T)}
    columns["to_question"] = output.attention[output.sources == QUESTION].mean(1, np.float32)
    columns["to_itself"] = output.attention[output.sources == output.targets].mean(1, np.float32)
    return columns


def to_previous(output: UnitAttention) -> Columns:
    """Returns each head's attention from each unit but the first to the unit before it."""
    rows = (output.sources == output.targets - 1) & (output.sources != QUESTION)
    by_head = output.attention[rows].astype(np.float32).T
    return {f"head_{number}": values for number, values in enumerate(by_head)}


class Shares:
    """For some targets, each head's share of attention that goes to each earlier unit it saw."""

    def __init__(self, output: UnitAttention, targets: range) -> None:
        """The targets are consecutive units."""
        rows = np.arange(*np.searchsorted(output.targets, [targets.start, targets.stop]))
        sources = output.sources[rows]
        rows = rows[(sources != QUESTION) & (sources != output.targets[rows])]
        self._target = output.targets[rows].astype(np.int64)
        self.keys = self._target * len(output.states) + output.sources[rows]
        """The target times the number of units, plus the source, in ascending order."""
        self._logarithms = output.attention[rows].astype(np.float32)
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


def directions(output: UnitAttention) -> Floats:
    """Returns each unit's mean state at length 1, less the part that the whole trace shares."""
    means = output.states[:, -1, 0].astype(np.float32)
    centred = means - means.mean(axis=0)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-6))
