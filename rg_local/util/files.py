"""Writes files so that a failure is a clear error, and nobody ever reads half of one."""

import os
import secrets
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rg_local.util.errors import RgLocalError

StrPath = str | os.PathLike[str]

STDOUT = "-"
"""As an output path, this means standard output."""


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Create the path's folder, and turn an OSError in the block into a message for the user."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise RgLocalError(
            f"Cannot write {path}: {error.strerror or error}. Check the free space and the "
            "permissions. Finished work is safe, and the same command resumes."
        ) from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file for an atomic write.

    Readers see the old file or all of the new one, on NFS too.
    """
    with writing(path):
        if path.exists() and not path.is_file():  # Such as /dev/stdout, which must stay what it is.
            with path.open("wb") as file:
                yield file
            return
        target = path.resolve()
        temporary = _temporary(target)
        try:
            with temporary.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def create_once(path: Path, content: bytes) -> None:
    """Write a file unless it exists. If several processes race, the first one wins."""
    temporary = _temporary(path)
    with replacing(temporary) as file:
        file.write(content)
    with writing(path):
        try:
            os.link(temporary, path)  # Atomic on NFS too, and it fails if the file is there.
        except OSError:
            if not path.exists():  # A file system with no hard links.
                temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def yaml_text(values: object) -> str:
    """Format values as YAML, keeping the order of their keys."""
    import yaml

    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True)


def _temporary(beside: Path) -> Path:
    return beside.with_name(f".{secrets.token_hex(8)}.tmp")


class TemporaryFolder:
    """A new folder that is deleted when this object is, or when Python exits."""

    _alive: "weakref.WeakValueDictionary[Path, TemporaryFolder]" = weakref.WeakValueDictionary()

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="rg-local-"))
        weakref.finalize(self, _remove_if_owner, self.path, os.getpid())
        self._alive[self.path] = self

    @classmethod
    def at(cls, path: Path) -> "TemporaryFolder | None":
        """The object that owns this path, if any. Whoever holds it keeps the folder alive."""
        return cls._alive.get(path)


def _remove_if_owner(folder: Path, owner: int) -> None:
    # A forked worker has a copy of the object, and must not delete the parent's folder on exit.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def visible(folder: Path, pattern: str) -> list[Path]:
    """The files that match a glob, sorted, without hidden ones such as a Mac's `._NAME`."""
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))
