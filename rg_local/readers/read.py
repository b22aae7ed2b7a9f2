"""Reads inputs into traces.

An input is read to a temporary file first, since whether a trace was cut off can depend on rows
that come later, or on another input of the same call.
"""

import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Generic, TypeVar

from rg_local.config.settings import ReadSettings
from rg_local.readers import values
from rg_local.readers.checks import FileCheck
from rg_local.readers.convert import Converter
from rg_local.readers.cutoffs import Count, Draft, Endings
from rg_local.readers.in_memory import InMemory, Input
from rg_local.readers.joined import read_problem_file
from rg_local.readers.layouts.harnesses import without_repeated_filters
from rg_local.readers.layouts.layout import Data
from rg_local.readers.read_log import ReadLog
from rg_local.readers.roles.choose import SAMPLED_ROWS, FieldChooser
from rg_local.readers.roles.columns import AmbiguousField
from rg_local.readers.roles.golds import FEWEST_TO_SUSPECT
from rg_local.readers.rows import BrokenRow, InputRow
from rg_local.readers.sources import InputFile, files_of
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError, TraceError, one_line
from rg_local.util.secrets import text_without_secrets

T = TypeVar("T")


class _Spool(Generic[T]):
    """A list that is kept in a temporary file."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (It lasts as long as this object.)
        weakref.finalize(self, self._file.close)

    def append(self, item: T) -> None:
        pickle.dump(item, self._file)

    def __iter__(self) -> Iterator[T]:
        self._file.seek(0)
        while self._file.peek(1):
            yield pickle.load(self._file)


class Reading:
    """One input, read up to a limit. Before iterating, call `infer_cutoffs` or `apply_endings`."""

    def __init__(
        self, given: Input, settings: ReadSettings, prefix: str = "", limit: int | None = None
    ) -> None:
        """`prefix` goes before a model's name that comes from a file's name."""
        self.traces = 0
        self.logs = [ReadLog()]
        """The input's own log, and for a folder one for each of its files."""
        self._given, self._settings, self._prefix = given, settings, prefix
        self._problems = (
            read_problem_file(settings.problems, settings) if settings.problems else None
        )
        self._spool: _Spool[tuple[int, Draft | BrokenRow]] = _Spool()
        self._counts: dict[int, list[Count]] = {}
        self._endings = Endings()
        self._shared_choosers: dict[frozenset[str], FieldChooser] = {}
        for file in files_of(given, settings, self.logs[0]):
            if file.log is not self.logs[0]:
                self.logs.append(file.log)
            self._read(file, limit)
            if self.traces == limit:
                break

    @property
    def counts(self) -> list[Count]:
        """How its traces end, as evidence for every input of the call."""
        return Endings(chain.from_iterable(self._counts.values())).counts

    @property
    def inferred(self) -> tuple[int, int]:
        """How many of its traces were found to be cut off, and how many stopped at the answer."""
        return self._endings.changes(self.counts)

    def apply_endings(self, endings: Endings) -> None:
        """Decide which traces were cut off, given the endings of all traces of the call."""
        self._endings = endings
        for place, counts in self._counts.items():
            log, (cut, stopped) = self.logs[place], endings.changes(counts)
            if cut:
                log.caution(
                    "Some responses lack the closing marker that their model's other responses "
                    "have, so they count as cut off. --no-cutoff-inference turns that off",
                    cut,
                )
            if stopped:
                log.caution(
                    "Some responses end with their answer and never close their thinking, so they "
                    "count as stopped at the answer, and not as cut off. --no-cutoff-inference "
                    "turns that off",
                    stopped,
                )

    def __iter__(self) -> Iterator[tuple[ReadLog, Trace | BrokenRow]]:
        """Yield each trace, or each row that gives none, with the log of its file."""
        for place, item in self._spool:
            if isinstance(item, Draft):
                yield self.logs[place], self._endings.with_inferred_cutoff(item)
            else:
                yield self.logs[place], item

    def _read(self, file: InputFile, limit: int | None) -> None:
        log, endings, place = file.log, Endings(), len(self.logs) - 1
        log.label = log.place = values.clean(one_line(file.label))
        log.file, check = file.within, FileCheck(log)
        try:
            for item in self._drafts(file):
                self._spool.append((place, item))
                if isinstance(item, Draft):
                    endings.add(item)
                    check.add(item)
                    self.traces += 1
                    if self.traces == limit:
                        break
        except AmbiguousField as error:
            raise RgLocalError(f"{log.label}: {error}") from None
        log.place = log.label
        if "response" not in self._settings.fields:
            check.finish()
        self._counts[place] = endings.counts

    def _drafts(self, file: InputFile) -> Iterator[Draft | BrokenRow]:
        log, settings = file.log, self._settings.model_copy(update=file.named)
        rows = without_repeated_filters(file.rows, log)
        first = list(islice(rows, SAMPLED_ROWS))
        sample = _cleaned(first)
        folder = Path(file.label).resolve().parent
        model = values.clean((self._prefix + file.model).rstrip("/") or folder.name)
        if file.within and 0 < len(sample) < FEWEST_TO_SUSPECT:
            chooser = self._shared_chooser(sample)
        else:
            chooser = FieldChooser(sample, settings.fields)
        # Files of one trace each are named for their problems, and not for their model.
        is_one_trace = len(first) == 1 and not isinstance(self._given, InMemory)
        writer = values.clean(str(folder)) if is_one_trace else model
        converter = Converter(chooser, settings, log, model, writer, self._problems)
        for row in chain(first, rows):
            log.place = f"{log.label}, {one_line(row.place)}" if row.place else log.label
            for item in _converted(row, converter, file.text_id):
                if isinstance(item, TraceError):
                    yield BrokenRow(log.place, text_without_secrets(one_line(item, 1600)))
                else:
                    yield item

    def _shared_chooser(self, sample: list[Data]) -> FieldChooser:
        """Two rows show too little, so a folder's small files of one shape decide together."""
        shape = frozenset(sample[0])
        if shape not in self._shared_choosers:
            files = islice(files_of(self._given, self._settings, ReadLog()), SAMPLED_ROWS)
            heads = (_cleaned(islice(file.rows, FEWEST_TO_SUSPECT)) for file in files)
            small = (head for head in heads if len(head) < FEWEST_TO_SUSPECT)
            rows = [row for head in small for row in head if row.keys() == shape]
            self._shared_choosers[shape] = FieldChooser(rows or sample, self._settings.fields)
        return self._shared_choosers[shape]


