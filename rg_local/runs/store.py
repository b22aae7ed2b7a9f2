"""The run folder. Only this module knows its layout, which docs/run-folder.md describes."""

import io
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

from pydantic import JsonValue, ValidationError

from rg_local.edges.record import EdgeEstimate
from rg_local.grading.record import Grade
from rg_local.problems.record import Rewrite
from rg_local.prompting.prompts import Prompts
from rg_local.runs.analysis import Analysis
from rg_local.runs.briefs import TraceBrief
from rg_local.runs.journal import Journal
from rg_local.runs.study_records import ChangedQuestion, Generation, Plan, Study
from rg_local.steps.record import Clustering
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.files import create_once, replacing, writing
from rg_local.util.records import Keyed, Record, Usage, digest
from rg_local.util.safe_csv import write_csv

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


class Reading(Record):
    """What came of reading one whole file, so that a resume need not read it again."""

    listing: str
    warnings: list[str]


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
    plan: str | None = None
    """The id of a study's plan."""
    missing: int = 0
    """The attempts that its cells lack."""
    unlisted: str | None = None
    """The listing of what a shard took before the whole plan was generated, for `status`."""


class Failure(Keyed):
    """One failed attempt, under the key of what was to be made. A later success outranks it."""

    reason: str
    usage: Usage = Usage()


@dataclass(frozen=True)
class Stages:
    """The results that belong to one analysis."""

    grades: Journal[Grade]
    steps: Journal[Clustering]
    edges: Journal[EdgeEstimate]
    failures: Journal[Failure]

    def edges_key(self, text_key: str) -> str | None:
        """None if the text has no steps yet."""
        facts = self.steps.facts(text_key)
        return facts[0] if facts else None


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
        return Journal(self.folder / "traces", Trace, self._writer, TraceBrief.of)

    def read_traces(self, keys: Iterable[str]) -> Iterator[Trace]:
        return filter(None, map(self.traces.get, keys))

    def briefs(self, keys: Iterable[str]) -> Iterator[tuple[str, TraceBrief]]:
        """Of those traces that the run has."""
        return ((key, TraceBrief(*facts)) for key in keys if (facts := self.traces.facts(key)))

    def stages(self, analysis: Analysis) -> Stages:
        edges = Journal(self.folder / "edges" / analysis.edges_key, EdgeEstimate, self._writer)
        steps = Journal(
            self.folder / "steps" / analysis.steps_key,
            Clustering,
            self._writer,
            facts=lambda clustering: (clustering.edges_key,),
            # Two processes may cluster one trace differently, and only one of them finish it.
            prefer=lambda facts: facts[0] in edges,
        )
        grades, failures = self.grades(analysis.grades_key), self.failures(analysis.edges_key)
        return Stages(grades, steps, edges, failures)

    def failures(self, key: str) -> Journal[Failure]:
        """`key` is that of the edges, the grades or the generations."""
        return Journal(self.folder / "failures" / key, Failure, self._writer)

    def reasons(self, key: str) -> dict[str, str]:
        """For each failure under that key, the latest reason."""
        return {failure.key: failure.reason for failure in self.failures(key).history()}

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

    def save_plan(self, plan: Plan) -> None:
        _write_whole(self.folder / "plans" / f"{self._writer}.json", plan.model_dump_json())

    def plan(self) -> Plan | None:
        """That of the latest study."""
        latest = max(self.folder.glob("plans/*.json"), default=None)
        return self._read(f"plans/{latest.name}", Plan) if latest else None

    def save_questions(self, changed: Sequence[ChangedQuestion]) -> None:
        """A copy for people to read. The study's own record holds the same."""
        path = self.folder / "questions.csv"
        columns = ["id", "verdict", "reason", "by", "original", "question"]
        if changed or path.exists():
            write_csv(text := io.StringIO(), columns, (dict(q) | dict(q.rewrite) for q in changed))
            with replacing(path) as file:
                file.write(text.getvalue().encode("utf-8-sig"))

    def studies(self) -> list[Study]:
        """Oldest first."""
        paths = sorted(self.folder.glob("studies/*.json"))
        studies: list[Study] = []
        for study in (self._read(f"studies/{path.name}", Study) for path in paths):
            if not (studies and _is_stale(study, studies[-1])):
                studies.append(study)
        return studies

    def has_unjudged_study(self) -> bool:
        latest = self.studies()[-1:]
        return any(all(one.inputs != study.cells for one in self.launches()) for study in latest)

    def has_unfinished_plan(self) -> bool:
        plan = self.plan()
        return plan is not None and all(study.plan != plan.id for study in self.studies())

    def listing(self, name: str) -> Listing:
        return self._read(f"inputs/{name}.json", Listing)

    def save_listing(self, listing: Listing) -> str:
        name = digest(listing.model_dump(exclude_defaults=True))
        _write_whole(self.folder / "inputs" / f"{name}.json", listing.model_dump_json())
        return name

    def reading(self, fingerprint: str) -> Reading | None:
        name = f"readings/{fingerprint}.json"
        try:
            return self._read(name, Reading)
        except RgLocalError:  # It only saves time, so a damaged one is as good as none.
            return None

    def save_reading(self, fingerprint: str, reading: Reading) -> None:
        if reading != self.reading(fingerprint):
            with replacing(self.folder / "readings" / f"{fingerprint}.json") as file:
                file.write(reading.model_dump_json().encode())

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
        grid: Launch | None = None
        for launch in self.launches():
            if launch.analysis == analysis and name in (None, launch.name):
                # A study gives its whole grid each time, so its cells replace the earlier ones.
                if any(source.startswith(CELL) for source in launch.inputs):
                    if grid and _is_stale(launch, grid):
                        continue
                    grid = launch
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

    def state(self) -> str:
        """A hash that changes whenever a result is added."""
        journals = sorted(self.folder.glob("traces/*.jsonl"))
        for stage in ("grades", "steps", "edges", "failures"):
            journals += sorted(self.folder.glob(f"{stage}/*/*.jsonl"))
        return digest([[path.name, (s := path.stat()).st_size, s.st_mtime] for path in journals])

    def _read(self, name: str, kind: type[R]) -> R:
        try:
            return kind.model_validate_json((self.folder / name).read_bytes())
        except (OSError, ValidationError) as error:
            raise RgLocalError(
                f"{self.folder / name} is missing or damaged ({one_line(error, 120)}). "
                "If the folder was copied, copy it again."
            ) from None


def _is_stale(later: Study | Launch, earlier: Study | Launch) -> bool:
    """A slow shard can list a grid as it was before another shard made good a failed attempt."""
    return later.plan is not None and later.plan == earlier.plan and later.missing > earlier.missing


def _write_whole(path: Path, text: str) -> None:
    # A name always stands for the same content, and NFS fails the readers of a replaced file.
    if not path.exists():
        create_once(path, text.encode())
