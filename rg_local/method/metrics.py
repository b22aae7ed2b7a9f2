"""The paper's graph metrics (Section 4.1). A pure function over an array."""

from functools import lru_cache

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


def graph_metrics(adjacency: NDArray[np.int64]) -> Metrics:
    """The four metrics of an adjacency matrix. Edges of both signs count."""
    steps = len(adjacency)
    # Edges run from the earlier step to the later one. Counting the mirrored half as well would
    # double the density and make branching equal convergence.
    is_edge = (adjacency != 0) & forward_pairs(steps)
    out_degree, in_degree = is_edge.sum(axis=1).tolist(), is_edge.sum(axis=0).tolist()
    degrees = [leaving + entering for leaving, entering in zip(out_degree, in_degree, strict=True)]
    return Metrics(
        exploration_density=sum(out_degree) / (steps * (steps - 1)) if steps > 1 else None,
        branching_ratio=sum(degree > 1 for degree in out_degree) / steps,
        convergence_ratio=sum(degree > 1 for degree in in_degree) / steps,
        linearity=(steps - sum(degree > 2 for degree in degrees)) / steps,
        steps=steps,
    )


@lru_cache(64)  # A large run asks millions of times, for few sizes.
def forward_pairs(steps: int) -> NDArray[np.bool_]:
    """The mask of the pairs i < j."""
    return np.triu(np.ones((steps, steps), dtype=bool), 1)


def forward_edges(adjacency: NDArray[np.int64]) -> list[tuple[int, int, int]]:
    """Each edge's source, target and sign, as a list: numpy is slower on graphs this small."""
    sources, targets = (adjacency * forward_pairs(len(adjacency))).nonzero()
    signs = adjacency[sources, targets]
    return list(zip(sources.tolist(), targets.tolist(), signs.tolist(), strict=True))
