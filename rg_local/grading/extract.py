"""Finds the final answer in a response, and in a gold solution. Pure functions over text."""

import re

LONGEST = 1000
"""The most characters in an answer. Anything longer is taken to be part of the solution."""

_BOX = re.compile(r"\\(?:boxed|fbox)(?![a-zA-Z])\s*")
_BRACE = re.compile(r"\\.|[{}]", re.S)
_TAGGED = re.compile(r"<answer>((?:(?!<answer>).){0,2000}?)</answer>", re.S)
# GSM8K's "#### 18". A Markdown heading, such as "#### 2. Add them", has more after its number.
_HASHES = re.compile(r"^####[ \t]*([-$]*[\d.,/]{0,100}\d)[ \t]*\Z", re.M)
# A sentence ends only after a number or a formula, because "B. Benzene" is one answer.
_SENTENCE_END = re.compile(r"\n|(?<=[\d$)}]\.) (?=[A-Z][a-z]* )")
_STATED = re.compile(
    r"(?:\b(?:final|correct|the|my)\s+answer\s+(?:is|would be|should be)\b"
    r"(?! (?:correct|right|wrong|consistent|reasonable|verified|confirmed)\b)[*:]*"
    r"|(?<!incorrect )(?<!wrong )\banswer\**\s*[:\uff1a]"
    r"|^[#* ]*(?:final )?answer[* ]*$|答案[是为:\uff1a]+)",
    re.I | re.M,
)


def last_boxed(text: str) -> str | None:
    """Return the content of the last LaTeX box that is balanced and not empty."""
    for box in reversed(list(_BOX.finditer(text))[-50:]):
        rest = text[box.end() : box.end() + LONGEST]
        if not rest.startswith("{"):
            if bare := re.match(r"-?\d+([.,]\d+)*|[A-Za-z](?=\s*[$.]|\Z)", rest):
                return bare[0]
            continue
        depth = 0
        for brace in _BRACE.finditer(rest):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if depth == 0:
                if content := rest[1 : brace.start()].strip():
                    return last_boxed(content) or content
                break
    return None


def several_boxes(text: str) -> bool:
    """Whether the last line with a box has more than one, as in "the roots are [1] and [-2]"."""
    line = next((line for line in reversed(text.split("\n")) if _BOX.search(line)), "")
    return (
        len({last_boxed(part) for part in re.split(r"(?=\\boxed)", line[-LONGEST:])} - {None}) > 1
    )


def stated_answer(text: str) -> str | None:
    """Return the boxed answer, or else one that the text marks or names as its answer."""
    if boxed := last_boxed(text):
        return boxed
    if tagged := _TAGGED.findall(text):
        return stated_answer(tagged[-1]) or tagged[-1].strip() or None
    if hashed := _HASHES.search(text.rstrip()):
        return hashed[1]
    for statement in reversed(list(_STATED.finditer(text))):
        rest = re.sub(r"\A[*:]*\s+|\A\s*", "", text[statement.end() :][:LONGEST], count=1)
        display = re.match(r"\\\[.*?\\\]|\$\$.*?\$\$", rest, re.S)
        # On a line of its own, "1. She earns" is an item of a list and not the answer 1.
        below = re.match(r"[*: ]*\n", text[statement.end() : statement.end() + 20])
        line = display[0] if display else re.split("\n" if below else _SENTENCE_END, rest)[0]
        if line.strip():
            return line.strip()
    return None


def closing_line(text: str) -> str | None:
    """Return the last line or displayed formula, as a guess for a response that names no answer."""
    text = re.sub(r"(\n[\W_]*(\\(black)?square[\W_]*)?)\Z", "", text.strip()[-LONGEST:]).strip()
    display = re.search(r"\\\[(?:(?!\\\[).)*\\\]\.?\Z|\$\$[^$]*\$\$\.?\Z", text, re.S)
    return (display[0] if display else text.split("\n")[-1]).strip() or None


def gold_answer(gold: str) -> str:
    """Extract the final answer from a gold, which may be a whole worked solution."""
    if hashed := re.search(r"####[ \t]*(\S[^\n]*)\Z", gold.strip()):
        return last_boxed(hashed[1]) or hashed[1].strip()
    return last_boxed(gold) or gold.strip()
