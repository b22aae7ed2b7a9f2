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
