"""Turns a file's bytes into text."""

import codecs
import io
import json
from typing import BinaryIO, TextIO

UNDECODABLE = "\udcff"
"""Replaces invalid bytes, so that only their row is lost. No valid text contains it."""

WRONG_ENCODING = (
    "the text is not valid in its encoding; save it as UTF-8, or name the encoding, "
    "such as --encoding cp1252 for a CSV from Excel"
)

codecs.register_error("rg_local.mark", lambda error: (UNDECODABLE, getattr(error, "end", 0)))


def open_text(file: BinaryIO, encoding: str | None) -> TextIO:
    """Decode a file as UTF-8, UTF-16, UTF-32 or `encoding`, with any line end read as "\\n".

    Legacy encodings are never guessed, because a wrong guess would corrupt the text silently.
    """
    detected = json.detect_encoding(file.read(4))
    file.seek(0)
    chosen = encoding if encoding and detected == "utf-8" else detected
    return io.TextIOWrapper(file, chosen, errors="rg_local.mark")
