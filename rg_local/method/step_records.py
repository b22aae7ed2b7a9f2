"""The stored result of clustering one trace."""

from typing import Self

from rg_local.util.records import Keyed, Record, Usage, digest


class Step(Record):
    """A titled run of consecutive units. Both ends are inclusive."""

    title: str
    first_unit: int
    last_unit: int

    @property
    def units(self) -> range:
        return range(self.first_unit, self.last_unit + 1)


class Candidate(Record):
    """One sampled clustering and its score."""

    starts: list[int]
    coherence: float
    separation: float | None
    length: float
    score: float | None


class UnitWindow(Record):
    """The units that one clustering prompt showed."""

    first_unit: int
    last_unit: int
    shortened_units: list[int] = []
    """Units too long to show whole."""
    question_shortened: bool = False


class Clustering(Keyed):
    """A trace's steps, with the sampled candidates that they were chosen from."""

    key: str
    """The text key of the trace."""
    steps: list[Step]
    candidates: list[Candidate]
    """Empty where nothing was sampled: the row gave its own steps, or has one unit."""
    windows: list[UnitWindow]
    shortened_for_title: list[int]
    """Steps whose title was written from an excerpt."""
    usage: Usage

    @classmethod
    def of_steps(cls, key: str, steps: list[Step]) -> Self:
        """Build a clustering that was found without sampling, and so cost no requests."""
        return cls(
            key=key, steps=steps, candidates=[], windows=[], shortened_for_title=[], usage=Usage()
        )

    @property
    def starts(self) -> list[int]:
        """The index of each step's first unit."""
        return [step.first_unit for step in self.steps]

    @property
    def windowed(self) -> bool:
        """Whether the trace had to be split or shortened to fit the judge's context."""
        return len(self.windows) > 1 or any(
            window.shortened_units or window.question_shortened for window in self.windows
        )

    @property
    def edges_key(self) -> str:
        """The cache key of the edges between these steps.

        It hashes the steps themselves, since two processes may cluster one trace differently.
        """
        return digest([self.key, [[step.first_unit, step.title] for step in self.steps]])
