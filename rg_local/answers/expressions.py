"""Prepares a gold and an answer for math-verify, where they are mathematics at all."""

import re
from dataclasses import dataclass

from rg_local.answers.numbers import FLOAT_ERROR, is_computed, leading_number, tidy
from rg_local.answers.words import has_words
from rg_local.traces.formulas import find_formulas

_LABEL = re.compile(
    r"(?<=\S)(?:\s|\\[, ])*\\(?:text(?:normal|rm|it)?|mbox)\{([ A-Za-z/]+)\}(\^\{?\d\}?)?$"
)
# Times and dates, which math-verify would work out.
_NOT_ALGEBRA = re.compile(r"\d:\d\d\b|\b\d{4}-\d\d-\d\d\b|\d/\d\d?/\d{4}")
# math-verify often misses that these are equal to something written in another way.
_SHAKY = re.compile(r"%|\\circ|°|\\in\b|\\le|\\ge|[<>≤≥π]|\^\{?\\text|\\begin|\d \d|\d[kKM]\Z")
_DECIMAL_COMMA = re.compile(r"-?\d+(,|\{,\})\d+")
_NAME = re.compile(r"[A-Za-z]\w+")
_BASE = re.compile(r"\d_\{?(\d+)")


@dataclass(frozen=True)
class Mathematics:
    """A gold and an answer as expressions that math-verify can compare."""

    gold: str
    answer: str
    conclusive: bool
    """Whether finding no equality shows that the answer is wrong."""
    relative_error: float = 0
    """How far two numbers may differ, if a program computed one of them."""


def as_mathematics(gold: str, answer: str) -> Mathematics | None:
    """Extract the two expressions, or return None if algebra cannot compare them."""
    if _is_sentence(answer):
        # It can be used only if all of its mathematics is in one formula.
        formulas = list(find_formulas(answer))
        if len(formulas) != 1 or re.search(r"\d", answer.replace(formulas[0].source, "")):
            return None
        answer = formulas[0].latex
    (expected, gold_label), (given, answer_label) = _bare(gold), _bare(answer)
    if any(has_words(tidy(text)) or _NOT_ALGEBRA.search(text) for text in (expected, given)):
        return None
    bases = set(_BASE.findall(expected)), set(_BASE.findall(given))
    if (gold_label and answer_label and gold_label != answer_label) or (
        all(bases) and bases[0] != bases[1]
    ):
        return None
    shaky = any(_SHAKY.search(text.replace("\\left", "")) for text in (expected, given))
    decimal_comma = any(
        _DECIMAL_COMMA.fullmatch(one) and "," not in other
        for one, other in ((expected, given), (given, expected))
    )
    rounded_measurement = gold_label and "." in gold + answer
    # Fe, H2O and sp3 parse as algebra, and are not.
    # It reads a logarithm with no base as decimal, and a program's is natural.
    has_bare_log = re.search(r"log(?!\s*_)", expected + given)
    doubts = (shaky, has_bare_log, decimal_comma, rounded_measurement, _NAME.fullmatch(expected))
    numbers = (leading_number(tidy(text)) for text in (gold, answer))
    has_float = any(number and number.is_plain and is_computed(number.value) for number in numbers)
    return Mathematics(expected, given, not any(doubts), float(FLOAT_ERROR) if has_float else 0)


def _is_sentence(text: str) -> bool:
    return has_words(re.sub(r"\\text\w*\{[^{}]*\}", "", text))


def _as_latex(text: str) -> str:
    """Rewrite mathematics as it is typed in plain text or in Python, such as pi/3 or exp(5)."""
    text = re.sub(r"\A(-?)(\d+) (\d+)/(\d+)\Z", r"\1(\2 + \\frac{\3}{\4})", text)
    text = re.sub(r"(?<![\\A-Za-z])pi\b|π", r"\\pi ", text)
    text = re.sub(r"(?:(?<![\\A-Za-z])sqrt|√)(?:\(([^()]*)\)|(\d+))", r"\\sqrt{\1\2}", text)
    return re.sub(r"(?<![\\A-Za-z])(exp|sin|cos|tan|ln|log)(?=\()", r"\\\1", text)


def _bare(text: str) -> tuple[str, str]:
    """Split a text into its expression and the label after it, such as a unit."""
    number = leading_number(tidy(text))
    if number and number.is_plain and number.label not in ("%", "°") and "=" not in text:
        # As a fraction, because math-verify would read 1e-9 as Euler's number minus nine.
        return f"\\frac{{{number.value.numerator}}}{{{number.value.denominator}}}", number.label
    text = re.sub(r"(?<=\\\\)\[[\d.]+\w\w\]", "", text)  # The spacing of a matrix's rows.
    text = re.sub(r"(?<![\w)])\*\*|\*\*(?![\w(-])|(?<!\\)(\$|\\[()\[\]])", "", text)
    text = re.sub(r"\\(?:mathrm|text)\{([ie])\}", r" \1", text.replace("\N{MINUS SIGN}", "-"))
    text = _as_latex(" ".join(text.split()).rstrip("."))
    label = _LABEL.search(text)
    return (text[: label.start()], label[1].strip().removesuffix("s")) if label else (text, "")
