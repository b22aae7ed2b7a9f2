"""One trace of a run, with whatever the analysis made of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeVar

from pydantic import JsonValue

from rg_local.answers.grade_record import Grade
from rg_local.answers.history_record import AnswerHistory
from rg_local.behaviours.records import LABELS, Behaviours, QuestionAnswers, Wording
from rg_local.behaviours.repetition import count_tokens
from rg_local.results.graph import Graph
from rg_local.results.private_ids import ID_FIELDS, hashed, is_text
from rg_local.traces.units import offsets_in_reasoning
from rg_local.util.records import Keyed

R = TypeVar("R", bound=Keyed)

Status = Literal["ok", "skipped", "failed", "pending"]
Values = dict[str, int | float | None]
"""With `int`, or pydantic would turn a count into a float."""

QUESTION = "question:"
"""Begins the name of each stage that answers one of the user's questions."""
ENGINE, WORDS = "engine", "words"
"""The ways to count tokens that need no tokenizer."""
FAILED_WITHOUT_TEXT = "the judge failed"
"""A failure's own reason can quote the judge, which quotes the trace."""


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
    generated_tokens: int | None = None
    """The engine's count, for a study's traces."""
    trace_key: str = field(default="", repr=False)
    reasoning: str = field(default="", repr=False)
    unit_spans: Sequence[tuple[int, int]] = field(default=(), repr=False)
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

    def _stage(self, name: str, kind: type[R]) -> R | None:
        return found if isinstance(found := self.stages.get(name), kind) else None

    @property
    def behaviours(self) -> Behaviours | None:
        """Each sentence's label. Like the next two, it is None until its stage has run."""
        return self._stage("behaviours", Behaviours) or self._stage("judged_behaviours", Behaviours)

    @property
    def history(self) -> AnswerHistory | None:
        """The answers that the reasoning held."""
        return self._stage("answers", AnswerHistory)

    @property
    def wording(self) -> Wording | None:
        """Its length and its repetition."""
        return self._stage("wording", Wording)

    @property
    def own_answers(self) -> dict[str, QuestionAnswers]:
        """The judge's answers to the user's questions, by name."""
        stages = self.stages.items()
        return {
            name.removeprefix(QUESTION): one
            for name, one in stages
            if isinstance(one, QuestionAnswers)
        }

    @property
    def final_answer(self) -> str | None:
        """The answer that it ends with, in its shortest known form."""
        graded = self.grade.extracted if self.grade and self.grade.method else None
        return (self.history and self.history.final) or graded or self.extracted_answer

    @cached_property
    def estimated_tokens(self) -> int:
        """The words and punctuation marks of the reasoning and the answer."""
        return self.wording.tokens if self.wording else count_tokens(*self.units, self.answer or "")

    @property
    def tokens(self) -> int:
        """Its length: the engine's count for a study's traces, and otherwise the estimate."""
        return self.estimated_tokens if self.generated_tokens is None else self.generated_tokens

    @property
    def ids_with_text(self) -> list[str]:
        """The names of those of its ids that would give the question away."""
        return [name for name in ID_FIELDS if is_text(getattr(self, name), self.question)]

    @property
    def tokenizer(self) -> str:
        """How `tokens` was counted."""
        return WORDS if self.generated_tokens is None else ENGINE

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
            "steps": [step.model_dump() for step in graph.steps] if graph else [],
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
            "tokenizer": self.tokenizer,
            "split_by": self.split_by,
            "grade": self.grade and self.grade.model_dump(exclude={"key", "usage"}),
            "extracted_answer": self.extracted_answer,
            "judge": self.judge,
            "analysis": self.analysis,
        }
        for name in ("tau_pos", "tau_neg", "samples", "max_error", "converged", "windowed"):
            record[name] = getattr(graph, name) if graph else None
        record["metadata"] = self.metadata
        record["transitions"] = self.behaviours and {
            before: dict(zip(LABELS, counts, strict=True))
            for before, counts in zip(LABELS, self.behaviours.transitions, strict=True)
        }
        record["questions"] = {name: one.as_dicts() for name, one in self.own_answers.items()}
        if details:
            record["details"] = graph.details() | self._text_details() if graph else None
        return record

    def _text_details(self) -> dict[str, object]:
        """The stages' stretches of text, as offsets into the reasoning."""

        def located(found: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
            starts, ends = (
                offsets_in_reasoning((one[side] for one in found), self.unit_spans)
                for side in ("start", "end")
            )
            places = zip(found, starts, ends, strict=True)
            return [one | {"start": start, "end": end} for one, start, end in places]

        labels, history, wording = self.behaviours, self.history, self.wording
        return {
            "behaviours": labels
            and located(
                [{"start": a, "end": b, "label": label} for a, b, label in labels.sentences]
            ),
            "answers": history and located([one.model_dump() for one in history.candidates]),
            "repeated": wording and located([{"start": a, "end": b} for a, b in wording.repeated]),
        }


def without_text(result: Result) -> Result:
    """A copy with all numbers, and nothing from which a question or an answer could be read."""
    kept = Behaviours | Wording | QuestionAnswers  # These hold only numbers and labels.
    stages: dict[str, Keyed] = {k: one for k, one in result.stages.items() if isinstance(one, kept)}
    if history := result.history:
        candidates = [one.model_copy(update={"answer": ""}) for one in history.candidates]
        stages["answers"] = history.model_copy(update={"final": None, "candidates": candidates})
    hidden = replace(
        result,
        **{name: hashed(getattr(result, name)) for name in result.ids_with_text},  # type: ignore[arg-type]
        reason=FAILED_WITHOUT_TEXT if result.status == "failed" else result.reason,
        graph=result.graph and result.graph.without_text(),
        grade=result.grade and result.grade.model_copy(update={"extracted": None}),
        question="",
        reasoning="",
        units=[""] * len(result.units),
        answer=None,
        extracted_answer=None,
        gold=None,
        metadata={},
        stages=stages,
        # A measure may need the text, so it is computed on the original.
        evaluate=lambda _: result.measures,
    )
    vars(hidden)["estimated_tokens"] = result.estimated_tokens
    return hidden
