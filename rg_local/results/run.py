"""Reads a run folder back. It needs no judge, and writes nothing but a large run's cache."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

from rg_local.answers.choices import choice_of
from rg_local.answers.extract import short_reply, stated_answer
from rg_local.answers.grade_record import answer_text
from rg_local.results import cautions, row_cache
from rg_local.results.graph import Graph
from rg_local.results.measures import (
    MEASURES,
    MeasureFunction,
    evaluate,
    own_measures,
    question_measures,
)
from rg_local.results.notebook import SHOWN_ROWS, run_html
from rg_local.results.problems import SplitProblems, split_problems
from rg_local.results.result import Result, Status
from rg_local.results.row import Row
from rg_local.results.summary import Summary, summarize
from rg_local.results.tables import (
    RESERVED_NAMES,
    Columns,
    columns_of,
    data_frame,
    parts_of,
    text_columns,
)
from rg_local.stages.table import EDGES
from rg_local.store.inputs import counted_attempts, counted_keys, input_files, inputs_of
from rg_local.store.store import Store
from rg_local.store.study_state import StudyState
from rg_local.traces.originals import Original
from rg_local.traces.record import Trace, UniqueNames
from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.files import StrPath, TemporaryFolder
from rg_local.util.records import Usage, code_hash, digest
from rg_local.util.secrets import without_secrets

if TYPE_CHECKING:
    import pandas


class UnknownId(RgLocalError, KeyError):
    """No trace of the run has the id that was asked for."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put the message in quotes.


def open_run(
    folder: StrPath,
    *,
    analysis: str | None = None,
    tau_pos: float | None = None,
    tau_neg: float | None = None,
) -> "Run":
    """Open a run's latest analysis, or the one with this name or id. It needs no judge.

    Thresholds given here are applied to the stored weights in place of the analysis's own.
    """
    for name, value in (("tau_pos", tau_pos), ("tau_neg", tau_neg)):
        if value is not None and not 0 < value <= 1:
            raise RgLocalError(f"{name} must be above 0 and at most 1, not {value}.")
    return Run(Store(Path(folder).expanduser().absolute()), analysis, tau_pos, tau_neg)


def as_run(run: "Run | StrPath", measures: Mapping[str, MeasureFunction] | None = None) -> "Run":
    """The `run` argument of a public function as a Run, with the caller's own measures."""
    if not isinstance(run, Run | str | os.PathLike):
        raise RgLocalError(
            f"Give a run folder, or a Run from analyze or open_run, not a {type(run).__name__}."
        )
    return (run if isinstance(run, Run) else open_run(run)).with_measures(measures)


