"""Decides what can be decided about an answer without algebra or a judge."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from rg_local.grading import quantities
from rg_local.grading.extract import LONGEST
from rg_local.grading.numbers import Number, leading_number, numbers_in, same_number, tidy
from rg_local.grading.record import Method

_LETTER = r"\(([A-Ja-j])\)|([A-J])"
_CHOSEN = re.compile(
    r"(?:(?i:option|choice) )?(?:\(([A-Ja-j])\)(?: .*)?|([A-J])(?:[.):,] .*|\))?|([a-j])\)?)"
)
_NEGATION = re.compile(r"\b(not|cannot|negative|minus)\b|n't\b", re.I)
_LABEL = re.compile(
    r"(?<=\S)(\s|\\[, ])*\\(text|mbox)\{(?![^}]*(illion|thousand))[ A-Za-z/]+\}(\^\{?\d\}?)?$"
)
_YES_OR_NO = {"yes": True, "true": True, "no": False, "false": False}
_WORD = re.compile(
    r"(?<![\\A-Za-z{])(?!(?:sin|cos|tan|log|exp|sqrt)\b)[A-Za-z]{3,}"  # not a LaTeX command
    r"|[A-Z]{2}"  # a chemical formula or an abbreviation
    r"|[\u0400-\u1fff\u3040-\ud7af]"  # scripts that algebra does not use
)


@dataclass(frozen=True)
class Decided:
    correct: bool
    method: Method


@dataclass(frozen=True)
class Mathematics:
    """Two expressions for math-verify."""

    gold: str
    answer: str


Outcome = Decided | Mathematics | Literal["open"]
"""An open answer is one that only a judge can grade."""


def compare(gold: str, answer: str, tolerance: float) -> Outcome:
    if len(gold) > LONGEST:
        return "open"
    expected, given = tidy(gold), tidy(answer)
    if letter := re.fullmatch(_LETTER, expected):
        return _choice((letter[1] or letter[2]).upper(), given)

    number = leading_number(expected)
    found = leading_number(given) or _only(numbers_in(given))
    if number and quantities.is_measured(number, found):
        same = quantities.same_quantity(number, found, tolerance) if found else None
        return "open" if same is None else Decided(same, "quantity")
    if number and number.is_plain:
        return _number(number, gold, answer)

    if _words(expected) == _words(given):
        return Decided(True, "text")
    if expected.lower() in _YES_OR_NO:
        said = _YES_OR_NO.get(re.split(r"[,.!;:]", given)[0].lower())
        return "open" if said is None else Decided(said == _YES_OR_NO[expected.lower()], "text")
    if re.fullmatch(r"-?\d+,\d+", expected) and found and found.is_plain:
        # A decimal comma. As a list of two numbers it could not equal one number anyway.
        return Decided(found.value == Fraction(expected.replace(",", ".")), "number")
    return "open" if _WORD.search(expected) else _math(gold, answer)


def _words(text: str) -> str:
    """Case counts in short text: Co is not CO, and x is not X."""
    return text.casefold() if len(text) > 3 and _WORD.search(text) else text


def _choice(letter: str, given: str) -> Outcome:
    chosen = _CHOSEN.fullmatch(given)
    if not chosen or re.match(r"\(?\w\)?(,| or| and|,? ?/) \(?[A-J]\b", given):
        return "open"
    return Decided(next(filter(None, chosen.groups())).upper() == letter, "choice")


def _only(numbers: list[Number]) -> Number | None:
    return numbers[0] if len({number.value for number in numbers}) == 1 else None


def _number(expected: Number, gold: str, answer: str) -> Outcome:
    given = tidy(answer)
    if (found := leading_number(given)) and found.is_plain:
        return Decided(same_number(expected, found), "number")
    if re.search(r"\d:\d\d\b", given):
        return "open"  # A time of day, which math-verify would divide.
    if not _WORD.search(given):
        return _math(gold, answer)

    # A sentence. What it emphasises is its answer; else its one number; else a judge must say.
    emphasised = [part for part in re.findall(r"\*\*(.+?)\*\*", answer) if re.search(r"\d", part)]
    if len(emphasised) == 1 and tidy(emphasised[0]) != given:
        return _number(expected, gold, emphasised[0])
    numbers = numbers_in(given)
    if re.search(r"[\\^]|\d\s*[/:]\s*\d", given):
        return _math(gold, answer)
    if not numbers or any(number.is_scaled for number in numbers) or _NEGATION.search(given):
        return "open"
    if only := _only(numbers):
        return Decided(same_number(expected, only), "number")
    return "open" if any(same_number(expected, n) for n in numbers) else Decided(False, "number")


def _math(gold: str, answer: str) -> Outcome:
    if _WORD.search(re.sub(r"\\text\w*\{[^{}]*\}", "", answer)):
        # A sentence can be used only if it has exactly one formula.
        formulas = re.findall(r"\$+([^$]+)\$|\\[(\[](.+?)\\[)\]]", answer, re.S)
        if len(formulas) != 1:
            return "open"
        answer = "".join(formulas[0])
    return Mathematics(_bare(gold), _bare(answer))


def _bare(text: str) -> str:
    """For math-verify, which would read 1e-9 as Euler's number minus nine."""
    number = leading_number(tidy(text))
    if number and number.is_plain and not number.is_percentage:
        return f"\\frac{{{number.value.numerator}}}{{{number.value.denominator}}}"
    text = re.sub(r"(?<![\w)])\*\*|\*\*(?![\w(-])|(?<!\\)(\$|\\[()\[\]])", "", text)
    text = " ".join(text.replace("\N{MINUS SIGN}", "-").split()).rstrip(".")
    return _LABEL.sub("", text)


def is_numeric(gold: str) -> bool:
    return leading_number(tidy(gold[:LONGEST])) is not None


def mentions_a_number(text: str) -> bool:
    words = "zero|none|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|half|hundred"
    return bool(
        re.search(
            rf"\d|\b({words}|\w+teen|(twen|thir|for|fif|six|seven|eigh|nine)ty)\b", text, re.I
        )
    )
