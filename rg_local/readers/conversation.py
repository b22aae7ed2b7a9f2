"""Finds in a stored input row the conversation that the model was given, for probing."""

import json

from rg_local.readers import messages
from rg_local.readers.fields import lookup
from rg_local.readers.outputs import listed
from rg_local.readers.read_log import ReadLog
from rg_local.readers.values import clean
from rg_local.traces.originals import Original

Turns = list[dict[str, str]]

_ROLES = dict.fromkeys(messages.USER, "user") | dict.fromkeys(messages.ASSISTANT, "assistant")


def conversation_of(original: Original, question: str) -> Turns | None:
    """The turns up to the user's message that holds the question, in a chat template's terms."""
    if original.prompt:
        return original.prompt
    for value in clean(json.loads(original.row)).values() if question else ():
        items = listed(value)
        if isinstance(first := lookup(items, "0"), list):
            items = first  # Several samples, each with the whole conversation.
        if isinstance(items, list) and items and all(map(messages.role_of, items)):
            turns = list(map(_as_turn, items))
            while turns and not (turns[-1]["role"] == "user" and question in turns[-1]["content"]):
                turns.pop()
            if turns:
                return turns
    return None


def system_prompt_of(original: Original) -> str | None:
    """The system prompt that a row has in a field of its own."""
    row = clean(json.loads(original.row))
    found = (lookup(row, name) for name in ("system", "system_prompt"))
    return next((text for text in found if isinstance(text, str) and text.strip()), None)


def _as_turn(message: object) -> dict[str, str]:
    role, pieces = messages.role_of(message), messages.pieces(message, ReadLog())
    text = "\n\n".join(piece.text for piece in pieces if piece.kind == "text")
    return {"role": _ROLES.get(role, role), "content": text}
