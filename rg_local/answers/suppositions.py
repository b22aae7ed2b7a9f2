"""Tells an answer that the reasoning holds from one that it only entertains or reports."""

import re
from typing import NamedTuple

from rg_local.answers.normalize import Value

_ENTERTAINS = re.compile(
    r"\b(?:maybe|perhaps|might|could|possib(?:ly|ility)|suppos(?:e|ing)|assuming|unless|whether"
    r"|if(?! I (?:have|had) to)|otherwise|in (?:that|which) case|were to|would have been"
    # What others are said to answer, or what a similar problem has.
    r"|sources?|some (?:results|places|versions)|similar (?:question|problem)s?"
    # What a small case or a test gives.
    r"|for (?:example|instance)|(?:test|sample|example) (?:case|input|\d)"
    r"|(?:first|second|third|this|the) (?:test|sample|example))\b"
    r"|\A\W*(?:so,? )?(?:for|with|when) (?:\w{1,2} ?= ?\d|(?:the )?input\b)",
    re.I,
)
_OPENS_A_CASE = re.compile(
    r"\W*(?:(?:but|wait|or),? )*(?:suppose|what if|let's (?:say|suppose)|alternatively,? if)\b",
    re.I,
)
_FOLLOWS_ON = re.compile(r"\W*(?:then|so|that)\b|.*\bwould\b", re.I)


class Mention(NamedTuple):
    """An answer in one sentence."""

    place: int
    """The sentence's index."""
    value: Value
    is_firm: bool = True
    """False for a supposition, a question or hearsay."""


def is_supposed(sentence: str, end: int, previous: str) -> bool:
    """Whether the answer that ends at this offset of the sentence is only entertained.

    A doubt after it, as in "It is 5, but maybe I should check", leaves it held.
    """
    return bool(
        _ENTERTAINS.search(sentence, 0, end)
        or re.fullmatch(r"[^,;]*\?\W*", sentence[end:])
        or (_OPENS_A_CASE.match(previous) and _FOLLOWS_ON.match(sentence))
    )
