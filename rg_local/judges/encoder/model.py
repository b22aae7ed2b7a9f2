"""From evidence and weights to steps and edge probabilities. Pure functions over arrays."""

import math
from collections.abc import Sequence

import numpy as np

from rg_local.judges.encoder.cues import Floats
from rg_local.judges.encoder.features import Columns, Evidence, pair_columns
from rg_local.util.records import Record

EVENNESS = 2.0
"""The cost of a step that is e times longer or shorter than the target length, in log-odds."""

Logistic = dict[str, float]


class Weights(Record):
    """The fitted coefficients."""

    credit: str
    encoder: str
    fitted_on: list[str]
    """The text keys of the traces, so that a score on them can be marked as optimistic."""
    boundary: Logistic
    step_cost: float
    link: Logistic
    link_contradicts: Logistic
    edge: Logistic
    edge_contradicts: Logistic
    contradiction_cut: float


def log_odds(columns: Columns, weights: Logistic) -> Floats:
    """Apply a logistic model to named features."""
    total = sum(weight * columns[name] for name, weight in weights.items() if name != "intercept")
    return np.asarray(total + weights["intercept"])


def chance(columns: Columns, weights: Logistic) -> Floats:
    """The probability that a logistic model gives."""
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds(columns, weights) / 2))


def segment(odds: Floats, target: int, step_cost: float) -> list[int]:
    """The starts with the best total of boundary odds less costs, by dynamic programming.

    `odds[i]` is for a boundary before unit i + 1. The number of steps is free.
    """
    units = len(odds) + 1
    usual = units / target
    longest = math.ceil(5 * usual)
    costs = step_cost + EVENNESS * np.log(np.arange(longest, 0, -1) / usual) ** 2
    gains = np.append(0, odds)
    best, start_of = np.zeros(units + 1), [0] * (units + 1)
    for end in range(1, units + 1):
        first = max(0, end - longest)
        totals = best[first:end] + gains[first:end] - costs[first - end :]
        start_of[end], best[end] = first + int(totals.argmax()), totals.max()
    starts = [start_of[units]]
    while starts[-1]:
        starts.append(start_of[starts[-1]])
    return starts[::-1]


def step_pairs(
    evidence: Evidence, steps: Sequence[range], link: Logistic, link_contradicts: Logistic
) -> Columns:
    """Sums the chances of links between units over each pair of steps."""
    links, contradictions = np.zeros((2, len(steps), len(steps)))
    starts = [step.start for step in steps]
    for later, step in enumerate(steps[1:], 1):
        for unit in step:
            columns = {name: c[: step.start] for name, c in evidence.links_to(unit).items()}
            linked = chance(columns, link)
            opposed = linked * chance(columns, link_contradicts)
            links[:later, later] += np.add.reduceat(linked, starts[:later])
            contradictions[:later, later] += np.add.reduceat(opposed, starts[:later])
    return pair_columns(links, contradictions, steps)


def relations(pairs: Columns, weights: Weights) -> Floats:
    """For each pair, the probabilities of contradict, independent and support.

    An edge's whole probability goes to one sign. Split between the two, a sure edge of unsure
    sign would have a weight near 0 and vanish, and no contradiction would reach its threshold.
    """
    edge = chance(pairs, weights.edge)
    opposed = chance(pairs, weights.edge_contradicts) >= weights.contradiction_cut
    return np.column_stack([edge * opposed, 1 - edge, edge * ~opposed])
