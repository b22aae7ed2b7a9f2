"""Finds the answer that a trace ends with, for its grade, its answer history and the exports."""

from functools import cached_property

from rg_local.answers import choices, extract
from rg_local.answers.normalize import Value, value_of
from rg_local.traces.record import Trace


class FinalAnswer:
    """The readings of a trace's reply, from the surest to a guess. Each is found when asked for."""

    def __init__(self, trace: Trace, text: str | None = None) -> None:
        self._trace = trace
        self.text = extract.before_next_question(text or trace.answer_text or "")
        """The reply, without any question that the model made up after it had answered."""

    @cached_property
    def stated(self) -> str | None:
        """The answer that the reply boxes, marks or names."""
        return extract.stated_answer(self.text)

    @cached_property
    def guessed(self) -> str | None:
        """The last line, for a finished reply that states no answer."""
        return None if self._trace.truncated else extract.closing_line(self.text)

    @property
    def written(self) -> str | None:
        """The chosen option's letter, the stated answer, or all of a very short reply."""
        return choices.choice_of(self._trace) or self.stated or extract.short_reply(self.text)

    @property
    def value(self) -> Value | None:
        """The answer in plain notation, in which it can be looked for in the reasoning."""
        if found := value_of(self.written) or value_of(extract.last_boxed(self.text)):
            return found
        # A last line that states nothing is trusted only for a number, or as the whole reply.
        kinds = ("number", "letter") if self.guessed == self.text.strip() else ("number",)
        guess = value_of(self.guessed)
        return guess if guess and guess.kind in kinds else None
