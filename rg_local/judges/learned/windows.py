"""Decides which earlier units each stretch of a trace may attend to.

A window is the question, some earlier units and a stretch of consecutive units. Windows have a
greatest size, so the time is linear in the length of a trace. The earlier units are the latest
ones and those that share rare wording with the stretch, so a late step can reach an early one.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

Tokens = Sequence[int]

SMALLEST_UNIT = 16
"""A unit counts as at least this many tokens, which limits the number of units in a window."""

_EARLIEST_MENTIONS = 2
_LATEST_MENTIONS = 4


@dataclass(frozen=True)
class Sizes:
    """The numbers of tokens that the three kinds of unit in a window may take."""

    stretch: int
    recent: int
    retrieved: int


@dataclass(frozen=True)
class AttentionWindow:
    """A stretch of units, and the earlier units that it sees, in the order of the trace."""

    earlier: list[int]
    stretch: range


def plan_windows(
    units: Sequence[Tokens], sizes: Sizes, check: Callable[[], None]
) -> list[AttentionWindow]:
    """Returns windows whose stretches cover every unit once."""
    costs = [max(len(unit), SMALLEST_UNIT) for unit in units]
    phrases = _Phrases(units)
    windows = []
    for stretch in _stretches(costs, sizes.stretch):
        check()
        recent = _latest(range(stretch.start - 1, -1, -1), costs, sizes.recent)
        phrases.index_up_to(stretch.start - len(recent))
        chosen = set(recent)
        room = sizes.recent + sizes.retrieved - sum(costs[unit] for unit in recent)
        for unit in phrases.best_sources(stretch):
            if costs[unit] <= room:
                chosen.add(unit)
                room -= costs[unit]
        others = (unit for unit in range(stretch.start - 1, -1, -1) if unit not in chosen)
        windows.append(AttentionWindow(sorted([*chosen, *_latest(others, costs, room)]), stretch))
    return windows


def _stretches(costs: Sequence[int], size: int) -> Iterator[range]:
    start, used = 0, 0
    for unit, cost in enumerate(costs):
        if used and used + cost > size:
            yield range(start, unit)
            start, used = unit, 0
        used += cost
    if costs:
        yield range(start, len(costs))


def _latest(units: Iterable[int], costs: Sequence[int], room: int) -> list[int]:
    taken = []
    for unit in units:
        room -= costs[unit]
        if room < 0:
            break
        taken.append(unit)
    return taken


class _Phrases:
    """An index of the runs of three tokens in the units read so far."""

    def __init__(self, units: Sequence[Tokens]) -> None:
        self._units = units
        self._mentions: dict[tuple[int, ...], list[int]] = defaultdict(list)
        self._indexed = 0

    def _of(self, unit: int) -> list[tuple[int, ...]]:
        tokens = self._units[unit]
        return sorted(set(zip(tokens, tokens[1:], tokens[2:], strict=False)))

    def index_up_to(self, end: int) -> None:
        for unit in range(self._indexed, end):
            for phrase in self._of(unit):
                self._mentions[phrase].append(unit)
        self._indexed = max(self._indexed, end)

    def best_sources(self, stretch: range) -> list[int]:
        """Returns the indexed units that share wording with the stretch, the best first."""
        best: dict[int, float] = defaultdict(float)
        for target in stretch:
            shared: dict[int, float] = defaultdict(float)
            for phrase in self._of(target):
                mentions = self._mentions.get(phrase, [])
                for source in mentions[:_EARLIEST_MENTIONS] + mentions[-_LATEST_MENTIONS:]:
                    shared[source] += 1 / len(mentions)
            for source in shared:
                shared[source] /= math.sqrt(len(self._units[source]) + SMALLEST_UNIT)
            # Dividing by the rank lets every unit of the stretch bring its best source.
            ranked = sorted(shared, key=lambda source: -shared[source])
            for rank, source in enumerate(ranked, 1):
                best[source] += math.sqrt(shared[source]) / rank
        return sorted(best, key=lambda source: -best[source])
