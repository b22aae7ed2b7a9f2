"""One trace of a run, with whatever the analysis made of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

from rg_local.answers.grade_record import Grade
from rg_local.answers.history_record import AnswerHistory
from rg_local.behaviours.records import LABELS, Behaviours, QuestionAnswers, StepRoles, Wording
from rg_local.probes.records import Probes, Rollouts
from rg_local.results.fields import FIELD_NAMES, TraceFields, Values
from rg_local.results.graph import Graph
from rg_local.results.private_ids import ID_FIELDS, hashed, is_text
from rg_local.stages.analysis import QUESTION
from rg_local.stages.probing import GIVEN_PROBES, PROBES, ROLLOUTS
from rg_local.traces.tools import ToolCall
from rg_local.traces.units import offsets_in_reasoning
from rg_local.util.records import Keyed

R = TypeVar("R", bound=Keyed)

ENGINE, WORDS = "engine", "words"
"""The ways to count tokens that need no tokenizer."""
FAILED_WITHOUT_TEXT = "the judge failed"
"""A failure's own reason can quote the judge, which quotes the trace."""

_KEY_ORDER = (
    *("id", "status", "correct", "units", "steps", "edges", "metrics", "extra_metrics", "reason"),
    *("source_id", "problem_id", "model", "condition", "truncated", "counted_correct", "looping"),
    *("tokens", "tokenizer", "split_by", "grade", "extracted_answer", "judge", "analysis"),
    *("tau_pos", "tau_neg", "samples", "max_error", "converged", "windowed"),
)
"""The first keys of the export. Their order is fixed, so that a published file keeps its hash."""
_IN_OTHER_KEYS = (Behaviours, AnswerHistory, Wording, StepRoles, QuestionAnswers, Probes, Rollouts)


