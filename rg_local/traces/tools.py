"""A model's calls of tools, which are kept apart from its thoughts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from rg_local.util.records import Record

LONGEST_TEXT = 4000
"""Of longer arguments or results, both ends are kept. The stored input row has all of them."""

_FAILURE = re.compile(
    r"Traceback \(most recent call last\)|^[\w.]+(?:Error|Exception):"
    r"|\"(?:exit|return)_?code\": ?-?[1-9]"
    r"|\A\W*(?:TIMEOUT\]|(?i:error)(?:\]|: [^\W\d]|\"\s*:\s*(?:\"[^\"]|\{\s*\"|true)))",
    re.M,
)
_UNREAD_CALL = re.compile(
    r"<\|call\|>|</tool_call>|\n\[(?:Call|Result): |\bto=(?:python|functions\.|browser)"
)


class ToolCall(Record):
    """One call of a tool, with its result."""

    offset: int
    """How many characters of the reasoning come before it."""
    name: str
    arguments: str
    result: str | None = None
    """Null if the trace has no result for it."""
    failed: bool = False
    """Whether the result is marked as an error, or reads as a traceback, an error or a time-out."""


@dataclass(frozen=True)
class Piece:
    """One stretch of a model's turn."""

    kind: Literal["thought", "text", "call", "result"]
    text: str
    name: str = ""
    """Of the tool that is called."""
    call_id: object = None
    """Ties a result to its call, if the format does."""
    is_error: bool = False

    @property
    def is_tool(self) -> bool:
        return self.kind in ("call", "result")


def thoughts_and_calls(pieces: Iterable[Piece]) -> tuple[str, list[ToolCall]]:
    """Join the thoughts with blank lines, and pair each call with its result."""
    thoughts: list[str] = []
    calls: list[ToolCall] = []
    waiting: dict[int, object] = {}
    length = 0
    for piece in pieces:
        if piece.kind == "call":
            waiting[len(calls)] = piece.call_id
            calls.append(ToolCall(offset=length, name=piece.name, arguments=_ends(piece.text)))
        elif piece.kind == "result":
            if not waiting:  # The call was written as plain text, in a form of the agent's own.
                waiting[len(calls)] = None
                calls.append(ToolCall(offset=length, name="tool", arguments=""))
            # Parallel calls may return in any order. Without ids, they are taken to keep theirs.
            place = next((at for at, own in waiting.items() if own == piece.call_id), min(waiting))
            del waiting[place]
            failed = piece.is_error or bool(_FAILURE.search(piece.text))
            outcome = {"result": _ends(piece.text), "failed": failed}
            calls[place] = calls[place].model_copy(update=outcome)
        elif text := piece.text.strip():
            length += len(text) + len("\n\n") * bool(thoughts)
            thoughts.append(text)
            # The model went on, so only an id could still tie a result to an earlier call.
            waiting = {at: own for at, own in waiting.items() if own is not None}
    return "\n\n".join(thoughts), calls


def has_unread_calls(text: str) -> bool:
    """Whether the text holds calls in a form that was not taken apart, and so not counted."""
    return bool(_UNREAD_CALL.search(text))


def _ends(text: str) -> str:
    if len(text) <= LONGEST_TEXT:
        return text
    return f"{text[: LONGEST_TEXT // 2]}\n[...]\n{text[-LONGEST_TEXT // 2 :]}"
