"""Removes typography that carries no meaning: curly quotes, emphasis and trailing spaces.

Every rule and fitted model reads text in this form, so that two copies of a trace which differ
only in typography get the same results. What is stored and shown is the text as it was written.
"""

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate

from rg_local.traces.units import Span

_PLAIN_CHARACTERS = {
    **dict.fromkeys("\u2018\u2019", "'"),
    **dict.fromkeys("\u201c\u201d", '"'),
    **dict.fromkeys("\u00a0\u202f", " "),
    "\u2011": "-",
}

# A star that touches an operand is a product or a power, and one between quotes is a string.
_OPENS = r"""(?<![A-Za-z0-9)\]}^\\])(?!(?<=['"])\*+['"])"""
_CLOSES = r"(?![A-Za-z0-9(])"

# Each pattern's groups are what is removed. It is searched for only if the text has one of the
# strings beside it. Bold goes first, since it may stand inside italics.
_MARKS = [
    (("**",), rf"(?=\*){_OPENS}(\*\*)[^\s*](?:(?!\n\n)(?s:.)){{0,600}}?(?<=\S)(\*\*){_CLOSES}"),
    (("*",), rf"(?=\*)(?<!\*){_OPENS}(\*)[^\s*][^*\n]{{0,600}}(?<=\S)(\*)(?!\*){_CLOSES}"),
    (("_",), r"(?=_)(?<![^\s(\"'])(_{1,2})[^\W_][^_\n]{0,600}(?<=\S)(\1)(?!\w)"),
    ((" \n", "\t\n", "\r"), r"(?<![ \t\r])([ \t\r]++)(?=\n)"),
]
_PATTERNS = [(signs, re.compile(pattern)) for signs, pattern in _MARKS]


class Unstyled:
    """A text without its typography, whose offsets can be converted to the original's."""

    def __init__(self, original: str) -> None:
        self.text = original
        for styled, plain in _PLAIN_CHARACTERS.items():  # Much faster than `str.translate`.
            self.text = self.text.replace(styled, plain)
        self._removals: list[tuple[list[int], list[int]]] = []
        """For each pattern that matched: where it cut, and how much it had removed by then."""
        for signs, pattern in _PATTERNS:
            if any(sign in self.text for sign in signs):
                self._remove(pattern)

    def _remove(self, pattern: re.Pattern[str]) -> None:
        removed = [span for match in pattern.finditer(self.text) for span in match.regs[1:]]
        starts = [0, *(end for _, end in removed)]
        ends = [*(start for start, _ in removed), len(self.text)]
        kept = [self.text[start:end] for start, end in zip(starts, ends, strict=True)]
        self.text = "".join(kept)
        cuts = list(accumulate(map(len, kept[:-1])))
        self._removals.append((cuts, [0, *accumulate(end - start for start, end in removed)]))

    def original_span(self, start: int, end: int) -> Span:
        """Return where a span of `text` is in the original, with any marks at its two ends."""
        for cuts, removed_before in reversed(self._removals):
            start += removed_before[bisect_left(cuts, start)]
            end += removed_before[bisect_right(cuts, end)]
        return start, end


def unstyled(text: str) -> str:
    """Return the text with straight quotes, and without emphasis or trailing spaces."""
    return Unstyled(text).text.rstrip(" \t\r")
