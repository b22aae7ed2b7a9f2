"""The records that say what a run folder holds: its inputs, its calls and its failures."""

from dataclasses import dataclass, field
from datetime import date, datetime

from pydantic import JsonValue

from rg_local.readers.cutoffs import Count
from rg_local.util.errors import RgLocalError
from rg_local.util.records import Keyed, Record, Usage

Shard = tuple[int, int] | None
"""Part i of n, counting from 0, or None for all of the work."""


def check_shard(shard: Shard) -> None:
    """Refuse a shard whose number is not below the number of shards."""
    if shard is not None and not 0 <= shard[0] < shard[1]:
        raise RgLocalError("Shards count from 0: of 4 shards, the last is 3/4.")


def in_shard(text_key: str, shard: Shard) -> bool:
    """Whether a trace is this shard's to judge. Traces with one text fall into one shard."""
    return shard is None or int(text_key, 16) % shard[1] == shard[0]


class TraceList(Record):
    """One input as it was read, up to any limit: its traces' keys in order, and its broken rows."""

    traces: list[str]
    broken_rows: list[str]
    notes: list[str] = []
    """Cautions: signs that the input was misread, or what a study says of one of its cells."""
    missing: int = 0
    """The attempts of a study's cell that have no trace."""
    distinct: bool = False
    """Whether a row counts even if another input has an equal one. A copy's rows do not."""
    files: dict[str, int] = {}
    """For a folder, the number of traces from each of its files, in the order of `traces`."""
    originals: list[str] = []
    """For each trace, its row's key and its place in the row, as KEY/N. Older lists have none."""
    fields: dict[str, list[str]] = {}
    """Which field was read as what, by the file of a folder, or under "" for any other input."""
    names_model: bool = False
    """Whether the rows or the user named the model, so that its name is not only a file's."""
    endings: list[Count] = []
    """How its traces end, from which later calls infer cut-offs too."""
    inferred: tuple[int, int] = (0, 0)
    """How many were found to be cut off, and to have stopped at the answer, when it was read."""
    is_partial: bool = False
    """Whether a limit ended the reading."""


class CachedRead(Record):
    """The outcome of reading one whole file, so that a resume need not read it again."""

    trace_list: str
    warnings: list[str]


class StudyFields(Record):
    """The fields of a launch that only a study sets. `StudyState` makes and reads them."""

    plan: str | None = None
    """The id of the study's plan."""
    missing: int = 0
    """The attempts that the study's cells lack."""
    unlisted: str | None = None
    """The trace list of this shard, so that `status` can count it before all shards finish."""


class Launch(StudyFields):
    """One call of `analyze`, or the judging stage of one call of `study`."""

    started: datetime
    analysis: str
    name: str | None
    inputs: dict[str, str | None]
    """For each input, the name of its trace list; null for an earlier input that one replaces."""
    limit: int | None
    shard: Shard
    settings: dict[str, JsonValue]
    versions: dict[str, str]
    template_date: date | None = None
    """Today's date for each chat template in which we can set it. Null in older runs."""


class Failure(Keyed):
    """One failed attempt, under the key of what was to be made. A later success outranks it."""

    reason: str
    usage: Usage = Usage()


@dataclass(frozen=True)
class WorkList:
    """The stored traces that one call is to grade and judge, and the inputs that they are from."""

    keys: list[str]
    inputs: dict[str, str | None]
    """As in `Launch`."""
    broken_rows: int = 0
    study: StudyFields = field(default_factory=StudyFields)
