"""Compares measured quantities across units, with pint."""

import functools
import re
from typing import Any

from rg_local.answers.numbers import Number

# pint evaluates what it is given, so it gets only names and small powers.
_FACTOR = r"[^\W\d_]{1,20}(?:\^-?\d)?"
_UNIT = re.compile(rf"/?{_FACTOR}(?:\s*[*/ ]\s*{_FACTOR}){{0,4}}")
_SPELLINGS = (
    (r"(?:°|degrees?)\s*(?:C|Celsius)\b", "degC"),
    (r"(?:°|degrees?)\s*(?:F|Fahrenheit)\b", "degF"),
    (r"\\(?:mu|micro)\s*", "u"),
    (r"\s*\\Omega", "ohm"),
    (r"\A\s*°\s*\Z", "degree"),
    (r"\bNm\b", "N*m"),
    (r"\\AA", "angstrom"),
    (r"\\cdot|·", "*"),
    (r"/\s*\(\s*(\w+)[\s*]+(\w+)\s*\)", r"/\1/\2"),
    (r"\s*\^\s*\{(-?\d)\}", r"^\1"),
    (r"\b(k?m)s\^-", r"\1*s^-"),
)


@functools.cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def is_measured(gold: Number, answer: Number | None) -> bool:
    """Whether the gold has a physical unit, unlike a count, a percentage or degrees of angle."""
    # "2m" is algebra, unless the answer is written as "2 m".
    spaced = any(re.match(r"\s|°|\\|[^\W\d_]{2}|\w/", n.suffix) for n in (gold, answer or gold))
    unit = _unit(gold) if gold.suffix and spaced else None
    return unit is not None and (not unit.dimensionless or str(unit) == "radian")


def _unit(number: Number) -> Any | None:
    text = number.suffix
    for spelling, name in _SPELLINGS:
        text = re.sub(spelling, name, text)
    if not _UNIT.fullmatch(text := text.strip()):
        return None
    try:
        unit = _registry().parse_units(text)
        unit.dimensionality  # noqa: B018 (it raises for some units that parse, such as dB/km)
    except Exception:  # pint raises many kinds, not all of them its own.
        return None
    return unit


def same_quantity(gold: Number, answer: Number, tolerance: float) -> bool | None:
    """Whether two quantities agree within a relative tolerance, or None if that is in doubt.

    An answer with no unit is taken to be in the gold's unit.
    """
    import pint

    gold_unit = _unit(gold)
    unit = _unit(answer) if answer.suffix.strip() else gold_unit
    if str(gold_unit).startswith("degree_") and answer.suffix.strip() in ("C", "F", "°"):
        unit = (
            _registry().Unit(f"deg{answer.suffix.strip()}")
            if "°" not in answer.suffix
            else gold_unit
        )
    # pint counts a turn as 2 pi and a hertz as 1 per second, which is not how people convert them.
    if unit is None or (
        "hertz" in f"{unit}{gold_unit}" and re.search("radian|revolution", f"{unit}{gold_unit}")
    ):
        return None
    try:
        expected = float(gold.value)
        given = _registry().Quantity(float(answer.value), unit).to(gold_unit).magnitude
    except pint.DimensionalityError:
        return False
    except (pint.PintError, OverflowError):
        return None
    error, scale = abs(given - expected), abs(expected)
    if error <= 1e-9 * (scale or abs(float(answer.value))):
        return True
    if error > (tolerance + 1e-12) * scale:
        return False
    # "365 days" may be a count, which must be exact, as well as a measurement.
    counted = gold.value.denominator == 1 and re.match(r"\s*[a-z]{3,}s\b", gold.suffix)
    return None if counted else True
