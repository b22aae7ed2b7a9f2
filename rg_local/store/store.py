"""Reads and writes the results in a run folder, whose layout docs/run-folder.md describes."""

import io
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import ValidationError
from pydantic_core import from_json

from rg_local.answers.grade_record import Grade
from rg_local.engines.prompting.prompts import Prompts
from rg_local.judges.check_record import JudgeCheck
from rg_local.method.edge_records import EdgeEstimate
from rg_local.method.step_records import Clustering
from rg_local.results.problems import SplitProblems
from rg_local.results.result import QUESTION
from rg_local.results.row import Row
from rg_local.stages.table import EDGES, STAGES, TEXT_STAGES, Stage, TextStage, question_stage
from rg_local.store.analysis import Analysis
from rg_local.store.journal import Journal
from rg_local.store.records import CachedRead, Failure, Launch, TraceList
from rg_local.store.study_records import ChangedQuestion, Generation, Plan, Study
from rg_local.store.trace_index import TraceIndex
from rg_local.traces.originals import Original
from rg_local.traces.problem import Rewrite
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.files import StrPath, create_once, replacing, visible, writing
from rg_local.util.records import Record, digest
from rg_local.util.safe_csv import write_csv

FORMAT = 1
MARKER = "rg-local.json"
TRACES_AT_ONCE = 200

R = TypeVar("R", bound=Record)


class Marker(Record):
    """The file that marks a folder as a run, and gives its format version."""

    format: int


_REBUILT = "Otherwise, the command that made the run rebuilds this file and judges nothing again."
_DELETED = (
    "Otherwise delete this file, and repeat the commands that made the run. No graph is lost."
)
_REPAIRS: dict[type[Record], str] = {
    TraceList: _REBUILT,
    Analysis: _REBUILT,
    Launch: _DELETED,
    JudgeCheck: _DELETED,
    Plan: _DELETED,
    Study: _DELETED,
}


@dataclass(frozen=True)
class StageJournals:
    """The results and the failures of one stage of `STAGES`."""

    stage: Stage[Any]
    results: Journal[Any]
    failures: Journal[Failure]
    """By the trace's text key."""


@dataclass(frozen=True)
class TextJournal:
    """The results of one stage of `TEXT_STAGES`."""

    stage: TextStage[Any]
    results: Journal[Any]


@dataclass(frozen=True)
class Journals:
    """The results that belong to one analysis."""

    grades: Journal[Grade]
    steps: Journal[Clustering]
    stages: dict[str, StageJournals]
    text_stages: dict[str, TextJournal]

    @property
    def edges(self) -> Journal[EdgeEstimate]:
        """The results of the one stage that every analysis has."""
        return self.stages[EDGES.name].results

    @property
    def graph_failures(self) -> Journal[Failure]:
        """The failures to find either a trace's steps or its edges."""
        return self.stages[EDGES.name].failures

    def steps_hash(self, text_key: str) -> str | None:
        """The key of a text's results in each of the stages, or None if it has no steps yet."""
        fields = self.steps.index_fields(text_key)
        return fields[0] if fields else None


