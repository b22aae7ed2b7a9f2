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

MARK = "rg_local.mark"
"""The error handler that writes `UNDECODABLE`."""
codecs.register_error(MARK, lambda error: (UNDECODABLE, getattr(error, "end", 0)))


def open_text(file: BinaryIO, encoding: str | None) -> TextIO:
    """Decode a file as `encoding`, or else as UTF-8, UTF-16 or UTF-32. Line ends become "\\n".

    Legacy encodings are never guessed, because a wrong guess would corrupt the text silently.
    """
    detected = json.detect_encoding(file.read(4))
    file.seek(0)
    named = codecs.lookup(encoding or detected).name
    # Where the two agree, as utf-8 and utf-8-sig do, the detected one knows of the byte-order mark.
    agrees = named.startswith(detected) or detected.startswith(named)
    return io.TextIOWrapper(file, detected if agrees else named, errors=MARK)
