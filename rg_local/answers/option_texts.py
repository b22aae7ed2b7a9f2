"""Finds the option that a reply gives by its text or its value, with no letter."""

import re
import unicodedata
from collections.abc import Mapping

from rg_local.answers import extract
from rg_local.answers.numbers import leading_number, tidy

Options = Mapping[str, str]
"""The text of each option, by its letter."""

_SIGNS = {"times": "x", "cdot": "", "Omega": "Ω", "Delta": "Δ", "lambda": "λ", "hbar": "ħ"}
_SIGNS |= {"mu": "μ", "pi": "π", "beta": "β", "theta": "θ", "omega": "ω", "sqrt": "√"}
_PLAIN = str.maketrans("\u00d7\u2010\u2013\u2212\u2019", "x---'")
_QUALIFIES = re.compile(r"(?i)\b(?:not|if|or|than|would|unlike|instead|wrong)\b|n't|\?")


def option_by_text(reply: str, options: Options) -> str | None:
    """Return the letter of the one option that the reply states, puts in bold, or ends with."""
    if stated := extract.stated_answer(extract.before_next_question(reply)):
        if tidy(stated) in options:  # It is a letter, even if it is another option's text too.
            return None
        return option_equal_to(stated, options) or _option_after_is(stated, options)
    # A line such as "**Product: argon**" is an answer wherever it stands.
    labelled = re.findall(r"(?m)^\*\*[^*\n]+: ([^*\n]+)\*\*$", reply)
    sentences = [
        sentence[0]
        for sentence in re.finditer(r"(?:(?![.!] [A-Z]).)+", reply)
        if is_at_an_end(reply, sentence.start()) and not _QUALIFIES.search(sentence[0])
    ]
    bold = [part for sentence in sentences for part in re.findall(r"\*\*(.+?)\*\*", sentence)]
    stressed = {
        option_equal_to(part.rpartition(": ")[2], options) or _option_ending(part, options)
        for part in (*labelled, *bold)
    }
    if found := stressed - {None}:
        return found.pop() if len(found) == 1 else None
    closing = extract.closing_line(reply) or ""
    return option_equal_to(closing, options) or _option_after_is(closing, options)


def _option_ending(phrase: str, options: Options) -> str | None:
    """Return the one option that a phrase names, if it ends with it and is sure of it."""
    said = tidy(phrase).casefold()
    texts = {letter: tidy(text).casefold() for letter, text in options.items() if text}
    named = [
        k for k, text in texts.items() if re.search(rf"(?<![\w.]){re.escape(text)}(?!\w)", said)
    ]
    is_ending = len(named) == 1 and said.endswith(f" {texts[named[0]]}") and texts[named[0]][2:]
    return named[0] if is_ending else None


def is_at_an_end(text: str, place: int) -> bool:
    """Whether an offset is in the first line or in the last, and that is no item of a list."""
    before, after = text[:place].lstrip(), text[place:].rstrip("\\]$. \n")
    earlier = before.rpartition("\n")[0] + "\n"
    is_last = "\n" not in after and earlier.endswith(("\n\n", ":\n", "\\[\n", "\\]\n", "$$\n"))
    return "\n" not in before or is_last


def option_equal_to(answer: str, options: Options) -> str | None:
    """Return the letter of the one option that is this answer, however each is written."""
    for given in (answer, right_side(answer)):
        same = [letter for letter, text in options.items() if _same(given, text)]
        if len(same) == 1:
            return same[0]
    return None


def right_side(answer: str) -> str:
    """Of an equation such as "s = a t", an option may have only the result."""
    is_one_equation = not re.search(
        r"[,;]|\\quad|\\\\", answer.replace("\\,", "").replace("\\;", "")
    )
    return re.split(r"=|≈|\\approx", answer)[-1].strip() if is_one_equation else answer


def _same(answer: str, option: str) -> bool:
    given, own = leading_number(tidy(answer)), leading_number(tidy(option))
    if given and own and given.is_plain and own.is_plain:
        return given.value == own.value and len({given.label, own.label} - {""}) <= 1
    return _spelling(answer) == _spelling(option) != ""


def _spelling(text: str) -> str:
    """Reduce a text to what two spellings of one answer have in common."""
    text = tidy(text)
    for command, sign in _SIGNS.items():
        text = text.replace(f"\\{command}", sign)
    text = re.sub(r"\\[dt]?frac\{([\w^ ]+)\}\{ *(\w|\d+) *\}", r"\1/\2", text)
    text = re.sub(r"\A(?i:the|an?) (?=[A-Za-z]{3})", "", unicodedata.normalize("NFKC", text))
    # Case tells mV from MV, and nothing in a word.
    text = re.sub(r"[A-Z][a-z]{2,}", lambda word: word[0].lower(), text.translate(_PLAIN))
    return re.sub(r"[\s{}_*·]|\^(?=\{?\d?[-+])", "", text)


def _option_after_is(text: str, options: Options) -> str | None:
    """Return the option that a text ends with, as in "So the gas is argon"."""
    sentence = re.split(r"(?<=\w\w\.) (?=[A-Z])", tidy(text[-extract.LONGEST :]))[-1]
    *before, ending = re.split(r"\b(?:is|are|be)\b(?: about| approximately)?:?", sentence)
    if not before or _QUALIFIES.search(" ".join(before)):
        return None
    return option_equal_to(ending.strip(), options)
