"""One file or folder that a bundle is to hold."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Advance = Callable[[int], object]
"""Is told of the bytes that have arrived."""


@dataclass(frozen=True)
class Item:
    group: str
    """Under which its size is shown."""
    path: str
    size: int | None
    fetch: Callable[[Path, Advance], object]
    """Makes the path appear whole, or not at all."""
    sha256: str | None = None
    """As its source states it."""


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
