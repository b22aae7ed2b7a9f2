"""Makes a `Result` of a trace and its stages' records. It can do so in a worker process."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

from rg_local.answers.final import FinalAnswer
from rg_local.behaviours.repetition import count_tokens
from rg_local.results.fields import Status
from rg_local.results.graph import Graph
from rg_local.results.measures import Measure, evaluate
from rg_local.results.problems import SplitProblems
from rg_local.results.result import ENGINE, WORDS, Result
from rg_local.store.journal import Location
from rg_local.traces.record import Trace
from rg_local.traces.tools import has_unread_calls
from rg_local.util.records import digest
from rg_local.util.secrets import without_secrets

T = TypeVar("T")


class StoredResult(NamedTuple):
    """Where the parts of one result are."""

    id: str
    trace: Location[Trace]
    records: dict[str, Location[Any]]
    """By the name of the stage."""
    failure: str | None
    wants_grade: bool

    @property
    def fingerprint(self) -> str:
        """A hash that changes whenever the result would."""
        places = [f"{name} {location}" for name, location in self.records.items()]
        return digest([self.id, str(self.trace), places, self.failure])


def graph_of(
    trace: Trace, records: Mapping[str, Any], thresholds: tuple[float, float]
) -> Graph | None:
    """The graph that a trace's records give, or None if it lacks its steps or its edges."""
    steps, edges = records.get("steps"), records.get("edges")
    if not (steps and edges):
        return None
    records = _applicable(records)
    labels = records.get("behaviours") or records.get("judged_behaviours")
    history, roles = records.get("answers"), (found := records.get("roles")) and found.roles
    return Graph(trace.units, steps, edges, *thresholds, trace.truncated, labels, history, roles)


def _applicable(records: Mapping[str, Any]) -> Mapping[str, Any]:
    """For a trace in another language, leave out whatever rests on English wording."""
    wording = records.get("wording")
    if wording is None or wording.english:
        return records
    kept = {name: record for name, record in records.items() if name != "behaviours"}
    if history := records.get("answers"):
        unknown = dict.fromkeys(["first_answer_position", "changes", "abandoned_right_answer"])
        kept["answers"] = history.model_copy(update=unknown | {"candidates": []})
    return kept


@dataclass(frozen=True)
class ResultReader:
    """What all results of a run have in common."""

    judge: str
    analysis: str
    thresholds: tuple[float, float]
    measures: Sequence[Measure]
    problems: SplitProblems

    def map(self, function: Callable[[Result], T], batch: Sequence[StoredResult]) -> list[T]:
        """Apply a function to each result of a batch."""
        return [function(self.read(stored)) for stored in batch]

    def read(self, stored: StoredResult) -> Result:
        records = {name: place.read() for name, place in stored.records.items()}
        trace = stored.trace.read()
        return self.result_of(stored.id, trace, records, stored.failure, stored.wants_grade)

    def result_of(
        self,
        trace_id: str,
        trace: Trace,
        records: Mapping[str, Any],
        failure: str | None,
        wants_grade: bool,
    ) -> Result:
        """Put a trace together with its records, which are by the name of their stage."""
        records = _applicable(records)
        graph, grade = graph_of(trace, records, self.thresholds), records.get("grade")
        status: Status
        if not trace.units:
            status, reason = "skipped", "the reasoning is empty"
        elif graph:
            status, reason = "ok", None
        elif failure is not None:
            status, reason = "failed", failure
        else:
            status, reason = "pending", "not analysed yet; run analyze again to resume"

        correct = (grade and grade.correct) if wants_grade else trace.correct
        looping, wording = trace.looping, records.get("wording")
        # With no gold at all, counting these as wrong would give an accuracy of 0 over them alone.
        spoiled = (trace.truncated or looping) and (correct is not None or trace.gold is not None)
        estimate = wording.tokens if wording else count_tokens(*trace.units, trace.answer or "")
        return Result(
            **{name: getattr(trace, name) for name in _AS_IN_THE_TRACE},
            id=trace_id,
            source_id=trace.id,
            trace_key=trace.key,
            problem_id=self.problems.id_of(trace),
            status=status,
            reason=reason,
            graph=graph,
            grade=grade,
            verdict=grade and grade.verdict,
            awaits_grade=wants_grade and grade is None,
            correct=correct,
            counted_correct=False if spoiled else correct,
            looping=looping,
            extracted_answer=FinalAnswer(trace).written,
            tokens=estimate if trace.tokens is None else trace.tokens,
            tokenizer=WORDS if trace.tokens is None else ENGINE,
            estimated_tokens=estimate,
            english=wording.english if wording else None,
            tool_calls=None if has_unread_calls(trace.reasoning) else trace.tool_calls,
            metadata=without_secrets(trace.metadata),
            judge=self.judge,
            analysis=self.analysis,
            stages={n: record for n, record in records.items() if n not in _IN_OTHER_FIELDS},
            evaluate=partial(evaluate, self.measures),
        )


_IN_OTHER_FIELDS = ("grade", "steps", "edges")
_AS_IN_THE_TRACE = (
    *("model", "condition", "truncated", "split_by", "question", "reasoning", "units"),
    *("unit_spans", "answer", "gold", "options"),
)
