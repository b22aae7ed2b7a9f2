"""Splits reasoning into units."""

import re
from itertools import pairwise

Span = tuple[int, int]

_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")


def unit_spans(reasoning: str) -> list[Span]:
    """Where each unit begins and ends. A line of only spaces counts as blank."""
    cuts = [0, *(match.end() for match in _BLANK_LINE.finditer(reasoning)), len(reasoning)]
    spans = []
    for start, end in pairwise(cuts):
        piece = reasoning[start:end]
        if piece.strip():
            spans.append((end - len(piece.lstrip()), start + len(piece.rstrip())))
    return spans
