"""Reads a row's value by the name that a user gives, and filters rows by such values."""

import difflib
import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import filterfalse
from typing import Any, Self

from rg_local.results.measures import Measure
from rg_local.results.row import Row
from rg_local.util.errors import RgLocalError, one_line

OWN = ("id", "problem_id", "model", "condition", "status", "correct", "truncated", "looping")
_BOOLEANS = {"true": 1, "false": 0}
_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}


def as_names(given: str | Iterable[str]) -> list[str]:
    """One name or several, as a list with no repeats."""
    names = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    if not all(isinstance(name, str) for name in names):
        raise RgLocalError(f"Give a string or a list of strings, not {one_line(repr(given), 80)}.")
    return list(dict.fromkeys(names))


def as_number(value: object) -> float | None:
    """A finite number, also from a boolean or from text, as a CSV file has it. Otherwise None."""
    if isinstance(value, str):
        value = _BOOLEANS.get(value.strip().lower(), value)
    try:
        number = float(value) if isinstance(value, str | int | float) else math.nan
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def as_label(value: object) -> str | None:
    """A value as the name of a group. 100 and 100.0 are one group."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and re.fullmatch(r"\d+\.0", value):
        return value.removesuffix(".0")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return None if value in (None, "") else str(value)


class Columns:
    """Our own columns, the measures and the metadata fields, which a run tells of row by row."""

    def __init__(self, measures: Sequence[Measure]) -> None:
        self._measures = {measure.name for measure in measures}
        self._fields: set[str] = set()
        self.cautions: list[str] = []

    def is_metadata(self, name: str) -> bool:
        """Whether a name is none of ours. `metadata.NAME` reaches a field whose name is."""
        return name not in (*OWN, "tokens") and name not in self._measures

    def value(self, row: Row, name: str) -> object:
        """The row's value, or None. `correct` is as accuracy counts it."""
        if name in self._measures:
            return row.measures.get(name)
        if not self.is_metadata(name):
            return getattr(row, "counted_correct" if name == "correct" else name)
        return row.metadata.get(name, row.metadata.get(name.removeprefix("metadata.")))

    def see(self, row: Row) -> None:
        """Learn a row's metadata fields."""
        self._fields.update(row.metadata)

    def caution_if_field(self, name: str) -> None:
        """Say so if a name of ours is one of the input's columns too."""
        if name in self._fields:
            self.cautions.append(
                f"{name} is rg-local's own here. For the input's column, give metadata.{name}."
            )

    def check(self, names: Sequence[str]) -> None:
        """After all rows were read, refuse a name that none of them had."""
        for name in filterfalse(self.is_metadata, names):
            self.caution_if_field(name)
        for name in filter(self.is_metadata, names):
            if not self._fields & {name, name.removeprefix("metadata.")}:
                known = [*OWN, "tokens", *self._measures, *self._fields]
                close = difflib.get_close_matches(name, known, n=1)
                fields = one_line(", ".join(sorted(self._fields))) or "none"
                raise RgLocalError(
                    f"There is no measure or column {one_line(name, 80)!r}. "
                    + (f"Did you mean {one_line(close[0])}? " if close else "")
                    + f"The metadata fields are: {fields}. docs/measures.md lists the measures."
                )


@dataclass(frozen=True)
class Filter:
    """A condition such as `repeated_share<0.3` or `subject=law`."""

    name: str
    sign: str
    wanted: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read NAME, an operator and a value."""
        match = re.fullmatch(rf"\s*([^<>=!]+?)\s*({'|'.join(_OPERATORS)})\s*(.*?)\s*", text, re.S)
        if not match or not match[3] or (match[2][0] in "<>" and as_number(match[3]) is None):
            raise RgLocalError(
                f"Cannot read the condition {one_line(text, 80)!r}. Write it in quotes, as in "
                '"repeated_share<0.3" or "subject=law". Only numbers have < and >.'
            )
        return cls(match[1], match[2], match[3].strip("\"'"))

    def holds(self, value: object) -> bool:
        """Whether a value passes. A missing one passes only `!=`."""
        compare, is_order = _OPERATORS[self.sign], self.sign[0] in "<>"
        number, wanted = _exact(value), _exact(self.wanted)
        # Two texts can spell one number and still differ, as the versions 3.1 and 3.10 do.
        is_text = isinstance(value, str) and not {value.lower(), self.wanted.lower()} & {*_BOOLEANS}
        if number is not None and wanted is not None and (is_order or not is_text):
            return compare(number, wanted)
        return not is_order and compare(as_label(value), as_label(self.wanted))


def _exact(value: object) -> Decimal | None:
    """Like `as_number`, but a long integer such as an id keeps every digit."""
    if (number := as_number(value)) is None:
        return None
    is_boolean = str(value).strip().lower() in _BOOLEANS
    return Decimal(number) if is_boolean else Decimal(str(value).strip())


def filtered(
    rows: Iterable[Row],
    where: Sequence[str],
    columns: Columns,
    any_of: Mapping[str, Sequence[str]] = {},
) -> Iterator[tuple[int, Row]]:
    """Yield the position and the row of each trace that passes all conditions.

    `any_of` lists the values that a column may have. A value that no trace has is an error.
    """
    filters = [Filter.parse(text) for text in where]
    has_effect = set()
    seen: dict[str, list[Any]] = {name: [] for name, wanted in any_of.items() if wanted}
    for position, row in enumerate(rows):
        columns.see(row)
        failed = [rule for rule in filters if not rule.holds(columns.value(row, rule.name))]
        has_effect.update(failed)
        if failed:
            continue
        for name, values in seen.items():
            values.append(columns.value(row, name))
        if all(columns.value(row, name) in any_of[name] for name in seen):
            yield position, row
    columns.check([rule.name for rule in filters])
    for name, values in seen.items():
        if unknown := [wanted for wanted in any_of[name] if wanted not in values]:
            known = one_line(", ".join(filter(None, dict.fromkeys(values)))) or "none"
            raise RgLocalError(f"No trace has the {name} {unknown[0]!r}. There are: {known}.")
    columns.cautions += [
        f"Every trace passes the condition {one_line(text, 80)}."
        for text, rule in zip(where, filters, strict=True)
        if rule not in has_effect
    ]