def _converted(
    row: InputRow | BrokenRow, converter: Converter, text_id: str | None
) -> list[Draft | TraceError]:
    if isinstance(row, BrokenRow):
        return [TraceError(row.problem)]
    is_text_file = not row.place
    data = row.data | {"id": text_id} if is_text_file and isinstance(row.data, dict) else row.data
    try:
        return converter.drafts(data)
    except TraceError as error:
        return [error]


def _cleaned(rows: Iterable[InputRow | BrokenRow]) -> list[Data]:
    found = []
    for row in rows:
        if isinstance(row, InputRow) and isinstance(row.data, dict):
            with suppress(TraceError):  # It is reported when the row is read.
                found.append(values.clean(row.data))
    return found


def infer_cutoffs(readings: Sequence[Reading]) -> None:
    """Decide which traces were cut off, from how the traces of all the inputs end."""
    endings = Endings(count for reading in readings for count in reading.counts)
    for reading in readings:
        reading.apply_endings(endings)


def read_traces(
    given: Input, settings: ReadSettings, read_log: ReadLog, limit: int | None = None
) -> Iterator[Trace | BrokenRow]:
    """Return the traces of one input in order, and a `BrokenRow` for each row that gives none."""
    reading = Reading(given, settings, limit=limit)
    infer_cutoffs([reading])
    read_log.merge(reading.logs)
    return (item for _, item in reading)


def read_ahead(given: InMemory, settings: ReadSettings, limit: int | None) -> InMemory:
    """Take the rows from the user's object now, as far as the limit needs, and keep them on disk.

    The analysis may run on another thread. There, Ctrl-C would not reach a slow stream, a database
    cursor would refuse to work, and a generator that uses the judge would wait for itself.
    """
    spool: _Spool[InputRow | BrokenRow] = _Spool()
    traces = 0
    while (limit is None or traces < limit) and (row := next(given.rows, None)):
        spool.append(row)
        if limit is not None:  # The limit counts traces, and a row can hold none or several.
            traces += Reading(InMemory(given.kind, iter([row])), settings).traces
    return InMemory(given.kind, iter(spool))
