"""Streams the samples of an Inspect log, as `.json` or as an `.eval` archive."""

import re
from typing import Any, BinaryIO

from rg_local.readers.fields import lookup
from rg_local.readers.files.json_rows import JsonStream
from rg_local.readers.files.text import open_text
from rg_local.readers.rows import MAX_ROW, TOO_LARGE, BrokenRow, InputRow, Rows
from rg_local.util.errors import TraceError

BEGINNING = re.compile(r'\s*\{\s*"version":\s*\d+,\s*"status":\s*"\w+",\s*"eval":\s*\{')


def json_samples(stream: JsonStream) -> Rows:
    """Yield the samples of a `.json` log, each with the model's name added."""
    model = None
    stream.take("{")
    while stream.peek() == '"':
        name = stream.value()
        stream.take(":")
        if name == "samples" and stream.take("["):
            yield from (_with_model(row, model) for row in stream.rows(inside_array=True))
            return
        value = stream.value()
        if name == "eval":
            model = lookup(value, "model")


def archive_samples(file: BinaryIO, encoding: str | None) -> Rows:
    """Yield the samples of an `.eval` archive, each with the model's name added."""
    from backports.zstd import zipfile

    with zipfile.ZipFile(file) as archive:

        def read(name: str) -> object:
            if archive.getinfo(name).file_size > MAX_ROW:
                raise TraceError(TOO_LARGE)
            member: Any = archive.open(name)
            with open_text(member, encoding) as text:
                return JsonStream(text).value()

        # A set, because a sample that was run again is in the archive twice. The last one counts.
        names = set(archive.namelist())
        # A log that is still being written, or whose run crashed, has no header.json.
        header = next((n for n in ("header.json", "_journal/start.json") if n in names), None)
        if header is None:
            raise TraceError(
                "this zip archive is neither an Inspect log nor an Excel workbook; unpack it"
            )
        model = lookup(read(header), "eval.model")
        for name in sorted(filter(re.compile(r"samples/.+\.json").fullmatch, names), key=_order):
            try:
                yield _with_model(InputRow(name, read(name)), model)
            except TraceError as error:
                yield BrokenRow(name, str(error))


def _order(name: str) -> tuple[str, str]:
    """Return a key that sorts samples by epoch and then by id, as in the JSON form of a log."""
    sample, _, epoch = name.removeprefix("samples/").removesuffix(".json").rpartition("_epoch_")
    return epoch.zfill(20), sample.zfill(20) if sample.isdigit() else sample


def _with_model(row: InputRow | BrokenRow, model: object) -> InputRow | BrokenRow:
    if isinstance(row, BrokenRow) or not isinstance(row.data, dict):
        return row
    return InputRow(row.place, row.data | {"model": model})
