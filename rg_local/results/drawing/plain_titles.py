"""Spells a title's LaTeX as plain text, for pictures, which typeset nothing."""

import re

from rg_local.traces.formulas import Formula, replace_formulas
from rg_local.util.errors import one_line

_FRACTION = re.compile(r"\\[dt]?frac\{([^{}]+)\}\{([^{}]+)\}")
_ONE_TOKEN = re.compile(r"\d+|[A-Za-z]|\\[A-Za-z]+|√\w")
_REWRITES = (
    (r"\\(?:left|right|text\w*|math(?:rm|bf|bb|cal)|boxed)\b|\\[,;!]", ""),
    (r"\\pmod\{([^{}]+)\}", r"(mod \1)"),
    (r"\\sqrt\{(\d+|\w)\}(?!\w)", r"√\1"),
    (r"\\sqrt\{([^{}]+)\}", r"√(\1)"),
    (r"([_^])\{(\w)\}(?!\w)", r"\1\2"),
    (r"([_^])\{([^{}]+)\}", r"\1(\2)"),
)
# Without its braces, any other command that has an argument would mean another thing.
_TOO_INVOLVED = re.compile(
    r"\\[A-Za-z]+\{|\\(?:not|[dt]?frac|sqrt|[dt]?binom|bar)\b|\\\w*frac\d|[_^](?:\{|\Z)"
)


def plain_title(title: str) -> str:
    """Rewrite a title's formulas, as in 1/2 for a fraction. One that is too involved stays."""
    return one_line(replace_formulas(title, _spelled))


def _spelled(formula: Formula) -> str:
    text = formula.latex
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    text = _FRACTION.sub(_with_slash, text)
    if _TOO_INVOLVED.search(text):
        return formula.source
    text = re.sub(r"(?<!\\)[{}]", "", re.sub(r"\\[A-Za-z]+", _symbol, text))
    return re.sub(r"\\([{}%$])", r"\1", text).strip()


def _symbol(command: re.Match[str]) -> str:
    from latex2mathml.symbols_parser import convert_symbol  # It reads a large table.

    code = convert_symbol(command[0])
    return chr(int(code, 16)) if code else command[0][1:]


def _with_slash(fraction: re.Match[str]) -> str:
    text = "/".join(
        part if _ONE_TOKEN.fullmatch(part) else f"({part})" for part in fraction.groups()
    )
    before, after = fraction.string[: fraction.start()], fraction.string[fraction.end() :]
    if before[-1:].isdigit() and re.fullmatch(r"\d+/\d+", text):
        return f" {text}"  # A mixed number.
    opens = re.search(r"(?:\A|[-+=<>(,])\s*\Z", before)
    stands_alone = opens and re.match(r"\s*(?:\Z|[-+=<>),.])", after)
    return text if stands_alone else f"({text})"
