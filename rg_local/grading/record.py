"""The stored result of grading one answer."""

from typing import Literal

from rg_local.traces.record import Trace
from rg_local.util.records import Keyed, Usage, digest

Verdict = Literal["correct", "incorrect", "no_answer", "timed_out", "ungradable"]
Method = Literal["choice", "number", "quantity", "text", "math", "judge"]


class Grade(Keyed):
    verdict: Verdict
    extracted: str | None
    """The answer as it was found in the response."""
    method: Method | None
    usage: Usage = Usage()

    @property
    def correct(self) -> bool | None:
        """Giving no answer is the model's failure. Being unable to tell is ours."""
        return {"correct": True, "incorrect": False, "no_answer": False}.get(self.verdict)


def answer_text(trace: Trace) -> str | None:
    """Where to look for the answer. Thinking that was cut off is never one."""
    if trace.parts == "separate":
        return trace.answer
    return None if trace.truncated else trace.reasoning


def grade_key(trace: Trace) -> str:
    return digest([trace.question, trace.gold, answer_text(trace), trace.parts, trace.truncated])
