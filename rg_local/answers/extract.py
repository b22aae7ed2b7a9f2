"""Finds the final answer in a response, and in a gold solution. Pure functions over text."""

import json
import re

from rg_local.answers.numbers import leading_number, tidy
from rg_local.answers.words import has_words
from rg_local.traces.endings import next_questions

LONGEST = 1000
"""The most characters in an answer. Anything longer is taken to be part of the solution."""

ANSWER_IN_OTHER_LANGUAGES = (
    r"(?:\b(?:antwort|antwoord|réponse|respuesta|resposta|risposta|jawaban|ответ|정답|답변)|答え)"
)

_BOX = re.compile(r"\\(?:boxed|fbox)(?![a-zA-Z])\s*")
_BRACE = re.compile(r"\\.|[{}]", re.S)
_TAGGED = re.compile(r"<answer>((?:(?!<answer>).){0,2000}?)</answer>", re.S)
# GSM8K's "#### 18". A Markdown heading, such as "#### 2. Add them", has more after its number.
_HASHES = re.compile(r"^####[ \t]*([-$]*[\d.,/]{0,100}\d)[ \t]*$", re.M)
# A full stop ends an answer only after a number or a formula: "B. Benzene" is one answer.
_ANSWER_END = re.compile(r"\n|(?<=[\d$)}]\.) (?=[A-Z][a-z]* )")
_STATED = re.compile(
    r"(?:\b(?:final|correct|the|my)\s+answer\s+(?:is|would be|should be)\b"
    r"(?! (?:correct|right|wrong|consistent|reasonable|verified|confirmed)\b)[*:]*"
    r"|(?<!incorrect )(?<!wrong )\banswer\**\s*[:\uff1a]"
    rf"|{ANSWER_IN_OTHER_LANGUAGES}(?: finale?)?\** ?[:\uff1a]"
    r"|^[#* ]{0,20}(?:final )?answer[* ]{0,20}$|答案[是为:\uff1a]+)",
    re.I | re.M,
)
# Only these outrank an earlier box, and not "if x were 3, the answer would be 9".
_FINAL = re.compile(
    r"final answer|(?:^|(?<=\. ))[#* ]{0,9}(?:(?:so|thus|therefore|hence),? )?"
    r"(?:(?:correct )?answer\**:|the (?:correct )?answer is)",
    re.I | re.M,
)
_OPTION = re.compile(r"[-*( ]*([A-J])[.):]\**\s")
_CONNECTIVE = re.compile(r"(?:[\s$,;{}()\[\]]|\\(?:text|q?quad)?|and|or(?:[\s$\\(]+\w ?=)?)*+")
"""What can stand between boxes that are one list. After "and y =", the order would matter."""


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


def boxed_parts(text: str) -> list[str]:
    """Return the last boxes if they form a list, as in "the roots are [1] and [-2]"."""
    parts: list[str] = []
    for piece in reversed(re.split(r"(?=\\boxed)", text)[1:][-20:]):
        if (content := last_boxed(piece)) is None:
            break
        if parts and not _CONNECTIVE.fullmatch(piece.partition(content)[2]):
            break
        parts.insert(0, content)
    return parts if len(set(parts)) > 1 else parts[-1:]


def several_boxes(text: str) -> bool:
    """Whether the last line with a box has more than one."""
    line = next((line for line in reversed(text.split("\n")) if _BOX.search(line)), "")
    return (
        len({last_boxed(part) for part in re.split(r"(?=\\boxed)", line[-LONGEST:])} - {None}) > 1
    )


def before_next_question(text: str) -> str:
    """Cut off a question that the model made up after it had answered, and all that follows.

    A reply may also restate the question first, and then no answer comes before it.
    """
    return next(
        (text[:start] for start in next_questions(text) if stated_answer(text[:start])), text
    )


def ends_in_open_box(text: str) -> bool:
    """Whether the text breaks off inside a box, other than one that repeats the box before it."""
    before, box, rest = text.rpartition("\\boxed{")
    if not box or "\n" in rest.strip() or rest.count("}") > rest.count("{"):
        return False
    return rest.strip() != last_boxed(before) and last_boxed(box + rest) is None


def stated_answer(text: str) -> str | None:
    """Return the answer that the text boxes, marks or names. A later plain one outranks a box."""
    if in_json := json_answer(text):
        return last_boxed(in_json) or in_json
    if ends_in_open_box(text):
        return None
    if boxed := last_boxed(text):
        return _final_statement(text[list(_BOX.finditer(text))[-1].end() :]) or boxed
    if tagged := _TAGGED.findall(text):
        return stated_answer(tagged[-1]) or tagged[-1].strip() or None
    if hashed := list(_HASHES.finditer(text)):
        rest = text[hashed[-1].end() :]
        # Several of them with text after the last are numbered headings.
        if len(hashed) == 1 or not rest.strip():
            return _named_answer(rest) or hashed[-1][1]
    return closing_letter(text) or _named_answer(text)


