"""Making text fit the judge's context. Pure functions; sizes are in characters."""

from collections.abc import Sequence

GAP = " [...] "


def shorten(text: str, size: int) -> str:
    """The text if it fits, else its beginning and its end, where a step's result usually is."""
    if len(text) <= size:
        return text
    half = max(0, size - len(GAP)) // 2
    return (text[:half] + GAP + text[len(text) - half :]).strip()


def fair_share(sizes: Sequence[int], room: int) -> int:
    """The largest cap under which the sizes sum to at most `room`. Short texts stay whole."""
    left = max(room, 0)
    for placed, size in enumerate(sorted(sizes)):
        share = left // (len(sizes) - placed)
        if size > share:
            return share
        left -= size
    return max(sizes, default=0)
