"""Where a trace's text went. These go beyond the paper. A pure function over arrays."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rg_local.method.metrics import forward_edges
from rg_local.util.records import Record


class ExtraMetrics(Record):
    """Metrics beyond the paper's, which say how much of the text led to the conclusion."""

    depth: int
    """The number of edges in the longest chain of support."""
    dead_end_steps: list[int] | None
    """Those with no path of support to the last step. Null if the trace was cut off, since
    its last step is then no conclusion."""
    dead_end_share: float | None
    """Their share of the reasoning's characters."""
    contradicted_steps: list[int]
    """Those that a later step contradicts. A step can be of both kinds."""
    contradicted_share: float


def follow(
    adjacency: NDArray[np.int64], sizes: Sequence[int], truncated: bool = False
) -> ExtraMetrics:
    """Compute the extra metrics from edges and step lengths, as the report's measure.js does."""
    edges, count = forward_edges(adjacency), len(sizes)
    reaches_end, depths = [False] * (count - 1) + [True], [0] * count
    for source, target, sign in reversed(edges):
        if sign > 0:
            reaches_end[source] |= reaches_end[target]
            depths[source] = max(depths[source], depths[target] + 1)
    dead_ends = [step for step in range(count) if not reaches_end[step]]
    contradicted = sorted({source for source, _, sign in edges if sign < 0})
    return ExtraMetrics(
        depth=max(depths),
        dead_end_steps=None if truncated else dead_ends,
        dead_end_share=None if truncated else sum(sizes[step] for step in dead_ends) / sum(sizes),
        contradicted_steps=contradicted,
        contradicted_share=sum(sizes[step] for step in contradicted) / sum(sizes),
    )
