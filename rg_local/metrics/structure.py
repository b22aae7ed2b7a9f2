"""The paper's graph metrics (Section 4.1). A pure function over an array."""

import numpy as np
from numpy.typing import NDArray

from rg_local.records import Record


class Metrics(Record):
    exploration_density: float | None
    """Undefined for a single step."""
    branching_ratio: float
    convergence_ratio: float
    linearity: float
    steps: int


def measure(adjacency: NDArray[np.int64]) -> Metrics:
    # Edges run from the earlier step to the later one. Counting the mirrored half as well would
    # double the density and make branching equal convergence.
    edges = np.triu(adjacency, k=1) != 0
    steps = len(edges)
    out_degree, in_degree = edges.sum(axis=1), edges.sum(axis=0)
    return Metrics(
        exploration_density=float(edges.sum()) / (steps * (steps - 1)) if steps > 1 else None,
        branching_ratio=float(np.mean(out_degree > 1)),
        convergence_ratio=float(np.mean(in_degree > 1)),
        linearity=float(np.mean(out_degree + in_degree <= 2)),
        steps=steps,
    )
