"""Reads single values as they come out of JSON, spreadsheets and data frames."""

import ast
import io
import json
import math
import re
import tokenize
import unicodedata
import warnings
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from rg_local.readers.fields import MISSING, key_for, select, texts_in
from rg_local.readers.rows import MAX_DEPTH, TOO_DEEP
from rg_local.traces.options import LETTERS, options_in
from rg_local.util.errors import TraceError, one_line

_TRUE = {"true", "t", "yes", "y", "1", "1.0", "correct", "right", "pass", "passed"}
_FALSE = {"false", "f", "no", "n", "0", "0.0", "incorrect", "wrong", "fail", "failed"}
_UNKNOWN = {"", "none", "null", "nan", "na", "n/a"}

# JSON can spell half of a character, which UTF-8 cannot store.
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def clean(value: Any, depth: int = 0) -> Any:
    """Return a copy that can be stored as JSON, with newlines and Unicode (NFC) normalised."""
    if depth > MAX_DEPTH:
        raise TraceError(TOO_DEEP)
    if isinstance(value, str):
        value = value.replace("\r\n", "\n").replace("\r", "\n")
        if value.isascii():
            return value
        return unicodedata.normalize("NFC", _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", value))
    if isinstance(value, dict):
        return {clean(str(key)): clean(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [clean(item, depth + 1) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def loses_characters(value: object) -> bool:
    """Whether `clean` would replace any character, because it is no valid Unicode."""
    return any(not text.isascii() and _SURROGATE.search(text) for text in texts_in(value))


def unpacked(value: object, objects: bool = False) -> object:
    """Parse a string that spells a list, such as `[0, 4]` or `[{'role': ...}]`.

    With `objects`, one that spells an object too. Any other value is returned unchanged.
    """
    start = r"\s*\[\s*(?:[\d{\"'\[\]]|true|false)" + (r"|\s*\{\s*[\"']" if objects else "")
    if not (isinstance(value, str) and re.match(start, value, re.I)):
        return value
    try:
        return clean(json.loads(value))
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):
            return clean(json.loads(json.dumps(ast.literal_eval(_with_commas(value.strip())))))
    except (tokenize.TokenError, ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return value


def _with_commas(text: str) -> str:
    """Add the commas that numpy omits in ['a' 'b'], which Python would read as one string."""
    parts: list[str] = []
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if word := token.string.strip():
            if parts and parts[-1] not in tuple("[{(,:-") and word not in tuple("]}),:"):
                parts.append(",")
            parts.append(word)
    return "".join(parts)


def value_at(row: Mapping[str, object], path: str) -> object:
    """Follow a path, also into a cell that spells a list. Returns MISSING if it leads nowhere.

    Several paths that are joined by commas give a list of their values.
    """
    if "," in path and not key_for(row, path):
        found = [value_at(row, part) for part in path.split(",")]
        is_missing = all(value is MISSING for value in found)
        return MISSING if is_missing else [None if value is MISSING else value for value in found]
    value = select(row, path)
    if value is MISSING and (key := key_for(row, path.split(".")[0])):
        return select({key: unpacked(row[key])}, path)
    return value


def is_flag(value: object) -> bool:
    """Whether a value says yes or no."""
    return is_yes(value) or is_no(value)


def is_no(value: object) -> bool:
    """Whether a flag such as 0 or "FALSE" is cleared."""
    return str(value).strip().lower() in _FALSE


def is_yes(value: object) -> bool:
    """Whether a flag such as 1 or "TRUE" is set."""
    return str(value).strip().lower() in _TRUE


def read_correct(value: object) -> bool | None:
    """Parse a correctness label such as "yes" or 0. An empty or null label gives None."""
    word = str(value).strip().lower()
    if word in _TRUE | _FALSE | _UNKNOWN:
        return None if word in _UNKNOWN else word in _TRUE
    raise TraceError(
        f"`correct` is {one_line(value, 40)!r}, which is neither true nor false; "
        "change it, or ignore that field with --field correct="
    )


def read_step_starts(value: object, units: int) -> list[int] | None:
    """Parse a row's own step boundaries, and check that they are unit indexes rising from 0."""
    starts = unpacked(value)
    if starts is None or starts == "":
        return None
    if not (
        isinstance(starts, list)
        and all(type(start) is int for start in starts)
        and starts[:1] == [0]
        and all(a < b for a, b in pairwise([*starts, units]))
    ):
        raise TraceError(
            f"step_starts must be a list of unit indexes that rises from 0; this trace has "
            f"{units} units"
        )
    return starts


def read_options(value: object) -> list[str] | None:
    """Read a list of options, an object keyed by letter, or a text that lists them."""
    value = unpacked(value, objects=True)
    if isinstance(value, str):
        return options_in(value) or None
    if isinstance(value, dict):
        is_lettered = all(key.upper() in tuple(LETTERS) for key in value)
        value = [value[key] for key in sorted(value)] if is_lettered else value.get("text")
    if not isinstance(value, list):
        return None
    items = [
        item.get("text") if isinstance(item, dict) and "label" in item else item for item in value
    ]
    while items and items[-1] is None:  # A table has as many columns as its longest list.
        items.pop()
    are_scalars = all(isinstance(item, str | int | float) for item in items)
    if not (2 <= len(items) <= len(LETTERS) and are_scalars):
        return None
    texts = [str(item).strip() for item in items]
    unlettered = options_in("\n".join(texts))
    return unlettered if len(unlettered) == len(texts) else texts
