"""One trace of a run, with whatever the analysis made of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from pydantic import JsonValue

from rg_local.grading.record import Grade
from rg_local.graphs.graph import Graph
from rg_local.util.records import Keyed

Status = Literal["ok", "skipped", "failed", "pending"]
Values = dict[str, float | None]


@dataclass(frozen=True, kw_only=True)
class Result:
    """One trace with its graph and its grade. Get one by iterating over a `Run`, or by id."""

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
    extracted_answer: str | None = field(default=None, repr=False)
    """The final answer that the response states, whether or not we graded it."""
    awaits_grade: bool = field(default=False, repr=False)
    """Whether we are to grade it, and have not yet."""
    stages: Mapping[str, Keyed] = field(default_factory=dict, repr=False)
    """The record of each finished stage beyond the edges, by the stage's name."""
    evaluate: "Callable[[Result], Values] | None" = field(default=None, repr=False, compare=False)
    """Computes `measures`. It comes from the run, which knows the user's own measures too."""

    @cached_property
    def measures(self) -> Values:
        """The value of every measure, by name. It is empty without a graph."""
        return self.evaluate(self) if self.graph and self.evaluate else {}

    def to_dict(self, *, details: bool = False) -> dict[str, object]:
        """The record that `rg-local export` prints."""
        graph = self.graph
        metrics = extra_metrics = None
        if graph:
            metrics = graph.metrics.model_dump()
            further = {name: v for name, v in self.measures.items() if name not in metrics}
            extra_metrics = graph.extra_metrics.model_dump() | further
        record: dict[str, object] = {
            "id": self.id,
            "status": self.status,
            "correct": self.correct,
            "units": len(self.units),
            "steps": [step.model_dump() for step in graph.clustering.steps] if graph else [],
            "edges": graph.edge_dicts() if graph else [],
            "metrics": metrics,
            "extra_metrics": extra_metrics,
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
            "extracted_answer": self.extracted_answer,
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
    """A copy with all numbers, and nothing from which a question or an answer could be read."""
    return replace(
        result,
        # A failure's reason can quote the judge, which quotes the trace.
        reason="the judge failed" if result.status == "failed" else result.reason,
        graph=result.graph and result.graph.without_text(),
        grade=result.grade and result.grade.model_copy(update={"extracted": None}),
        question="",
        units=[""] * len(result.units),
        answer=None,
        extracted_answer=None,
        gold=None,
        metadata={},
        stages={},
        # A measure may need the text, so it is computed on the original.
        evaluate=lambda _: result.measures,
    )
