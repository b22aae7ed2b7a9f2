"""Where a trace's text went. These go beyond the paper. A pure function over arrays."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rg_local.records import Record


class ExtraMetrics(Record):
    depth: int
    """The number of edges in the longest chain of support."""
    dead_end_steps: list[int]
    """Those with no path of support to the last step."""
    dead_end_share: float
    """Their share of the reasoning's characters."""
    contradicted_steps: list[int]
    """Those that a later step contradicts. A step can be of both kinds."""
    contradicted_share: float


def follow(adjacency: NDArray[np.int64], sizes: Sequence[int]) -> ExtraMetrics:
    """`sizes` are the steps' lengths. The report's measure.js must give the same."""
    forward, count = np.triu(adjacency, k=1), len(sizes)
    reaches_end, depths = np.arange(count) == count - 1, np.zeros(count, dtype=int)
    for step in reversed(range(count)):
        if (supported := forward[step] > 0).any():
            reaches_end[step] = reaches_end[supported].any()
            depths[step] = depths[supported].max() + 1
    dead_ends = np.flatnonzero(~reaches_end).tolist()
    contradicted = np.flatnonzero((forward < 0).any(axis=1)).tolist()
    return ExtraMetrics(
        depth=int(depths.max()),
        dead_end_steps=dead_ends,
        dead_end_share=sum(sizes[step] for step in dead_ends) / sum(sizes),
        contradicted_steps=contradicted,
        contradicted_share=sum(sizes[step] for step in contradicted) / sum(sizes),
    )
