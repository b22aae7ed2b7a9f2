"""Answers in one plain notation, so that they can be found in reasoning and counted as votes."""

import re
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from rg_local.answers import extract, words
from rg_local.answers.numbers import leading_number, numbers_in, tidy

NUMBER = r"-?(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?: ?/ ?\d+(?!\.\d))?"
LONGEST = 120

_LETTER = re.compile(r"(?:(?i:option|choice) )?\(?([A-J])(?:[.):,].*| \(.*| [-\u2013\u2014].*)?")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\\(?:left|right|boxed|big)\b", ""),
        (r"(?:\\?sqrt|√) ?(?:\{(\w+)\}|\((\w+)\)|(\d+))", r"√\1\2\3"),
        (r"\\[dt]?frac ?(?:\{(-?[\w.√]+)\}|(\d)) ?(?:\{([\w.√]+)\}|(\d))", r"\1\2/\3\4"),
        (r"\\[dt]?frac ?\{([^{}]+)\} ?\{([\w.√]+)\}", r"(\1)/\2"),
        (r"\\[dt]?frac ?\{([^{}]+)\} ?\{([^{}]+)\}", r"(\1)/(\2)"),
        (r"\\pi\b|\bpi\b", "π"),
        (r"\\(?:times|cdot)\b|[\u00d7\u00b7]", "*"),
        (r"\\approx\b", "≈"),
        (r"[{}]", ""),
    ]
]


@dataclass(frozen=True)
class Value:
    """An answer. Two are equal if they are the same letter, number or string of symbols."""

    kind: Literal["letter", "number", "expression"]
    canonical: str
    written: str = field(compare=False)

    @classmethod
    def of_number(cls, number: Fraction, written: str) -> "Value":
        """The value of an exact number, however it was written."""
        return cls("number", str(number), written)

    @property
    def latex(self) -> str:
        """As it was written, with the symbols of `plain` turned back into what the grader reads."""
        return re.sub(r"√(\d+|\w)", r"\\sqrt{\1}", self.written).replace("π", r"\pi ")


def plain(text: str) -> str:
    """Rewrite LaTeX as people type mathematics: 3/4 for a fraction, and √2 for a root."""
    text = tidy(text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def squeezed(text: str) -> str:
    """Drop what two spellings of one expression may differ in."""
    return re.sub(r"\((\w*[√π]?\w*)\)(?=/)", r"\1", re.sub(r"[ *]", "", text)).casefold()


def number_of(text: str) -> Fraction | None:
    """The exact value of a match of `NUMBER`, or None if it divides by 0 or is absurdly long."""
    top, _, bottom = text.replace(",", "").replace(" ", "").partition("/")
    if len(text) > LONGEST or (bottom and not int(bottom)):
        return None
    return Fraction(top) / int(bottom or 1)


def value_of(answer: str | None) -> Value | None:
    """Read an extracted answer or a gold. A sentence gives its one number, or else None."""
    if not answer or len(answer) > extract.LONGEST:
        return None
    text = plain(answer)
    if letter := _LETTER.fullmatch(text):
        return Value("letter", letter[1], letter[1])
    text = re.sub(r"\A[A-Za-z]\w? ?= ?(?=[^=]+\Z)", "", text)
    if re.fullmatch(NUMBER, text) and (exact := number_of(text)) is not None:
        return Value.of_number(exact, text)
    if (number := leading_number(text)) and number.is_plain:
        return Value.of_number(number.value, text)
    if not words.has_words(text) or len(text.split()) <= 3:
        fits = 0 < len(text) <= LONGEST
        return Value("expression", squeezed(text), answer.strip().rstrip(".")) if fits else None
    bold = " and ".join(re.findall(r"\*\*(.+?)\*\*", answer))
    found = {number.value for number in numbers_in(plain(bold)) or numbers_in(text)}
    if len(found) != 1:
        return None
    [only] = found
    return Value.of_number(only, str(only) if only.denominator == 1 else str(float(only)))
