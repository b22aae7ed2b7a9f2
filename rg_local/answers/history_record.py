"""The stored history of one trace's answer. Its offsets count characters of `Trace.text`."""

from rg_local.util.records import Keyed, Record


class HeldAnswer(Record):
    """A place where the reasoning turns to an answer other than its previous one."""

    start: int
    end: int
    """The sentence that states it."""
    answer: str
    is_final: bool | None
    correct: bool | None
    """Either is null where there is nothing to compare with, or the two cannot be compared."""


class AnswerHistory(Keyed):
    """The answers that a trace's reasoning held, in order."""

    final: str | None
    candidates: list[HeldAnswer]
    first_answer_position: float | None
    """Where the final answer is first reached, as a share of the characters."""
    changes: int | None
    abandoned_right_answer: bool | None
