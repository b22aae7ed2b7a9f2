"""Compares measured quantities across units, with pint."""

import functools
import re
from typing import Any

from rg_local.grading.numbers import Number

# pint evaluates what it is given, so it gets only names and small powers.
_FACTOR = r"[^\W\d_]{1,20}(?:\^-?\d)?"
_UNIT = re.compile(rf"/?{_FACTOR}(?:\s*[*/ ]\s*{_FACTOR}){{0,4}}")
_SPELLINGS = (
    (r"(?:°|degrees?)\s*(?:C|Celsius)\b", "degC"),
    (r"(?:°|degrees?)\s*(?:F|Fahrenheit)\b", "degF"),
    (r"\\(?:mu|micro)\s*", "u"),
    (r"\s*\\Omega", "ohm"),
    (r"\\AA", "angstrom"),
    (r"\\cdot|·", "*"),
    (r"/\s*\(\s*(\w+)[\s*]+(\w+)\s*\)", r"/\1/\2"),
    (r"\s*\^\s*\{(-?\d)\}", r"^\1"),
)


@functools.cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def is_measured(gold: Number, answer: Number | None) -> bool:
    """Whether the gold has a physical unit, unlike a count, an angle or a percentage."""
    # "2m" is algebra, unless the answer is written as "2 m".
    spaced = any(re.match(r"\s|°|\\|[^\W\d_]{2}|\w/", n.rest) for n in (gold, answer or gold))
    return bool(gold.rest) and spaced and _unit(gold) is not None


def _unit(number: Number) -> Any | None:
    text = number.rest
    for spelling, name in _SPELLINGS:
        text = re.sub(spelling, name, text)
    if not _UNIT.fullmatch(text := text.strip()):
        return None
    try:
        unit = _registry().parse_units(text)
    except Exception:  # pint raises many kinds, not all of them its own.
        return None
    return None if unit.dimensionless else unit


def same_quantity(gold: Number, answer: Number, tolerance: float) -> bool | None:
    """An answer with no unit is taken in the gold's. None if its unit cannot be read."""
    import pint

    gold_unit = _unit(gold)
    unit = _unit(answer) if answer.rest.strip() else gold_unit
    if unit is None:
        return None
    try:
        expected = float(gold.value)
        given = _registry().Quantity(float(answer.value), unit).to(gold_unit).magnitude
    except pint.DimensionalityError:
        return False
    except (pint.PintError, OverflowError):
        return None
    return bool(abs(given - expected) <= (tolerance + 1e-12) * abs(expected))