class Run:
    """The results of one analysis, in input order. Get one from `analyze` or `open_run`."""

    def __init__(
        self, store: Store, analysis: str | None, tau_pos: float | None, tau_neg: float | None
    ) -> None:
        self._store = store
        # Before anything is read, so that it is never newer than what this object holds.
        self._store_fingerprint = store.fingerprint()
        self.analysis, name = store.analysis(analysis)
        self.thresholds = tau_pos or self.analysis.tau_pos, tau_neg or self.analysis.tau_neg
        self.measures = [*MEASURES, *question_measures(self.analysis.questions)]
        self._temporary = TemporaryFolder.at(store.folder)
        self.label = name or self.analysis.id
        self._was_chosen = analysis is not None
        self._journals = store.journals(self.analysis)
        self.check = store.check(self.analysis)
        self._reasons: dict[str, str] = {}
        self._failed_usage = Usage()
        for failure in self._journals.graph_failures.history():
            self._reasons[failure.key] = failure.reason
            self._failed_usage += failure.usage
        self._inputs = list(inputs_of(store, self.analysis.id, name).values())
        listed = counted_keys(self._inputs)
        self._keys = [key for key in listed if key in store.traces]
        self._not_selected = len(listed) - len(self._keys)
        self._broken_rows = sum(len(one.broken_rows) for one in self._inputs)

    @property
    def folder(self) -> Path:
        """The run folder. If `analyze` had no `out`, it lasts as long as some Run of it."""
        return self._store.folder

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Result]:
        names = UniqueNames()
        for trace in self._store.read_traces(self._keys):
            yield self._result(trace, names.claim(trace.name))

    def __getitem__(self, trace_id: str | int) -> Result:
        """The result with this id. A number is taken as an id too, and never as a position."""
        key = self._keys_by_id.get(str(trace_id))
        if key is None:
            some = one_line(", ".join(map(repr, islice(self._keys_by_id, 3))))
            raise UnknownId(
                f"No trace has the id {one_line(repr(trace_id))}. The first ids are {some}. "
                "For a position or a slice, use list(run)."
            )
        [trace] = self._store.read_traces([key])
        return self._result(trace, str(trace_id))

    def __contains__(self, item: object) -> bool:
        if isinstance(item, Result):
            return any(result == item for result in self)
        return str(item) in self._keys_by_id

    @cached_property
    def _keys_by_id(self) -> dict[str, str]:
        names = UniqueNames()
        return {names.claim(trace.name): trace.key for trace in self._store.read_traces(self._keys)}

    def __repr__(self) -> str:
        place = "a temporary folder" if self._temporary else self.folder
        return f"<Run: {len(self)} traces, judged by {self.analysis.label}, in {place}>"

    def _repr_html_(self) -> str:
        first = list(islice(self, SHOWN_ROWS))
        return run_html(first, len(self), self.analysis, self.measures, self.cautions())

    def to_pandas(
        self, table: str = "traces", *, measures: Mapping[str, MeasureFunction] | None = None
    ) -> "pandas.DataFrame":
        """A DataFrame with a row for each of the "traces", the "steps" or the "edges".

        A trace's row has a column for each measure and for each metadata field. `measures` adds
        your own: functions that take a `Result` with a graph, and return a number or None.
        """
        run = self.with_measures(measures)
        columns = run.columns(table)
        if table == "traces":
            source = run.provenance
            rows = (r.flat() | {"metadata": r.metadata} | source(r) for r in run.rows())
            return data_frame(rows, columns)
        parts = (part for result in run for part in parts_of(result, table))
        return data_frame(parts, columns | text_columns(table))

    def columns(self, table: str) -> Columns:
        """The names and types of the columns of the "traces", the "steps" or the "edges"."""
        per_step = [name for name, one in self.analysis.questions.items() if one.per == "step"]
        return columns_of(table, self.measures, per_step)

    def provenance(self, row: Row) -> dict[str, object]:
        """The cells of a trace's row that say what made it."""
        tau_pos, tau_neg = self.thresholds if row.status == "ok" else (None, None)
        analysis = {"judge": self.analysis.label, "analysis": self.analysis.id}
        return analysis | {"tau_pos": tau_pos, "tau_neg": tau_neg}

    def rows(self, retested: bool = False) -> Iterator[Row]:
        """Each result's numbers, in order. With `retested`, at other thresholds too."""
        has_own = any(measure.topic == "own" for measure in self.measures)
        is_cached = len(self) >= row_cache.FEWEST_TRACES and not has_own
        again = [one for one in self.measures if one.reads_edges and (retested or is_cached)]

        def make(key: str) -> Row:
            [trace] = self._store.read_traces([key])
            return Row.of(self._result(trace, trace.name), again)

        found: Iterator[Row] = map(make, self._keys)
        if is_cached:
            measured = [one.name for one in self.measures]
            cache = self._store.row_cache(
                digest(
                    [
                        self.analysis.id,
                        self.thresholds,
                        measured,
                        self._problems.ids,
                        code_hash("."),
                    ]
                )
            )
            found = row_cache.cached_rows(cache, self._cache_keys(), make)
        names = UniqueNames()
        for row in found:
            name = names.claim(row.id)
            yield row if name == row.id else row.model_copy(update={"id": name})

    def _cache_keys(self) -> Iterator[tuple[str, str]]:
        """Yield each trace's key, with a hash of which records its result is made from."""
        journals = self._journals
        for key, index in self._store.index(self._keys):
            steps_hash = journals.steps_hash(index.text_key)
            parts = [
                key,
                journals.grades.location(index.wanted_grade(self.analysis.regrade)),
                journals.steps.location(index.text_key),
                *(one.results.location(steps_hash) for one in journals.stages.values()),
                *(one.results.location(key) for one in journals.text_stages.values()),
                self._reasons.get(index.text_key, ""),
            ]
            yield key, digest(parts)

    def originals(self, positions: Iterable[int]) -> Iterator[tuple[Trace, Original | None, int]]:
        """For some positions: the trace, its input row if the run has it, and its place there."""
        for position in positions:
            row_key, place = self._original_keys[position]
            [trace] = self._store.read_traces([self._keys[position]])
            yield trace, self._store.originals.get(row_key), place

    def lacking_originals(self, positions: Iterable[int]) -> int:
        """How many of these positions have no input row in the run."""
        return sum(self._original_keys[at][0] not in self._store.originals for at in positions)

    @cached_property
    def _original_keys(self) -> list[tuple[str, int]]:
        attempts = (one for one in counted_attempts(self._inputs) if one[0] in self._store.traces)
        references = ((reference or f"{key}/0").split("/") for key, reference in attempts)
        return [(row_key, int(place)) for row_key, place in references]

    def other_judges(self) -> Iterator["Run"]:
        """The latest analysis by each other judge of this run, unless it is uninformative."""
        latest = {one.label: label for label, one in self._store.analyses().items()}
        for judge, label in latest.items():
            if judge != self.analysis.label:
                other = Run(self._store, label, None, None)
                other.measures += [one for one in self.measures if one.topic == "own"]
                if not (other.check and other.check.warning):
                    yield other

    def summary(self, *, include_truncated: bool = False) -> Summary:
        """Counts, mean metrics and cost. The means leave cut-off traces out unless asked."""
        start = Summary(
            analysis=self.analysis.id,
            judge=self.analysis.label,
            llm_judge=self.analysis.llm_judge,
            check=self.check,
            not_selected=self._not_selected,
            broken_rows=self._broken_rows,
            usage=self._failed_usage,
        )
        return summarize(self.rows(), start, include_truncated)

    def cautions(self) -> list[str]:
        """Sentences on what to distrust, such as unfinished shards or an uninformative judge."""
        notes = [self.check.warning] if self.check and self.check.warning else []
        notes += dict.fromkeys(note for one in self._inputs for note in one.notes)
        notes += self.cautions_across_inputs
        notes += StudyState(self._store).cautions()
        if self._not_selected:
            notes.append(f"{self._not_selected} traces are missing: their shards have not run.")
        if self._broken_rows:
            notes.append(f"{self._broken_rows} input rows are missing: they could not be read.")
        if not self.analysis.text_stages:
            notes.append(
                "This analysis is from an earlier release, and has no behaviours, answer history "
                "or repetition. `rg-local analyze RUN` adds them, and needs no judge."
            )
        others = [label for label in self._store.analyses() if label != self.label]
        # Whoever named or chose the analysis knows which one it is.
        if others and not self._was_chosen and self.label == self.analysis.id:
            notes.append(
                f"These results are those of the run's latest analysis, {self.label}. "
                f"`--analysis` reads the others: {', '.join(others)}."
            )
        return notes

    @cached_property
    def cautions_across_inputs(self) -> list[str]:
        """Those cautions that reading one input cannot show."""
        grades, regrade = self._journals.grades, self.analysis.regrade
        notes = [
            *cautions.of_labels(self._store, self._keys, grades, regrade),
            *cautions.of_cut_offs(self._inputs),
            *cautions.of_repeats(self._store, self._inputs),
        ]
        if shared := {name.rpartition("#")[0] for name in self._problems.ids.values()}:
            notes.append(
                f"{len(shared)} problem ids each stand for different questions, which count as "
                "different problems. Their ids have a suffix after #."
            )
        return notes

    @cached_property
    def _problems(self) -> SplitProblems:
        """Finding them takes a pass over all traces, so a large run keeps the outcome."""
        key, cache = digest([self._keys, code_hash(".")]), self._store.problem_cache()
        if (found := cache.get(key)) is None:
            found = split_problems(self._store.read_traces(self._keys), key)
            if len(self) >= row_cache.FEWEST_TRACES:
                with suppress(RgLocalError):  # Such as a colleague's run, which can only be read.
                    cache.add([found])
        return found

    def check_output(self, path: Path) -> None:
        """Refuse to write over an input of the run, or over one of its records."""
        if not path.is_file():
            return
        if self._store.holds(path):
            raise RgLocalError(f"{path} is a part of the run folder. Give another --out.")
        if any(one.is_file() and path.samefile(one) for one in input_files(self._store)):
            raise RgLocalError(
                f"{path} is an input of this run, and would be overwritten. Give another --out."
            )

    def with_measures(self, functions: Mapping[str, MeasureFunction] | None) -> Self:
        """The same run, whose results also have these measures."""
        if functions is None:
            return self
        taken = RESERVED_NAMES | {measure.name for measure in self.measures}
        extended = copy.copy(self)
        extended.measures = [*self.measures, *own_measures(functions, taken)]
        return extended

    def default_output(self, name: str) -> Path:
        """Where a report or an export goes if the caller gives no path."""
        if self._temporary:
            raise RgLocalError(
                "This run is in a temporary folder, where the file would soon be deleted. "
                "Give a path as `out`."
            )
        return self.folder / name

    def fingerprint(self) -> str:
        """A hash of what this object holds, which differs if results were added to the folder."""
        inputs = [one.model_dump() for one in self._inputs]
        parts = [self._store_fingerprint, self.analysis.id, self.label, inputs, self.cautions()]
        return digest(parts)

    def missing_attempts(self) -> dict[tuple[str, str | None], int]:
        """For each model and condition of a study, the number of attempts that have no trace."""
        return {
            (trace.model, trace.condition): cell.missing
            for cell in self._inputs
            if cell.missing
            for trace in self._store.read_traces(cell.traces[:1])
        }

    def at_positions(self, ids: Mapping[int, str]) -> Iterator[Result]:
        """The results at some positions, given the ids that a full pass found for them."""
        traces = self._store.read_traces(self._keys[position] for position in ids)
        return map(self._result, traces, ids.values())

    def _result(self, trace: Trace, name: str) -> Result:
        [(_, index)] = self._store.index([trace.key])
        steps_hash = self._journals.steps_hash(index.text_key)
        records = {
            stage_name: record
            for stage_name, stage in self._journals.stages.items()
            if steps_hash and (record := stage.results.get(steps_hash))
        }
        records |= {
            stage_name: record
            for stage_name, stage in self._journals.text_stages.items()
            if (record := stage.results.get(trace.key))
        }
        estimate = records.pop(EDGES.name, None)
        clustering = estimate and self._journals.steps.get(index.text_key)
        graph = None
        status: Status
        if not trace.units:
            status, reason = "skipped", "the reasoning is empty"
        elif clustering and estimate:
            status, reason = "ok", None
            labels = records.get("behaviours") or records.get("judged_behaviours")
            parts = trace.units, clustering, estimate, *self.thresholds, trace.truncated
            graph = Graph(*parts, labels, records.get("answers"))
        elif index.text_key in self._reasons:
            status, reason = "failed", self._reasons[index.text_key]
        else:
            status, reason = "pending", "not analysed yet; run analyze again to resume"
        grade, correct = None, trace.correct
        if grade_key := index.wanted_grade(self.analysis.regrade):
            grade = self._journals.grades.get(grade_key)
            correct = grade.correct if grade else None
        looping = trace.looping
        text = answer_text(trace) or ""
        # With no gold at all, counting these as wrong would give an accuracy of 0 over them alone.
        spoiled = (trace.truncated or looping) and (correct is not None or trace.gold is not None)
        return Result(
            id=name,
            source_id=trace.id,
            status=status,
            reason=reason,
            graph=graph,
            correct=correct,
            grade=grade,
            split_by=trace.split_by,
            truncated=trace.truncated,
            problem_id=self._problems.id_of(trace),
            model=trace.model,
            condition=trace.condition,
            judge=self.analysis.label,
            analysis=self.analysis.id,
            question=trace.question,
            units=trace.units,
            answer=trace.answer,
            gold=trace.gold,
            metadata=without_secrets(trace.metadata),
            counted_correct=False if spoiled else correct,
            looping=looping,
            generated_tokens=trace.tokens,
            trace_key=trace.key,
            reasoning=trace.reasoning,
            unit_spans=trace.unit_spans,
            extracted_answer=choice_of(trace) or stated_answer(text) or short_reply(text),
            awaits_grade=bool(grade_key) and grade is None,
            stages=records,
            evaluate=partial(evaluate, self.measures),
        )
