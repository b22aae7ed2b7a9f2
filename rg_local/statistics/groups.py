"""The groups of a run: their order, and which of them are compared."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

from rg_local.results.columns import as_number
from rg_local.util.errors import RgLocalError, one_line

Group = tuple[str | None, ...]
"""A value for each of the columns that the run is grouped by."""

DEFAULT_COLUMNS = ("model", "condition")
MOST_FOR_ALL_PAIRS = 16
"""With more values in a column than this, each is compared with the first alone."""
FEWEST_FOR_TREND = 3

_NUMBERED = re.compile(
    r"(?:checkpoint|ckpt|(?:global.?)?step|epoch|iter(?:ation)?|level|temp(?:erature)?|budget)"
    r"[-_ =]?(?=\d)",
    re.I,
)
_LEVELS = {"easy": 0, "low": 0, "small": 0, "short": 0, "medium": 1}
_LEVELS |= {"hard": 2, "high": 2, "large": 2, "long": 2}
_SIZES = {None: 1, "k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}
_GRADED = re.compile(
    # The parts of a version such as v1.10 are whole numbers.
    r"(?P<number>(?<=v)\d+|(?<=\.)\d+|\d+(?:\.\d+)?(?:e-?\d{1,2}(?!\d))?)(?P<size>[kmbt](?![a-z]))?"
    rf"|(?<![a-z])(?P<level>{'|'.join(_LEVELS)})(?![a-z])"
)


@dataclass(frozen=True)
class GroupPair:
    """Two groups to compare, by their places, and the column in which they differ."""

    baseline: int
    other: int
    column: int | None
    """None if they differ in several."""


@dataclass(frozen=True)
class Grouping:
    """The columns that a run is grouped by, and its groups in the order of the tables."""

    columns: tuple[str, ...]
    groups: list[Group]

    @classmethod
    def of(cls, columns: Sequence[str], found: Iterable[Group]) -> Self:
        """Put the groups in a natural order, column by column."""
        groups = list(dict.fromkeys(found))
        orders = [
            {value: place for place, value in enumerate(in_natural_order(values))}
            for values in zip(*groups, strict=True)
        ]
        groups.sort(key=lambda group: [o[value] for o, value in zip(orders, group, strict=True)])
        return cls(tuple(columns), groups)

    def values_of(self, column: int) -> list[str | None]:
        """The different values of one column."""
        return list(dict.fromkeys(group[column] for group in self.groups))

    @property
    def curve(self) -> int | None:
        """The last column that is numeric and has enough values for a trend, if any is."""
        found = [
            column
            for column in range(len(self.columns))
            if len(numbers_of(self.values_of(column))) >= FEWEST_FOR_TREND
        ]
        return found[-1] if found else None

    def series(self, column: int) -> list[list[int]]:
        """The places of the groups, gathered into sets that differ in this column alone."""
        found: dict[Group, list[int]] = {}
        for place, group in enumerate(self.groups):
            found.setdefault(group[:column] + group[column + 1 :], []).append(place)
        return list(found.values())

    def pairs(self, baseline: str | None) -> list[GroupPair]:
        """Pair the groups that differ in one column, or only those with the baseline."""
        if baseline is not None:
            return list(self._with_baseline(*self._located(baseline)))
        found = [
            GroupPair(first, second, column)
            for column in range(len(self.columns))
            for places in self.series(column)
            for first, second in self._pairs_within(places, column)
        ]
        # Such as two models that each have a condition of their own.
        unpaired = set(range(len(self.groups))) - {g for p in found for g in (p.baseline, p.other)}
        return found + [GroupPair(0, place, None) for place in sorted(unpaired - {0})]

    def _pairs_within(self, places: list[int], column: int) -> Iterator[tuple[int, int]]:
        values = [self.groups[place][column] for place in places]
        shots = {place: style_and_shots(v)[1] for place, v in zip(places, values, strict=True)}
        is_long = len(places) > MOST_FOR_ALL_PAIRS and None in shots.values()
        if is_long or numbers_of(values):
            yield from ((places[0], place) for place in places[1:])
            return
        # Each style of prompt goes with zero-shot, and with the others at as many shots.
        for one, other in combinations(places, 2):
            if shots[one] == shots[other] or {shots[one], shots[other]} & {0, None}:
                yield (other, one) if shots[other] == 0 and shots[one] != 0 else (one, other)

    def _located(self, baseline: str) -> tuple[int, str]:
        named = [
            (column, value)
            for column, name in enumerate(self.columns)
            for value in filter(None, self.values_of(column))
            if baseline in (value, f"{name}={value}")
        ]
        if len(named) == 1:
            return named[0]
        if named:
            raise RgLocalError(
                f"Several columns have {baseline!r}. Give the baseline as COLUMN=VALUE."
            )
        known = ", ".join(dict.fromkeys(value for group in self.groups for value in group if value))
        raise RgLocalError(f"No group has the baseline {baseline!r}. There are: {one_line(known)}.")

    def _with_baseline(self, column: int, value: str) -> Iterator[GroupPair]:
        bases = [place for place, group in enumerate(self.groups) if group[column] == value]
        for places in self.series(column):
            own = [place for place in places if place in bases]
            if own:
                yield from (GroupPair(own[0], place, column) for place in places if place != own[0])
            elif len(bases) == 1:
                yield from (GroupPair(bases[0], place, None) for place in places)


def in_natural_order(values: Iterable[str | None]) -> list[str | None]:
    """Sort numbers by value, 1.5B before 14B, zero-shot first, and easy before hard.

    Names that are not alike but for their numbers keep the order of the input, which may be meant.
    """
    distinct = list(dict.fromkeys(values))
    if numbers := numbers_of(distinct):
        return sorted(distinct, key=lambda value: numbers.get(value or "", float("inf")))
    families: dict[str, int] = {}

    def key(value: str | None) -> tuple[bool, int, list[float]]:
        name = (value or "").lower()
        family = families.setdefault(_GRADED.sub("#", name), len(families))
        ranks = [
            _LEVELS[part["level"]]
            if part["level"]
            else float(part["number"]) * _SIZES[part["size"]]
            for part in _GRADED.finditer(name)
        ]
        return style_and_shots(value)[1] != 0, family, ranks

    return sorted(distinct, key=key)


def numbers_of(values: Iterable[str | None]) -> dict[str, float]:
    """Each value as a number, as of "200" or "step-200". It is empty unless all are numbers."""
    parsed = {v: as_number(_NUMBERED.sub("", v, count=1)) for v in values if v is not None}
    numbers = {value: number for value, number in parsed.items() if number is not None}
    return numbers if len(set(numbers.values())) == len(parsed) else {}


def style_and_shots(condition: str | None) -> tuple[str | None, int | None]:
    """Parse a condition's name, such as a study's `concise-3-shot`, into style and shot count.

    The usual other spellings are read too. Any other name gives (None, None).
    """
    name = (condition or "").strip()
    if re.fullmatch(r"(zero|0)[-_ ]?shot", name, re.I):
        return "zero-shot", 0
    if match := re.fullmatch(r"(?:(.+?)[-_ ]+)?(\d{1,3}|one)[-_ ]?shots?", name, re.I):
        return match[1] or "few-shot", int(match[2]) if match[2].isdigit() else 1
    if match := re.fullmatch(r"(minimal|concise|explanatory)[-_ ]?(\d{1,3})", name, re.I):
        return match[1], int(match[2])
    return None, None