@dataclass(frozen=True, kw_only=True)
class Result(TraceFields):
    """One trace with its graph and its grade. Get one by iterating over a `Run`, or by id."""

    graph: Graph | None
    grade: Grade | None
    """Our own grade, if the row has a gold answer and did not say whether it is correct."""
    awaits_grade: bool = field(repr=False)
    """Whether we are to grade it, and have not yet."""
    split_by: str
    judge: str
    analysis: str
    trace_key: str = field(repr=False)
    question: str = field(repr=False)
    reasoning: str = field(repr=False)
    units: list[str] = field(repr=False)
    unit_spans: Sequence[tuple[int, int]] = field(repr=False)
    answer: str | None = field(repr=False)
    gold: str | None = field(repr=False)
    estimated_tokens: int = field(repr=False)
    """The words and punctuation marks of the reasoning and the answer."""
    english: bool | None = field(default=None, repr=False)
    """If it is not in English, the measures that rest on English wording are null."""
    options: Sequence[str] | None = field(default=None, repr=False)
    """Those of a multiple-choice question, if the row has them in a field of their own."""
    tool_calls: Sequence[ToolCall] | None = field(default=(), repr=False)
    """None if the reasoning holds calls in a form that could not be told from its thoughts."""
    stages: Mapping[str, Keyed] = field(default_factory=dict, repr=False)
    """The record of each finished stage other than the grade and the graph, by the stage's name."""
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

    @cached_property
    def probes(self) -> Probes | None:
        """The answers that the model gave along the way: our own probes, or else the input's."""
        found = self._stage(PROBES, Probes) or self._stage(GIVEN_PROBES, Probes)
        return found and found.with_grade(self.correct)

    @property
    def rollouts(self) -> Rollouts | None:
        """The success rates from the starts of some steps, and the turning step."""
        return self._stage(ROLLOUTS, Rollouts)

    @property
    def own_answers(self) -> dict[str, QuestionAnswers]:
        """The judge's answers to the user's questions, by name."""
        stages = self.stages.items()
        return {
            name.removeprefix(QUESTION): record
            for name, record in stages
            if isinstance(record, QuestionAnswers)
        }

    @property
    def final_answer(self) -> str | None:
        """The answer that it ends with, in its shortest known form."""
        graded = self.grade.extracted if self.grade and self.grade.method else None
        return (self.history and self.history.final) or graded or self.extracted_answer

    @property
    def ids_with_text(self) -> list[str]:
        """The names of those of its ids that would give the question away."""
        return [name for name in ID_FIELDS if is_text(getattr(self, name), self.question)]

    def to_dict(self, *, details: bool = False) -> dict[str, object]:
        """The record that `rg-local export` prints."""
        graph = self.graph
        metrics = extra_metrics = None
        if graph:
            metrics = graph.metrics.model_dump()
            further = {name: v for name, v in self.measures.items() if name not in metrics}
            extra_metrics = graph.extra_metrics.model_dump() | further
        record: dict[str, object] = {
            "units": len(self.units),
            "steps": graph.step_dicts() if graph else [],
            "edges": graph.edge_dicts() if graph else [],
            "metrics": metrics,
            "extra_metrics": extra_metrics,
            # The verdict is a part of `grade`.
            **{name: getattr(self, name) for name in FIELD_NAMES if name != "verdict"},
            "split_by": self.split_by,
            "grade": self.grade and self.grade.model_dump(exclude={"key", "usage"}),
            "judge": self.judge,
            "analysis": self.analysis,
        }
        for name in ("tau_pos", "tau_neg", "samples", "max_error", "converged", "windowed"):
            record[name] = getattr(graph, name) if graph else None
        record["transitions"] = self.behaviours and {
            before: dict(zip(LABELS, counts, strict=True))
            for before, counts in zip(LABELS, self.behaviours.transitions, strict=True)
        }
        record["questions"] = {
            name: answers.as_dicts() for name, answers in self.own_answers.items()
        }
        shown = None if details else {"position", "tokens", "answer", "probability"}
        probes = self.probes.probes if self.probes else []
        record["probes"] = [probe.model_dump(include=shown) for probe in probes]
        record["rollouts"] = self.rollouts and self.rollouts.model_dump(
            include={"sought", "steps", "turn", *(["example", "target_usage"] if details else [])}
        )
        record["english"] = self.english
        for name, stored in self.stages.items():
            if not isinstance(stored, _IN_OTHER_KEYS):
                record[name] = stored.model_dump(mode="json", exclude={"key", "usage"})
        if details:
            record["details"] = graph.details() | self._text_details() if graph else None
        return dict.fromkeys(_KEY_ORDER) | record

    def _text_details(self) -> dict[str, object]:
        """The stages' stretches of text, as offsets into the reasoning."""

        def located(found: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
            starts, ends = (
                offsets_in_reasoning((span[side] for span in found), self.unit_spans)
                for side in ("start", "end")
            )
            places = zip(found, starts, ends, strict=True)
            return [span | {"start": start, "end": end} for span, start, end in places]

        labels, history, wording = self.behaviours, self.history, self.wording
        return {
            "behaviours": labels
            and located(
                [{"start": a, "end": b, "label": label} for a, b, label in labels.sentences]
            ),
            "answers": history and located([held.model_dump() for held in history.candidates]),
            "repeated": wording and located([{"start": a, "end": b} for a, b in wording.repeated]),
            "tool_calls": [call.model_dump() for call in self.tool_calls or ()],
        }


def without_text(result: Result) -> Result:
    """A copy with all numbers, and nothing from which a question or an answer could be read."""
    kept = Behaviours | Wording | StepRoles | QuestionAnswers  # They hold numbers and labels.
    stages: dict[str, Keyed] = {
        k: record for k, record in result.stages.items() if isinstance(record, kept)
    }
    if history := result.history:
        candidates = [held.model_copy(update={"answer": ""}) for held in history.candidates]
        stages["answers"] = history.model_copy(update={"final": None, "candidates": candidates})
    for name, record in result.stages.items():
        if isinstance(record, Probes):
            blank = [probe.model_copy(update={"answer": None}) for probe in record.probes]
            stages[name] = record.model_copy(update={"probes": blank})
        elif isinstance(record, Rollouts):
            stages[name] = record.model_copy(update={"example": None})
    return replace(
        result,
        **{name: hashed(getattr(result, name)) for name in result.ids_with_text},  # type: ignore[arg-type]
        reason=FAILED_WITHOUT_TEXT if result.status == "failed" else result.reason,
        graph=result.graph and result.graph.without_text(),
        grade=result.grade and result.grade.model_copy(update={"extracted": None}),
        question="",
        options=None,
        reasoning="",
        units=[""] * len(result.units),
        answer=None,
        extracted_answer=None,
        gold=None,
        tool_calls=(),
        metadata={},
        stages=stages,
        # A measure may need the text, so it is computed on the original.
        evaluate=lambda _: result.measures,
    )
