"""A trace's probes and rollouts, reduced to the numbers that the statistics need."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Self

from rg_local.probes.records import Direction
from rg_local.probes.stopping import RULES, stop, usable
from rg_local.results.result import Result
from rg_local.stages.probing import PROBES


@dataclass(frozen=True)
class SearchOutcome:
    """The outcome of one trace's rollouts."""

    sought: Direction
    rollouts: int
    tokens: int
    unfinished: int
    """The rollouts that were cut off or could not be graded."""
    position: float | None = None
    """The middle of the turning step, as a share of the reasoning. None if there is no turn."""
    behaviour: str | None = None
    """The main behaviour of the turning step."""
    step_behaviours: tuple[str, ...] = ()
    """That of every step, to compare with."""

    @classmethod
    def of(cls, result: Result) -> Self | None:
        if not (result.rollouts and result.graph):
            return None
        usage, turn = result.rollouts.target_usage, result.rollouts.turn
        unfinished = sum(step.cut_off + step.ungraded for step in result.rollouts.steps)
        if turn is None:
            return cls(result.rollouts.sought, usage.requests, usage.generated_tokens, unfinished)
        steps, spans = result.graph.steps, result.unit_spans
        step = steps[turn.step]
        middle = (spans[step.first_unit][0] + spans[step.last_unit][1]) / 2
        return cls(
            result.rollouts.sought,
            usage.requests,
            usage.generated_tokens,
            unfinished,
            position=middle / spans[-1][1],
            behaviour=step.kind,
            step_behaviours=tuple(other.kind for other in steps if other.kind),
        )


@dataclass(frozen=True)
class Probed:
    """What each stopping rule would have done with one trace."""

    is_given: bool
    """Whether the probes came with the input."""
    thinking_tokens: int
    first_tokens: int
    """Those before the first probe that a rule may use."""
    repeats: bool | None
    """Whether the last probe repeats the model's own answer."""
    last_correct: bool | None
    has_last_answer: bool
    saved: list[int]
    """For each of `RULES`: the tokens that it saves, less those that its probes decode."""
    correct: list[bool | None]
    """For each of `RULES`: whether the answer at which it stops is right."""
    has_probabilities: bool
    spacing: float | None
    """The usual number of tokens between two probes that a rule may use."""
    is_evenly_divided: bool
    """Whether those probes divide the trace into equal parts, as only hindsight can."""
    search: SearchOutcome | None

    @classmethod
    def of(cls, result: Result) -> Self | None:
        """None if the trace has no probes, or none at its end."""
        if result.probes is None or result.probes.last is None:
            return None
        probes = usable(result.probes.probes)
        last, stops = probes[-1], [stop(rule, probes) for rule in RULES]
        length = last.tokens
        gaps = [after - before for before, after in pairwise([0, *(p.tokens for p in probes)])]
        return cls(
            is_given=PROBES not in result.stages,
            thinking_tokens=length,
            first_tokens=probes[0].tokens,
            repeats=last.is_final,
            last_correct=last.correct,
            has_last_answer=last.same_as is not None,
            saved=[length - at.tokens - decoded for at, decoded in stops],
            correct=[at.correct for at, _ in stops],
            has_probabilities=any(probe.probability is not None for probe in probes),
            spacing=median(gaps[:-1]) if gaps[1:] else None,
            is_evenly_divided=len(gaps) > 1 and max(gaps) - min(gaps) <= max(2, 0.02 * max(gaps)),
            search=SearchOutcome.of(result),
        )
