"""Finds the words, numbers and expressions that a unit shares with earlier units.

A term's weight is its inverse document frequency within the trace, so no vocabulary is learned.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rg_local.judges.learned.arrays import Columns, Floats, Integers, find, sum_by

LATEST_MENTIONS = 16
"""A term joins a unit to its first mention and this many latest ones, so work is linear."""

_STEM = 6
_WORD = re.compile(r"(?<![\\a-z])[a-z]{2,}|[\u3040-\u9fff]|[^\W\d_a-z\u3040-\u9fff]{2,}")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3})")
_MARKUP = re.compile(r"\\(?:left|right|text|[dt]?frac|cdot|times|quad|[()\[\],;!])|[${}*]")
_SYMBOL = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+|\S")
_NOT_MATHEMATICS = re.compile(r"(?<![\\a-z])(?!sqrt|log|sin|cos|tan)[a-z]{3,}|[.,:;?]\s|[=≈<>≤≥\n]")
_SHORT_WORD = re.compile(r"\b(?:is|so|to|of|we|in|if|as|be|or|by|it|at|on)\b")
_LABEL = re.compile(r"\b(?:equation|eq|case|step|condition|option|point|part)s?\.? ?\(?(\d+)")


def words(text: str) -> list[str]:
    """Returns the stems of the words. A Chinese or Japanese character counts as a word."""
    return [word[:_STEM] for word in _WORD.findall(text)]


def phrases(text: str) -> list[str]:
    """Returns the pairs of consecutive words."""
    return [f"{first} {second}" for first, second in pairwise(words(text))]


def numbers(text: str) -> list[str]:
    """Returns the numbers, without separators of thousands."""
    return _NUMBER.findall(_THOUSANDS.sub("", text))


def expressions(text: str) -> list[str]:
    """Returns the runs of three mathematical symbols."""
    runs = []
    symbols: list[str] = []
    for symbol in _SYMBOL.findall(_MARKUP.sub(" ", text)):
        if len(symbol) > 2 and symbol.isalpha():
            symbols = []
            continue
        symbols.append(symbol)
        if len(symbols) >= 3:
            runs.append("".join(symbols[-3:]))
    return runs


def sides(text: str) -> list[str]:
    """Returns the whole sides of equations, and other stretches of mathematics between words."""
    pieces = _NOT_MATHEMATICS.split(_SHORT_WORD.sub("\n", _MARKUP.sub("", text)))
    return [side for piece in pieces if (side := piece.replace(" ", "").strip(".,:'-"))]


def markers(text: str) -> list[str]:
    """Returns a unit's first words, which parallel units share, and labels such as "case 2"."""
    first = words(text[:60])
    return [" ".join(first[:count]) for count in (1, 2, 3)] + _LABEL.findall(text)


KINDS: dict[str, Callable[[str], list[str]]] = {
    kind.__name__: kind for kind in (words, phrases, numbers, expressions, sides, markers)
}


@dataclass(frozen=True)
class Shared:
    """One row for each term that a target shares with a source."""

    keys: Integers
    """The target times the number of units, plus the source."""
    parts: Columns
    """What the term adds to each feature of the pair."""

    def totals(self, pair_keys: Integers) -> Columns:
        """Sums each feature over the terms of each of the given pairs, whose keys are sorted."""
        places, found = find(pair_keys, self.keys)
        return {
            name: sum_by(places[found], part[found], len(pair_keys))
            for name, part in self.parts.items()
        }


class TermIndex:
    """The mentions of one kind of term in a trace. A mention is a term in a unit."""

    def __init__(self, kind: str, question: str, units: Sequence[str]) -> None:
        """The question and the units are in lower case."""
        ids: dict[str, int] = {}
        terms: list[int] = []
        counts = []
        for unit in units:
            # Ordered by last occurrence, because a unit's result tends to come at its end.
            distinct = dict.fromkeys(reversed(KINDS[kind](unit)))
            terms += [ids.setdefault(term, len(ids)) for term in distinct]
            counts.append(len(distinct))
        term = np.array(terms, dtype=np.int64)
        asked = np.zeros(len(ids), dtype=bool)
        asked[[ids[name] for name in KINDS[kind](question) if name in ids]] = True
        frequency = np.bincount(term, minlength=len(ids))

        self.units = len(units)
        self.names, self.is_asked = list(ids), asked
        """Each distinct term, and whether the question has it."""
        self.term, self.unit = term, np.repeat(np.arange(len(units)), counts)
        """For each mention, its place in `names` and its unit."""
        self._unit_start = np.append(0, np.cumsum(counts))
        self._by_term = np.argsort(term, kind="stable")
        self._term_start = (np.cumsum(frequency) - frequency)[term]
        self._earlier = np.argsort(self._by_term) - self._term_start
        self._later = frequency[term] - self._earlier - 1
        self._asked = asked[term]
        self._lateness = 1 / (1 + np.arange(len(term)) - self._unit_start[self.unit])
        self._weight = np.log1p(len(units) / frequency[term]) ** 2 / np.log1p(len(units)) ** 2
        self._total = self._per_unit(self._weight) + 0.1

    def _per_unit(self, values: Floats) -> Floats:
        return sum_by(self.unit, values, self.units)

    def of_units(self) -> Columns:
        """Returns how many terms each unit has, how many are new, and how much they are reused."""
        is_new = (self._earlier == 0) & ~self._asked
        return {
            "weight": np.log1p(self._total),
            "new": self._per_unit(self._weight * is_new) / self._total,
            "asked": self._per_unit(self._weight * self._asked) / self._total,
            "reused": np.log1p(self._per_unit(np.log1p(self._later) * is_new)),
        }

    def shared(self, targets: range, latest: int = LATEST_MENTIONS) -> Shared:
        """Pairs each mention in the targets with earlier mentions of its term."""
        mentions = np.arange(self._unit_start[targets.start], self._unit_start[targets.stop])
        counts = np.minimum(self._earlier[mentions], latest + 1)
        later = np.repeat(mentions, counts)
        lag = np.arange(len(later)) - np.repeat(np.cumsum(counts) - counts, counts) + 1
        order = np.where(lag > latest, 0, self._earlier[later] - lag)
        earlier = self._by_term[self._term_start[later] + order]
        source, target = self.unit[earlier], self.unit[later]
        weight = self._weight[later]
        parts = {
            "cosine": weight / np.sqrt(self._total[source] * self._total[target]),
            "of_target": weight / self._total[target],
            "of_source": weight / self._total[source],
            "first": weight * ((order == 0) & ~self._asked[later]),
            "latest": weight * (lag == 1),
            "credit": weight / self._earlier[later],
            "result": weight * self._lateness[earlier],
        }
        return Shared(target * self.units + source, parts)


def index_terms(
    question: str, units: Sequence[str], kinds: Iterable[str] = KINDS
) -> dict[str, TermIndex]:
    """Indexes the terms of each kind."""
    lowered = [unit.lower() for unit in units]
    return {kind: TermIndex(kind, question.lower(), lowered) for kind in kinds}
