"""Reads and writes the results in a run folder, whose layout docs/run-folder.md describes."""

import io
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import ValidationError
from pydantic_core import from_json

from rg_local.engines.prompting.prompts import Prompts
from rg_local.store.journal import Journal
from rg_local.store.records import CachedRead, Failure, Launch, TraceList
from rg_local.store.study_records import ChangedQuestion, Generation, Plan, Study
from rg_local.store.trace_index import TraceIndex
from rg_local.traces.originals import Original
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.files import StrPath, create_once, replacing, visible, writing
from rg_local.util.records import Keyed, Record, digest
from rg_local.util.safe_csv import write_csv

FORMAT = 1
MARKER = "rg-local.json"
TRACES_AT_ONCE = 200

R = TypeVar("R", bound=Record)
K = TypeVar("K", bound=Keyed)


class Marker(Record):
    """The file that marks a folder as a run, and gives its format version."""

    format: int


_REBUILT = "Otherwise, the command that made the run rebuilds this file and judges nothing again."
_DELETED = (
    "Otherwise delete this file, and repeat the commands that made the run. No graph is lost."
)
_REPAIRS = {MARKER: "", "inputs": _REBUILT, "analyses": _REBUILT}


class Store:
    """One process's access to a run folder. Many processes may each have one at the same time."""

    def __init__(self, folder: Path) -> None:
        if not (folder / MARKER).is_file():
            raise RgLocalError(f"{folder} is not a run folder. `rg-local analyze --out` makes one.")
        self.folder = folder
        version = self.read(MARKER, Marker).format
        if version > FORMAT:
            raise RgLocalError(
                f"{folder} has format {version}, and this rg-local reads up to {FORMAT}. "
                "Upgrade rg-local."
            )
        self.writer = f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{secrets.token_hex(4)}"
        """The name of this object's files. It sorts by time, and is unique across nodes."""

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

    def journal(self, name: str, key: str, kind: type[K], **options: Any) -> Journal[K]:
        """Open the records in the folder `name/key`. The options are those of `Journal`."""
        return Journal(self.folder / name / key, kind, self.writer, **options)

    @cached_property
    def traces(self) -> Journal[Trace]:
        """The traces of all inputs and all analyses."""
        return self.journal("traces", "", Trace, index_of=lambda trace: TraceIndex.of(trace)[1:])

    @cached_property
    def originals(self) -> Journal[Original]:
        """The input rows as they came. Those of a study's traces have the trace's own key."""
        return self.journal("originals", "", Original)

    def add_traces(self, traces: Iterable[Trace]) -> None:
        """Store the traces and the rows that the run lacks."""
        waiting = iter(traces)
        while batch := list(islice(waiting, TRACES_AT_ONCE)):
            rows = {trace.original[0].key: trace.original[0] for trace in batch if trace.original}
            # The rows come first, since a stored trace is a reason not to read its file again.
            self.originals.add(row for key, row in rows.items() if key not in self.originals)
            self.traces.add(trace for trace in batch if trace.key not in self.traces)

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

    def index(self, keys: Iterable[str]) -> Iterator[TraceIndex]:
        """Yield the index fields of each trace that is stored, and skip the others."""
        for key in keys:
            if fields := self.traces.index_fields(key):
                yield TraceIndex(key, *fields)

    def failures(self, key: str) -> Journal[Failure]:
        """The failed attempts at the work that has this cache key."""
        return self.journal("failures", key, Failure)

    def generations(self, key: str) -> Journal[Generation]:
        """What the target with this cache key has written."""
        return self.journal("generations", key, Generation)

    def save_study(self, study: Study) -> None:
        """Record a grid whose generation has finished."""
        self.write(f"studies/{self.writer}.json", study.model_dump_json(indent=2))

    def studies(self) -> list[Study]:
        """Every record of a finished grid, oldest first. `StudyState` says which ones count."""
        return self.read_all("studies", Study)

    def save_plan(self, plan: Plan) -> None:
        """Record the attempts that a study is about to make."""
        self.write(f"plans/{self.writer}.json", plan.model_dump_json())

    def plan(self) -> Plan | None:
        """The plan of the latest study, if there is one."""
        return self.read_last("plans", Plan)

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
        return self.read(f"inputs/{name}.json", TraceList)

    def save_trace_list(self, trace_list: TraceList) -> str:
        """Store a trace list under a hash of its content, and return that name."""
        name = digest(trace_list.model_dump(exclude_defaults=True))
        self.write(f"inputs/{name}.json", trace_list.model_dump_json())
        return name

    def cached_read(self, fingerprint: str) -> CachedRead | None:
        """The outcome of an earlier read of the file with this fingerprint."""
        try:
            return self.read(f"readings/{fingerprint}.json", CachedRead)
        except RgLocalError:  # It only saves time, so a damaged one is as good as none.
            return None

    def save_cached_read(self, fingerprint: str, read: CachedRead) -> None:
        """Cache the outcome of reading the file with this fingerprint."""
        if read != self.cached_read(fingerprint):
            with replacing(self.folder / "readings" / f"{fingerprint}.json") as file:
                file.write(read.model_dump_json().encode())

    def save_prompts(self, prompts: Prompts) -> None:
        """Keep a copy of each prompt, under the hash by which analyses name it."""
        for name, source in prompts.sources.items():
            self.write(f"prompts/{prompts.hash(name)}.jinja", source)

    def save_launch(self, launch: Launch) -> None:
        """Record one call. Readers start from this record, so save what it names first."""
        self.write(f"launches/{self.writer}.json", launch.model_dump_json(indent=2))

    def launches(self) -> list[Launch]:
        """Every recorded call, oldest first."""
        return self.read_all("launches", Launch)

    def labels(self) -> list[str]:
        """The name of each of the run's analyses, or its id if it has no name."""
        return list(dict.fromkeys(launch.name or launch.analysis for launch in self.launches()))

    def write(self, name: str, text: str) -> None:
        """Write a file of the run, unless a sound one of that name exists."""
        _write_whole(self.folder / name, text)

    def read(self, name: str, kind: type[R]) -> R:
        """Read a file of the run that holds one record."""
        try:
            return kind.model_validate_json((self.folder / name).read_bytes())
        except (OSError, ValidationError) as error:
            repair = _REPAIRS.get(name.partition("/")[0], _DELETED)
            raise RgLocalError(
                f"{self.folder / name} is missing or damaged ({one_line(error, 120)}). "
                f"If the folder was copied, copy it again. {repair}".rstrip()
            ) from None

    def read_all(self, folder: str, kind: type[R]) -> list[R]:
        """Read the one-record files of a folder, in the order of their names."""
        paths = visible(self.folder / folder, "*.json")
        return [self.read(f"{folder}/{path.name}", kind) for path in paths]

    def read_last(self, folder: str, kind: type[R]) -> R | None:
        """Read only the last of those files, if there is any."""
        last = max(visible(self.folder / folder, "*.json"), default=None)
        return self.read(f"{folder}/{last.name}", kind) if last else None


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
