"""Reads gpt-oss's raw output, in which thoughts, calls and results are messages with headers."""

import re
from collections.abc import Iterator
from itertools import pairwise

from rg_local.traces.tools import Piece

_HEADER = re.compile(
    r"(?:<\|(?:end|call|return)\|>\s*)?"
    r"(?:<\|start\|>(?P<author>[^<]{0,200}))?"
    r"(?:<\|channel\|>(?P<channel>[^<]{0,200}))?"
    r"(?:<\|constrain\|>[^<]{0,50})?<\|message\|>"
)
_RECIPIENT = re.compile(r"\bto=(?!(?:assistant|user|all)\b)(\S+)")
_PROMPT_ROLES = ("user", "system", "developer")
_UNFINISHED_HEADER = re.compile(r"<\|(?:end|call|return|start)\|>(?s:.)*")


def is_interrupted(text: str) -> bool:
    """Whether this is such an output, in which a tool or a user speaks after the model began."""
    if (first := text.find("<|channel|>")) < 0:
        return False
    return "<|start|>user<|" in text[first:] or any(piece.is_tool for piece in messages(text))


def messages(text: str) -> Iterator[Piece]:
    """Yield the model's messages and the tools' results. A user's message is left out."""
    # The prompt ends with the first header's author, and the output may begin with a recipient.
    if re.match(r"(?:assistant)? ?to=", text):
        text = f"<|start|>assistant {text.removeprefix('assistant')}"
    headers = list(_HEADER.finditer(text))
    if headers and (opened := text[: headers[0].start()].removeprefix("assistant").strip()):
        yield Piece("thought", opened)  # A template opened this message.
    for header, following in pairwise([*headers, None]):
        assert header is not None
        body = text[header.end() : following.start() if following else len(text)]
        body = _UNFINISHED_HEADER.sub("", body)
        author, channel = header["author"] or "assistant", header["channel"] or ""
        if author.strip() in _PROMPT_ROLES:
            continue
        if not author.startswith("assistant"):
            yield Piece("result", body)
        elif recipient := _RECIPIENT.search(f"{author} {channel}"):
            yield Piece("call", body, name=recipient[1])
        else:
            yield Piece("text" if channel.startswith("final") else "thought", body)
