"""What is known of a stored record without reading it."""

from typing import NamedTuple, Self

from rg_local.grading.record import grade_key
from rg_local.traces.record import Trace


class TraceBrief(NamedTuple):
    text_key: str
    has_units: bool
    needs_clustering: bool
    grade_key: str | None
    """None without a gold answer."""
    correct: bool | None

    @classmethod
    def of(cls, trace: Trace) -> Self:
        return cls(
            text_key=trace.text_key,
            has_units=bool(trace.unit_spans),
            needs_clustering=trace.step_starts is None and len(trace.unit_spans) > 1,
            grade_key=None if trace.gold is None else grade_key(trace),
            correct=trace.correct,
        )

    def wanted_grade(self, regrade: bool) -> str | None:
        """The key of its grade, if it is to have one."""
        return self.grade_key if regrade or self.correct is None else None
