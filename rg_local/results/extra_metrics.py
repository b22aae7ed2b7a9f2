"""Where a trace's text went. These go beyond the paper. A pure function over arrays."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rg_local.behaviours.records import Role
from rg_local.method.metrics import forward_edges
from rg_local.util.records import Record


class ExtraMetrics(Record):
    """Metrics beyond the paper's, which say how much of the text led to the conclusion."""

    depth: int
    """The number of edges in the longest chain of support."""
    dead_end_steps: list[int] | None
    """Those with no path of support to the last step. Null if the trace was cut off, since its
    last step is then no conclusion."""
    dead_end_share: float | None
    """Their share of the reasoning's characters."""
    contradicted_steps: list[int] | None
    """Those that a later step contradicts. A step can be of both kinds."""
    contradicted_share: float | None
    abandoned_share: float | None = None
    """The share of the characters in steps whose role is `abandoned`. Null without roles."""


def follow(
    adjacency: NDArray[np.int64],
    sizes: Sequence[int],
    truncated: bool = False,
    signed: bool = True,
    roles: Sequence[Role] | None = None,
) -> ExtraMetrics:
    """Compute the extra metrics from edges and step lengths, as the report's measure.js does.

    If the edges are not `signed`, a path may lead through a correction. Then neither the
    contradicted steps nor the dead ends can be known.
    """
    edges, count = forward_edges(adjacency), len(sizes)
    reaches_end, depths = [False] * (count - 1) + [True], [0] * count
    for source, target, sign in reversed(edges):
        if sign > 0:
            reaches_end[source] |= reaches_end[target]
            depths[source] = max(depths[source], depths[target] + 1)
    dead_ends = [step for step in range(count) if not reaches_end[step]]
    contradicted = sorted({source for source, _, sign in edges if sign < 0})

    def share(steps: Sequence[int]) -> float:
        return sum(sizes[step] for step in steps) / sum(sizes)

    knows_dead_ends = signed and not truncated
    abandoned = [step for step, role in enumerate(roles or ()) if role == "abandoned"]
    return ExtraMetrics(
        depth=max(depths),
        dead_end_steps=dead_ends if knows_dead_ends else None,
        dead_end_share=share(dead_ends) if knows_dead_ends else None,
        contradicted_steps=contradicted if signed else None,
        contradicted_share=share(contradicted) if signed else None,
        abandoned_share=share(abandoned) if roles else None,
    )
