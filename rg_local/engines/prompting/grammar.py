"""A reply format: the constraint on decoding, together with the parser of what it admits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Grammar(Generic[T]):
    """A regular expression that constrains a reply, and the function that parses the reply."""

    regex: str
    """Matches compact JSON. A JSON schema would not do: outlines drops its numeric bounds."""
    longest: int
    """The longest match, in bytes. No token is shorter than a byte, so it bounds tokens too."""
    read: Callable[[str], T]
    """Parses a reply. It never fails on text that matches the regex."""


def integers(low: int, high: int) -> str:
    """Build a regex for the integers low to high. Aligned blocks (3[0-9][0-9]) keep states few."""
    blocks = []
    while low <= high:
        free = 0
        while low % 10 ** (free + 1) == 0 and low + 10 ** (free + 1) - 1 <= high:
            free += 1
        size = 10**free
        head, first = divmod(low // size, 10)
        last = min(9, first + (high - low + 1) // size - 1)
        blocks.append(f"{head or ''}[{first}-{last}]" + "[0-9]" * free)
        low += (last - first + 1) * size
    return "|".join(blocks)
