"""What every stored record has in common, and the hash that keys them."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """The base of all stored records: an immutable pydantic model."""

    # The validator is built on first use, which keeps the start of every command short.
    model_config = ConfigDict(frozen=True, defer_build=True)


class Printed(Record):
    """A record whose `str` is meant for people. Jupyter shows that in place of its fields."""

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


class Keyed(Record):
    """A record that is stored and looked up under a key."""

    key: str


def digest(value: object) -> str:
    """A 96-bit hash of a JSON value. Run folders are keyed by it, so it must never change."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def code_hash(*folders: str) -> str:
    """Hash the source in these folders of the package, for caches that an upgrade must renew."""
    package = Path(__file__).parents[1]
    for folder in folders:
        # A folder that has moved would hash as empty, and its cache would never be renewed.
        if not (package / folder).is_dir():
            raise FileNotFoundError(f"rg_local has no folder {folder!r} to hash.")
    files = sorted(file for folder in folders for file in (package / folder).rglob("*.*"))
    sources = (file.read_bytes() for file in files if file.suffix in (".py", ".js", ".css"))
    return hashlib.sha256(b"".join(sources)).hexdigest()


class Estimate(Record):
    """A value with its 95% interval. Undefined is null."""

    value: float | None
    low: float | None = None
    high: float | None = None


class Usage(Record):
    """The requests and tokens that some work cost, by the engine's own counts."""

    requests: int = 0
    invalid_replies: int = 0
    prompt_tokens: int = 0
    cached_tokens: int | None = 0
    """The prompt tokens that came from the prefix cache; null if the engine does not say."""
    generated_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        mine, theirs = self.cached_tokens, other.cached_tokens
        return Usage(
            requests=self.requests + other.requests,
            invalid_replies=self.invalid_replies + other.invalid_replies,
            prompt_tokens=self.prompt_tokens + other.prompt_tokens,
            cached_tokens=None if mine is None or theirs is None else mine + theirs,
            generated_tokens=self.generated_tokens + other.generated_tokens,
        )
