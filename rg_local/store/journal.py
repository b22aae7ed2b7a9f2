"""A set of keyed records that many processes add to at once, with no locks.

Each process appends to a JSONL file of its own, which nobody else ever writes, not even a later
run of the same command. So a crash can damage only the end of a file, and never another record.

A line ends with index fields and a checksum. The index fields are the few values that a resume
needs, so that a large run is opened without parsing its records.
"""

import contextlib
import json
import logging
import os
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import ValidationError
from pydantic_core import from_json

from rg_local.util.errors import RgLocalError, describe_invalid
from rg_local.util.files import create_once, visible, writing
from rg_local.util.records import Keyed

log = logging.getLogger(__name__)

R = TypeVar("R", bound=Keyed)
IndexFields = tuple[Any, ...]

# If any record's index fields change, rename this JSON key. Older lines are then parsed whole.
_INDEX = b',"brief":'
_ENDING = b',"crc":"%08x"}\n'
_ENDING_SIZE = len(_ENDING % 0)


class _Entry(NamedTuple):
    path: str
    offset: int
    size: int
    fields: IndexFields


class Location(NamedTuple, Generic[R]):
    """Where one record is on disk. Another process can read it from there, with no journal."""

    path: str
    offset: int
    size: int
    kind: type[R]

    def read(self) -> R:
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            return self.kind.model_validate_json(os.pread(descriptor, self.size, self.offset))
        except ValidationError as error:
            raise RgLocalError(
                f"The record at byte {self.offset} of {self.path} is damaged "
                f"({describe_invalid(error)}). Delete that line and run analyze again."
            ) from None
        finally:
            os.close(descriptor)

    def __str__(self) -> str:
        """A name for this very record, which still holds if the run folder is moved."""
        return f"{self.path.rpartition(os.sep)[2]}:{self.offset}"


class Journal(Generic[R]):
    """The records in one folder, by key. Only their positions are held in memory."""

    def __init__(
        self,
        folder: Path,
        kind: type[R],
        writer: str,
        index_of: Callable[[R], IndexFields] = lambda record: (),
        prefer: Callable[[IndexFields], bool] = lambda fields: True,
    ) -> None:
        """Of several records with one key, the first that `prefer` accepts counts, if any does."""
        self.folder = folder
        self.times: list[int] = []
        """When each key was written, where that is known, in seconds since 1970."""
        self._kind, self._index_of = kind, index_of
        self._own_file = folder / f"{writer}.jsonl"
        self._entries: dict[str, _Entry] = {}
        self._files = visible(folder, "*.jsonl")
        for key, written, entry in self._scan():
            # If two processes did the same work, every reader takes the same one of the two.
            first = self._entries.setdefault(key, entry)
            if first is entry and written:
                self.times.append(written)
            elif not prefer(first.fields) and prefer(entry.fields):
                self._entries[key] = entry

    def __contains__(self, key: object) -> bool:
        return key in self._entries

    def get(self, key: str) -> R | None:
        """Read the record with this key from disk."""
        location = self.locate(key)
        return location and location.read()

    def index_fields(self, key: str) -> IndexFields | None:
        """The index fields of the record with this key, without reading the record."""
        entry = self._entries.get(key)
        return entry and entry.fields

    def locate(self, key: str) -> Location[R] | None:
        """Where the record is that `get` would read."""
        entry = self._entries.get(key)
        return entry and Location(*entry[:3], self._kind)

    def history(self) -> Iterator[R]:
        """Every record, repeated keys included, oldest writer first."""
        return (Location(*entry[:3], self._kind).read() for _, _, entry in self._scan())

    def get_agreed(self, key: str) -> R | None:
        """The record that all processes agree to use for this key, for work that builds on it.

        What `get` gives can still change, when an older process finishes the same work later.
        """
        path = self.folder / "settled" / f"{key}.json"
        if not path.exists():
            if (record := self.get(key)) is None:
                return None
            create_once(path, record.model_dump_json().encode())
        try:
            return self._kind.model_validate_json(path.read_bytes())
        except ValidationError:
            raise RgLocalError(f"{path} is damaged. Delete it, and run the same command.") from None

    def add(self, records: Iterable[R]) -> None:
        """Append the records. They are on disk when this returns."""
        path, waiting = self._own_file, iter(records)
        if (first := next(waiting, None)) is None:
            return
        # Until this write has succeeded: after a full disk, the file may end in half a line.
        self._own_file = path.with_stem(f"{path.stem}_")
        name, added = str(path), dict[str, _Entry]()
        with writing(path), path.open("ab") as file:
            for record in chain([first], waiting):
                fields = self._index_of(record)
                index = json.dumps([record.key, int(time.time()), *fields], separators=(",", ":"))
                line = record.model_dump_json().encode()[:-1] + _INDEX + index.encode()
                line += _ENDING % zlib.crc32(line)
                added.setdefault(record.key, _Entry(name, file.tell(), len(line), fields))
                file.write(line)
            file.flush()
            os.fsync(file.fileno())
        self._own_file = path
        for key, entry in added.items():
            self._entries.setdefault(key, entry)
        if path not in self._files:
            self._files.append(path)

    def _scan(self) -> Iterator[tuple[str, int | None, _Entry]]:
        for path in self._files:
            name, offset = str(path), 0
            with path.open("rb", buffering=2**20) as file:
                for number, line in enumerate(file, 1):
                    if index := _stored_index(line) or self._parse(line, number, path):
                        yield index[0], index[1], _Entry(name, offset, len(line), tuple(index[2:]))
                    offset += len(line)

    def _parse(self, line: bytes, number: int, path: Path) -> list[Any] | None:
        """The index of a line that was written without one, or None if the line is damaged."""
        if not (line[-_ENDING_SIZE:].startswith(_ENDING[:8]) and _INDEX in line):
            with contextlib.suppress(ValidationError):
                record = self._kind.model_validate_json(line)
                return [record.key, None, *self._index_of(record)]
        # A last line with no end is being written, or was when its writer died.
        if line.endswith(b"\n"):
            log.warning("Line %d of %s is damaged, and is left out.", number, path)
        return None


class MemoryJournal(Journal[R]):
    """Takes the place of a `Journal` in a call that has no run folder."""

    def __init__(self, index_of: Callable[[R], IndexFields] = lambda record: ()) -> None:
        self._index_of, self._entries = index_of, {}
        self._records: dict[str, R] = {}

    def get(self, key: str) -> R | None:
        return self._records.get(key)

    def add(self, records: Iterable[R]) -> None:
        for record in records:
            self._records[record.key] = record
            self._entries[record.key] = _Entry("", 0, 0, self._index_of(record))


def _stored_index(line: bytes) -> list[Any] | None:
    start = line.rfind(_INDEX)
    if start < 0 or not line.endswith(_ENDING % zlib.crc32(memoryview(line)[:-_ENDING_SIZE])):
        return None
    return list(from_json(line[start + len(_INDEX) : -_ENDING_SIZE], cache_strings=False))
