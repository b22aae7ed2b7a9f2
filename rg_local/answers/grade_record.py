"""The stored result of grading one answer."""

from typing import Literal

from rg_local.traces.record import Trace
from rg_local.util.records import Keyed, Usage, digest

Verdict = Literal["correct", "incorrect", "no_answer", "timed_out", "ungradable"]
Method = Literal["choice", "number", "quantity", "text", "math", "judge"]


class Grade(Keyed):
    """The verdict on one answer, and the method that reached it."""

    verdict: Verdict
    extracted: str | None
    """The answer as it was found in the response."""
    method: Method | None
    usage: Usage = Usage()

    @property
    def correct(self) -> bool | None:
        """Whether the answer is right.

        No answer counts as wrong, since that is the model's failure. It is None if we could not
        tell.
        """
        return {"correct": True, "incorrect": False, "no_answer": False}.get(self.verdict)


def answer_text(trace: Trace) -> str | None:
    """Return the text in which to look for the answer. Cut-off reasoning is never searched."""
    if trace.parts == "separate":
        return trace.answer
    return None if trace.truncated else trace.reasoning


def grade_key(trace: Trace) -> str:
    """Return a grade's cache key, which hashes all that grading reads from the trace."""
    read = [trace.question, trace.gold, answer_text(trace), trace.parts, trace.truncated]
    return digest([*read, trace.options] if trace.options else read)
