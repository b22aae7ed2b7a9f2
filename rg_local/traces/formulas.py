"""Finds the LaTeX formulas in a text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

# No formula may hold its own opening mark, so one that is never closed costs linear time.
DELIMITED = (
    r"\\\[(?P<display>(?:[^\\]|\\[^\[\]]){0,3000}+)\\\]"
    r"|\\\((?P<inline>(?:[^\\]|\\[^()]){0,1000}+)\\\)"
    r"|\$\$(?P<dollars>[^$]{1,3000}+)\$\$"
    # Prices are no formula: in "$5. He has $3", a space precedes the second sign.
    r"|\$(?=\S)(?P<dollar>[^$\n]{1,300}+)(?<=\S)\$(?!\d)"
)
"""The sentence splitter scans for this too, so a change needs a new `METHOD` in its stages."""

_FORMULA = re.compile(
    rf"{DELIMITED}|\$ (?P<padded>[^$\n]{{1,300}}) \$"
    r"|(?P<environment>\\begin\{(?P<name>(?:align|equation|gather|cases|array|\w?matrix)\w*\*?)\}"
    r"(?s:.){0,3000}?\\end\{(?P=name)\})"
    r"|(?P<boxed>\\boxed\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,200}\}){0,200}\}){1,200}\})"
)
# The text between two prices: "2 for each and 3", "20. It is 5", "35+", or " and then ".
_BETWEEN_PRICES = re.compile(
    r" ?\d[^\\]*(?:\s[a-z]{3}|\s(?:is|to|or|of|in)\s|[.?]\s+[A-Z])[^\\]*|[^\\]*[^\\^_][-=+*/(] ?"
    r"| [^\\]*\b[a-z]{3,} [a-z]{3}[^\\]*"
)


@dataclass(frozen=True)
class Formula:
    """One formula, with its place in the text."""

    start: int
    end: int
    source: str
    """As it is written, with its delimiters."""
    latex: str
    is_displayed: bool


def find_formulas(text: str) -> Iterator[Formula]:
    """Yield each formula that is delimited, boxed or a mathematical environment."""
    position = 0
    while match := _FORMULA.search(text, position):
        kind = match.lastgroup or ""
        if kind in ("dollar", "padded") and _is_money(match):
            position = match.start() + 1
            continue
        is_displayed = kind in ("display", "dollars", "environment")
        yield Formula(*match.span(), match[0], match[kind], is_displayed)
        position = match.end()


def replace_formulas(text: str, replacement: Callable[[Formula], str]) -> str:
    """Put other text in the place of each formula."""
    pieces, position = [], 0
    for formula in find_formulas(text):
        pieces += [text[position : formula.start], replacement(formula)]
        position = formula.end
    return "".join([*pieces, text[position:]])


def _is_money(match: re.Match[str]) -> bool:
    """Whether two dollar signs are escaped, follow an amount, or have prose between them."""
    before, between = match.string[max(match.start() - 1, 0) : match.start()], match[0][1:-1]
    return bool(
        re.fullmatch(r"[\\A-Za-z0-9$]", before)
        or between.endswith("\\")
        or match.string.startswith("<<", match.end())  # GSM8K's "$<<2*3=6>>6"
        or _BETWEEN_PRICES.fullmatch(between)
    )
