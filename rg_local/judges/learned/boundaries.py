"""The features of a boundary between two units, and the choice of steps from their odds."""

import math

import numpy as np

from rg_local.judges.learned import attention_features
from rg_local.judges.learned.arrays import Columns, Floats
from rg_local.judges.learned.evidence import Evidence
from rg_local.judges.learned.links import unit_columns
from rg_local.judges.learned.network import Layer

EVENNESS = 0.6
"""The cost of a step that is e times longer or shorter than the target length, in log-odds."""

# Labelled boundaries are too few to weigh every rare cue, so cues of one kind also share a feature.
_GROUPS = {
    "turns": [
        *("this_waits", "this_alternative", "this_objects", "this_denies", "this_hesitates"),
        *("this_moves_on", "this_begins", "this_sums_up"),
    ],
    "continues": ["this_formula", "this_item", "this_lower_case", "previous_leads_in"],
    "reflects": ["this_switches", "this_gives_up", "this_checks", "this_rethinks", "this_doubts"],
}

_TOLERANCE = 0.25
_MOST_TRIES = 12


def boundary_columns(evidence: Evidence, components: Layer | None) -> Columns:
    """Returns the features of a boundary before each unit but the first."""
    cues = evidence.cues
    of_units = unit_columns(evidence, components)
    # The traces with labelled boundaries have hardly any headings, so these borrow other weights.
    of_units["moves_on"] = np.maximum(cues["moves_on"], cues["heading"])
    is_bare_heading = cues["heading"] * (cues["lines"] == 0) * (cues["length"] < 0)
    of_units["leads_in"] = np.maximum(cues["leads_in"], is_bare_heading)
    columns = {f"this_{name}": values[1:] for name, values in of_units.items()}
    columns |= {f"previous_{name}": values[:-1] for name, values in of_units.items()}
    for group, names in _GROUPS.items():
        columns[group] = np.max([columns[name] for name in names], axis=0)
    adjacent = np.arange(1, evidence.units) * (evidence.units + 1) - 1
    for kind in ("words", "numbers", "expressions"):
        shared = evidence.terms[kind].shared(range(evidence.units), latest=1)
        columns[f"{kind}_cosine"] = np.sqrt(shared.totals(adjacent)["cosine"])
    if components is not None and evidence.attention is not None:
        columns |= attention_features.to_previous(evidence.attention)
    return columns


def segment(log_odds: Floats, target: int, step_cost: float) -> list[int]:
    """Returns the starts of the steps, whose number is free within about a quarter of the target.

    `log_odds[i]` is for a boundary before unit i + 1.
    """
    target = min(target, len(log_odds) + 1)
    change = 1.0
    too_many = None
    for _ in range(_MOST_TRIES):
        starts = _best_starts(log_odds, target, step_cost)
        if abs(len(starts) - target) <= _TOLERANCE * target:
            break
        if too_many is not None and too_many != (len(starts) > target):
            change /= 2
        too_many = len(starts) > target
        step_cost += change if too_many else -change
    return starts


def _best_starts(log_odds: Floats, target: int, step_cost: float) -> list[int]:
    """Finds the starts with the best total of log-odds less costs, by dynamic programming."""
    units = len(log_odds) + 1
    usual = units / target
    longest = min(units, math.ceil(4 * usual))
    costs = step_cost + EVENNESS * np.log(np.arange(longest, 0, -1) / usual) ** 2
    gains = np.append(0, log_odds)
    best, start_of = np.zeros(units + 1), [0] * (units + 1)
    for end in range(1, units + 1):
        first = max(0, end - longest)
        totals = best[first:end] + gains[first:end] - costs[first - end :]
        choice = int(totals.argmax())
        start_of[end], best[end] = first + choice, totals[choice]
    starts = [start_of[units]]
    while starts[-1]:
        starts.append(start_of[starts[-1]])
    return starts[::-1]
