"""The markers that models put around their reasoning, and the tokens that are not text."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Markers:
    """Patterns for where reasoning begins and ends."""

    start: str
    end: str
    are_words: bool = False
    """Whether ordinary text could hold them. Then any other family that is found comes first."""


def _tags(start: str, end: str) -> Markers:
    """Build patterns for a pair of tags.

    They skip a tag that is only mentioned: in quotes, or used as a word ("the <think> tag").
    """

    def used(tag: str) -> str:
        # The first character stays as it is, which lets the search skip to it.
        tag = f"{re.escape(tag[0])}(?i:{re.escape(tag[1:])})"
        return rf"{tag}(?<![`'\"]{tag}(?=[`'\"]))(?<! {tag}(?= (?:tag|token|block|and )))"

    return Markers(used(start), used(end))


_OTHER_TAGS = ("thoughts", "reason", "scratchpad", "inner_monologue", "thinking_process")
_WORD = r"(?:think(?:ing)?|thoughts?|reason(?:ing)?|cot)"


def _tokens(side: str) -> str:
    """Build the pattern of a token such as <|think_start|> or <begin_of_thought>."""
    return rf"<\|?(?i:(?:{side})_(?:of_)?{_WORD}|{_WORD}_(?:{side}))\|?>"


HARMONY, FUSED = "gpt-oss channels", "gpt-oss, fused"

FAMILIES: dict[str, Markers] = {
    "<think>": _tags("<think>", "</think>"),
    "<thinking>": _tags("<thinking>", "</thinking>"),
    "<thought>": _tags("<thought>", "</thought>"),
    "<reasoning>": _tags("<reasoning>", "</reasoning>"),
    **{f"<{name}>": _tags(f"<{name}>", f"</{name}>") for name in _OTHER_TAGS},
    "[THINK]": _tags("[THINK]", "[/THINK]"),
    "start and end tokens": Markers(_tokens("start|begin"), _tokens("end|stop")),
    "<seed:think>": _tags("<seed:think>", "</seed:think>"),
    "Gemma's thought channel": _tags("<|channel>thought", "<channel|>"),
    "Kimi's triangles": _tags("◁think▷", "◁/think▷"),
    "Kimi's elements": Markers(r"<\|open\|> ?think ?<\|sep\|>", r"<\|close\|> ?think ?<\|sep\|>"),
    "MiniMax's tags": _tags("<mm:think>", "</mm:think>"),
    "Hunyuan's tags": Markers(r"<think:\w+>", r"</think:\w+>"),
    "K2's tags": Markers(r"<ifm\|think\w*>", r"</ifm\|think\w*>"),
    "PLaMo's tokens": _tags("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>"),
    "Inkling's blocks": _tags("<|content_thinking|>", "<|content_text|>"),
    "Muse's channels": Markers(r"to=self<\|message\|>", r"to=user<\|message\|>"),
    "s1's tokens": Markers(r"<\|im_start\|>think", r"<\|im_start\|>answer"),
    HARMONY: Markers(
        r"<\|channel\|>analysis<\|message\|>",
        r"<\|channel\|>final(?: ?<\|constrain\|>\w+)?<\|message\|>",
    ),
    # These two are what is left when special tokens are skipped.
    FUSED: Markers(r"\Aanalysis(?![\s,.:;]|\Z)|assistantanalysis", "assistantfinal"),
    "s1's words": Markers(r"\Athink\n", r"\nanswer(?:\n|\Z)", are_words=True),
    "Granite's phrases": Markers(
        r"\AHere(?: is|'s) my thought process:", r"Here(?: is|'s) my response:", are_words=True
    ),
    "Apriel's phrases": Markers(
        r"\AHere are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]", are_words=True
    ),
    "Markdown headings": Markers(r"\A#+ Thinking\n", r"\n#+ Final Response\n", are_words=True),
    "Ollama's terminal": Markers(r"\AThinking\.\.\.\n", r"\.\.\.done thinking\.", are_words=True),
}

_PADDING = (
    *("<pad>", "[PAD]", "<|pad|>", "<|endoftext|>", "<|finetune_right_pad_id|>", "<seed:pad>"),
    *("<\uff5cend\u2581of\u2581sentence\uff5c>", "<\uff5c\u2581pad\u2581\uff5c>", "</s>", "<eos>"),
)
LEADING = (
    *_PADDING,
    *("<s>", "<bos>", "<\uff5cbegin\u2581of\u2581sentence\uff5c>", "<|begin_of_solution|>"),
    *("<|START_RESPONSE|>", "<|START_TEXT|>", "<|open|>response<|sep|>", "<response>"),
    *("<Output>", "<output>", "<|answer_start|>"),
)
"""Tokens that can stand before the reasoning or before the answer."""
END_OF_TURN = (
    *_PADDING,
    *("<|start|>assistant", "<|end|>", "<|return|>", "<|im_end|>", "<|eot_id|>", "<|end_of_text|>"),
    *("<turn|>", "<end_of_turn>", "<seed:eos>", "<|user|>", "<|END_OF_TURN_TOKEN|>", "<|eom|>"),
    *("[|endofturn|]", "<|close|>message<|sep|>", "<|eot|>", "<|eos|>", "<|end_message|>"),
    *("<|message_model|>", "<|content_model_end_sampling|>", "<|plamo:tag|>"),
)
"""Tokens that a chat template or a batch puts after a message."""
TRAILING = (
    *END_OF_TURN,
    *("<|end_of_solution|>", "<|END_RESPONSE|>", "<|END_TEXT|>", "</response>", "</Output>"),
    *("<|close|>response<|sep|>", "</output>", "<|answer_end|>", "[END FINAL RESPONSE]"),
)
"""Tokens that can stand after the reasoning or after the answer."""
