"""Brings LaTeX and typed mathematics to one spelling, since replies use one and thinking the other.

It forgets more than grading may, such as fonts and units, so it serves only for searching.
"""

import re
import unicodedata
from fractions import Fraction

from rg_local.answers.normalize import NUMBER, Value, number_of, plain, value_of
from rg_local.answers.option_texts import right_side

_TIMES_TEN_TO = r"[eE]| ?[*x] ?10\^"
_POWER = r"[-+]?\d{1,2}(?!\d)"
NUMERAL = re.compile(rf"(?<![\w.^/√]){NUMBER}(?:(?:{_TIMES_TEN_TO})(?:{_POWER}|\({_POWER}\)))?")
"""A number that stands by itself in typed text, with any power of ten."""

_GREEK = """alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau
phi chi psi omega"""
_SIGNS = {
    spell(name): unicodedata.lookup(f"GREEK {case} LETTER {name.replace('lambda', 'lamda')}")
    for name in _GREEK.split()
    for case, spell in (("SMALL", str.lower), ("CAPITAL", str.title))
} | {"hbar": "ħ", "infty": "∞", "infinity": "∞"}
_SIGN = re.compile(rf"(?:\\(?:var)?|\b)({'|'.join(_SIGNS)})(?![A-Za-z])")
_VARIANTS = str.maketrans("µϵϕϑ₀₁₂₃₄₅₆₇₈₉", "μεφθ0123456789")
_GROUP = r"\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}"
_COMMANDS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (rf"\\(?:math(?:cal|scr|bb|frak|it|sf)|boldsymbol|vec|hat|operatorname) ?{_GROUP}", r"\1"),
        (r"\\(sin|cos|tan|cot|ln|log|exp)(?![a-z])", r"\1"),
        (r"\\ell\b", "l"),
        (r"\\pm\b", "±"),
        (r"\\leq?\b", "≤"),
        (r"\\geq?\b", "≥"),
        (r"\\sqrt ?\{([^{}]*[^\w{}][^{}]*)\}", r"√(\1)"),
        (r"\^\{(\w+[-+/][^{}]+)\}", r"^(\1)"),
    ]
]
_FRACTION = re.compile(rf"\\[dt]?frac ?{_GROUP} ?{_GROUP}")
_QUANTITY = re.compile(rf"({NUMERAL.pattern}) (?:[A-Za-zμΩÅ]++(?:\^-?\d)?[ /*]*)+")
_WRITTEN_UNIT = re.compile(r"(?<=[\w}])(?:\\[,; ]| )*\\(?:text|mathrm)\{ [^{}]*\}\Z")


def typed(text: str) -> str:
    """Rewrite a sentence or an answer as it would be typed without LaTeX."""
    if not text.isascii():
        text = text.translate(_VARIANTS)
    text = _SIGN.sub(lambda name: _SIGNS[name[1]], text)
    if "\\" in text or "{" in text:
        text = _FRACTION.sub(_divided, text)
        for pattern, replacement in _COMMANDS:
            text = pattern.sub(replacement, text)
    return plain(text).replace("sqrt(", "√(").replace("μ ", "μ")


def _divided(fraction: re.Match[str]) -> str:
    parts = (_FRACTION.sub(_divided, part).strip() for part in fraction.groups())
    return "/".join(part if re.fullmatch(r"-?[\w.]+", part) else f"({part})" for part in parts)


def skeleton(expression: str) -> str:
    """Drop spaces, signs of multiplication, and the brackets that hold no sum."""
    text, dropped = re.sub(r"[ *_]", "", expression).casefold(), 1
    while dropped:
        text, dropped = re.subn(r"\((-?[^-+,()]*)\)", r"\1", text)
    return text


def amount(numeral: str) -> Fraction | None:
    """The exact value of a match of `NUMERAL`."""
    digits, *power = re.split(_TIMES_TEN_TO, numeral)
    number = number_of(digits)
    return number * Fraction(10) ** int(power[0].strip("()")) if number and power else number


def comparable(value: Value | None) -> Value | None:
    """Reduce an expression to what the thinking would say: no left side, fonts or unit."""
    if not value or value.kind != "expression":
        return value
    text = typed(_WRITTEN_UNIT.sub("", right_side(value.written)))
    # Without the spacing of a unit, "2 m" may be twice a mass.
    has_unit = re.search(r"\\(?:text|mathrm|mu|Omega)|[μµΩ]", value.written)
    quantity = _QUANTITY.fullmatch(re.sub(r"(?<=\d)(?=[μΩ])", " ", text)) if has_unit else None
    if (bare := value_of(quantity[1] if quantity else text)) and bare.kind == "number":
        return Value("number", bare.canonical, value.written)
    return Value("expression", skeleton(text) or value.canonical, value.written)
