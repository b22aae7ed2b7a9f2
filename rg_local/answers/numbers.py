"""Reads plain numbers exactly, out of the notation around them. Pure functions over text."""

import re
from dataclasses import dataclass
from fractions import Fraction

_DIGITS = r"(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+"
_NUMBER = re.compile(
    rf"(?P<digits>[-+]?(?:{_DIGITS}))"
    r"(?:[eE](?P<e>[-+]?\d{1,3})(?!\d)"
    r"|\s*(?:\\times|\\cdot|[x*\u00d7\u00b7])\s*10\^[{(]?(?P<power>[-+]?\d{1,3})(?!\d)[})]?)?"
)
_FULL_WIDTH = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
_SUPERSCRIPT = re.compile("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+")
# A label begins with a word or a common unit. Other short runs of letters are algebra.
_LABEL = re.compile(
    r"\s*(%|°[CF]?)?"
    r"(\s+([A-Za-z]{3,}|[mgshlLNJWVK]|[kcmn][mglLJWV]|[KMGT]B|ft|in|hr|lb|oz|yd|mi|Hz|eV|dB|sq"
    r"|[\u0400-\u1fff\u3040-\ud7af]+)\b(\^\{?[23]\}?)?([ /'-]+[^\W\d_]+)*)?"
)


FLOAT_ERROR = Fraction(1, 10**13)
"""The relative error that a few operations on doubles can leave."""


def is_computed(value: Fraction) -> bool:
    """Whether the value is a decimal of 15 to 17 digits, as a program prints a double."""
    if value.denominator == 1 or not 1e-300 < abs(value) < 1e9:
        return False
    return Fraction(f"{float(value):.14g}") != value and Fraction(repr(float(value))) == value


@dataclass(frozen=True)
class Number:
    """An exact number that was read from text, with the text that follows it."""

    value: Fraction
    suffix: str
    """The text after the number, including any space before it."""

    @property
    def is_plain(self) -> bool:
        """Whether what follows is at most a label, as in "540 meters", and no algebra."""
        return bool(_LABEL.fullmatch(self.suffix)) and not re.match(
            r"\s*(sin|cos|tan|log)", self.suffix
        )

    @property
    def label(self) -> str:
        """The suffix, normalised for comparison: "Degrees" is "°", and "apples" is "apple"."""
        label = re.sub(r"(?i)degrees?", "°", self.suffix).replace("percent", "%").strip()
        return re.sub(r"(?<=[a-z]{3})s\b", "", label.lower() if len(label) > 3 else label)

    @property
    def is_percentage(self) -> bool:
        return bool(re.match(r"\s*(%|percent)", self.suffix))


def tidy(text: str) -> str:
    """Strip an answer's formatting: emphasis, math delimiters, currency signs and spacing."""
    text = text.replace("\N{MINUS SIGN}", "-").replace("{,}", ",").replace("\\%", "%")
    text = re.sub(r"(?<!\d)\u2013(?=\d)", "-", text)
    text = _SUPERSCRIPT.sub(lambda power: f"^{{{_plain_digits(power[0])}}}", text)
    # Between two operands, ** is a power and not emphasis.
    text = re.sub(r"(?<=[\w)])\*\*(?=[\w(-])", "^", text)
    text = re.sub(r"\\\$|[$€£]|\*\*|\\!|\\displaystyle", "", text)
    text = re.sub(r"(?<!\\)\\[()\[\]]", "", text)
    text = re.sub(r"(?<=\d)\\,(?=\d{3}\b)", "", text)
    text = re.sub(r"\^\s*\{?\\circ\}?", "°", text)
    text = re.sub(
        r"\\(?:text(?:bf|rm|normal|it|sf|tt|up)?|mbox|mathrm)\s*\{((?:[^{}]|\{[^{}]*\})*)\}",
        r" \1",
        text,
    )
    text = re.sub(r"\\mathbf\s*\{([^{}]*)\}", r"\1", text)
    text = re.sub(r"(?<!\\)\\[,;: ]|~|\\quad", " ", text)
    return _english_number(" ".join(text.translate(_FULL_WIDTH).split()).rstrip(".。 "))


def _plain_digits(superscript: str) -> str:
    return superscript.translate(str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789"))


def _english_number(text: str) -> str:
    """Rewrite a leading 1.234,5 or 1 234,5, which are unambiguous, with a decimal point."""
    grouped = r"-?[1-9]\d{0,2}(( \d{3})+([.,]\d+)?|(\.\d{3})+,\d+|(\.\d{3}){2,})"
    if not (match := re.match(rf"{grouped}(?=\Z| [A-Za-z])", text)):
        return text
    number = match[0].replace(" " if " " in match[0] else ".", "").replace(",", ".")
    return number + text[match.end() :]


def leading_number(text: str) -> Number | None:
    """Parse the number that tidied text begins with, after any "x =" or "about"."""
    text = re.sub(
        r"\A(?:[A-Za-z]\w{0,3}\s*)?(?:=|≈|\\approx)\s*|\A(?:about|approximately) ", "", text
    )
    match = _NUMBER.match(text)
    return _number(match, text) if match else None


def numbers_in(sentence: str) -> list[Number]:
    """Find every number that stands by itself in tidied text, unlike the 2 of CO2."""
    found = [m for m in _NUMBER.finditer(sentence) if _stands_alone(m, sentence)]
    return [_number(match, sentence) for match in found]


def _stands_alone(match: re.Match[str], text: str) -> bool:
    before = text[max(0, match.start() - 1) : match.start()]
    return not (before.isascii() and before.isalpha() and match[0][0] not in "+-")


def _number(match: re.Match[str], text: str) -> Number:
    exponent = int(match["e"] or match["power"] or 0)
    value = Fraction(match["digits"].replace(",", "")) * Fraction(10) ** exponent
    return Number(value, text[match.end() :])


def same_number(gold: Number, answer: Number) -> bool:
    """Whether two numbers are exactly equal, but for the rounding of a gold that was computed.

    If just one is a percentage, 50% is both 50 and 0.5.
    """
    if gold.is_percentage == answer.is_percentage:
        return abs(gold.value - answer.value) <= is_computed(gold.value) * FLOAT_ERROR * abs(
            gold.value
        )
    percentage, plain = (gold, answer) if gold.is_percentage else (answer, gold)
    return plain.value in (percentage.value, percentage.value / 100)
