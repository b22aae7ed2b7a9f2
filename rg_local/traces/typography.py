"""Removes typography that carries no meaning: curly quotes, emphasis and trailing spaces.

Every rule and fitted model reads text in this form, so that two copies of a trace which differ
only in typography get the same results. What is stored and shown is the text as it was written.
"""

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate

from rg_local.traces.units import Span

_PLAIN_CHARACTERS = str.maketrans("\u2018\u2019\u201c\u201d\u00a0\u202f\u2011", "''\"\"  -")

_POWER = r"(?<=[A-Za-z0-9)\]])\*\*(?=[A-Za-z0-9(]|-\d)|(?<= )\*\*(?= )"
_BOLD = re.compile(rf"(?=\*)(?:{_POWER}|(?<!\*)(\*{{2,3}})(?!\*))")
_ITALIC = re.compile(r"(\*)(?<![\w*)\]}^\\]\*)(?=[^\s*])[^*\n]{1,400}(?<=\S)(\*)(?![\w(*])")
_UNDERSCORES = re.compile(r"(?<![^\s(\"'])(_{1,2})(?=[^\W_])[^_\n]{1,400}(?<=\S)(\1)(?!\w)")
_TRAILING_SPACES = re.compile(r"(?<![ \t\r])([ \t\r]++)(?=\n|\Z)")


class Unstyled:
    """A text without its typography, whose offsets can be converted to the original's."""

    def __init__(self, original: str) -> None:
        text = original.translate(_PLAIN_CHARACTERS)
        # Each group of these patterns is something to remove.
        removed = sorted(
            match.span(group)
            for pattern in (_BOLD, _ITALIC, _UNDERSCORES, _TRAILING_SPACES)
            for match in pattern.finditer(text)
            for group in range(1, pattern.groups + 1)
            if match[group]
        )
        starts = [0, *(end for _, end in removed)]
        ends = [*(start for start, _ in removed), len(text)]
        kept = [text[start:end] for start, end in zip(starts, ends, strict=True)]
        self.text = "".join(kept)
        self._cuts = list(accumulate(map(len, kept[:-1])))
        self._removed_before = [0, *accumulate(end - start for start, end in removed)]

    def original_span(self, start: int, end: int) -> Span:
        """Return where a span of `text` is in the original, with any marks at its two ends."""
        return (
            start + self._removed_before[bisect_left(self._cuts, start)],
            end + self._removed_before[bisect_right(self._cuts, end)],
        )


def unstyled(text: str) -> str:
    """Return the text with straight quotes, and without emphasis or trailing spaces."""
    # Most pieces of text have nothing to remove, and this is called for every sentence.
    has_marks = "*" in text or "_" in text or _TRAILING_SPACES.search(text)
    return Unstyled(text).text if has_marks else text.translate(_PLAIN_CHARACTERS)
