"""Splits reasoning into units."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Literal

Span = tuple[int, int]
SplitBy = Literal["paragraphs", "lines", "sentences"]

LONG = 1000
"""A trace of one paragraph is split further only if it has more characters than this."""

_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
_LINE_END = re.compile(r"\n")
_SENTENCE_END = re.compile(
    r"(?<!\.[a-z])[.!?][\"')]*\s+"  # but not the end of "e.g." or "i.e."
    r"|[\u3002\uff01\uff1f\u061f\u0964]+[\u300d\u201d]?"  # Chinese, Japanese, Arabic, Hindi
    r"|\n"
)


def split_units(reasoning: str) -> tuple[list[Span], SplitBy]:
    """Return each unit's character span, and what the text was split by.

    Units are paragraphs, where a line of only spaces counts as blank. A long text of one paragraph
    is split into lines, or else into sentences.
    """
    paragraphs = _spans(reasoning, _BLANK_LINE)
    if len(paragraphs) != 1 or len(reasoning) <= LONG:
        return paragraphs, "paragraphs"
    lines = _spans(reasoning, _LINE_END)
    if len(lines) >= 3:
        return lines, "lines"
    return _spans(reasoning, _SENTENCE_END), "sentences"


def _spans(text: str, boundary: re.Pattern[str]) -> list[Span]:
    spans = []
    for start, end in pairwise([0, *(match.end() for match in boundary.finditer(text)), len(text)]):
        piece = text[start:end]
        if piece.strip():
            spans.append((end - len(piece.lstrip()), start + len(piece.rstrip())))
    return spans


def unit_offsets(sizes: Iterable[int]) -> list[int]:
    """Where each unit begins in `Trace.text`, and where a further one would."""
    return [0, *accumulate(size + len("\n\n") for size in sizes)]


def offsets_in_reasoning(offsets: Iterable[int], spans: Sequence[Span]) -> list[int]:
    """Convert offsets into `Trace.text` to offsets into the reasoning as it was written."""
    starts = unit_offsets(end - start for start, end in spans)
    units = ((offset, bisect_right(starts, offset) - 1) for offset in offsets)
    return [spans[unit][0] + offset - starts[unit] for offset, unit in units]
