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
_GOES_ON = re.compile(
    r"(?i)\b(?:maybe|perhaps|might|if|but|however|wait|hmm|let me|let's|check|verify|now|next"
    r"|alternatively)\b|\?"
)
_ASKS = re.compile(r"[?\uff1f]|\b(?:Find|Solve|Compute|Calculate|Determine|Evaluate|Write|Prove)\b")
_NEXT_TURN = re.compile(
    r"<\|im_start\|>user|<\|endoftext\|>|<\uff5cUser\uff5c>|(?:^|(?<=[.}]))Human:", re.M
)
_NEXT_QUESTION = re.compile(
    r"^[ \t#*\[]*(?:(?i:(?:next |new |another )?(?:question|problem))(?: ?#?\d+)?"
    r"|Q\d*|User|问题)"
    r"(?:\**[:\uff1a\]]|[ \t*]*$)",
    re.M,
)


def ends_with_answer(text: str) -> bool:
    """Whether the very last thing in the text is a box or a stated answer."""
    return bool(_ENDS_WITH_ANSWER.search(text[-TAIL:]))


def states_answer_last(text: str) -> bool:
    """Whether the text ends with its answer, or soon after it and with no doubt left."""
    tail = text[-TAIL:].strip()
    statements = list(re.finditer(r"\\boxed\{|[Aa]nswer(?: is|\**:)|^####|</answer>", tail, re.M))
    if not statements:
        return ends_with_answer(text)
    place = statements[-1].start()
    ending = re.split(r"\n|(?<=[.!?]) (?=[A-Z])", tail[:place])[-1] + tail[place:]
    is_finished = ends_with_answer(text) or (len(ending) < 200 and _ENDS_A_SENTENCE.search(ending))
    return bool(is_finished) and not _GOES_ON.search(ending)


def breaks_off(text: str) -> bool:
    """Whether a text of full sentences ends in the middle of one."""
    return bool(re.search(r"[.!?\u3002]\s", text)) and not ends_cleanly(text)


def ends_cleanly(text: str) -> bool:
    """Whether the text ends as a finished one does, or is too short to be more than an answer."""
    is_short = len(text[-TAIL:].split()) <= 3 and len(text) <= 30
    return is_short or ends_with_answer(text) or bool(_ENDS_A_SENTENCE.search(text[-TAIL:]))


def next_questions(text: str) -> list[int]:
    """Return the offsets at which a model may have run on into a question that it made up.

    Only the first heading can be one. If no answer comes before it, the reply itself goes from
    question to question.
    """
    heading, turn = _NEXT_QUESTION.search(text), _NEXT_TURN.search(text)
    asks = heading and _ASKS.search(text, heading.end(), heading.end() + 1000)
    return sorted(match.start() for match in (heading if asks else None, turn) if match)


def conclusion(text: str) -> str:
    """Return the parts of a text from which a script would take its answer.

    They are the last box, the last line that mentions the answer, and the last line.
    """
    lines = text.strip().split("\n")
    _, box, boxed = text.rpartition("\\boxed")
    naming = next((line for line in reversed(lines[-8:]) if "answer" in line.lower()), "")
    after = re.split(r"(?i)answer is|answer\**:", naming)[-1]
    last = "" if naming is lines[-1] or (box and boxed.strip().count("\n") == 0) else lines[-1]
    return "\n".join([boxed.partition("\n")[0] if box else "", after[-TAIL:], last[-TAIL:]])
