"""The run folder. Only this module knows its layout, which docs/run-folder.md describes."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

from pydantic import JsonValue, ValidationError

from rg_local.edges.record import EdgeEstimate
from rg_local.errors import RgLocalError, one_line
from rg_local.grading.record import Grade
from rg_local.judge.prompts import Prompts
from rg_local.problems.record import Rewrite
from rg_local.records import Keyed, Record, Usage, digest
from rg_local.runs.analysis import Analysis
from rg_local.runs.journal import Journal
from rg_local.spreadsheets import write_csv
from rg_local.steps.record import Clustering
from rg_local.studies.record import ChangedQuestion, Generation, Study
from rg_local.traces.record import Trace
from rg_local.writing import replacing, writing

FORMAT = 1
MARKER = "rg-local.json"
CELL = "study:"
"""Begins the name of an input that is a cell of a study."""

R = TypeVar("R", bound=Record)


class Marker(Record):
    format: int


class Listing(Record):
    """One input as it was read, up to any limit: its traces in order, and its broken rows."""

    traces: list[str]
    broken_rows: list[str]
    notes: list[str] = []
    """What a study says of one of its cells, such as that some prompts did not fit."""
    missing: int = 0
    """The attempts of a study's cell that have no trace."""


class Launch(Record):
    """One call of `analyze`, or the judging of one call of `study`."""

    started: datetime
    analysis: str
    name: str | None
    inputs: dict[str, str | None]
    """For each input, the name of its listing; null for an earlier input that one replaces."""
    limit: int | None
    shard: tuple[int, int] | None
    settings: dict[str, JsonValue]
    versions: dict[str, str]


class Failure(Keyed):
    """One failed attempt at a trace, under its text key. A later success outranks it."""

    reason: str
    usage: Usage


@dataclass(frozen=True)
class Stages:
    """The results that belong to one analysis."""

    grades: Journal[Grade]
    steps: Journal[Clustering]
    edges: Journal[EdgeEstimate]
    failures: Journal[Failure]


class Store:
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
        return Journal(self.folder / "traces", Trace, self._writer)

    def read_traces(self, keys: Iterable[str]) -> Iterator[Trace]:
        return filter(None, map(self.traces.get, keys))

    def stages(self, analysis: Analysis) -> Stages:
        folder, writer = self.folder, self._writer
        return Stages(
            grades=self.grades(analysis.grades_key),
            steps=Journal(folder / "steps" / analysis.steps_key, Clustering, writer),
            edges=Journal(folder / "edges" / analysis.edges_key, EdgeEstimate, writer),
            failures=Journal(folder / "failures" / analysis.edges_key, Failure, writer),
        )

    def grades(self, key: str) -> Journal[Grade]:
        return Journal(self.folder / "grades" / key, Grade, self._writer)

    def generations(self, key: str) -> Journal[Generation]:
        return Journal(self.folder / "generations" / key, Generation, self._writer)

    def rewrites(self, key: str) -> Journal[Rewrite]:
        return Journal(self.folder / "rewrites" / key, Rewrite, self._writer)

    def save_study(self, study: Study, prompts: Prompts) -> None:
        self._save_prompts(prompts)
        path = self.folder / "studies" / f"{self._writer}.json"
        _write_whole(path, study.model_dump_json(indent=2))

    def save_questions(self, changed: Sequence[ChangedQuestion]) -> None:
        """A copy for people to read. The study's own record holds the same."""
        path = self.folder / "questions.csv"
        columns = ["id", "verdict", "reason", "by", "original", "question"]
        if changed or path.exists():
            with writing(path), path.open("w", encoding="utf-8-sig", newline="") as file:
                write_csv(file, columns, (dict(one) | dict(one.rewrite) for one in changed))

    def studies(self) -> list[Study]:
        """Oldest first."""
        paths = sorted(self.folder.glob("studies/*.json"))
        return [self._read(f"studies/{path.name}", Study) for path in paths]

    def has_unjudged_study(self) -> bool:
        latest = self.studies()[-1:]
        return any(all(one.inputs != study.cells for one in self.launches()) for study in latest)

    def listing(self, name: str) -> Listing:
        return self._read(f"inputs/{name}.json", Listing)

    def save_listing(self, listing: Listing) -> str:
        name = digest(listing.model_dump(exclude_defaults=True))
        _write_whole(self.folder / "inputs" / f"{name}.json", listing.model_dump_json())
        return name

    def _save_prompts(self, prompts: Prompts) -> None:
        for name, source in prompts.sources.items():
            _write_whole(self.folder / "prompts" / f"{prompts.hash(name)}.jinja", source)

    def save_launch(self, launch: Launch, analysis: Analysis, prompts: Prompts) -> None:
        self._save_prompts(prompts)
        path = self.folder / "analyses" / f"{analysis.id}.json"
        _write_whole(path, analysis.model_dump_json(indent=2))
        # Last, because readers start from it.
        path = self.folder / "launches" / f"{self._writer}.json"
        _write_whole(path, launch.model_dump_json(indent=2))

    def launches(self) -> list[Launch]:
        """Oldest first."""
        paths = sorted(self.folder.glob("launches/*.json"))
        return [self._read(f"launches/{path.name}", Launch) for path in paths]

    def listings(self, analysis: str, name: str | None) -> dict[str, Listing]:
        """The inputs given to an analysis, or to it under one name, each as it was last read."""
        latest: dict[str, str | None] = {}
        for launch in self.launches():
            if launch.analysis == analysis and name in (None, launch.name):
                # A study gives its whole grid each time, so its cells replace the earlier ones.
                if any(source.startswith(CELL) for source in launch.inputs):
                    latest = {k: v for k, v in latest.items() if not k.startswith(CELL)}
                latest |= launch.inputs
        return {source: self.listing(saved) for source, saved in latest.items() if saved}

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
        return list(dict.fromkeys(launch.name or launch.analysis for launch in self.launches()))

    def _read(self, name: str, kind: type[R]) -> R:
        try:
            return kind.model_validate_json((self.folder / name).read_bytes())
        except (OSError, ValidationError) as error:
            raise RgLocalError(
                f"{self.folder / name} is missing or damaged ({one_line(error, 120)}). "
                "If the folder was copied, copy it again."
            ) from None


def _write_whole(path: Path, text: str) -> None:
    # A name always stands for the same content, and NFS fails the readers of a replaced file.
    if not path.exists():
        with replacing(path) as file:
            file.write(text.encode())
