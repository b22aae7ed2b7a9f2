"""The stored result of grading one answer."""

from typing import Literal

from rg_local.util.records import Keyed, Usage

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
