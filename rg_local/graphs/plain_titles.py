"""Spells a title's LaTeX as plain text, for pictures, which typeset nothing."""

import re

from rg_local.util.errors import one_line

_FORMULA = re.compile(r"\\\((.+?)\\\)|(?<![\w$])\$(?=[^\s\d]|\d+[^\s$]*\$)([^$]*[^\s$])\$(?!\d)")
_REWRITES = (
    (r"\\(?:left|right|text\w*|math(?:rm|bf|bb|cal)|boxed|overline)\b|\\[,;!]", ""),
    (r"\\sqrt\{(\w+)\}", r"√\1"),
    (r"\\sqrt\{([^{}]+)\}", r"√(\1)"),
    (r"([_^])\{(\w)\}", r"\1\2"),
    (r"([_^])\{([^{}]+)\}", r"\1(\2)"),
    (r"\\[dt]?frac\{([^{}]+)\}\{([^{}]+)\}", r"{\1}/{\2}"),
    (r"\{([^{}]*[-+ /][^{}]*)\}(?=/)|(?<=/)\{([^{}]*[-+ /][^{}]*|\d+[a-zA-Z√][^{}]*)\}", r"(\1\2)"),
)


def plain_title(title: str) -> str:
    """Rewrite a title's formulas, as in 1/2 for a fraction. One that is too involved stays."""
    return one_line(_FORMULA.sub(_spelled, title))


def _spelled(formula: re.Match[str]) -> str:
    text = formula[1] or formula[2]
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    if re.search(r"\\(?:[dt]?frac|sqrt|[dt]?binom|begin)|[_^]\{", text):
        return formula[0]  # Dropping these braces would change the meaning.
    text = re.sub(r"(?<!\\)[{}]", "", re.sub(r"\\[A-Za-z]+", _symbol, text))
    return re.sub(r"\\([{}%$])", r"\1", text).strip()


def _symbol(command: re.Match[str]) -> str:
    from latex2mathml.symbols_parser import convert_symbol  # It reads a large table.

    code = convert_symbol(command[0])
    return chr(int(code, 16)) if code else command[0][1:]
