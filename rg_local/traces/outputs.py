"""Reads a field's value as a model's outputs: text, messages, choices, or a list of these."""

from dataclasses import dataclass

from rg_local.traces.fields import lookup
from rg_local.traces.read_log import ReadLog
from rg_local.util.errors import TraceError

_USER = ("user", "human")
_ASSISTANT = ("assistant", "gpt", "model", "bot")


@dataclass(frozen=True)
class Output:
    """One response of a model, before its reasoning is split from its answer."""

    text: str | None
    reasoning: str | None = None
    """The reasoning, if the format stores it apart from the text."""
    finish_reason: object = None


def read_outputs(value: object, read_log: ReadLog) -> list[Output]:
    """Return the responses in a field's value. A conversation gives its last assistant turn."""
    if _is_conversation(value):
        assert isinstance(value, list)
        replies = [message for message in value if _role(message) in _ASSISTANT]
        if not replies:
            raise TraceError("the conversation has no assistant turn")
        if thoughts := [m for m in replies if lookup(m, "channel") == "analysis"]:
            final = [m for m in replies if lookup(m, "channel") == "final"]
            reasoning = "\n\n".join(_message(m, read_log).text or "" for m in thoughts)
            return [Output(_message(final[-1], read_log).text if final else None, reasoning)]
        if len(replies) > 1:
            read_log.warn("Of several assistant turns, only the last is read")
        return [_message(replies[-1], read_log)]
    if isinstance(value, dict) and "choices" in value:
        return read_outputs(value["choices"], read_log)
    if value == []:
        raise TraceError("the list of responses is empty")
    if isinstance(value, list) and not isinstance(lookup(value, "0.type"), str):
        return [_output(item, read_log) for item in value]
    return [_output(value, read_log)]


def read_question(value: object, holds_reply: bool, read_log: ReadLog) -> str:
    """Return the question: the value itself if it is text, or else the user's last turn.

    If the conversation also holds the response (`holds_reply`), turns after that are ignored.
    """
    if not _is_conversation(value):
        return as_text(value, "question") or ""
    assert isinstance(value, list)
    turns = list(value)
    while holds_reply and turns and _role(turns[-1]) not in _ASSISTANT:
        turns.pop()
    asked = [message for message in turns if _role(message) in _USER]
    return (_message(asked[-1], read_log).text or "") if asked else ""


def as_text(value: object, role: str) -> str | None:
    """Convert a scalar to a string, keeping None. A list or a dict raises TraceError."""
    if isinstance(value, dict | list):
        raise TraceError(f"the {role} is not text; name the part that is: --field {role}=A.B")
    return None if value is None else str(value)


def _role(message: object) -> str:
    return str(lookup(message, "role") or lookup(message, "from") or "").lower()


def _is_conversation(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_role, value))


def _output(item: object, read_log: ReadLog) -> Output:
    if isinstance(item, list):
        return _message({"content": item}, read_log)
    if not isinstance(item, dict):
        return Output(as_text(item, "response"))
    message = _message(item.get("message", item), read_log)
    finish_reason = item.get("finish_reason") or item.get("stop_reason")
    return Output(message.text, message.reasoning, finish_reason)


def _message(message: object, read_log: ReadLog) -> Output:
    def first(*names: str) -> object:
        present = [v for name in names if (v := lookup(message, name)) is not None]
        return next(filter(None, present), present[0] if present else None)

    names = ("content", "value", "text", "reasoning", "reasoning_content", "thinking")
    if not isinstance(message, dict) or not message.keys() & {*names, "role"}:
        raise TraceError("the response is not text; name the part that is: --field response=A.B")
    content, reasoning = first(*names[:3]), as_text(first(*names[3:]), "reasoning")
    if not isinstance(content, list):
        return Output(as_text(content, "response"), reasoning)

    texts = []
    thoughts = [] if reasoning is None else [reasoning]
    for block in content:
        kind = lookup(block, "type")
        if kind == "redacted_thinking" or lookup(block, "redacted"):
            read_log.warn("Some reasoning is redacted, and so is missing")
            thoughts.append("")
        elif kind in ("reasoning", "thinking"):
            thoughts.append(_block_text(block))
            if not thoughts[-1] and lookup(block, "summary"):
                read_log.warn("Some reasoning is there only as a summary, which is not read")
        elif text := _block_text(block):
            texts.append(text)
    return Output("\n\n".join(texts) or None, "\n\n".join(thoughts) if thoughts else None)


def _block_text(block: object) -> str:
    """Return a content block's text, including any blocks that are nested inside it."""
    if isinstance(block, list):
        return "\n\n".join(filter(None, map(_block_text, block)))
    if isinstance(block, dict):
        names = ("reasoning", "thinking", "text", "content")
        return _block_text(next(filter(None, map(block.get, names)), ""))
    return block if isinstance(block, str) else ""
