"""A set of keyed records that many processes add to at once, with no locks.

Each process appends to a JSONL file of its own, which nobody else ever writes, not even a later
run of the same command. So a crash can damage only the end of a file, and never another record.
"""

import logging
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import ValidationError
from pydantic_core import from_json

from rg_local.errors import RgLocalError, describe_invalid
from rg_local.records import Keyed
from rg_local.writing import writing

log = logging.getLogger(__name__)

R = TypeVar("R", bound=Keyed)


class Journal(Generic[R]):
    def __init__(self, folder: Path, kind: type[R], writer: str) -> None:
        self._kind = kind
        self._own_file = folder / f"{writer}.jsonl"
        self._places: dict[str, tuple[Path, int]] = {}
        self._files = sorted(folder.glob("*.jsonl"))
        for key, path, offset in self._scan():
            # If two processes did the same work, every reader takes the same one of the two.
            self._places.setdefault(key, (path, offset))

    def __contains__(self, key: str) -> bool:
        return key in self._places

    def get(self, key: str) -> R | None:
        return self._read(*self._places[key]) if key in self._places else None

    def history(self) -> Iterator[R]:
        """Every record, repeated keys included, oldest writer first."""
        return (self._read(path, offset) for _, path, offset in self._scan())

    def add(self, records: Iterable[R]) -> None:
        """They are on disk when this returns."""
        path, waiting = self._own_file, iter(records)
        if (first := next(waiting, None)) is None:
            return
        with writing(path), path.open("ab") as file:
            for record in chain([first], waiting):
                self._places.setdefault(record.key, (path, file.tell()))
                file.write(record.model_dump_json().encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        if path not in self._files:
            self._files.append(path)

    def _scan(self) -> Iterator[tuple[str, Path, int]]:
        for path in self._files:
            with path.open("rb") as file:
                offset = 0
                for number, line in enumerate(file, 1):
                    try:
                        yield from_json(line)["key"], path, offset
                    except (ValueError, KeyError, TypeError):
                        # A last line with no end is being written, or was when its writer died.
                        if line.endswith(b"\n"):
                            log.warning("Line %d of %s is damaged, and is left out.", number, path)
                    offset += len(line)

    def _read(self, path: Path, offset: int) -> R:
        with path.open("rb") as file:
            file.seek(offset)
            try:
                return self._kind.model_validate_json(file.readline())
            except ValidationError as error:
                raise RgLocalError(
                    f"The record at byte {offset} of {path} is damaged "
                    f"({describe_invalid(error)}). Delete that line and run analyze again."
                ) from None
