"""How much of a unit's words, numbers and expressions an earlier unit already had."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from rg_local.judges.encoder.cues import Floats

RECENT_MENTIONS = 30
"""A term counts for its first and its latest mentions only, which keeps the work linear."""


def words(unit: str) -> set[str]:
    """The stems of a unit's longer words."""
    return {word[:6] for word in re.findall(r"(?<![\\\w])[^\W\d_]{4,}", unit.lower())}


def numbers(unit: str) -> set[str]:
    """The numbers in a unit."""
    return set(re.findall(r"\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d{3})", "", unit)))


def expressions(unit: str) -> set[str]:
    """Runs of four mathematical symbols."""
    text = re.sub(r"\\(left|right|[()\[\]])|[${}]", "", unit)
    symbols = re.findall(r"\\[a-zA-Z]+|\d+(?:\.\d+)?|[^\W\d]+|\S", text)
    is_math = [len(s) < 3 or not s.isalpha() for s in symbols]
    return {
        " ".join(symbols[i : i + 4]) for i in range(len(symbols) - 3) if all(is_math[i : i + 4])
    }


class Reuse:
    """An index of where each term of a trace occurs."""

    def __init__(self, units: Sequence[str], terms_of: Callable[[str], set[str]]) -> None:
        self._terms = [sorted(terms_of(unit)) for unit in units]
        self._mentions: dict[str, list[int]] = defaultdict(list)
        self._before = []
        for index, terms in enumerate(self._terms):
            self._before.append([len(self._mentions[term]) for term in terms])
            for term in terms:
                self._mentions[term].append(index)

    def introduced(self) -> Floats:
        """For each unit, how much the terms that it is the first to use are used again."""
        used = np.zeros(len(self._terms))
        for mentions in self._mentions.values():
            used[mentions[0]] += math.log(len(mentions))
        return used

    def of(self, target: int) -> dict[str, Floats]:
        """For each earlier unit: the terms that it shares, said first, and said last."""
        shared, first, last = np.zeros((3, target))
        total = 1.0
        for term, count in zip(self._terms[target], self._before[target], strict=True):
            mentions = self._mentions[term]
            rarity = math.log(1 + len(self._terms) / len(mentions))
            total += rarity
            if count:
                shared[[mentions[0], *mentions[max(0, count - RECENT_MENTIONS) : count]]] += rarity
                first[mentions[0]] += rarity
                last[mentions[count - 1]] += rarity
        return {
            "shared": np.sqrt(shared / total),
            "first": np.log1p(first),
            "last": np.log1p(last),
        }
