"""The score of a clustering (the paper's Section 3.2). Pure functions over arrays.

A clustering of M units is given by its starts: the index of each step's first unit.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rg_local.method.step_records import Candidate


@dataclass(frozen=True)
class Embeddings:
    """The sentence embeddings of one trace's units."""

    vectors: NDArray[np.float64]
    """One L2-normalised row for each unit."""
    sizes: NDArray[np.float64]
    """Each unit's length in tokens, which is its weight within a step."""


def target_steps(units: int, lowest: int = 3, highest: int = 30) -> int:
    """Return the number of steps to aim for: the square root of the unit count, within bounds."""
    return min(max(lowest, math.ceil(math.sqrt(units))), highest, units)


def even_starts(units: int, steps: int) -> list[int]:
    """Split evenly, so that unit u of M is in step floor(u * K / M)."""
    return [-(-step * units // steps) for step in range(steps)]


def step_ranges(starts: Sequence[int], units: int) -> list[range]:
    """Convert step starts into the range of units that each step covers."""
    return [range(first, end) for first, end in pairwise([*starts, units])]


def _mean_cosine(vectors: NDArray[np.float64]) -> float:
    # For unit vectors, |sum|^2 = n + 2 * (the sum over pairs), so no n-by-n matrix is needed.
    n, total = len(vectors), vectors.sum(axis=0)
    return float(total @ total - n) / (n * (n - 1))


def coherence(embeddings: Embeddings, starts: Sequence[int]) -> float:
    """The mean over steps of the mean cosine between a step's units. Needs two units or more.

    The formula is 0/0 for a one-unit step. Such a step gets the mean cosine of the whole trace,
    which neither rewards nor punishes it. That alone is not neutral when there are many, because
    lone units also look better separated than pooled ones, and "single units and one lump" then
    wins. So the value slides towards -1 with the share of steps that are needlessly single.
    """
    vectors = embeddings.vectors
    steps = step_ranges(starts, len(vectors))
    singles = sum(len(step) == 1 for step in steps)
    unavoidable = max(0, 2 * len(steps) - len(vectors))
    needless = (singles - unavoidable) / len(steps)
    of_single_step = (1 - needless) * _mean_cosine(vectors) - needless
    by_step = [_mean_cosine(vectors[step]) if len(step) > 1 else of_single_step for step in steps]
    return float(np.mean(by_step))


def separation(embeddings: Embeddings, starts: Sequence[int]) -> float | None:
    """The mean cosine distance between neighbouring steps; undefined for one step."""
    if len(starts) < 2:
        return None
    pooled = np.add.reduceat(embeddings.vectors * embeddings.sizes[:, None], list(starts))
    pooled /= np.maximum(np.linalg.norm(pooled, axis=1, keepdims=True), 1e-12)
    return float(np.mean(1 - np.sum(pooled[:-1] * pooled[1:], axis=1)))


def length_regularity(steps: int, target: int) -> float:
    """Score how close the step count is to the target.

    This is the paper's term with the token count cancelled out, and it is not clipped at 0.
    """
    return 1 - abs(target / steps - 1)


def score(
    embeddings: Embeddings, starts: Sequence[int], target: int, weights: Sequence[float]
) -> Candidate:
    """Score a clustering by the weighted mean of coherence, separation and length regularity.

    A term that is undefined is left out.
    """
    within, between = coherence(embeddings, starts), separation(embeddings, starts)
    length = length_regularity(len(starts), target)
    terms = zip(weights, (within, between, length), strict=True)
    defined = [(weight, term) for weight, term in terms if term is not None]
    total_weight = sum(weight for weight, _ in defined)
    total = sum(weight * term for weight, term in defined) / total_weight if total_weight else None
    return Candidate(
        starts=list(starts), coherence=within, separation=between, length=length, score=total
    )


def best(candidates: Sequence[Candidate]) -> Candidate:
    """Return the candidate with the highest score, or on a tie the one drawn first."""
    return max(candidates, key=lambda c: -math.inf if c.score is None else c.score)
