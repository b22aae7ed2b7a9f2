"""A reply form: the constraint on decoding, together with the meaning of what it admits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Grammar(Generic[T]):
    regex: str
    """Matches compact JSON. A JSON schema would not do: outlines drops its numeric bounds."""
    longest: int
    """The longest match, in bytes. No token is shorter than a byte, so it bounds tokens too."""
    read: Callable[[str], T]
    """Never fails on a match."""
