"""Streams the rows of JSONL, of a JSON array, or of indented JSON objects one after another.

The streaming parsers on offer stop at the first error and reject NaN, which Python programs
write. This one leaves the parsing to `json`, and goes on after a broken row.
"""

import json
import re
from typing import TextIO

from rg_local.readers.files.text import UNDECODABLE, WRONG_ENCODING
from rg_local.readers.rows import MAX_ROW, TOO_DEEP, TOO_LARGE, BrokenRow, InputRow, Rows
from rg_local.util.errors import TraceError

CHUNK = 2**16

# Files joined with `cat` have byte-order marks in the middle.
_CONTENT = re.compile(r"[^\s,\ufeff]")
_INDENTED_OBJECT = re.compile(r"\{[ \t]*\n")
_DECODER = json.JSONDecoder()


class JsonStream:
    """Parses one JSON value at a time from a file, without holding the whole file in memory."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text = ""
        self._at = 0
        self.line = 1

    def peek(self) -> str:
        """Skip white space and commas, and return the next character, or "" at the end."""
        while not (found := _CONTENT.search(self._text, self._at)):
            self._move_to(len(self._text))
            if not self._read_more():
                return ""
        self._move_to(found.start())
        return found[0]

    def take(self, character: str) -> bool:
        """Consume the next character if it is this one, and return whether it was."""
        found = self.peek() == character
        if found:
            self._at += 1
        return found

    def value(self) -> object:
        """Parse and consume the next value. Raises TraceError if it is invalid or too large."""
        self.peek()
        # A bare number that the buffer cuts in two would still parse.
        if len(self._text) - self._at < 64:
            self._read_more()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                # An error near the end of what has been read may only mean that there is more.
                cut = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                if cut and len(self._text) - self._at > MAX_ROW:
                    raise TraceError(TOO_LARGE) from None
                if not (cut and self._read_more()):
                    raise TraceError(f"not valid JSON ({error.msg.removesuffix(' at')})") from None
            except RecursionError:
                raise TraceError(TOO_DEEP) from None
            except ValueError:
                raise TraceError("a number has too many digits") from None
            else:
                break
        if end - self._at > MAX_ROW:
            raise TraceError(TOO_LARGE)
        if self._text.find(UNDECODABLE, self._at, end) >= 0:
            raise TraceError(WRONG_ENCODING)
        self._move_to(end)
        return value

    def rows(self, inside_array: bool = False) -> Rows:
        """Yield rows up to the end of the file, or of the array that is already open."""
        is_open = inside_array
        while character := self.peek():
            if character == ("]" if is_open else "["):
                self._at += 1
                is_open = not is_open
                if inside_array:
                    return
                continue
            place = f"line {self.line}"
            try:
                yield InputRow(place, self.value())
            except TraceError as error:
                one_line = is_open and not self._starts_a_line()
                if not self._skip_row() and is_open:
                    yield BrokenRow(place, f"{error}; the rest of the array cannot be read")
                    return
                lost = "; the rest of that line is lost too" if one_line else ""
                yield BrokenRow(place, f"{error}{lost}")
        if is_open:
            yield BrokenRow(f"line {self.line}", "the file ends inside an array; was it cut short?")

    def _before_on_line(self) -> str:
        return self._text[self._text.rfind("\n", 0, self._at) + 1 : self._at]

    def _starts_a_line(self) -> bool:
        return not self._before_on_line().strip()

    def _skip_row(self) -> bool:
        """Move to the next row: the next line, or the next object that is indented like this."""
        marker = "\n"
        if _INDENTED_OBJECT.match(self._text, self._at):
            marker += (self._before_on_line() if self._starts_a_line() else "") + "{"
        while (found := self._text.find(marker, self._at)) < 0:
            self._move_to(max(self._at, len(self._text) - len(marker)))
            if not self._read_more():
                self._move_to(len(self._text))
                return False
        self._move_to(found + 1)
        return bool(self.peek())

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._at, position)
        self._at = position

    def _read_more(self) -> bool:
        # Doubling the buffer keeps the time for a large row linear. A little consumed text is kept,
        # to find the row's indentation.
        more = self._file.read(max(CHUNK, len(self._text) - self._at))
        kept = max(0, self._at - 64)
        self._text, self._at = self._text[kept:] + more, self._at - kept
        return bool(more)
