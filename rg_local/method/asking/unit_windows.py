"""Overlapping windows over a trace too long to cluster at once. Pure functions."""

from collections.abc import Sequence
from itertools import pairwise

from rg_local.engines.prompting.shortening import shorten

LABEL = len("[1000] \n\n")
"""The characters that a prompt adds around each unit."""


def shown_units(units: Sequence[str], budget: int) -> list[str]:
    """Shorten each unit to at most a third of the budget, so that windows can always overlap."""
    return [shorten(unit, budget // 3 - LABEL) for unit in units]


def plan_windows(units: Sequence[str], budget: int) -> list[range]:
    """Cover the units with windows of at most `budget` characters that overlap by about 25%."""
    sizes = [len(unit) + LABEL for unit in units]
    windows, first = [], 0
    while True:
        end, used = first, 0
        while end < len(sizes) and (used + sizes[end] <= budget or end - first < 3):
            used += sizes[end]
            end += 1
        windows.append(range(first, end))
        if end == len(sizes):
            return windows
        # Sharing two units at the least puts every boundary well inside some window.
        following = end - 2
        while following - 1 > first and sum(sizes[following - 1 : end]) <= budget // 4:
            following -= 1
        first = following


def stitch(windows: Sequence[range], local_starts: Sequence[Sequence[int]]) -> list[int]:
    """Merge the step starts of all windows into one clustering of the trace.

    An overlap is split in the middle, and each half is decided by the window that sees more around
    it. So a later window's first unit, which is forced to be a start, is never taken as one.
    """
    middles = [(later.start + earlier.stop + 1) // 2 for earlier, later in pairwise(windows)]
    owned = [range(a, b) for a, b in pairwise([0, *middles, windows[-1].stop])]
    return [
        window.start + start
        for window, own, starts in zip(windows, owned, local_starts, strict=True)
        for start in starts
        if window.start + start in own
    ]
