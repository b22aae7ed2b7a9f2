"""What the file readers yield, and the limits that they keep to."""

from collections.abc import Iterator
from dataclasses import dataclass

MAX_ROW = 32 * 2**20
"""The most characters in one row. A trace of 130,000 tokens has about half a million."""

MAX_DEPTH = 64

TOO_LARGE = f"the row is larger than the limit of {MAX_ROW // 2**20} MB"
TOO_DEEP = f"the row is nested more than {MAX_DEPTH} levels deep"


@dataclass(frozen=True)
class InputRow:
    """One parsed record of an input, before its fields are interpreted."""

    place: str
    """Where the row is in its file, such as "line 3"."""
    data: object


@dataclass(frozen=True)
class BrokenRow:
    """A row that could not be read: where it is, and why."""

    place: str
    problem: str

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}"


Rows = Iterator[InputRow | BrokenRow]
