"""Trains the small networks, and turns them into plain data."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import binary_cross_entropy_with_logits

from rg_local.judges.learned.arrays import Columns, Floats
from rg_local.judges.learned.network import Layer, Network, standardise


@dataclass(frozen=True)
class Rows:
    """Training rows. The labels and the weights have a column for each output."""

    features: list[str]
    table: Floats
    labels: Floats
    weights: Floats

    @classmethod
    def of(cls, columns: Columns, labels: Floats | NDArray[np.bool_], weights: Floats) -> "Rows":
        """Returns the rows that have a weight above 0 for some output."""
        labels = labels.reshape(len(labels), -1).astype(np.float32)
        weights = weights.reshape(labels.shape).astype(np.float32)
        kept = weights.any(axis=1)
        table = np.array(list(columns.values()), dtype=np.float32).T
        return cls(list(columns), table[kept], labels[kept], weights[kept])

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        """Returns the rows of all the parts, which have the same features."""
        return cls(
            parts[0].features,
            np.concatenate([part.table for part in parts]),
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )


@dataclass(frozen=True)
class Recipe:
    """The shape of a network, and how it is trained."""

    hidden: tuple[int, ...]
    epochs: int
    batch: int
    learning_rate: float
    weight_decay: float
    dropout: float


Scaling = tuple[list[float], list[float]]


def scaling(parts: Sequence[Rows]) -> Scaling:
    """Returns each feature's mean and scale. The scale has a floor, for rare cues."""
    count = sum(len(part.table) for part in parts)
    mean = sum(part.table.sum(axis=0, dtype=np.float64) for part in parts) / count
    variance = sum(np.square(part.table - mean).sum(axis=0) for part in parts) / count
    return np.round(mean, 4).tolist(), np.round(np.sqrt(variance) + 0.08, 4).tolist()


def train(rows: Rows, scaled_by: Scaling, recipe: Recipe, seed: int) -> list[Layer]:
    """Fits one member of an ensemble by weighted cross-entropy."""
    torch.manual_seed(seed)
    inputs = torch.from_numpy(standardise(rows.table, *scaled_by))
    labels = torch.from_numpy(rows.labels)
    weights = torch.from_numpy(rows.weights / rows.weights[:, 0].mean())
    sizes = (inputs.shape[1], *recipe.hidden, labels.shape[1])
    linear = [torch.nn.Linear(before, after) for before, after in pairwise(sizes)]
    model = torch.nn.Sequential(linear[0])
    for layer in linear[1:]:
        model.extend([torch.nn.ReLU(), torch.nn.Dropout(recipe.dropout), layer])
    with torch.no_grad():
        rates = (labels * weights).sum(dim=0) / weights.sum(dim=0)
        linear[-1].bias.copy_(rates.logit(eps=1e-4))
    optimizer = torch.optim.AdamW(
        [
            {"params": [layer.weight for layer in linear], "weight_decay": recipe.weight_decay},
            {"params": [layer.bias for layer in linear], "weight_decay": 0},
        ],
        fused=True,
    )
    batches = -(-len(inputs) // recipe.batch)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, recipe.learning_rate, total_steps=recipe.epochs * batches, pct_start=0.15
    )
    for _ in range(recipe.epochs):
        for batch in torch.randperm(len(inputs)).tensor_split(batches):
            outputs = model(inputs.index_select(0, batch))
            loss = binary_cross_entropy_with_logits(outputs, labels[batch], weights[batch])
            optimizer.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimizer.step()
            schedule.step()
    return [
        plain_layer(layer.weight.detach().numpy().T, layer.bias.detach().numpy())
        for layer in linear
    ]


def ensemble(parts: Sequence[Rows], recipe: Recipe, members: int) -> Network:
    """Fits several networks on the same rows, from different seeds."""
    rows, (mean, scale) = Rows.join(parts), scaling(parts)
    trained = [train(rows, (mean, scale), recipe, seed) for seed in range(members)]
    return Network(features=rows.features, mean=mean, scale=scale, members=trained)


def logistic(parts: Sequence[Rows], penalty: float) -> Network:
    """Fits a logistic regression with an L2 penalty, for where labels are few."""
    rows, (mean, scale) = Rows.join(parts), scaling(parts)
    fitted = LogisticRegression(C=1 / penalty, solver="newton-cholesky").fit(
        standardise(rows.table, mean, scale).astype(np.float64),
        rows.labels[:, 0],
        sample_weight=rows.weights[:, 0],
    )
    layer = plain_layer(fitted.coef_.T, fitted.intercept_)
    return Network(features=rows.features, mean=mean, scale=scale, members=[[layer]])


def plain_layer(matrix: Floats, bias: Floats) -> Layer:
    """Rounds a layer to three decimals, which keeps the weight files small."""
    return Layer(
        matrix=matrix.astype(np.float64).round(3).tolist(),
        bias=bias.astype(np.float64).round(3).tolist(),
    )
