"""One trace of a run, with whatever the analysis made of it."""

from dataclasses import dataclass, field, replace
from typing import Literal

from pydantic import JsonValue

from rg_local.grading.record import Grade
from rg_local.graphs.graph import Graph

Status = Literal["ok", "skipped", "failed", "pending"]


@dataclass(frozen=True, kw_only=True)
class Result:
    id: str
    """Unique in the run."""
    source_id: str | None
    """As the input gave it."""
    status: Status
    reason: str | None
    """Why there is no graph."""
    graph: Graph | None
    correct: bool | None
    grade: Grade | None
    """Our own grade, if the row has a gold answer and did not say whether it is correct."""
    truncated: bool
    split_by: str
    problem_id: str
    model: str
    condition: str | None
    judge: str
    analysis: str
    question: str = field(repr=False)
    units: list[str] = field(repr=False)
    answer: str | None = field(repr=False)
    gold: str | None = field(repr=False)
    metadata: dict[str, JsonValue] = field(repr=False)
    counted_correct: bool | None = None
    """`correct` as accuracy counts it: a cut-off and a loop are wrong."""
    looping: bool = False
    """Whether the output ends by repeating one passage."""
    tokens: int | None = None
    """How many the engine generated, for a study's traces."""

    def to_dict(self, *, details: bool = False) -> dict[str, object]:
        """The record that `rg-local export` prints."""
        graph = self.graph
        record: dict[str, object] = {
            "id": self.id,
            "status": self.status,
            "correct": self.correct,
            "units": len(self.units),
            "steps": [step.model_dump() for step in graph.steps] if graph else [],
            "edges": graph._plain_edges() if graph else [],
            "metrics": graph.metrics.model_dump() if graph else None,
            "extra_metrics": graph.extra_metrics.model_dump() if graph else None,
            "reason": self.reason,
            "source_id": self.source_id,
            "problem_id": self.problem_id,
            "model": self.model,
            "condition": self.condition,
            "truncated": self.truncated,
            "counted_correct": self.counted_correct,
            "looping": self.looping,
            "tokens": self.tokens,
            "split_by": self.split_by,
            "grade": self.grade and self.grade.model_dump(exclude={"key", "usage"}),
            "judge": self.judge,
            "analysis": self.analysis,
        }
        for name in ("tau_pos", "tau_neg", "samples", "max_error", "converged", "windowed"):
            record[name] = getattr(graph, name) if graph else None
        record["metadata"] = self.metadata
        if details:
            record["details"] = graph.details() if graph else None
        return record


def without_text(result: Result) -> Result:
    """With all its numbers, and nothing from which a question or an answer could be read."""
    return replace(
        result,
        # A failure's reason can quote the judge, which quotes the trace.
        reason="the judge failed" if result.status == "failed" else result.reason,
        graph=result.graph and result.graph._without_text(),
        grade=result.grade and result.grade.model_copy(update={"extracted": None}),
        question="",
        units=[""] * len(result.units),
        answer=None,
        gold=None,
        metadata={},
    )
