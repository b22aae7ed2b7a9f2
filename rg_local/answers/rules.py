"""Decides what can be decided about an answer without algebra or a judge.

A wrong verdict would go unnoticed, so any case in doubt is left "open" for the judge.
"""

import re
from dataclasses import dataclass
from typing import Literal

from rg_local.answers import quantities, words
from rg_local.answers.expressions import Mathematics, as_mathematics
from rg_local.answers.extract import LONGEST
from rg_local.answers.grade_record import Method
from rg_local.answers.numbers import Number, leading_number, numbers_in, same_number, tidy

_LETTER = re.compile(r"\(([A-Ja-j])\)|([A-J])\)?|\(([A-J])\) [^(]+")
_CHOSEN = re.compile(
    r"(?:(?i:option|choice) )?"
    r"(?:\(([A-Ja-j])\)(?: .*)?|([a-j])\)?"
    r"|([A-J])(?:[.):,] .*|\)| \(.*\)"
    r"| (?:because|since|which|[\u2013\u2014]) .*| is (?:correct|right))?)"
)
_SEVERAL_CHOSEN = re.compile(
    r"\(?\w\)?(,| or| and|,? ?/) \(?[A-J]\b|.+\([A-J]\)(?!-)(?<!ption \(.\))(?<!hoice \(.\))"
    r"|[A-J] [a-z].*\b(or|maybe|perhaps) \(?[A-J]\b"
)
_YES_OR_NO = {"yes": True, "true": True, "no": False, "false": False}


@dataclass(frozen=True)
class Decided:
    """A verdict that the rules reached, and the kind of rule that reached it."""

    correct: bool
    method: Method


Outcome = Decided | Mathematics | Literal["open"]
"""An open answer is one that only a judge can grade."""


def compare(gold: str, answer: str, tolerance: float) -> Outcome:
    """Compare an answer with the gold as a choice, text, quantity or number.

    Returns a verdict, expressions for math-verify to compare, or "open" if only a judge can tell.
    """
    if len(gold) > LONGEST or len(answer) > LONGEST:
        return "open"
    expected, given = tidy(gold), tidy(answer)
    if re.fullmatch("[a-j]", expected) and _CHOSEN.fullmatch(given):
        expected = expected.upper()
    if letter := _LETTER.fullmatch(expected):
        chosen = None if _SEVERAL_CHOSEN.match(given) else _CHOSEN.fullmatch(given)
        return Decided(_letter(chosen) == _letter(letter), "choice") if chosen else "open"

    number = leading_number(expected)
    if number and (valued := re.fullmatch(r"(?:\([A-J]\)|[A-J][.)]) (.+)", given)):
        # A wrong value beside a letter may still be right, if the gold is an option's index.
        outcome = compare(gold, valued[1], tolerance)
        return outcome if isinstance(outcome, Decided) and outcome.correct else "open"
    if _caseless(expected) == _caseless(given) and not (number and number.is_plain):
        return Decided(True, "text")
    if words.has_words(expected) and expected.split() == given.replace(", ", " ").split():
        return Decided(True, "text")
    if expected.lower() in _YES_OR_NO:
        said = _YES_OR_NO.get(re.split(r"[,.!;:]", given)[0].lower())
        return "open" if said is None else Decided(said == _YES_OR_NO[expected.lower()], "text")
    # A letter against a value means that the gold is an option's text or its index.
    if (words.is_qualified(given) and expected != given) or (number and _LETTER.fullmatch(given)):
        return "open"

    named = [re.match(r"(\w+) ?=", text) for text in (expected, given)]
    if number and not (named[0] and named[1] and named[0][1] != named[1][1]):
        found = leading_number(given) or _only(numbers_in(given))
        if quantities.is_measured(number, found):
            same = quantities.same_quantity(number, found, tolerance) if found else None
            return "open" if same is None else Decided(same, "quantity")
        if number.is_plain:
            return _number(number, gold, answer, tolerance)
    return as_mathematics(gold, answer) or "open"


def _letter(match: re.Match[str]) -> str:
    return next(filter(None, match.groups())).upper()


def _caseless(text: str) -> str:
    """Fold case, except in short text and in formulas: Co is not CO, and m is not M."""
    return text.casefold() if len(text) > 3 and re.fullmatch(r"[\w ,'-]+", text) else text


def _only(numbers: list[Number]) -> Number | None:
    """Return the first number if all have the same value, or else None."""
    return numbers[0] if len({number.value for number in numbers}) == 1 else None


def _number(expected: Number, gold: str, answer: str, tolerance: float) -> Outcome:
    given = tidy(answer)
    if not (found := leading_number(given)) or not found.is_plain:
        if not words.has_words(given) or re.search(r"[\\^]|\d\s*[/:]\s*\d", given):
            return as_mathematics(gold, answer) or "open"
        # In "Total \( (40+2) \)", 40 and 2 are not two candidates.
        if re.search(r"\d\s*[-+*\u00d7]\s*\d", given) and (formula := as_mathematics(gold, answer)):
            return formula
        return _sentence(expected, gold, answer, tolerance)
    if expected.label and found.label and expected.label != found.label:
        return "open"
    same = same_number(expected, found)
    # In much of the world, 3.500 is three and a half thousand.
    if not same and re.match(r"\d{1,3}\.\d{3}\b", given) and found.value * 1000 == expected.value:
        return "open"
    # A decimal with a label that is no known unit, such as 60.2 dB, may still be a measurement.
    measured = expected.label not in ("", "%", "°") and "." in gold + answer
    if (
        not same
        and measured
        and abs(found.value - expected.value) <= tolerance * abs(expected.value)
    ):
        return "open"
    return Decided(same, "number")


def _sentence(expected: Number, gold: str, answer: str, tolerance: float) -> Outcome:
    """Grade a sentence by the number that it puts in bold, or else by its only number."""
    given = tidy(answer)
    bold = [part for part in re.findall(r"\*\*(.+?)\*\*", answer) if leading_number(tidy(part))]
    if len(bold) == 1 and tidy(bold[0]) != given:
        return _number(expected, gold, bold[0], tolerance)
    numbers = numbers_in(given)
    if not numbers or re.search(r"\d,\d\d?\b", given):
        return "open"
    if not any(same_number(expected, number) for number in numbers):
        return "open" if words.spells_a_number(given) else Decided(False, "number")
    only = _only(numbers)
    return Decided(True, "number") if only and expected.label in ("", "%", only.label) else "open"


def appears_in(gold: str, text: str) -> bool:
    """Whether the gold is anywhere in the text, as an answer or not."""
    expected, said = tidy(gold[:LONGEST]), tidy(text)
    if (number := leading_number(expected)) and number.is_plain:
        return any(same_number(number, found) for found in numbers_in(said))
    return bool(re.search(rf"(?<!\w){re.escape(expected)}(?!\w)", said))


def lacks_a_number(gold: str, text: str) -> bool:
    """Whether the gold is a number, and the text has no number and is no option's letter."""
    wanted = leading_number(tidy(gold[:LONGEST])) is not None
    return wanted and not (re.search(r"\d|\A\W*[A-J]\W*\Z", text) or words.spells_a_number(text))
