"""One file or folder that a bundle is to hold."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Advance = Callable[[int], object]
"""A progress callback, which is given the number of bytes that have just arrived."""


@dataclass(frozen=True)
class Item:
    """A file or folder of a bundle, with the function that fetches it."""

    group: str
    """The heading under which its size is shown."""
    path: str
    size: int | None
    fetch: Callable[[Path, Advance], object]
    """Writes the item to a path atomically."""
    sha256: str | None = None
    """The checksum that its source states, if any."""


def sha256_of(path: Path) -> str:
    """Return a file's SHA-256 in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
