"""Tells whether reading a file again would give the same traces."""

import hashlib
from pathlib import Path

from rg_local.config.settings import ReadSettings
from rg_local.readers.in_memory import InMemory, Input
from rg_local.readers.sources import DATASET, STDIN
from rg_local.util.records import code_hash, digest


def fingerprint(given: Input, settings: ReadSettings, prefix: str = "") -> str | None:
    """Hash a file with the settings that read it. Other inputs get None, and are read anew."""
    if isinstance(given, InMemory):
        return None
    path = Path(given).expanduser()
    if given == STDIN or given.startswith(DATASET) or not path.is_file():
        return None
    try:
        files = [path, *([settings.problems.expanduser()] if settings.problems else [])]
        content = list(map(_hash, files))
    except OSError:
        return None  # The error is reported when the file is read.
    values = settings.model_dump(mode="json", include=set(ReadSettings.model_fields))
    # The reader's code is hashed too, so that an upgrade that fixes the reading takes effect.
    code = code_hash("readers", "traces")
    return digest([str(path.absolute()), given, prefix, content, values, code])


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
