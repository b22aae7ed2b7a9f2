"""Finds in a stored input row what the model was given, for probing and for training rows."""

import json

from rg_local.config.probing import QUESTION
from rg_local.readers import messages
from rg_local.readers.fields import lookup
from rg_local.readers.outputs import listed
from rg_local.readers.read_log import ReadLog
from rg_local.readers.values import clean
from rg_local.traces.options import options_in
from rg_local.traces.originals import Original
from rg_local.traces.record import Trace

Turns = list[dict[str, str]]

_ROLES = dict.fromkeys(messages.USER, "user") | dict.fromkeys(messages.ASSISTANT, "assistant")


def prompt_of(
    trace: Trace, original: Original | None, wording: str = QUESTION, with_system: bool = True
) -> Turns:
    """The turns before the model's output. `wording` is put around the last one's text.

    Without `with_system`, a system prompt in a field of its own is left out.
    """
    turns = _conversation_of(original, trace.question) if original else None
    *earlier, asked = turns or [{"role": "user", "content": _with_options(trace)}]
    system = original and with_system and _system_prompt_of(original)
    if system and not any(turn["role"] in ("system", "developer") for turn in earlier):
        earlier.insert(0, {"role": "system", "content": system})
    return [*earlier, {"role": "user", "content": wording.replace(QUESTION, asked["content"])}]


def output_of(original: Original | None, place: int) -> str | None:
    """All that the model wrote in one response of a row, if the row has it in one piece."""
    output = original and original.output(place)
    return clean(output) if isinstance(output, str) else None


def _with_options(trace: Trace) -> str:
    """The question, and its options if the row has those only in a field of their own."""
    if not trace.options or len(options_in(trace.question)) == len(trace.options):
        return trace.question
    options = "\n".join(f"{letter}. {text}" for letter, text in trace.lettered_options.items())
    return f"{trace.question}\n\n{options}"


def _conversation_of(original: Original, question: str) -> Turns | None:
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


def _system_prompt_of(original: Original) -> str | None:
    """The system prompt that a row has in a field of its own."""
    row = clean(json.loads(original.row))
    found = (lookup(row, name) for name in ("system", "system_prompt"))
    return next((text for text in found if isinstance(text, str) and text.strip()), None)


def _as_turn(message: object) -> dict[str, str]:
    role, pieces = messages.role_of(message), messages.pieces(message, ReadLog())
    text = "\n\n".join(piece.text for piece in pieces if piece.kind == "text")
    return {"role": _ROLES.get(role, role), "content": text}
