"""The two ways in which a prompt shows a trace's steps. `prompts/trace.jinja` writes both.

A trace that fits the context is shown as numbered units, exactly as it was for clustering, and an
outline after it says which units form each step. The engine then finds the trace in its prefix
cache. A longer trace is shown step by step, so that steps can be shortened or left out.
"""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from rg_local.traces.record import Trace

OPENING_CHARACTERS = 60


@dataclass(frozen=True)
class ShownStep:
    """A step as a prompt shows it: numbered from 1, and `condensed` if its text was shortened."""

    number: int
    title: str
    text: str
    condensed: bool


@dataclass(frozen=True)
class OutlineStep:
    """A step as a range of units. Steps and units are numbered from 1."""

    number: int
    first_unit: int
    last_unit: int
    opening: str
    """Its first words, by which a judge can find it without comparing numbers."""


@dataclass(frozen=True)
class ShownTrace:
    """The variables of `trace.jinja`. With no `units`, that template shows the `steps`."""

    question: str
    steps: Sequence[ShownStep] = ()
    units: Sequence[str] = ()
    outline: Sequence[OutlineStep] = ()

    @classmethod
    def whole(cls, trace: Trace, ranges: Sequence[range], titles: Sequence[str] = ()) -> Self:
        """Show all of a trace as numbered units. `ranges` holds each step's units."""
        texts = [trace.text_of(units) for units in ranges]
        steps = [
            ShownStep(i + 1, titles[i] if titles else "", text, condensed=False)
            for i, text in enumerate(texts)
        ]
        outline = [
            OutlineStep(i + 1, units.start + 1, units.stop, _opening(texts[i]))
            for i, units in enumerate(ranges)
        ]
        return cls(trace.question, steps, trace.units, outline)

    def step_by_step(self) -> Self:
        """Show the same text without the units' numbers and the outline, in fewer tokens."""
        return replace(self, units=(), outline=())


def _opening(text: str) -> str:
    start = " ".join(text[: 4 * OPENING_CHARACTERS].split())
    lines = textwrap.wrap(start, OPENING_CHARACTERS)
    return f"{lines[0]} ..." if len(lines) > 1 else start
