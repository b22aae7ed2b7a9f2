"""Finds the step over which a success rate falls most, from few rollouts. Pure functions.

Place n is the start of step n, and the last place is the end of the last step. The true rates are
taken to be a random walk that drifts a little at each step and now and then jumps. Curves are
drawn from its posterior, and each votes for its largest fall.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

RATES = np.linspace(0, 1, 21).clip(0.01, 0.99)
DRIFT = 0.05
"""The standard deviation of the change over an ordinary step."""
JUMPS = 1.5
"""The number of jumps that a trace is expected to have."""
SMALLEST_TURN = 0.25
SURE = 0.8
"""A turn is reported if the curves that have one are this share of all."""
CURVES = 4000

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Fall:
    """The likeliest step for the largest fall, with the mean rates of the curves that agree."""

    step: int
    before: float
    after: float
    probability: float


@dataclass(frozen=True)
class Posterior:
    """Curves of the success rate that the rollouts so far make likely."""

    curves: Floats
    """A row for each curve, and a column for each place."""
    votes: NDArray[np.intp]
    """The step of each curve's largest fall, or the number of steps if that is no turn."""

    @classmethod
    def of(cls, right: Floats, wrong: Floats, random: np.random.Generator) -> Self:
        """Draw the curves by forward filtering and backward sampling."""
        steps = len(right) - 1
        drift = np.exp(-0.5 * ((RATES[:, None] - RATES) / DRIFT) ** 2)
        jump = min(JUMPS / steps, 0.3)
        moves = (1 - jump) * drift / drift.sum(axis=1, keepdims=True) + jump / len(RATES)
        fits = np.outer(right, np.log(RATES)) + np.outer(wrong, np.log1p(-RATES))
        filtered = np.exp(fits - fits.max(axis=1, keepdims=True))
        for place in range(1, steps + 1):
            filtered[place] *= filtered[place - 1] @ moves
            filtered[place] /= filtered[place].sum()

        drawn = np.empty((CURVES, steps + 1), np.intp)
        drawn[:, -1] = random.choice(len(RATES), CURVES, p=filtered[-1])
        for place in reversed(range(steps)):
            totals = (filtered[place] * moves.T).cumsum(axis=1)[drawn[:, place + 1]]
            drawn[:, place] = (totals < random.random((CURVES, 1)) * totals[:, -1:]).sum(axis=1)
        curves = RATES[drawn]
        falls = curves[:, :-1] - curves[:, 1:]
        return cls(
            curves, np.where(falls.max(axis=1) >= SMALLEST_TURN, falls.argmax(axis=1), steps)
        )

    def information(self) -> Floats:
        """For each place, how much one more rollout would tell about the vote, in nats."""
        expected = np.zeros(self.curves.shape[1])
        for vote in np.unique(self.votes):
            voters = self.curves[self.votes == vote]
            expected += len(voters) / CURVES * _entropy(voters.mean(axis=0))
        return _entropy(self.curves.mean(axis=0)) - expected

    def fall(self) -> Fall | None:
        """The turn, or None if the rollouts leave doubt that there is one."""
        *for_steps, against = np.bincount(self.votes, minlength=self.curves.shape[1]) / CURVES
        if 1 - against < SURE:
            return None
        step = int(np.argmax(for_steps))
        before, after = self.curves[self.votes == step, step : step + 2].mean(axis=0)
        return Fall(step, float(before), float(after), float(for_steps[step]))


def _spread(information: Floats, count: int) -> list[int]:
    """Choose the places of a batch. A place counts for less once it or a neighbour is chosen."""
    worth, chosen = information.copy(), []
    for _ in range(count):
        chosen.append(place := int(worth.argmax()))
        worth *= 1 - 0.3 * 0.7 ** np.abs(np.arange(len(worth)) - place)
    return sorted(chosen)


def _entropy(rates: Floats) -> Floats:
    return np.asarray(-rates * np.log(rates) - (1 - rates) * np.log1p(-rates))


class Search:
    """The rollouts of one trace so far, and where the next should go."""

    def __init__(self, steps: int, seed: int) -> None:
        self._right, self._wrong, self._tried = np.zeros((3, steps + 1))
        self._random = np.random.default_rng(seed)

    def add(self, place: int, is_success: bool | None) -> None:
        """Count one rollout. None is one that was cut off or has no grade."""
        self._tried[place] += 1
        if is_success is not None:
            (self._right if is_success else self._wrong)[place] += 1

    def next_places(self, count: int) -> list[int]:
        """The places of the next batch."""
        # A place whose rollouts never finish would otherwise stay unknown, and get them all.
        finishing = (self._right + self._wrong + 1) / (self._tried + 1)
        return _spread(self._posterior().information() * finishing, count)

    def fall(self) -> Fall | None:
        """The turn, if the rollouts show one."""
        return self._posterior().fall()

    def _posterior(self) -> Posterior:
        return Posterior.of(self._right, self._wrong, self._random)
