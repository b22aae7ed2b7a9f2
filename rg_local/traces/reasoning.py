"""Separates a response's reasoning from its answer. Pure functions over text."""

import re
from dataclasses import dataclass

CLOSING_ONLY = "closing marker only"
UNMARKED = "no markers"

Markers = tuple[str, str]
"""Patterns for where reasoning begins and ends."""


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


def _tags(start: str, end: str) -> Markers:
    """Build patterns for a pair of tags.

    They skip a tag that is only mentioned: in quotes, or used as a word ("the <think> tag").
    """

    def used(tag: str) -> str:
        tag = re.escape(tag)
        return rf"{tag}(?<![`'\"]{tag}(?=[`'\"]))(?<! {tag}(?= (?:tag|token|block|and )))"

    return used(start), used(end)


_FINAL = r"<\|channel\|>final(?: ?<\|constrain\|>\w+)?<\|message\|>"
_MARKERS: dict[str, Markers] = {
    "<think>": _tags("<think>", "</think>"),
    "<thinking>": _tags("<thinking>", "</thinking>"),
    "[THINK]": _tags("[THINK]", "[/THINK]"),
    "<|begin_of_thought|>": _tags("<|begin_of_thought|>", "<|end_of_thought|>"),
    "<seed:think>": _tags("<seed:think>", "</seed:think>"),
    "Gemma's thought channel": _tags("<|channel>thought", "<channel|>"),
    "gpt-oss channels": (r"<\|channel\|>analysis<\|message\|>", _FINAL),
    # What is left of the channels when special tokens are skipped.
    "gpt-oss, fused": (r"\Aanalysis(?![\s,.:;]|\Z)|assistantanalysis", "assistantfinal"),
}
_ENDINGS = (
    "<|start|>assistant",
    "<|end|>",
    "<|return|>",
    "<|end_of_solution|>",
    "</s>",
    "<|im_end|>",
    "<|endoftext|>",
    "<|eot_id|>",
    "<turn|>",
    "<seed:eos>",
    "<\uff5cend\u2581of\u2581sentence\uff5c>",
)


def split_reasoning(text: str, start: str | None = None, end: str | None = None) -> Split:
    """Split a response at the given markers, or else at the known kind that comes first in it."""
    text = text.strip()
    known = (
        {"your markers": (re.escape(start) if start else "(?!)", re.escape(end))}
        if end
        else _MARKERS
    )
    first = {
        name: min(found)
        for name, markers in known.items()
        if (found := [match.start() for marker in markers if (match := re.search(marker, text))])
    }
    if not first:
        return Split(_plain(text), None, UNMARKED)
    name = min(first, key=first.__getitem__)
    if name == "gpt-oss, fused":
        text = re.sub(r"\Aanalysis", "assistantanalysis", text)
    return _blocks(text, name, known[name])


def _blocks(text: str, name: str, markers: Markers) -> Split:
    blocks: list[str] = []
    outside: list[str] = []
    position, is_open, ever_opened, stray = 0, False, False, False
    for match in re.finditer(f"(?P<start>{markers[0]})|{markers[1]}", text):
        piece, opens = text[position : match.start()], match["start"] is not None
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


def _plain(text: str) -> str:
    """Strip control tokens from the ends of the text. One in the middle is only being mentioned."""
    text = text.strip().removeprefix("<|begin_of_solution|>")
    while text.endswith(_ENDINGS):
        text = text.removesuffix(next(filter(text.endswith, _ENDINGS))).rstrip()
    return text.strip()
