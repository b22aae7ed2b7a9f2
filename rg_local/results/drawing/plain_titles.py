"""Spells a title's LaTeX as plain text, for pictures, which typeset nothing."""

import re

from rg_local.traces.formulas import Formula, replace_formulas
from rg_local.util.errors import one_line

_FRACTION = re.compile(r"\\[dt]?frac\{([^{}]+)\}\{([^{}]+)\}")
_ONE_TOKEN = re.compile(r"\d+|[A-Za-z]|\\[A-Za-z]+|√\w")
_REWRITES = (
    (r"\\(?:left|right|displaystyle)\b|\\[,;!]", ""),
    (r"\\(?:text\w*|math(?:rm|bf|bb|cal)|operatorname|boxed) ?\{([^{}]*)\}", r"\1"),
    (r"(\\[dt]?frac) ?(\d)(\d)", r"\1{\2}{\3}"),
    (r"\\[dt]?binom\{([^{}]+)\}\{([^{}]+)\}", r"C(\1, \2)"),
    (r"\\not ?\\equiv\b", "≢"),
    (r"\\not ?=", "≠"),
    (r"\\(log|ln|exp|sin|cos|tan)\{([^{}]+)\}", r"\1(\2)"),
    (r"\^\{?\\circ\}?", "°"),
    (r"\\pmod\{([^{}]+)\}", r"(mod \1)"),
    (r"\\sqrt\{(\d+|\w)\}(?!\w)", r"√\1"),
    (r"\\sqrt\{([^{}]+)\}", r"√(\1)"),
    (r"([_^])\{(\w)\}(?!\w)", r"\1\2"),
    (r"([_^])\{([^{}]+)\}", r"\1(\2)"),
)
_ACCENTS = {"overline": "\u0305", "bar": "\u0305", "hat": "\u0302", "vec": "\u20d7"}
_ACCENTS |= {"dot": "\u0307", "ddot": "\u0308", "tilde": "\u0303"}
_ACCENTED = re.compile(rf"\\({'|'.join(_ACCENTS)})\{{(\w+)\}}")
# Without its braces, any other command that has an argument would mean another thing.
_TOO_INVOLVED = re.compile(
    r"\\[A-Za-z]+\{|\\(?:not|[dt]?frac|sqrt|[dt]?binom|bar)\b|\\\w*frac\d|[_^](?:\{|\Z)"
)


def plain_title(title: str) -> str:
    """Rewrite a title's formulas, as in 1/2 for a fraction. One that is too involved stays."""
    return one_line(replace_formulas(title, _spelled))


def _spelled(formula: Formula) -> str:
    text, before = formula.latex, ""
    # Each round rewrites the innermost commands.
    while text != before:
        before = text
        for pattern, replacement in _REWRITES:
            text = re.sub(pattern, replacement, text)
        text = _ACCENTED.sub(lambda m: "".join(c + _ACCENTS[m[1]] for c in m[2]), text)
        text = _FRACTION.sub(_with_slash, text)
    if _TOO_INVOLVED.search(text):
        return formula.source
    text = re.sub(r"(?<!\\)[{}]", "", re.sub(r"\\[A-Za-z]+", _symbol, text))
    return re.sub(r"\\([{}%$_])", r"\1", text).strip()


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
    opens = re.search(r"(?:\A|[-+=<>({,])\s*\Z", before)
    stands_alone = opens and re.match(r"\s*(?:\Z|[-+=<>)},.])", after)
    return text if stands_alone else f"({text})"
