"""Reads chat messages and content blocks, in the forms that APIs and chat templates use."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile
from typing import Literal

from rg_local.readers.fields import lookup
from rg_local.readers.read_log import ReadLog
from rg_local.traces.reasoning import UNMARKED, split_reasoning
from rg_local.util.errors import TraceError, one_line

USER = ("user", "human")
ASSISTANT = ("assistant", "gpt", "model", "bot")
_TOOL = ("tool", "function", "ipython", "observation")

NOT_TEXT = "the response is not text; name the part that is: --field response=A.B"

LONGEST_TOOL_TEXT = 300
"""A tool's call or result is shortened to this many characters."""

_ITEM = re.compile(r"reasoning|(redacted_)?thinking|\w+_call(_output)?|tool_(use|result)")
_CONTENT = ("content", "value", "text", "parts", "prompt", "response", "final_answer", "answer")
_THOUGHT = ("reasoning", "reasoning_content", "thinking", "additional_kwargs.reasoning_content")
MESSAGE_KEYS = {*_CONTENT[:4], *_THOUGHT, "reasoning_details", "role", "thought"}


@dataclass(frozen=True)
class Piece:
    """One stretch of a model's turn."""

    kind: Literal["thought", "text", "tool"]
    text: str


def role_of(message: object) -> str:
    """Return who wrote a message, in lower case, or "" if this is no message."""
    return str(lookup(message, "role") or lookup(message, "from") or "").lower()


def is_question(message: object, read_log: ReadLog) -> bool:
    """Whether the user wrote this. Some APIs send a tool's results under the user's role."""
    return role_of(message) in USER and all(p.kind != "tool" for p in pieces(message, read_log))


def pieces(message: object, read_log: ReadLog) -> list[Piece]:
    """Return the thinking, the text and the tool calls of one message, in order."""

    def first(names: Sequence[str]) -> object:
        present = [v for name in names if (v := lookup(message, name)) is not None]
        return next(filter(None, present), present[0] if present else None)

    if not isinstance(message, dict):
        raise TraceError(NOT_TEXT)
    content = first(_CONTENT)
    if role_of(message) in _TOOL:
        return [_tool("Result", content)]
    if _ITEM.fullmatch(str(message.get("type"))):
        return list(_block(message, read_log))  # An item of the Responses API.
    if (recipient := message.get("recipient")) not in (None, "assistant", "all", "user"):
        return [_tool("Call", f"{recipient} {_block_text(content)}")]

    thought = first(_THOUGHT)
    found = [] if thought is None else [Piece("thought", _block_text(thought))]
    # An agent's `thought` may only repeat the start of its content.
    if not thought and (own := _block_text(message.get("thought"))) not in str(content):
        found = [Piece("thought", own)]
    if not thought and isinstance(details := message.get("reasoning_details"), list):  # OpenRouter.
        found = [piece for block in details for piece in _block(block, read_log)]
    if message.get("channel") == "analysis" or message.get("type") == "cot":
        found.append(Piece("thought", _block_text(content)))
    elif isinstance(content, list):
        found += (piece for block in content for piece in _block(block, read_log))
    elif isinstance(content, dict):
        if not content.keys() & MESSAGE_KEYS:
            raise TraceError(NOT_TEXT)
        found += pieces(content, read_log)
    elif content is not None:
        found.append(Piece("text", str(content)))
    calls = message.get("tool_calls")
    return found + [_call(call) for call in (calls if isinstance(calls, list) else [])]


def _block(block: object, read_log: ReadLog) -> Iterator[Piece]:
    """Read a content block of OpenAI, Anthropic, Gemini, Bedrock or Inspect."""
    kind = str(lookup(block, "type"))
    if kind in ("redacted_thinking", "reasoning.encrypted") or any(
        lookup(block, path) for path in ("redacted", "reasoningContent.redactedContent")
    ):
        read_log.caution("Some reasoning is redacted, and so is missing")
        yield Piece("thought", "")
    elif kind.partition(".")[0] in ("reasoning", "thinking") or lookup(block, "thought") is True:
        # Servers of open models put the whole thinking there, and closed APIs only a summary.
        text = _block_text(block)
        if not text and (text := _block_text(lookup(block, "summary"))):
            read_log.caution(
                "Some reasoning is stored as a `summary`. If the API really summarised it, the "
                "graphs are of the summary, and not of the model's thinking"
            )
        yield Piece("thought", text)
    elif thought := lookup(block, "reasoningContent.reasoningText"):
        yield Piece("thought", _block_text(thought))
    elif kind.endswith(("tool_result", "_call_output")):
        yield _tool("Result", lookup(block, "content") or lookup(block, "output"))
    elif kind.endswith(("tool_use", "_call")):
        yield _call(block)
    elif call := lookup(block, "functionCall") or lookup(block, "toolUse"):
        yield _call(call)
    elif result := lookup(block, "functionResponse") or lookup(block, "toolResult"):
        yield _tool("Result", lookup(result, "response") or lookup(result, "content"))
    elif text := _block_text(block):
        yield Piece("text", text)


def _block_text(block: object) -> str:
    """Return a content block's text, including any blocks that are nested inside it."""
    if isinstance(block, list):
        return "\n\n".join(filter(None, map(_block_text, block)))
    if isinstance(block, dict):
        names = ("reasoning", "thinking", "text", "content")
        return _block_text(next(filter(None, map(block.get, names)), ""))
    return block if isinstance(block, str) else ""


def _call(call: object) -> Piece:
    function = lookup(call, "function")
    inner = function if isinstance(function, dict) else call
    name = lookup(inner, "name") or function or lookup(call, "type")
    arguments = next(filter(None, (lookup(inner, n) for n in ("arguments", "input", "args"))), "")
    return _tool("Call", f"{name} {_shown(arguments)}")


def _tool(label: str, value: object) -> Piece:
    return Piece("tool", f"[{label}: {one_line(_shown(value), LONGEST_TOOL_TEXT)}]")


def _shown(value: object) -> str:
    if isinstance(value, str):
        return value
    return (isinstance(value, list) and _block_text(value)) or json.dumps(value, ensure_ascii=False)


def text_and_reasoning(turn: Sequence[Piece]) -> tuple[str | None, str | None]:
    """Join a turn's pieces. With tools, all that comes before the last result is reasoning."""
    backwards = list(dropwhile(lambda piece: piece.kind == "tool", reversed(turn)))
    if backwards and backwards[0].kind == "text":  # The answer, and then a call such as `submit`.
        turn = backwards[::-1]
    last_tool = max((i for i, piece in enumerate(turn) if piece.kind == "tool"), default=-1)
    thoughts: list[str] = []
    texts: list[str] = []
    for place, piece in enumerate(turn):
        if piece.kind == "tool" and thoughts:
            # The model did not think this, so it joins the paragraph that led to it.
            thoughts[-1] = f"{thoughts[-1].rstrip()}\n{piece.text}".lstrip()
        elif piece.kind != "text":
            thoughts.append(piece.text)
        elif last_tool < 0:
            texts.append(piece.text)
        else:
            split = split_reasoning(piece.text)
            thought, said = split.reasoning, split.answer
            if split.how == UNMARKED:
                thought, said = "", split.reasoning
            thoughts += filter(None, [thought])
            (thoughts if place < last_tool else texts).extend(filter(None, [said]))
    return "\n\n".join(texts) if texts else None, "\n\n".join(thoughts) if thoughts else None
