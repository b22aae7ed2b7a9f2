"""Reads chat messages and content blocks, in the forms that APIs and chat templates use."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile

from rg_local.readers.fields import lookup
from rg_local.readers.read_log import ReadLog
from rg_local.traces.reasoning import UNMARKED, split_reasoning
from rg_local.traces.tools import Piece, ToolCall, thoughts_and_calls
from rg_local.util.errors import TraceError

USER = ("user", "human")
ASSISTANT = ("assistant", "gpt", "model", "bot")
_TOOL = ("tool", "function", "ipython", "observation")

NOT_TEXT = "the response is not text; name the part that is: --field response=A.B"

_ITEM = re.compile(r"reasoning|(redacted_)?thinking|\w+_call(_output)?|tool_(use|result)")
_CONTENT = ("content", "value", "text", "parts", "prompt", "response", "final_answer", "answer")
_THOUGHT = ("reasoning", "reasoning_content", "thinking", "additional_kwargs.reasoning_content")
MESSAGE_KEYS = {*_CONTENT[:4], *_THOUGHT, "reasoning_details", "role", "thought"}


def role_of(message: object) -> str:
    """Return who wrote a message, in lower case, or "" if this is no message."""
    return str(lookup(message, "role") or lookup(message, "from") or "").lower()


def is_question(message: object, read_log: ReadLog) -> bool:
    """Whether the user wrote this. Some APIs send a tool's results under the user's role."""
    return role_of(message) in USER and not any(p.is_tool for p in pieces(message, read_log))


def pieces(message: object, read_log: ReadLog) -> list[Piece]:
    """Return the thinking, the text and the tool calls of one message, in order."""

    def first(names: Sequence[str]) -> object:
        present = [v for name in names if (v := lookup(message, name)) is not None]
        return next(filter(None, present), present[0] if present else None)

    if not isinstance(message, dict):
        raise TraceError(NOT_TEXT)
    content = first(_CONTENT)
    is_tagged_result = isinstance(content, str) and content.startswith("<tool_response>")
    if role_of(message) in _TOOL or is_tagged_result:
        return [_result(message, content)]
    if _ITEM.fullmatch(str(message.get("type"))):
        return list(_block(message, read_log))  # An item of the Responses API.
    if (recipient := message.get("recipient")) not in (None, "assistant", "all", "user"):
        return [Piece("call", _block_text(content), name=str(recipient))]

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
    calls = message.get("tool_calls") or [message.get("function_call")]
    return found + [_call(call) for call in (calls if isinstance(calls, list) else []) if call]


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
        yield _result(block, lookup(block, "content") or lookup(block, "output"))
    elif kind.endswith(("tool_use", "_call")):
        yield _call(block)
        if outcome := _first_of(block, "output", "outputs", "error"):  # The server ran it.
            yield _result(block, outcome)
    elif call := _first_of(block, "functionCall", "toolUse", "executableCode"):
        yield _call(call)
    elif result := _first_of(block, "functionResponse", "toolResult", "codeExecutionResult"):
        yield _result(result, _first_of(result, "response", "content", "output"))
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
    arguments = _first_of(inner, "arguments", "input", "args", "code", "action") or ""
    return Piece("call", _shown(arguments), name=str(name or "tool"), call_id=_call_id(call))


def _result(holder: object, content: object) -> Piece:
    status = str(_first_of(holder, "status", "outcome")).lower().removeprefix("outcome_")
    is_error = status in ("error", "failed") or bool(_first_of(holder, "is_error", "error"))
    return Piece("result", _shown(content or ""), call_id=_call_id(holder), is_error=is_error)


def _call_id(holder: object) -> object:
    return _first_of(holder, "tool_call_id", "tool_use_id", "toolUseId", "call_id", "id")


def _first_of(holder: object, *names: str) -> object:
    return next(filter(None, (lookup(holder, name) for name in names)), None)


def _shown(value: object) -> str:
    if isinstance(value, str):
        return value
    return (isinstance(value, list) and _block_text(value)) or json.dumps(value, ensure_ascii=False)


def join_turn(turn: Sequence[Piece]) -> tuple[str | None, str | None, list[ToolCall]]:
    """Return a turn's reply, its reasoning, and its calls of tools.

    With tools, all that the model says before the last result is reasoning.
    """
    said = list(dropwhile(lambda piece: piece.is_tool, reversed(turn)))[::-1]
    # A call such as `submit` may follow the answer, which is then still the reply.
    before_reply = said if said and said[-1].kind == "text" else turn
    last_tool = max((i for i, piece in enumerate(before_reply) if piece.is_tool), default=-1)
    thinking: list[Piece] = []
    texts: list[str] = []
    for place, piece in enumerate(turn):
        if piece.kind != "text":
            thinking.append(piece)
        elif last_tool < 0:
            texts.append(piece.text)
        else:
            split = split_reasoning(piece.text)
            thought, reply = split.reasoning, split.answer or ""
            if split.how == UNMARKED:
                thought, reply = "", split.reasoning
            thinking.append(Piece("thought", thought))
            if place < last_tool:
                thinking.append(Piece("thought", reply))
            elif reply:
                texts.append(reply)
    reasoning, calls = thoughts_and_calls(thinking)
    has_thought = any(piece.kind == "thought" for piece in thinking)
    return "\n\n".join(texts) if texts else None, reasoning if has_thought else None, calls
