"""Tells a file's format from its content, and streams its rows."""

import gzip
import re
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TextIO

from rg_local.config.settings import ReadSettings
from rg_local.traces.fields import KNOWN_NAMES, normal
from rg_local.traces.files import columnar, inspect_log, tables
from rg_local.traces.files.json_rows import JsonStream
from rg_local.traces.files.text import UNDECODABLE, WRONG_ENCODING, open_text
from rg_local.traces.read_log import ReadLog
from rg_local.traces.rows import MAX_ROW, TOO_LARGE, BrokenRow, Row
from rg_local.util.errors import TraceError, one_line

JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
TABLE_SUFFIXES = {".csv", ".tsv"}
SUFFIXES = JSON_SUFFIXES | TABLE_SUFFIXES | {".eval", ".parquet", ".txt", ".md"}

_JSON = re.compile(r'\s*(\[\s*)?\{\s*"|\s*\[\s*\]\s*\Z')
_JSON_IN_PROSE = re.compile(r'\s*\{"[^\n]*\} [a-z][^"\n]*\n')
_WRAPPERS = {"data", "rows", "traces", "results", "samples", "items", "records"}

Rows = Iterator[Row | BrokenRow]


def suffix_of(path: Path) -> str:
    """Return a file's extension in lower case, ignoring a final ".gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def file_rows(
    path: Path, settings: ReadSettings, read_log: ReadLog
) -> Generator[Row | BrokenRow, None, None]:
    """Stream the rows of a file in any supported format. Read errors become `BrokenRow`s."""
    from backports.zstd import ZstdError, zipfile

    read_log.semicolons = False
    try:
        with ExitStack() as stack:
            file: Any = stack.enter_context(path.open("rb"))
            if file.peek(2)[:2] == b"\x1f\x8b":
                file = stack.enter_context(gzip.open(file))
            magic = file.peek(4)[:4]
            if magic == b"PAR1":
                read_log.formats.add("Parquet")
                yield from columnar.parquet_rows(file)
            elif magic == b"PK\x03\x04":
                read_log.formats.add("Inspect archive")
                yield from inspect_log.archive_samples(file)
            else:
                text = stack.enter_context(open_text(file, settings.encoding))
                yield from _text_rows(text, suffix_of(path), settings, read_log)
    except TraceError as error:
        yield BrokenRow("", str(error))
    except (OSError, EOFError, UnicodeError, zlib.error, zipfile.BadZipFile, ZstdError) as error:
        yield BrokenRow("", f"it cannot be read to its end ({one_line(error)})")


def _text_rows(file: TextIO, suffix: str, settings: ReadSettings, read_log: ReadLog) -> Rows:
    beginning = file.read(2**16)
    file.seek(0)
    if not beginning.strip():
        return
    if inspect_log.BEGINNING.match(beginning):
        read_log.formats.add("JSON")
        yield from inspect_log.json_samples(JsonStream(file))
    elif suffix in JSON_SUFFIXES or (
        _JSON.match(beginning) and not _JSON_IN_PROSE.match(beginning)
    ):
        read_log.formats.add("JSON array" if beginning.lstrip()[0] == "[" else "JSONL")
        yield from _unwrapped(JsonStream(file).rows())
    else:
        named = {normal(path.split(".")[0]) for path in settings.fields.values() if path}
        header = tables.find_header(beginning, KNOWN_NAMES | named)
        # A table drawn inside the trace of a text file must not count.
        looks_like_table = (
            header.known >= 2
            and header.delimiter != "|"
            and "think>" not in "".join(beginning.split("\n")[: header.row])
        )
        if suffix in TABLE_SUFFIXES or looks_like_table:
            read_log.formats.add(f"table, delimited by {header.delimiter!r}")
            read_log.semicolons = header.delimiter == ";"
            if header.row:
                read_log.warn("Lines above the header were passed over")
            yield from tables.table_rows(file, header)
        else:
            read_log.formats.add("text")
            yield _one_trace(file.read(MAX_ROW + 1))


def _unwrapped(rows: Rows) -> Rows:
    """Expand a wrapper such as {"model": "m", "data": [...]} into its rows.

    Each row inherits the wrapper's model and condition.
    """
    for row in rows:
        data = row.data if isinstance(row, Row) and isinstance(row.data, dict) else {}
        lists = [v for k, v in data.items() if normal(k) in _WRAPPERS and isinstance(v, list)]
        is_trace = any(normal(k) in KNOWN_NAMES - {"id", "model", "condition"} for k in data)
        if len(lists) != 1 or is_trace:
            yield row
            continue
        shared = {k: v for k, v in data.items() if normal(k) in ("model", "condition")}
        for number, item in enumerate(lists[0], 1):
            place = f"{row.place}, item {number}"
            yield Row(place, shared | item if isinstance(item, dict) else item)


def _one_trace(text: str) -> Row:
    if "\0" in text:
        raise TraceError("this is a binary file of a kind that cannot be read")
    if len(text) > MAX_ROW:
        raise TraceError(TOO_LARGE)
    if UNDECODABLE in text:
        raise TraceError(WRONG_ENCODING)
    return Row("", {"response": text})
