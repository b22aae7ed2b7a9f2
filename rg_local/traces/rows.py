"""What the file readers yield, and the limits that they keep to."""

from dataclasses import dataclass

MAX_ROW = 32 * 2**20
"""Characters. A trace of 130,000 tokens has about half a million."""

MAX_DEPTH = 64

TOO_LARGE = f"the row is larger than the limit of {MAX_ROW // 2**20} MB"
TOO_DEEP = f"the row is nested more than {MAX_DEPTH} levels deep"


@dataclass(frozen=True)
class Row:
    place: str
    """Where in its file, such as "line 3"."""
    data: object


@dataclass(frozen=True)
class BrokenRow:
    place: str
    problem: str

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}"
