"""Tells a file's format from its content, and streams its rows."""

import gzip
import re
import zlib
from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TextIO

from rg_local.config.settings import ReadSettings
from rg_local.readers.fields import KNOWN_NAMES, normal
from rg_local.readers.files import columnar, inspect_log, spreadsheet, tables
from rg_local.readers.files.json_rows import JsonStream
from rg_local.readers.files.text import UNDECODABLE, WRONG_ENCODING, open_text
from rg_local.readers.files.wrappers import unwrapped
from rg_local.readers.read_log import ReadLog
from rg_local.readers.rows import MAX_ROW, TOO_LARGE, BrokenRow, InputRow, Rows
from rg_local.util.errors import TraceError, one_line

JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
TABLE_SUFFIXES = {".csv", ".tsv"}
SUFFIXES = JSON_SUFFIXES | TABLE_SUFFIXES | {".eval", ".parquet", ".xlsx", ".txt", ".md"}

_JSON = re.compile(r'\s*(\[\s*)?\{\s*"|\s*\[\s*\]\s*\Z')
_JSON_IN_PROSE = re.compile(r'\s*\{"[^\n]*\} [a-z][^"\n]*\n')
_LFS_POINTER = "version https://git-lfs.github.com/spec/"


def suffix_of(path: Path) -> str:
    """Return a file's extension in lower case, ignoring a final ".gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def file_rows(
    path: Path, settings: ReadSettings, read_log: ReadLog
) -> Generator[InputRow | BrokenRow, None, None]:
    """Stream the rows of a file in any supported format. Read errors become `BrokenRow`s."""
    from backports.zstd import ZstdError, zipfile

    try:
        with ExitStack() as stack:
            file: Any = stack.enter_context(path.open("rb"))
            if file.peek(2)[:2] == b"\x1f\x8b":
                file = stack.enter_context(gzip.open(file))
            magic = file.peek(4)[:4]
            if magic == b"PAR1":
                read_log.formats.add("Parquet")
                yield from columnar.parquet_rows(file, settings.encoding)
            elif magic == b"PK\x03\x04":
                if spreadsheet.WORKBOOK in zipfile.ZipFile(file).namelist():
                    read_log.formats.add("Excel workbook")
                    yield from spreadsheet.workbook_rows(
                        file, KNOWN_NAMES | _named(settings), read_log
                    )
                else:
                    read_log.formats.add("Inspect archive")
                    yield from inspect_log.archive_samples(file, settings.encoding)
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
    if beginning.startswith(_LFS_POINTER):
        raise TraceError("this is a Git LFS pointer and not the data; run `git lfs pull`")
    if inspect_log.BEGINNING.match(beginning):
        read_log.formats.add("JSON")
        yield from inspect_log.json_samples(JsonStream(file))
    elif suffix in JSON_SUFFIXES or (
        _JSON.match(beginning) and not _JSON_IN_PROSE.match(beginning)
    ):
        read_log.formats.add("JSON array" if beginning.lstrip()[0] == "[" else "JSONL")
        yield from unwrapped(JsonStream(file).rows(), _named(settings), read_log)
    else:
        header = tables.find_header(
            beginning, KNOWN_NAMES | _named(settings), suffix in TABLE_SUFFIXES
        )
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


def _named(settings: ReadSettings) -> set[str]:
    """The fields at the top of a row that the user's own paths begin with."""
    return {normal(path.split(".")[0]) for path in settings.fields.values() if path}


def _one_trace(text: str) -> InputRow:
    if "\0" in text:
        raise TraceError("this is a binary file of a kind that cannot be read")
    if len(text) > MAX_ROW:
        raise TraceError(TOO_LARGE)
    if UNDECODABLE in text:
        raise TraceError(WRONG_ENCODING)
    return InputRow("", {"response": text})
