"""The paper's graph metrics (Section 4.1). A pure function over an array."""

import numpy as np
from numpy.typing import NDArray

from rg_local.util.records import Record


class Metrics(Record):
    """The paper's four metrics of one graph, and its number of steps."""

    exploration_density: float | None
    """Undefined for a single step."""
    branching_ratio: float
    convergence_ratio: float
    linearity: float
    steps: int


def forward_edges(adjacency: NDArray[np.int64]) -> list[tuple[int, int, int]]:
    """Each edge's source, target and sign, as a list: numpy is slower on graphs this small."""
    # Edges run from the earlier step to the later one. Counting the mirrored half as well would
    # double the density and make branching equal convergence.
    sources, targets = adjacency.nonzero()
    found = zip(
        sources.tolist(), targets.tolist(), adjacency[sources, targets].tolist(), strict=True
    )
    return [edge for edge in found if edge[0] < edge[1]]


def graph_metrics(adjacency: NDArray[np.int64]) -> Metrics:
    """The four metrics of an adjacency matrix. Edges of both signs count."""
    edges = forward_edges(adjacency)
    steps = len(adjacency)
    out_degree, in_degree = [0] * steps, [0] * steps
    for source, target, _ in edges:
        out_degree[source] += 1
        in_degree[target] += 1
    # The paper writes |E|, K, d_out(s) and d_in(s) for these four.
    return Metrics(
        exploration_density=len(edges) / (steps * (steps - 1)) if steps > 1 else None,
        branching_ratio=sum(degree > 1 for degree in out_degree) / steps,
        convergence_ratio=sum(degree > 1 for degree in in_degree) / steps,
        linearity=sum(a + b <= 2 for a, b in zip(out_degree, in_degree, strict=True)) / steps,
        steps=steps,
    )