class Store:
    """One process's access to a run folder. Many processes may each have one at the same time."""

    def __init__(self, folder: Path) -> None:
        if not (folder / MARKER).is_file():
            raise RgLocalError(f"{folder} is not a run folder. `rg-local analyze --out` makes one.")
        self.folder = folder
        version = self._read(MARKER, Marker).format
        if version > FORMAT:
            raise RgLocalError(
                f"{folder} has format {version}, and this rg-local reads up to {FORMAT}. "
                "Upgrade rg-local."
            )
        # Sorts by time, and is unique across nodes.
        self._writer = f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{secrets.token_hex(4)}"

    @classmethod
    def create(cls, folder: Path) -> Self:
        """Open a run folder, making it first if need be."""
        with writing(folder / MARKER):
            # Listed before the marker is looked for: another shard may be making the folder now.
            names = [path.name for path in folder.iterdir() if not path.name.startswith(".")]
        if not (folder / MARKER).exists():
            if names:
                raise RgLocalError(
                    f"{folder} holds other files and is not a run folder. Choose a new --out."
                )
            _write_whole(folder / MARKER, Marker(format=FORMAT).model_dump_json())
        return cls(folder)

    @cached_property
    def traces(self) -> Journal[Trace]:
        """The traces of all inputs and all analyses."""
        return Journal(self.folder / "traces", Trace, self._writer, TraceIndex.of)

    @cached_property
    def originals(self) -> Journal[Original]:
        """The input rows as they came. Those of a study's traces have the trace's own key."""
        return Journal(self.folder / "originals", Original, self._writer)

    def add_traces(self, traces: Iterable[Trace]) -> None:
        """Store the traces and the rows that the run lacks."""
        waiting = iter(traces)
        while batch := list(islice(waiting, TRACES_AT_ONCE)):
            rows = {one.original[0].key: one.original[0] for one in batch if one.original}
            # The rows come first, since a stored trace is a reason not to read its file again.
            self.originals.add(row for key, row in rows.items() if key not in self.originals)
            self.traces.add(trace for trace in batch if trace.key not in self.traces)

    def row_cache(self, key: str) -> Journal[Row]:
        """The rows that were computed under the analysis, thresholds and code of this key."""
        return Journal(self.folder / "cache" / key, Row, self._writer)

    def problem_cache(self) -> Journal[SplitProblems]:
        """For each set of traces that was read, the problems that share an id."""
        return Journal(self.folder / "cache" / "problems", SplitProblems, self._writer)

    def holds(self, path: Path) -> bool:
        """Whether a file is one of the run's records, and not a report or an export beside them."""
        folder, path = self.folder.resolve(), path.resolve()
        if not path.is_relative_to(folder):
            return False
        is_named_by_writer = re.match(r"\d{8}T\d{12}-|[0-9a-f]{12,}\.", path.name)
        return path == folder / MARKER or bool(path.parent != folder and is_named_by_writer)

    def read_traces(self, keys: Iterable[str]) -> Iterator[Trace]:
        """Yield the trace of each key that is stored, and skip the others."""
        return filter(None, map(self.traces.get, keys))

    def index(self, keys: Iterable[str]) -> Iterator[tuple[str, TraceIndex]]:
        """Yield each stored key with its trace's index fields, and skip the others."""
        for key in keys:
            if fields := self.traces.index_fields(key):
                yield key, TraceIndex(*fields)

    def journals(self, analysis: Analysis) -> Journals:
        """Open the results of an analysis."""
        keys, stages = analysis.stage_keys, {}
        for stage in [*STAGES, *map(question_stage, analysis.questions)]:
            if key := keys.get(stage.name):
                folder = self.folder / stage.name.partition(":")[0] / key
                results = Journal(folder, stage.record, self._writer)
                stages[stage.name] = StageJournals(stage, results, self.failures(key))
        text_stages = {}
        for one in TEXT_STAGES:
            if settings := analysis.text_stages.get(one.name):
                folder = self.folder / one.name / digest(settings)
                text_stages[one.name] = TextJournal(one, Journal(folder, one.record, self._writer))
        steps = Journal(
            self.folder / "steps" / analysis.steps_key,
            Clustering,
            self._writer,
            index_of=lambda clustering: (clustering.edges_key,),
            # Two processes may cluster one trace differently, and only one of them finish it.
            prefer=lambda fields: fields[0] in stages[EDGES.name].results,
        )
        return Journals(self.grades(analysis.grades_key), steps, stages, text_stages)

    def failures(self, key: str) -> Journal[Failure]:
        """The failed attempts of the stage that has this cache key."""
        return Journal(self.folder / "failures" / key, Failure, self._writer)

    def grades(self, key: str) -> Journal[Grade]:
        """The grades under one cache key."""
        return Journal(self.folder / "grades" / key, Grade, self._writer)

    def generations(self, key: str) -> Journal[Generation]:
        """What the target with this cache key has written."""
        return Journal(self.folder / "generations" / key, Generation, self._writer)

    def rewrites(self, key: str) -> Journal[Rewrite]:
        """The rewritten questions under one cache key."""
        return Journal(self.folder / "rewrites" / key, Rewrite, self._writer)

    def save_study(self, study: Study, prompts: Prompts) -> None:
        """Record a grid whose generation has finished."""
        self._save_prompts(prompts)
        path = self.folder / "studies" / f"{self._writer}.json"
        _write_whole(path, study.model_dump_json(indent=2))

    def studies(self) -> list[Study]:
        """Every record of a finished grid, oldest first. `StudyState` says which ones count."""
        paths = visible(self.folder, "studies/*.json")
        return [self._read(f"studies/{path.name}", Study) for path in paths]

    def save_plan(self, plan: Plan) -> None:
        """Record the attempts that a study is about to make."""
        _write_whole(self.folder / "plans" / f"{self._writer}.json", plan.model_dump_json())

    def plan(self) -> Plan | None:
        """The plan of the latest study, if there is one."""
        latest = max(visible(self.folder, "plans/*.json"), default=None)
        return self._read(f"plans/{latest.name}", Plan) if latest else None

    def save_questions(self, changed: Sequence[ChangedQuestion]) -> None:
        """Write questions.csv, a copy for people to read of what the study's record holds."""
        path = self.folder / "questions.csv"
        columns = ["id", "verdict", "reason", "by", "original", "question"]
        if changed or path.exists():
            write_csv(text := io.StringIO(), columns, (dict(q) | dict(q.rewrite) for q in changed))
            with replacing(path) as file:
                file.write(text.getvalue().encode("utf-8-sig"))

    def trace_list(self, name: str) -> TraceList:
        """Read a trace list by the name that saving it gave."""
        return self._read(f"inputs/{name}.json", TraceList)

    def save_trace_list(self, trace_list: TraceList) -> str:
        """Store a trace list under a hash of its content, and return that name."""
        name = digest(trace_list.model_dump(exclude_defaults=True))
        _write_whole(self.folder / "inputs" / f"{name}.json", trace_list.model_dump_json())
        return name

    def cached_read(self, fingerprint: str) -> CachedRead | None:
        """The outcome of an earlier read of the file with this fingerprint."""
        try:
            return self._read(f"readings/{fingerprint}.json", CachedRead)
        except RgLocalError:  # It only saves time, so a damaged one is as good as none.
            return None

    def save_cached_read(self, fingerprint: str, read: CachedRead) -> None:
        """Cache the outcome of reading the file with this fingerprint."""
        if read != self.cached_read(fingerprint):
            with replacing(self.folder / "readings" / f"{fingerprint}.json") as file:
                file.write(read.model_dump_json().encode())

    @property
    def prompts_folder(self) -> Path:
        """Holds every prompt that the run has used, as HASH.jinja."""
        return self.folder / "prompts"

    def _save_prompts(self, prompts: Prompts) -> None:
        for name, source in prompts.sources.items():
            _write_whole(self.prompts_folder / f"{prompts.hash(name)}.jinja", source)

    def save_launch(
        self, launch: Launch, analysis: Analysis, prompts: Prompts | None = None
    ) -> None:
        """Record one call, which makes its analysis the run's latest."""
        if prompts:
            self._save_prompts(prompts)
        path = self.folder / "analyses" / f"{analysis.id}.json"
        _write_whole(path, analysis.model_dump_json(indent=2))
        # Last, because readers start from it.
        path = self.folder / "launches" / f"{self._writer}.json"
        _write_whole(path, launch.model_dump_json(indent=2))

    def launches(self) -> list[Launch]:
        """Every recorded call, oldest first."""
        paths = visible(self.folder, "launches/*.json")
        return [self._read(f"launches/{path.name}", Launch) for path in paths]

    def has_steps(self, analysis: Analysis) -> bool:
        """Whether any trace has been clustered under an analysis's settings."""
        return (self.folder / "steps" / analysis.steps_key).is_dir()

    def save_check(self, analysis: Analysis, check: JudgeCheck) -> None:
        """Record a check of the judge that made an analysis's edges."""
        name = f"{check.sampled:06}-{self._writer}.json"
        _write_whole(self.folder / "checks" / analysis.edges_key / name, check.model_dump_json())

    def check(self, analysis: Analysis) -> JudgeCheck | None:
        """The check of an analysis's judge that had the largest sample, if there is any."""
        path = max(visible(self.folder, f"checks/{analysis.edges_key}/*.json"), default=None)
        return self._read(str(path.relative_to(self.folder)), JudgeCheck) if path else None

    def analysis(self, wanted: str | None = None) -> tuple[Analysis, str | None]:
        """The latest analysis, or the latest with this name or id, and the name that it goes by."""
        launches = self.launches()
        for launch in reversed(launches):
            if wanted in (None, launch.name, launch.analysis):
                name = None if wanted == launch.analysis else launch.name
                return self._read(f"analyses/{launch.analysis}.json", Analysis), name
        if not launches:
            raise RgLocalError(
                f"{self.folder} has no analysis yet. Run `rg-local analyze`, or `rg-local study` "
                "through its judging stage."
            )
        known = ", ".join(self.labels())
        raise RgLocalError(f"{self.folder} has no analysis {wanted!r}. It has: {known}.")

    def labels(self) -> list[str]:
        """The name of each of the run's analyses, or its id if it has no name."""
        return list(dict.fromkeys(launch.name or launch.analysis for launch in self.launches()))

    def analyses(self) -> dict[str, Analysis]:
        """Each analysis that no later one extends, by its name or else its id. Oldest first."""
        latest = {label: self.analysis(label)[0] for label in self.labels()}
        named = {launch.name for launch in self.launches()}
        labels = list(latest)
        return {
            label: latest[label]
            for place, label in enumerate(labels)
            if label in named
            or not any(latest[later].extends(latest[label]) for later in labels[place + 1 :])
        }

    def fingerprint(self) -> str:
        """A hash that changes whenever a result is added."""
        files = visible(self.folder, "traces/*.jsonl")
        stages = [one.name for one in STAGES] + [one.name for one in TEXT_STAGES]
        for folder in ("grades", "steps", "failures", QUESTION.rstrip(":"), *stages):
            files += visible(self.folder, f"{folder}/*/*.jsonl")
        return digest([[path.name, (s := path.stat()).st_size, s.st_mtime] for path in files])

    def _read(self, name: str, kind: type[R]) -> R:
        try:
            return kind.model_validate_json((self.folder / name).read_bytes())
        except (OSError, ValidationError) as error:
            raise RgLocalError(
                f"{self.folder / name} is missing or damaged ({one_line(error, 120)}). "
                f"If the folder was copied, copy it again. {_REPAIRS.get(kind, '')}".rstrip()
            ) from None


def is_run_folder(path: StrPath) -> bool:
    """Whether a path names a run folder. It may be any text, even one too long for a path."""
    return os.path.isfile(os.path.join(os.path.expanduser(path), MARKER))  # noqa: PTH111, PTH113, PTH118


def latest_reasons(failures: Journal[Failure]) -> dict[str, str]:
    """For each key that has failed, the reason of its latest failure."""
    return {failure.key: failure.reason for failure in failures.history()}


def _write_whole(path: Path, text: str) -> None:
    # A name always stands for the same content, and NFS fails the readers of a replaced file.
    if not path.exists():
        create_once(path, text.encode())
    elif path.suffix == ".json" and not _is_json(path.read_bytes()):
        with replacing(path) as file:
            file.write(text.encode())


def _is_json(content: bytes) -> bool:
    try:
        from_json(content)
    except ValueError:
        return False
    return True
