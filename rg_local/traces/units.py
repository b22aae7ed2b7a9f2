"""Splits reasoning into units."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Literal

Span = tuple[int, int]
SplitBy = Literal["paragraphs", "lines", "sentences"]

LONG = 1000
"""A paragraph of more characters than this is too long for a unit, if the trace is made of such."""
FEWEST_LINES = 3
"""A paragraph with fewer lines is not written in lines."""

_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
# A displayed formula or a block of code is matched whole, so that its lines stay together.
_LINE_END = re.compile(
    r"(?:\n[ \t]*(?:\\\[|\$\$|```\w*)[ \t]*\n(?:.+\n){1,50}?[ \t]*(?:\\\]|\$\$|```).*)*(?:\n|\Z)"
)
_SENTENCE_END = re.compile(
    r"(?<!\.[a-z])[.!?][\"')]*\s+"  # but not the end of "e.g." or "i.e."
    r"|[\u3002\uff01\uff1f\u061f\u0964]+[\u300d\u201d]?"  # Chinese, Japanese, Arabic, Hindi
    r"|\n"
)


def split_units(reasoning: str, has_steps: bool = False) -> tuple[list[Span], SplitBy]:
    """Return each unit's character span, and what the text was split by.

    Units are paragraphs, where a line of only spaces counts as blank. A text that is written in
    lines is split into those, and one that has hardly any line ends into sentences. With
    `has_steps`, the user has counted the paragraphs, so only a single long one is split.
    """
    paragraphs = _spans(reasoning, _BLANK_LINE)
    if has_steps and (len(paragraphs) > 1 or len(reasoning) <= LONG):
        return paragraphs, "paragraphs"
    if len(paragraphs) <= 2 or _mostly_longer(paragraphs, LONG):
        lines = _spans(reasoning, _LINE_END)
        if len(lines) >= FEWEST_LINES * len(paragraphs) > 0:
            return lines, "lines"
    if len(paragraphs) <= 2 and _mostly_longer(paragraphs, LONG * len(paragraphs)):
        return _spans(reasoning, _SENTENCE_END), "sentences"
    return paragraphs, "paragraphs"


def _mostly_longer(spans: Sequence[Span], size: int) -> bool:
    """Whether over half of the text is in spans of more than this size."""
    sizes = [end - start for start, end in spans]
    return 2 * sum(length for length in sizes if length > size) > sum(sizes)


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
