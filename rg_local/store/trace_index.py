"""The few fields of a stored trace that can be read without parsing its text."""

from typing import NamedTuple, Self

from rg_local.traces.record import Trace


class TraceIndex(NamedTuple):
    """What resuming and `status` need of a trace. It is stored at the end of the trace's line."""

    key: str
    text_key: str
    has_units: bool
    needs_clustering: bool
    grade_key: str | None
    """None without a gold answer."""
    correct: bool | None
    harness_correct: bool | None = None
    has_probes: bool = False

    @classmethod
    def of(cls, trace: Trace) -> Self:
        """Compute the index fields of a trace."""
        return cls(
            key=trace.key,
            text_key=trace.text_key,
            has_units=bool(trace.unit_spans),
            needs_clustering=trace.step_starts is None and len(trace.unit_spans) > 1,
            grade_key=None if trace.gold is None else trace.grade_key,
            correct=trace.correct,
            harness_correct=trace.harness_correct,
            has_probes=trace.probes is not None,
        )

    def wanted_grade(self, regrade: bool) -> str | None:
        """The key of the trace's grade, or None if the input's own label is what counts."""
        return self.grade_key if regrade or self.correct is None else None
