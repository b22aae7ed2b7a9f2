"""Tells how a model's output ends: with an answer, with a full sentence, or in mid-flow."""

import re

TAIL = 400
"""How many characters at the end of a text are looked at."""

_ENDS_WITH_ANSWER = re.compile(
    r"(?:\\boxed\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})+\}"
    r"|</answer>"
    r"|^####[ \t]*\S+"
    r"|(?i:answer)(?: is|\**:)[*: ]*\S{1,20}"
    r"|\n\n[*(]*[A-J])"
    r"[\s.?*$\\)\]\u3002]*\Z",
    re.M,
)
_ENDS_A_SENTENCE = re.compile(r"(?:[.!?\u3002\uff01\uff1f][\"'*)\u201d]*|```|\\\]|\$\$)\s*\Z")
_NEXT_QUESTION = re.compile(
    r"^[ \t#*\[]*(?:(?i:(?:next |new |another )?(?:question|problem))(?: ?#?\d+)?"
    r"|Q\d*|Human|User|问题)"
    r"(?:\**[:\uff1a\]]|[ \t*]*$)"
    r"|<\|im_start\|>user|<\|endoftext\|>|<\uff5cUser\uff5c>|(?<=[.}])Human:",
    re.M,
)


def ends_with_answer(text: str) -> bool:
    """Whether the very last thing in the text is a box or a stated answer."""
    return bool(_ENDS_WITH_ANSWER.search(text[-TAIL:]))


def states_answer_last(text: str) -> bool:
    """Whether the text ends with its answer, or with a whole sentence that is sure of it."""
    last = re.split(r"\n|(?<=[.!?]) (?=[A-Z])", text[-TAIL:].strip())[-1]
    if re.search(r"(?i)\b(?:maybe|perhaps|might|if|but|wait|let me)\b|\?", last):
        return False
    is_stated = re.search(r"\\boxed\{|[Aa]nswer is", last) and _ENDS_A_SENTENCE.search(last)
    return bool(is_stated) or ends_with_answer(text)


def breaks_off(text: str) -> bool:
    """Whether a text of full sentences ends in the middle of one."""
    return bool(re.search(r"[.!?\u3002]\s", text)) and not ends_cleanly(text)


def ends_cleanly(text: str) -> bool:
    """Whether the text ends as a finished one does, or is too short to be more than an answer."""
    is_short = len(text[-TAIL:].split()) <= 3 and len(text) <= 30
    return is_short or ends_with_answer(text) or bool(_ENDS_A_SENTENCE.search(text[-TAIL:]))


def next_questions(text: str) -> list[int]:
    """Return the offsets at which the text begins a question, as a model does that runs on."""
    return [match.start() for match in _NEXT_QUESTION.finditer(text)]


def conclusion(text: str) -> str:
    """Return the parts of a text from which a script would take its answer.

    They are the last box, the last line that mentions the answer, and the last line.
    """
    lines = text.strip().split("\n")
    _, box, boxed = text.rpartition("\\boxed")
    naming = next((line for line in reversed(lines[-8:]) if "answer" in line.lower()), "")
    return "\n".join([boxed.partition("\n")[0] if box else "", naming[-TAIL:], lines[-1][-TAIL:]])