def closing_letter(text: str) -> str | None:
    """Return an option's letter that is alone on the last line, or an option that closes the text.

    After a list of the options, the last of them is no answer.
    """
    *before, last = text.strip()[-LONGEST:].split("\n")
    if letter := re.fullmatch(r"(?:\W*(?:Conclusion|QED)\W+|[*$( ]*)([A-J])[*$). ]*", last):
        return letter[1]
    is_listing = any(map(_OPTION.match, before))
    option = _OPTION.match(last) if before and not before[-1] and not is_listing else None
    return option[1] if option and not _STATED.search("\n".join(before)) else None


def json_answer(text: str) -> str | None:
    """Return the `answer` of a reply that is a JSON object, or that ends with a fenced one."""
    body = text.strip().removesuffix("```").rpartition("```")[2].removeprefix("json").strip()
    if not body.startswith("{"):
        return None
    try:
        # Models seldom escape LaTeX, and JSON would take \frac for a form feed.
        escaped = re.sub(r"\\\\|\\(?=[a-zA-Z]{2}|[()\[\]{}])", r"\\\\", body)
        reply = json.loads(escaped, parse_int=str, parse_float=str, strict=False)
    except (ValueError, RecursionError):
        return None
    fields = {re.sub(r"[ _]", "", name).lower(): value for name, value in reply.items()}
    answer = fields.get("finalanswer", fields.get("answer"))
    return answer.strip() if isinstance(answer, str) else None


def _final_statement(text: str) -> str | None:
    """Return an answer that is declared final, if it is a value and not a sentence."""
    cues = list(_FINAL.finditer(text))
    line = text[cues[-1].start() :].strip().split("\n\n")[0] if cues else ""
    value = re.sub(r"\A[* ]+|[*. ]+\Z", "", _named_answer(line) or "")
    number = leading_number(tidy(value))
    is_value = (number and number.is_plain) or not has_words(tidy(value))
    return value if is_value and re.search(r"\w", value) else None


def _named_answer(text: str) -> str | None:
    """Return what follows the last statement such as "the answer is"."""
    for statement in reversed(list(_STATED.finditer(text))):
        rest = re.sub(r"\A[*:]*\s+|\A\s*", "", text[statement.end() :][:LONGEST], count=1)
        display = re.match(r"\\\[.*?\\\]|\$\$.*?\$\$", rest, re.S)
        # On a line of its own, "1. She earns" is an item of a list and not the answer 1.
        below = re.match(r"[*: ]*\n", text[statement.end() : statement.end() + 20])
        line = display[0] if display else re.split("\n" if below else _ANSWER_END, rest)[0]
        # "Answer:" can also head the whole working, which then ends with the result in bold.
        closing = closing_line(text[statement.end() :]) or ""
        if re.match(r"[A-Z][a-z]* [a-z]", line) and re.search(
            r"\*\*\W*\d[^*]*\*\*[^\d]*\Z", closing
        ):
            return line.strip() if "**" in line else closing
        if line.strip():
            return line.strip()
    return None


def short_reply(text: str) -> str | None:
    """Return the whole text if it is so short that it can only be the answer, such as "B"."""
    return text.strip() if len(text.split()) in (1, 2, 3) and len(text) <= LONGEST else None


def closing_line(text: str) -> str | None:
    """Return the last line or displayed formula, as a guess for a response that names no answer."""
    text = re.sub(r"(\n[\W_]*(\\(black)?square[\W_]*)?)\Z", "", text.strip()[-LONGEST:]).strip()
    display = re.search(r"\\\[(?:(?!\\\[).)*\\\]\.?\Z|\$\$[^$]*\$\$\.?\Z", text, re.S)
    return (display[0] if display else text.split("\n")[-1]).strip() or None


def gold_answer(gold: str) -> str:
    """Extract the final answer from a gold, which may be a whole worked solution."""
    if tagged := _TAGGED.findall(gold):
        return gold_answer(tagged[-1])
    _, hashes, rest = gold.strip().rpartition("\n")[2].partition("####")
    if hashes and (hashed := rest.strip()):
        return last_boxed(hashed) or hashed
    if len(parts := boxed_parts(gold)) > 1:
        return ", ".join(parts)
    is_worked = "\n" in gold.strip() or ". " in gold
    return last_boxed(gold) or (is_worked and _final_statement(gold)) or gold.strip()
