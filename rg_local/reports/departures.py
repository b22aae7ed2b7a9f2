"""Finds where the wrong samples of a problem leave the right ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

from rg_local.answers.intermediate import Calculation, NumberSet, WrittenNumber, written_numbers
from rg_local.results.result import Result
from rg_local.traces.options import by_letter, options_in
from rg_local.traces.units import Span, unit_offsets

Basis = Literal["rollouts", "lost_probe", "settled_probe", "result", "abandoned"]


class Sample:
    """One trace of a problem. Offsets count characters of its units, joined by blank lines."""

    def __init__(self, result: Result) -> None:
        self.result, self.text = result, "\n\n".join(result.units)
        self.calculation = Calculation(self.text)
        held = (one for one in result.history.candidates if one.is_final) if result.history else ()
        first = next(iter(held), None)
        self.answer_sentence = self.calculation.sentence_at(
            first.end - 1 if first else len(self.text)
        )
        """Where it first reaches its answer, or else its last sentence."""

    @cached_property
    def answer(self) -> str:
        """Its final answer, with an option's text in place of its letter."""
        options = by_letter(options_in(self.result.question) or self.result.options or [])
        answer = self.result.final_answer or ""
        return options.get(answer, answer)

    def span(self, sentence: int) -> Span:
        return self.calculation.spans[sentence]


@dataclass(frozen=True)
class Departure:
    """A place where a wrong sample goes its own way, and what shows that."""

    basis: Basis
    sentence: int
    number: WrittenNumber | None = None
    """The result that no right sample has."""
    between: tuple[float, float] | None = None
    """The positions between which the answer changed, as shares of the reasoning."""


class ProblemSamples:
    """The samples of one problem that have any reasoning and a grade."""

    def __init__(self, results: Sequence[Result]) -> None:
        samples = [Sample(one) for one in results if one.units and one.counted_correct is not None]
        self.right = [one for one in samples if one.result.counted_correct]
        self.wrong = [one for one in samples if not one.result.counted_correct]
        self._given = NumberSet(written_numbers({one.question for one in results}))
        self._in_replies = NumberSet(written_numbers(one.result.answer or "" for one in self.right))
        self._is_right = cache(self._has_right_sample)

    def is_given(self, number: WrittenNumber) -> bool:
        """Whether a number is in the question, or is too plain to tell samples apart."""
        return number.value in (0, 1) or self._given.find(number) is not None

    def is_only_wrong(self, number: WrittenNumber) -> bool:
        """Whether neither the question nor any right sample has a number."""
        return not self._is_right(WrittenNumber(number.value, number.written, 0, True))

    def _has_right_sample(self, number: WrittenNumber) -> bool:
        in_reasoning = (one.calculation.reaches(number) for one in self.right)
        return self.is_given(number) or bool(self._in_replies.find(number)) or any(in_reasoning)

    def departures(self, sample: Sample) -> list[Departure]:
        """What is known of a wrong sample, with the model's own evidence first."""
        by_result = self._by_results(sample)
        by_model = _by_rollouts(sample, by_result) or _by_probes(sample)
        return [departure for departure in (by_model, by_result, _abandoning(sample)) if departure]

    def _by_results(self, sample: Sample) -> Departure | None:
        """The first result that only wrong samples have, of those that the answer was made from.

        A long trace has many other numbers of its own, in scratch work and in abandoned attempts.
        """
        if not self.right or sample.result.truncated:
            return None
        own = sample.calculation.behind(sample.answer, sample.answer_sentence, self.is_only_wrong)
        return Departure("result", own[0].sentence, own[0]) if own else None


def _abandoning(sample: Sample) -> Departure | None:
    """Where it turns to another answer after it last had the right one, or else that last place."""
    history = sample.result.history
    if not (history and history.abandoned_right_answer):
        return None
    candidates = history.candidates
    last_right = max((at for at, one in enumerate(candidates) if one.correct), default=None)
    if last_right is None:
        return None
    held, left = candidates[last_right], candidates[min(last_right + 1, len(candidates) - 1)]
    between = held.end / len(sample.text), left.end / len(sample.text)
    return Departure("abandoned", sample.calculation.sentence_at(left.start), between=between)


def _by_rollouts(sample: Sample, by_result: Departure | None) -> Departure | None:
    rollouts, graph = sample.result.rollouts, sample.result.graph
    if not (graph and rollouts and rollouts.turn and rollouts.sought == "lost"):
        return None
    step = graph.clustering.steps[rollouts.turn.step]
    offsets = unit_offsets(map(len, sample.result.units))
    start, end = offsets[step.first_unit], offsets[step.last_unit + 1]
    if by_result and start <= sample.span(by_result.sentence)[0] < end:
        return Departure("rollouts", by_result.sentence)
    return Departure("rollouts", sample.calculation.sentence_at(start))


def _by_probes(sample: Sample) -> Departure | None:
    """Where it last held the right answer, or else where it came to hold the wrong one."""
    found = sample.result.probes
    if (
        not (found and found.last)
        or found.last.correct is not False
        or found.settled_position is None
    ):
        return None
    probes = found.probes
    held_right = [at for at, probe in enumerate(probes) if probe.is_held and probe.correct]
    settled = [probe.position for probe in probes].index(found.settled_position)
    held_wrong = [at for at, probe in enumerate(probes) if probe.is_held and at >= settled]
    after = held_right[-1] + 1 if held_right else [*held_wrong, settled][0]
    between = probes[after - 1].position if after else 0, probes[after].position
    # A probe stands at the end of a paragraph, so the next sentence is the first that is new.
    start, end = (round(position * len(sample.text)) for position in between)
    first, last = sample.calculation.sentence_at(start + 2), sample.calculation.sentence_at(end - 2)
    if held_right:
        return Departure("lost_probe", first, between=between)
    is_stated = first <= sample.answer_sentence <= last
    return Departure(
        "settled_probe", sample.answer_sentence if is_stated else last, between=between
    )
