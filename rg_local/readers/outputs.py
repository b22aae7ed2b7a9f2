"""Reads a field's value as a model's outputs: text, messages, an API's reply, or a list of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile
from typing import TypeGuard

from rg_local.readers import messages
from rg_local.readers.fields import lookup
from rg_local.readers.messages import ASSISTANT, MESSAGE_KEYS, role_of
from rg_local.readers.read_log import ReadLog
from rg_local.readers.values import unpacked
from rg_local.traces.tools import ToolCall
from rg_local.util.errors import TraceError

_FINISH_REASONS = ("finish_reason", "stop_reason", "done_reason", "incomplete_details.reason")


@dataclass(frozen=True)
class Output:
    """One response of a model, before its reasoning is split from its answer."""

    text: str | None
    reasoning: str | None = None
    """The reasoning, if the format stores it apart from the text."""
    tool_calls: Sequence[ToolCall] = ()
    finish_reason: object = None


def read_outputs(value: object, read_log: ReadLog) -> list[Output]:
    """Return the responses in a field's value. A conversation gives the assistant's last turn."""
    for name in ("choices", "candidates"):
        if isinstance(value, dict) and isinstance(value.get(name), list):
            return read_outputs(value[name], read_log)
    if value == []:
        raise TraceError("the list of responses is empty")
    if isinstance(value, list) and not (_is_conversation(value) or _are_blocks(value)):
        return [
            output
            for item in value
            for output in (
                read_outputs(item, read_log) if is_reply(item) else [_output(item, read_log)]
            )
        ]
    return [_output(value, read_log)]


def listed(value: object) -> object:
    """Parse a cell that holds a reply, or a list of texts or messages. "[1, 2]" stays text."""
    items = unpacked(value, objects=True)
    if is_reply(items) or (isinstance(items, list) and items and all(map(_is_output, items))):
        return items
    return value


def _is_output(item: object) -> bool:
    return isinstance(item, str | dict) or isinstance(lookup(item, "0"), dict)


def is_reply(value: object) -> bool:
    """Whether an object is a message or an API's reply, and not just some fields of a row."""
    if not isinstance(value, dict):
        return False
    lists = any(
        isinstance(lookup(value, f"{name}.0"), dict) for name in ("choices", "candidates", "output")
    )
    inner = (lookup(value, path) for path in ("message", "output.message", "content"))
    return lists or bool(role_of(value)) or any(map(role_of, inner))


def read_question(value: object, holds_reply: bool, read_log: ReadLog) -> str:
    """Return the question: the value itself if it is text, or else the user's last turn.

    If the conversation also holds the response (`holds_reply`), turns after that are ignored.
    """
    if _is_conversation(first := lookup(value, "0")):
        value = first  # Several samples, each with the whole conversation.
    if not _is_conversation(value):
        return as_text(value, "question") or ""
    turns = _up_to_reply(value) if holds_reply else _with_tool_roles(value)
    asked = [message for message in turns if messages.is_question(message, read_log)]
    return (_turn(asked[-1:], read_log).text or "") if asked else ""


def as_text(value: object, role: str) -> str | None:
    """Convert a scalar to a string, keeping None. A list or a dict raises TraceError."""
    if isinstance(value, dict | list):
        raise TraceError(f"the {role} is not text; name the part that is: --field {role}=A.B")
    return None if value is None else str(value)


def _is_conversation(value: object) -> TypeGuard[list[object]]:
    """The Responses API mixes messages with items that have only a type, such as a tool's call."""
    if not isinstance(value, list) or not value:
        return False
    if any(lookup(item, "stop_reason") for item in value):
        return False  # Anthropic's replies have a role too.
    roles = list(map(role_of, value))
    return all(roles) or ("user" in roles and all(lookup(m, "type") or role_of(m) for m in value))


def _are_blocks(value: list[object]) -> bool:
    """Whether a list holds the parts of one reply, and not several replies."""
    if lookup(value, "0.thought") is True or lookup(value, "0.reasoningContent"):
        return True
    return lookup(value, "0.type") not in (None, "ai") and not lookup(value, "0.stop_reason")


def _with_tool_roles(conversation: list[object]) -> list[object]:
    """Some agents get the result of an `action` back as if the user had written it."""
    return [
        turn | {"role": "tool"} if isinstance(turn, dict) and lookup(before, "action") else turn
        for before, turn in pairwise([None, *conversation])
    ]


def _up_to_reply(conversation: list[object]) -> list[object]:
    turns = _with_tool_roles(conversation)
    while turns and role_of(turns[-1]) not in (*ASSISTANT, ""):
        turns.pop()
    return turns


def _output(item: object, read_log: ReadLog) -> Output:
    if _is_conversation(item):
        return _last_turn(item, read_log)
    if isinstance(item, list):
        return _turn([{"content": item}], read_log)
    if not isinstance(item, dict):
        return Output(as_text(item, "response"))
    if isinstance(items := item.get("output"), list):  # The Responses API.
        message: object = {"content": items}
    else:
        message = lookup(item, "output.message") or item.get("message", item)
    if not (isinstance(message, dict) and message.keys() & MESSAGE_KEYS):
        raise TraceError(messages.NOT_TEXT)
    finish_reason = next(filter(None, (lookup(item, path) for path in _FINISH_REASONS)), None)
    return replace(_turn([message], read_log), finish_reason=finish_reason)


def _last_turn(conversation: list[object], read_log: ReadLog) -> Output:
    """Return all that the assistant did after the user last spoke."""
    if not (turns := _up_to_reply(conversation)):
        raise TraceError("the conversation has no assistant turn")
    asked = [i for i, message in enumerate(turns) if messages.is_question(message, read_log)]
    start = asked[-1] + 1 if asked else 0
    if any(role_of(message) in ASSISTANT for message in turns[:start]):
        read_log.warn("Of several assistant turns, only the last is read")
    own = [m for m in turns[start:] if role_of(m) not in ("system", "developer")]
    # The results of its last calls come after the assistant's last message.
    later = _with_tool_roles(conversation)[len(turns) :]
    own += takewhile(lambda m: all(p.is_tool for p in messages.pieces(m, read_log)), later)
    return _turn(own, read_log)


def _turn(turn: list[object], read_log: ReadLog) -> Output:
    found = [piece for message in turn for piece in messages.pieces(message, read_log)]
    return Output(*messages.join_turn(found))
