"""A small feed-forward network as plain data, evaluated with numpy."""

from functools import cached_property

import numpy as np

from rg_local.judges.learned.arrays import Columns, Floats, sigmoid
from rg_local.util.records import Record


class Layer(Record):
    """An affine map. The matrix has a row for each input."""

    matrix: list[list[float]]
    bias: list[float]

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats]:
        return np.array(self.matrix, dtype=np.float32), np.array(self.bias, dtype=np.float32)

    def apply(self, inputs: Floats) -> Floats:
        """Returns the outputs for each row of inputs."""
        matrix, bias = self._arrays
        return inputs @ matrix + bias


class Network(Record):
    """An ensemble of networks with rectified hidden layers, on the same standardised features.

    A member with a single layer is a logistic regression.
    """

    features: list[str]
    mean: list[float]
    scale: list[float]
    members: list[list[Layer]]

    def probabilities(self, columns: Columns) -> Floats:
        """Returns the members' mean probability for each row and output."""
        table = np.array([columns[name] for name in self.features], dtype=np.float32).T
        return self.of_table(table)

    def of_table(self, table: Floats) -> Floats:
        """Does the same for a table whose columns are in the order of `features`."""
        inputs = standardise(table, self.mean, self.scale)
        outputs = []
        for *hidden, last in self.members:
            values = inputs
            for layer in hidden:
                values = np.maximum(layer.apply(values), 0)
            outputs.append(sigmoid(last.apply(values).astype(np.float64)))
        return np.asarray(np.mean(outputs, axis=0))


def standardise(table: Floats, mean: list[float], scale: list[float]) -> Floats:
    """Centres and scales each column, and clips values far outside the labelled range."""
    centred = table - np.array(mean, dtype=np.float32)
    centred /= np.array(scale, dtype=np.float32)
    return np.clip(centred, -6, 6, out=centred)
