"""Separates a response's reasoning from its answer. Pure functions over text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rg_local.traces import harmony
from rg_local.traces.endings import next_questions
from rg_local.traces.markers import FAMILIES, FUSED, HARMONY, LEADING, TRAILING, Markers
from rg_local.traces.tools import ToolCall, thoughts_and_calls

CLOSING_ONLY = "closing marker only"
UNMARKED = "no markers"

_LONGEST_MARKER = 200


@dataclass(frozen=True)
class Split:
    """A response, separated into its reasoning and its answer."""

    reasoning: str
    answer: str | None
    how: str
    """Which markers were found, in words, for `preview`."""
    truncated: bool = False
    dropped: bool = False
    """Whether there was text before or between the blocks, which is in neither part."""
    tool_calls: Sequence[ToolCall] = ()


def split_reasoning(text: str, start: str | None = None, end: str | None = None) -> Split:
    """Split a response at the given markers, or else at the known kind that comes first in it."""
    if end:
        known = {"your markers": Markers(re.escape(start) if start else "(?!)", re.escape(end))}
        text = text.strip()
    else:
        known, text = FAMILIES, _without_leading(text)
        if harmony.is_interrupted(text):
            return _by_messages(text)
    if (name := _first_family(text, known)) is None:
        return Split(_plain(text), None, UNMARKED)
    if name == FUSED:
        text = re.sub(r"\Aanalysis", "assistantanalysis", text)
    return _blocks(text, name, known[name])


def has_markers(text: str) -> bool:
    """Whether the text closes a block of reasoning, or begins with one.

    A prompt that ends by opening the thinking does neither.
    """
    text = _without_leading(text)
    name = _first_family(text, FAMILIES)
    return name is not None and bool(
        re.match(FAMILIES[name].start, text) or re.search(FAMILIES[name].end, text)
    )


def family_of(text: str) -> str | None:
    """The name of the known kind of markers at which a response is split, if it has any."""
    return _first_family(_without_leading(text), FAMILIES)


def _first_family(text: str, known: dict[str, Markers]) -> str | None:
    best: tuple[bool, int, str] | None = None
    for name, markers in known.items():
        for marker in (markers.start, markers.end):
            # Only an earlier marker can win, so a long text is not searched to its end again.
            end = best[1] + _LONGEST_MARKER if best and not best[0] else len(text)
            if match := re.compile(marker).search(text, 0, end):
                found = (markers.are_words and match.start() > 0, match.start(), name)
                if not markers.are_words or _can_be_marker(match, markers):
                    best = min(best or found, found)
    return best[2] if best else None


def _can_be_marker(match: re.Match[str], markers: Markers) -> bool:
    """Words close the reasoning only if some comes before them, and not inside a block of code."""
    before = match.string[: match.start()]
    return match.re.pattern == markers.start or (bool(before) and before.count("```") % 2 == 0)


def _blocks(text: str, name: str, markers: Markers) -> Split:
    blocks: list[str] = []
    outside: list[str] = []
    position, is_open, ever_opened, stray = 0, False, False, False
    for match in re.finditer(f"(?P<start>{markers.start})|{markers.end}", text):
        piece, opens = text[position : match.start()], match["start"] is not None
        if blocks and not is_open and next_questions(piece.strip())[-1:] > [0]:
            break  # The model has replied, and goes on to think about a question that it made up.
        # Text before a closing marker is reasoning even if nothing opened it: a template did.
        if opens and not is_open:
            outside.append(_plain(piece))
        else:
            blocks.append(_plain(piece))
        stray = not opens and not is_open and len(blocks) > 1
        position, is_open, ever_opened = match.end(), opens, ever_opened or opens
    rest = _plain(text[position:])
    if stray and not rest:
        rest = blocks.pop()  # A closing marker repeated after the answer.
    if is_open:
        blocks.append(rest)
        answer = None
        how = f"{name}, never closed"
    else:
        answer = rest or None
        how = name if ever_opened else CLOSING_ONLY
    return Split(
        reasoning="\n\n".join(filter(None, blocks)),
        answer=answer,
        how=how,
        truncated=is_open,
        dropped=any(outside),
    )


def _by_messages(text: str) -> Split:
    """Split gpt-oss's messages. If it was asked again after a reply, the last reply counts."""
    pieces = list(harmony.messages(text))
    reasoning, calls = thoughts_and_calls(
        replace(piece, text=_plain(piece.text)) if piece.kind == "thought" else piece
        for piece in pieces
        if piece.kind != "text"
    )
    said = [piece for piece in pieces if not piece.is_tool]  # A call may submit the reply.
    is_closed = bool(said) and said[-1].kind == "text"
    return Split(
        reasoning=reasoning,
        answer=(_plain(said[-1].text) or None) if is_closed else None,
        how=HARMONY if is_closed else f"{HARMONY}, never closed",
        truncated=not is_closed,
        dropped=any(piece.kind == "text" for piece in said[:-1]),
        tool_calls=calls,
    )


def _plain(text: str) -> str:
    """Strip control tokens from the ends of the text. One in the middle is only being mentioned."""
    return without_trailing(_without_leading(text), TRAILING)


def without_trailing(text: str, tokens: tuple[str, ...]) -> str:
    """Strip white space and any of these tokens from the end of the text."""
    # By position, since a batch's padding can be thousands of tokens long.
    end = len(text)
    while end:
        if text[end - 1].isspace():
            end -= 1
        elif text.endswith(tokens, 0, end):
            end -= len(next(token for token in tokens if text.endswith(token, 0, end)))
        else:
            break
    return text[:end]


_LEADING = re.compile(rf"(?:\s|{'|'.join(map(re.escape, LEADING))})*+")


def _without_leading(text: str) -> str:
    found = _LEADING.match(text)
    return text[found.end() if found else 0 :].rstrip()
