"""Reads a run folder back. It needs no judge, and writes nothing but a large run's cache."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from rg_local.results import cautions, row_cache
from rg_local.results.measures import (
    MEASURES,
    MeasureFunction,
    own_measures,
    question_measures,
)
from rg_local.results.notebook import SHOWN_ROWS, run_html
from rg_local.results.problems import Names, find_names
from rg_local.results.reading import ResultReader, StoredResult
from rg_local.results.result import Result
from rg_local.results.row import Row
from rg_local.results.row_cache import CachedRow
from rg_local.results.summary import Summary, summarize
from rg_local.results.tables import (
    RESERVED_NAMES,
    Columns,
    columns_of,
    data_frame,
    parts_of,
    text_columns,
)
from rg_local.stages.analysis import Analysis
from rg_local.stages.grades import GRADE
from rg_local.stages.probing import Probing
from rg_local.stages.records import StageRecords
from rg_local.stages.table import EDGES
from rg_local.store.inputs import counted_attempts, counted_keys, input_files, inputs_of
from rg_local.store.store import Store
from rg_local.store.study_state import StudyState
from rg_local.traces.originals import Original
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.files import StrPath, TemporaryFolder
from rg_local.util.records import Usage, code_hash, digest
from rg_local.util.workers import available_cores, run_in_order

if TYPE_CHECKING:
    import pandas

T = TypeVar("T")

FEWEST_FOR_A_PROCESS = 1000
"""A worker process takes as long to start as this many results take to read."""
RESULTS_A_BATCH = 250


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
        self.analysis, name = Analysis.read(store, analysis)
        self.thresholds = tau_pos or self.analysis.tau_pos, tau_neg or self.analysis.tau_neg
        self.measures = [*MEASURES, *question_measures(self.analysis.questions)]
        self._temporary = TemporaryFolder.at(store.folder)
        self.label = name or self.analysis.id
        self._was_chosen = analysis is not None
        self.probing = Probing.read(store, self.analysis)
        self._records = StageRecords.of(store, self.analysis, self.probing)
        # All at once, so that this object does not change while other processes add results.
        for stage in self._records.stages:
            self._records.journal(stage)
        self.check = self.analysis.read_check(store)
        self._reasons: dict[str, str] = {}
        self._failed_usage = Usage()
        for failure in self._records.failures(EDGES).history():
            self._reasons[failure.key] = failure.reason
            self._failed_usage += failure.usage
        self._inputs = list(inputs_of(store, self.analysis.id, name).values())
        listed = counted_keys(self._inputs)
        self._keys = [key for key in listed if key in store.traces]
        self._not_selected = len(listed) - len(self._keys)
        self._broken_rows = sum(len(listed.broken_rows) for listed in self._inputs)

    @property
    def folder(self) -> Path:
        """The run folder. If `analyze` had no `out`, it lasts as long as some Run of it."""
        return self._store.folder

    @cached_property
    def markers(self) -> dict[str, str]:
        """The `think_start` and `think_end` that the traces were read by, if any were given."""
        launches = reversed(self._store.launches())
        settings = next(call for call in launches if call.analysis == self.analysis.id).settings
        return {n: str(settings[n]) for n in ("think_start", "think_end") if settings.get(n)}

    def reopened(self) -> "Run":
        """The same analysis, with the results that were added since this object was made."""
        run = Run(Store(self.folder), self.label, *self.thresholds)
        run.measures, run._was_chosen = self.measures, self._was_chosen
        return run

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Result]:
        return self.at_positions(range(len(self)))

    def __getitem__(self, trace_id: str | int) -> Result:
        """The result with this id. A number is taken as an id too, and never as a position."""
        position = self._positions.get(str(trace_id))
        if position is None:
            some = one_line(", ".join(map(repr, islice(self._positions, 3))))
            raise UnknownId(
                f"No trace has the id {one_line(repr(trace_id))}. The first ids are {some}. "
                "For a position or a slice, use list(run)."
            )
        return next(self.at_positions([position]))

    def __contains__(self, item: object) -> bool:
        if isinstance(item, Result):
            return any(result == item for result in self)
        return str(item) in self._positions

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self._names.traces)}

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
        per_step = [
            name for name, question in self.analysis.questions.items() if question.per == "step"
        ]
        return columns_of(table, self.measures, per_step)

    def provenance(self, row: Row) -> dict[str, object]:
        """The cells of a trace's row that say what made it."""
        tau_pos, tau_neg = self.thresholds if row.status == "ok" else (None, None)
        analysis = {"judge": self.analysis.label, "analysis": self.analysis.id}
        return analysis | {"tau_pos": tau_pos, "tau_neg": tau_neg}

    def at_positions(self, positions: Iterable[int]) -> Iterator[Result]:
        """The results at some positions."""
        return map(self._reader().read, map(self._locate, positions))

    def positions_of(self, ids: Iterable[str]) -> list[int]:
        """The positions of some ids, in the run's order."""
        return sorted(self._positions[name] for name in ids)

    def map(self, function: Callable[[Result], T], positions: Sequence[int]) -> Iterator[T]:
        """Apply a function to the results at some positions, on all cores if there are many."""
        processes = min(available_cores(), len(positions) // FEWEST_FOR_A_PROCESS)
        if processes < 2 or self._has_own_measures:  # A user's function may not work elsewhere.
            return map(function, self.at_positions(positions))
        reader, size = self._reader(), RESULTS_A_BATCH
        batches = (positions[start : start + size] for start in range(0, len(positions), size))
        jobs = (partial(reader.map, function, list(map(self._locate, b))) for b in batches)
        return chain.from_iterable(run_in_order(jobs, processes))

    def rows(self, retested: bool = False) -> Iterator[Row]:
        """Each result's numbers, in order. With `retested`, at other thresholds too."""
        is_cached = len(self) >= row_cache.FEWEST_TRACES and not self._has_own_measures
        again = [m for m in self.measures if m.reads_edges and (retested or is_cached)]
        make = partial(self.map, partial(Row.of, retested=again))
        if not is_cached:
            return make(range(len(self)))
        measured = [measure.name for measure in self.measures]
        made_with = [self.analysis.id, self.thresholds, measured, self._names.problems.ids]
        cache = self._store.journal("cache", digest([*made_with, code_hash(".")]), CachedRow)
        return row_cache.cached_rows(cache, self._fingerprints(), make)

    @property
    def _has_own_measures(self) -> bool:
        return any(measure.topic == "own" for measure in self.measures)

    def _reader(self) -> ResultReader:
        analysis = self.analysis.label, self.analysis.id
        return ResultReader(*analysis, self.thresholds, self.measures, self._names.problems)

    def _locate(self, position: int) -> StoredResult:
        [index], records = self._store.index([self._keys[position]]), self._records
        trace = self._store.traces.locate(index.key)
        assert trace is not None
        return StoredResult(
            id=self._names.traces[position],
            trace=trace,
            records={
                name: location
                for name, stage in records.by_name.items()
                if (location := records.journal(stage).locate(records.key(stage, index)))
            },
            failure=self._reasons.get(index.text_key),
            wants_grade=index.wanted_grade(self.analysis.regrade) is not None,
        )

    def _fingerprints(self) -> list[str]:
        return [self._locate(position).fingerprint for position in range(len(self))]

    def originals(self, positions: Iterable[int]) -> Iterator[tuple[Trace, Original | None, int]]:
        """For some positions: the trace, its input row if the run has it, and its place there."""
        for position in positions:
            row_key, place = self._original_keys[position]
            [trace] = self._store.read_traces([self._keys[position]])
            yield trace, self._store.originals.get(row_key), place

    def original_key(self, position: int) -> tuple[str, int]:
        """The key of a trace's input row, and which of that row's responses it is."""
        return self._original_keys[position]

    def lacking_originals(self, positions: Iterable[int]) -> int:
        """How many of these positions have no input row in the run."""
        return sum(self._original_keys[at][0] not in self._store.originals for at in positions)

    @cached_property
    def _original_keys(self) -> list[tuple[str, int]]:
        attempts = (
            attempt
            for attempt in counted_attempts(self._inputs)
            if attempt[0] in self._store.traces
        )
        references = ((reference or f"{key}/0").split("/") for key, reference in attempts)
        return [(row_key, int(place)) for row_key, place in references]

    def other_judges(self) -> Iterator["Run"]:
        """The latest analysis by each other judge of this run, unless it is uninformative."""
        latest = {
            analysis.label: label for label, analysis in Analysis.read_all(self._store).items()
        }
        for judge, label in latest.items():
            if judge != self.analysis.label:
                other = Run(self._store, label, None, None)
                other.measures += [measure for measure in self.measures if measure.topic == "own"]
                if not (other.check and other.check.warning):
                    yield other

    def summary(self, *, include_truncated: bool = False) -> Summary:
        """Counts, mean metrics and cost. The means leave cut-off traces out unless asked."""
        control = self.check.foreign_steps if self.check else None
        start = Summary(
            analysis=self.analysis.id,
            judge=self.analysis.label,
            llm_judge=self.analysis.llm_judge,
            check=self.check,
            not_selected=self._not_selected,
            broken_rows=self._broken_rows,
            usage=self._failed_usage + (control.usage if control else Usage()),
        )
        return summarize(self.rows(), start, include_truncated)

    def cautions(self) -> list[str]:
        """Sentences on what to distrust, such as unfinished shards or an uninformative judge."""
        notes = [self.check.warning] if self.check and self.check.warning else []
        notes += dict.fromkeys(note for listed in self._inputs for note in listed.notes)
        notes += self.cautions_across_inputs
        notes += StudyState(self._store).cautions()
        notes += cautions.of_missing(self._not_selected, self._broken_rows)
        # Whoever named or chose the analysis knows which one it is.
        is_known = self._was_chosen or self.label != self.analysis.id
        notes += cautions.of_analysis(self._store, self.analysis, is_known)
        return notes + self.cautions_on_probing()

    def cautions_on_probing(self) -> list[str]:
        """Those cautions that are about which probes are shown, and whose they are."""
        names_models = any(listed.names_model for listed in self._inputs)
        return list(cautions.of_probing(self.probing, self._keys, names_models))

    @cached_property
    def cautions_across_inputs(self) -> list[str]:
        """Those cautions that reading one input cannot show."""
        grades, regrade = self._records.journal(self._records.by_name[GRADE]), self.analysis.regrade
        return [
            *cautions.of_labels(self._store, self._keys, grades, regrade),
            *cautions.of_cut_offs(self._inputs),
            *cautions.of_repeats(self._store, self._inputs),
            *cautions.of_problem_ids(self._names.problems),
        ]

    @cached_property
    def _names(self) -> Names:
        """Finding them takes a pass over all traces, so a large run keeps the outcome."""
        traces = self._store.read_traces(self._keys)
        if len(self) < row_cache.FEWEST_TRACES:
            return find_names(traces, key="")
        key = digest([self._keys, code_hash(".")])
        cache = self._store.journal("cache", "names", Names)
        if (found := cache.get(key)) is None:
            found = find_names(traces, key)
            with suppress(RgLocalError):  # Such as a colleague's run, which can only be read.
                cache.add([found])
        return found

    def check_output(self, path: Path) -> None:
        """Refuse to write over an input of the run, or over one of its records."""
        if not path.is_file():
            return
        if self._store.holds(path):
            raise RgLocalError(f"{path} is a part of the run folder. Give another --out.")
        if any(file.is_file() and path.samefile(file) for file in input_files(self._store)):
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
        inputs = [listed.model_dump() for listed in self._inputs]
        about = [self.analysis.id, self.label, inputs, self.cautions(), str(self.check)]
        return digest([*about, self._fingerprints()])

    def missing_attempts(self) -> dict[tuple[str, str | None], int]:
        """For each model and condition of a study, the number of attempts that have no trace."""
        return {
            (trace.model, trace.condition): cell.missing
            for cell in self._inputs
            if cell.missing
            for trace in self._store.read_traces(cell.traces[:1])
        }
