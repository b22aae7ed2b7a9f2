"""Recognises the words by which a step supposes, doubts, limits or takes back what it says."""

import re

_DOUBT = (
    r"maybe|perhaps|probably|possibly|presumably|apparently|supposedly|(?:un)?likely"
    r"|i (?:think|guess|believe|suspect|doubt|wonder|thought|assumed?)|not (?:sure|certain)|unsure"
)
_CONDITION = r"if|unless|assum(?:e|ing)|suppos(?:e|ing)|provided|as long as|in case|let's say"
_CHINESE_DOUBT = "可能|也许|或许|大概|似乎|好像|不确定"
_CHINESE_CONDITION = "如果|假如|假设|要是|除非|的话|若(?!干)"

HEDGE = re.compile(
    rf"\b(?:{_DOUBT}|{_CONDITION}|might|may|could|would|seems?|whether)\b|\?|\uff1f"
    rf"|{_CHINESE_DOUBT}|{_CHINESE_CONDITION}|是否",
    re.I,
)
"""Shows that some words are not simply asserted."""

QUALIFIER = re.compile(
    rf"\b(?:{_DOUBT}|{_CONDITION}|but|however|(?:al)?though|except|only when|when(?:ever)?|until"
    r"|wait|wrong|false|incorrect|impossible|absurd|contradict\w*|not (?:true|right|correct)"
    r"|(?:which|that|this) (?:is not|isn't|can't|cannot|doesn't|does not|seems|might|may))\b"
    rf"|[,;—] ?(?:or|no)\b|{_CHINESE_DOUBT}|{_CHINESE_CONDITION}|但|不过|然而|或者|还是|不对",
    re.I,
)
"""In one clause, limits or takes back the others, which then cannot be shown without it."""

SUPPOSITION = re.compile(
    rf"\b(?:{_CONDITION}|maybe|perhaps|imagine)\b|也许|或许|{_CHINESE_CONDITION}", re.I
)
"""Makes what is concluded in the following sentences uncertain too."""

CONSEQUENCE = re.compile(
    r"(?:then|so|thus|hence|therefore|and|for (?:example|instance)|th(?:is|at) (?:means|gives))\b"
    r"|那么|所以|因此|则|这样|比如|例如",
    re.I,
)

RETRACTION = re.compile(
    r"(?:(?:but|wait|hmm+|oh|however|actually|hold on)\W+)*"
    r"(?:no[,.!]|nope|or (?:not|is it|maybe|perhaps)|not (?:quite|really)|i'm not sure"
    r"|is (?:that|this) (?:right|correct|true)"
    r"|(?:that|this|which|it)(?:'s| is| was| seems| must be)? (?:\w+ly )?"
    r"(?:wrong|false|incorrect|impossible|absurd|(?:a )?contradict|a mistake|can(?:'t|not) be"
    r"|(?:is)?n[o']t (?:right|true|correct|possible|the case)"
    r"|does ?n[o']t (?:make|seem|work|hold)))"
    r"|(?:(?:但是?|不过|等等|哦)\W?)*[这那]?(?:不对|是错的|不可能|不确定)",
    re.I,
)
"""Opens a sentence that takes back the one before it."""
