"""Turns a file's bytes into text."""

import codecs
import io
import json
from typing import BinaryIO, TextIO

UNDECODABLE = "\udcff"
"""Stands for bytes that are not valid, so that only their row is lost. No valid text holds it."""

WRONG_ENCODING = (
    "the text is not valid in its encoding; save it as UTF-8, or name the encoding, "
    "such as --encoding cp1252 for a CSV from Excel"
)

codecs.register_error("rg_local.mark", lambda error: (UNDECODABLE, getattr(error, "end", 0)))


def open_text(file: BinaryIO, encoding: str | None) -> TextIO:
    """Any line end becomes "\\n". Legacy encodings are never guessed: a wrong guess is silent."""
    detected = json.detect_encoding(file.read(4))
    file.seek(0)
    chosen = encoding if encoding and detected == "utf-8" else detected
    return io.TextIOWrapper(file, chosen, errors="rg_local.mark")
