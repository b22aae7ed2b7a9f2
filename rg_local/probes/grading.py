"""Compares forced answers with each other, with the model's own answer and with the gold."""

from collections.abc import Sequence

from rg_local.answers import choices, extract, grader
from rg_local.answers.final import FinalAnswer
from rg_local.answers.grade_record import Grade
from rg_local.answers.math_checker import MathChecker
from rg_local.answers.normalize import value_of
from rg_local.probes.forcing import option_letters
from rg_local.probes.records import GradedProbe
from rg_local.traces.record import Probe, Trace

MOST_WORDS = 6
"""A final answer of more words is a sentence, which a forced answer cannot be expected to match."""


class AnswerGrader:
    """Grades other answers to one trace's question, by the rules that grade the trace itself."""

    def __init__(self, trace: Trace, checker: MathChecker, tolerance: float) -> None:
        self._trace, self._checker, self._tolerance = trace, checker, tolerance

    async def grade_reply(self, reply: str) -> Grade:
        """Grade a finished reply as if the trace had ended with it."""
        return await grader.grade(self._with_reply(reply), self._checker, self._tolerance)

    def _with_reply(self, reply: str) -> Trace:
        changes = {"answer": reply, "parts": "separate", "truncated": False}
        return self._trace.model_copy(update=changes)

    async def grade_probes(self, probes: Sequence[Probe]) -> list[GradedProbe]:
        """Each different answer is compared once, however many probes give it."""
        own, has_gold = self._own_answer(), self._trace.gold is not None
        is_choice = bool(option_letters(self._trace))
        no_answer = {
            "same_as": None,
            "is_final": None if own is None else False,
            "correct": False if has_gold else None,
        }
        found: dict[str | None, dict[str, int | bool | None]] = {None: dict(no_answer)}
        firsts: dict[str, int] = {}
        for index, answer in enumerate(probe.answer for probe in probes):
            if answer is None or answer in found:
                continue
            boxed = f"\\boxed{{{answer}}}"
            # An input's probe may give an option by its text.
            plain = (is_choice and choices.choice_of(self._with_reply(boxed))) or answer
            equal = [first for other, first in firsts.items() if await self._same(other, plain)]
            grade = await self.grade_reply(boxed) if has_gold else None
            found[answer] = {
                "same_as": equal[0] if equal else firsts.setdefault(plain, index),
                "is_final": None if own is None else await self._repeats(own, plain),
                "correct": grade.correct if grade else None,
            }
        return [GradedProbe.model_validate(dict(p) | found[p.answer]) for p in probes]

    def _own_answer(self) -> str | None:
        if option_letters(self._trace):
            return choices.choice_of(self._trace)
        final = FinalAnswer(self._trace)
        if final.written and len(final.written.split()) <= MOST_WORDS:
            return final.written
        # A last line that marks no answer may still have one number. In an essay that is no
        # answer, so it counts only where the gold shows that a number was asked for.
        gold = value_of(extract.gold_answer(self._trace.gold or ""))
        is_answer = final.written or (gold and gold.kind == "number")
        return final.value.latex if is_answer and final.value else None

    async def _repeats(self, own: str, answer: str) -> bool:
        # The grader is lenient with the second of two answers, as with a reply that adds a unit.
        return await self._same(answer, own) or await self._same(own, answer)

    async def _same(self, one: str, other: str) -> bool:
        """Two answers that the grader cannot compare count as different."""
        if one == other:
            return True
        return (await grader.compare(one, other, self._checker, self._tolerance))[0] == "correct"
