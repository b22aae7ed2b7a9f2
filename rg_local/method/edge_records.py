"""The stored result of estimating one trace's edges."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field

from rg_local.util.records import Keyed, Record, Usage

SignProbability = Annotated[float | None, Field(exclude_if=lambda value: value is None)]
"""The probability that an edge's sign is right. Format 1 has it for some analyses by the learned
judges, and all other records and exports leave the key out."""


class Pair(Record):
    """A judge's estimate of how one step relates to a later one."""

    source: int
    target: int
    probabilities: tuple[float, float, float]
    """Of contradict, independent and support."""
    votes: tuple[int, int, int] | None
    """In the same order; null where the probabilities were not sampled."""
    sign_probability: SignProbability = None


class StepWindow(Record):
    """What one adjacency prompt showed, and how its sampling ended, if there was any."""

    asked_steps: list[int]
    """The steps whose relations it asked for."""
    condensed_steps: list[int]
    """Steps shown as a title and an excerpt. An asked step is here only if it could not fit."""
    omitted_steps: list[int]
    """Steps not shown, because there was no room even for their titles."""
    question_shortened: bool
    samples: int = 0
    max_error: float | None = None
    converged: bool | None = None


class EdgeEstimate(Keyed):
    """The estimates of all pairs of one trace's steps, before any threshold."""

    key: str
    """The edges key of the clustering."""
    pairs: list[Pair]
    """Every pair with source < target."""
    windows: list[StepWindow]
    usage: Usage
    signed: bool = True
    """False if the judge cannot tell contradiction from support, and so calls each edge support."""

    @classmethod
    def of(cls, key: str, parts: Sequence[tuple[list[Pair], StepWindow]], usage: Usage) -> Self:
        pairs = [pair for window_pairs, _ in parts for pair in window_pairs]
        pairs.sort(key=lambda pair: (pair.source, pair.target))
        return cls(key=key, pairs=pairs, windows=[window for _, window in parts], usage=usage)

    @property
    def windowed(self) -> bool:
        return len(self.windows) > 1 or any(
            window.condensed_steps or window.question_shortened for window in self.windows
        )
