"""Making text fit the judge's context. Pure functions; sizes are in characters."""

from collections.abc import Sequence

GAP = " [...] "


def shorten(text: str, size: int) -> str:
    """Cut the middle out of a text longer than `size`. A step's result is usually at its end."""
    if len(text) <= size:
        return text
    half = max(0, size - len(GAP)) // 2
    return (text[:half] + GAP + text[len(text) - half :]).strip()


def largest_cap(sizes: Sequence[int], budget: int) -> int:
    """Return the largest cap that keeps the sizes' sum within `budget`. Short texts stay whole."""
    left = max(budget, 0)
    for placed, size in enumerate(sorted(sizes)):
        share = left // (len(sizes) - placed)
        if size > share:
            return share
        left -= size
    return max(sizes, default=0)
