"""The fields that describe one trace, which `Result`, `Row`, exports and tables all have."""

from dataclasses import dataclass, field, fields
from typing import Literal

from pydantic import JsonValue

Status = Literal["ok", "skipped", "failed", "pending"]
Values = dict[str, int | float | None]
"""Measures by name. With `int`, or pydantic would turn a count into a float."""


@dataclass(frozen=True, kw_only=True)
class TraceFields:
    """A field that is added here becomes a key of the export, and a column of the traces' table."""

    id: str
    """Unique in the run."""
    source_id: str | None
    """As the input gave it."""
    problem_id: str
    model: str
    condition: str | None
    status: Status
    reason: str | None
    """Why there is no graph."""
    correct: bool | None
    counted_correct: bool | None
    """`correct` as accuracy counts it: a cut-off and a loop are wrong."""
    verdict: str | None
    """Of our own grade."""
    truncated: bool
    looping: bool
    """Whether the output ends by repeating one passage."""
    tokens: int
    """Its length: the engine's count for a study's traces, and otherwise an estimate."""
    metadata: dict[str, JsonValue] = field(repr=False)
    tokenizer: str
    """How `tokens` was counted."""
    extracted_answer: str | None = field(repr=False)
    """The final answer that the response states, whether or not we graded it."""


FIELD_NAMES = [field.name for field in fields(TraceFields)]
