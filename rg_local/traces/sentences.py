"""Splits reasoning into sentences, keeping formulas, code and list markers whole."""

import functools
import re
from collections.abc import Sequence

from rg_local.traces.formulas import DELIMITED
from rg_local.traces.typography import Unstyled
from rg_local.traces.units import Span

_KEPT_WHOLE = (
    r"```(?s:.){0,8000}?```|`[^`\n]{1,200}`"
    r"|\\begin\{(?P<environment>\w+\*?)\}(?s:.){0,3000}?\\end\{(?P=environment)\}"
    rf"|{DELIMITED}"
)
_STOP = r"[.!?]++[\"')*]*+(?=\s)|[\u3002\uff01\uff1f\u061f\u0964]++"
_MARK = re.compile(
    rf"(?=[`\\$.!?\n\u3002\uff01\uff1f\u061f\u0964])"
    rf"(?:{_KEPT_WHOLE}|(?P<stop>{_STOP})|(?P<line>\n\s*+))"
)
_LIST_ITEM = re.compile(r"[-*•+] |#+ |\||```|\(?(?:\d{1,3}|[A-Za-z])[.)] |(?:Step|Case) \d")
HEADING = r"[A-Z][^\n=.?,]{2,60}(?<![ -])"
"""A line that could be a heading. Emphasis is no sign of one, since it must change no result."""
_AFTER_HEADING = re.compile(rf"^(?:#+ .*|{HEADING})\n\s*(?=[A-Z][a-z])", re.M)
_ONLY_A_MARKER = re.compile(r"[\s*#>•-]*(?:(?:Option|Step|Case) )?(?:\d{1,3}|[A-Za-z]|[IVX]{1,4})")
_ABBREVIATION = re.compile(
    r"\b(?:vs?|cf|eq|Eq|Fig|Mrs?|Ms|Dr|St|No|approx|Inc|Co|al|[A-Za-z]\.[A-Za-z])\Z"
)
_GOES_ON = re.compile(r"\s*[a-z=+*/^,)\u00d7-]")
_LONGEST_MARKER = 24


def split_sentences(text: str) -> Sequence[Span]:
    """Return each sentence's start and end. Together they hold all but the white space."""
    return _sentences(text)[0]


def sentence_texts(text: str) -> Sequence[str]:
    """Return the text of each of those sentences, without its typography."""
    return _sentences(text)[1]


@functools.lru_cache(8)  # Three stages split the same trace.
def _sentences(original: str) -> tuple[list[Span], list[str]]:
    plain = Unstyled(original)
    found = _split(plain.text)
    spans: list[Span] = []
    for span in found:
        start, end = plain.original_span(*span)
        # A mark between two sentences with no space between them goes to the first.
        start = max(start, spans[-1][1]) if spans else start
        spans.append((start, start + len(original[start:end].rstrip())))
    return spans, [plain.text[start:end] for start, end in found]


def _split(text: str) -> list[Span]:
    spans: list[Span] = []
    start = 0

    def close(end: int) -> None:
        nonlocal start
        piece = text[start:end]
        if stripped := piece.strip():
            first = end - len(piece.lstrip())
            spans.append((first, first + len(stripped)))
        start = end

    for mark in _MARK.finditer(text):
        if (mark["stop"] and _stop_ends_sentence(mark, start)) or (
            mark["line"] and _line_ends_sentence(mark)
        ):
            close(mark.end())
    close(len(text))
    return spans


def _stop_ends_sentence(stop: re.Match[str], start: int) -> bool:
    text, at = stop.string, stop.start()
    if text[stop.end() : stop.end() + 1] == "\n" or not stop[0][0].isascii():
        return True
    if stop[0] == ".":
        is_marker = at - start < _LONGEST_MARKER and _ONLY_A_MARKER.fullmatch(text, start, at)
        return not (is_marker or _ABBREVIATION.search(text, max(at - 7, 0), at))
    # A factorial, an ellipsis or a quotation can stand inside a sentence.
    return not _GOES_ON.match(text, stop.end())


def _line_ends_sentence(gap: re.Match[str]) -> bool:
    """Wrapped prose and the lines of one calculation are one sentence. A list's items are not."""
    text = gap.string
    if gap[0].count("\n") > 1 or _LIST_ITEM.match(text, gap.end()):
        return True
    if _AFTER_HEADING.match(text, text.rfind("\n", 0, gap.start()) + 1):
        return True
    ends_block = text.endswith(("\\]", "$$", "```"), 0, gap.start())
    return ends_block and not _GOES_ON.match(text, gap.end())
