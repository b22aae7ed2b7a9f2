"""What the words around an answer say about it. Pure functions over tidied text."""

import re

_WORD = re.compile(
    r"(?<![\\A-Za-z{])(?!(?:sin|cos|tan|log|exp|sqrt)\b)[A-Za-z]{3,}"  # not a LaTeX command
    r"|[A-Z]{2}"  # a chemical formula or an abbreviation
    r"|[\u0400-\u1fff\u3040-\ud7af]"  # scripts that algebra does not use
)
_QUALIFIER = re.compile(
    r"(?<![\\a-z])(not|cannot|negative|minus|(more|less|fewer|greater) than|at (least|most)"
    r"|or (more|less|fewer)|lakhs?|crores?"
    r"|hundreds?|thousands?|[mb]illions?|trillions?|dozens?|hal(f|ves)|thirds?|quarters?"
    r"|fourths?|fifths?|tenths?|squared|cubed|factorial)\b|n't\b|[万亿千百¼½¾⅓⅔]",
    re.I,
)
_NUMBER_WORD = re.compile(
    r"\b(zero|none|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|half|hundred"
    r"|[a-z]{3,5}teen|(twen|thir|for|fif|six|seven|eigh|nine)ty)\b",
    re.I,
)


def has_words(text: str) -> bool:
    """Whether the text has natural-language words or abbreviations, and is not only algebra."""
    return bool(_WORD.search(text))


def is_qualified(text: str) -> bool:
    """Whether a word may change a number's value or take it back: "5 million", "not 5"."""
    return bool(_QUALIFIER.search(text))


def spells_a_number(text: str) -> bool:
    """Whether the text has a number written as an English word, such as "twelve"."""
    return bool(_NUMBER_WORD.search(text))
