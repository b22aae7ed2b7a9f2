"""Holds groups to one token limit, so that a difference between their limits is no finding."""

from collections.abc import Sequence

import numpy as np

from rg_local.statistics.observations import Observations

MARGIN = 1.2
"""Under one limit, the longest traces of two groups can differ this much in estimated tokens."""


def common_limit(data: Observations, groups: Sequence[int]) -> float | None:
    """Return the length at which one group was cut off while another ran on, or None."""
    by_group = [data.in_groups([group]) for group in groups]
    longest = max(traces["tokens"].max() for traces in by_group)
    limits = []
    for traces in by_group:
        top = traces["tokens"].max()
        # A trace that broke off far below the group's longest did not meet its limit.
        at_limit = traces["tokens"][(traces["cut_off"] == 1) & (2 * traces["tokens"] >= top)]
        if len(at_limit) and longest > MARGIN * top:
            limits.append(float(at_limit.min()))
    return min(limits, default=None)


def under_limit(data: Observations, limit: float, name: str) -> Observations:
    """Return the data as one measure would be if every trace had been cut off at the limit."""
    tokens, values = data.values["tokens"], data.values[name]
    if name == "tokens":
        return data.with_values({name: np.minimum(tokens, limit)})
    # A cut-off trace counts as wrong, and is left out of every other measure.
    beyond = np.where(np.isnan(values), np.nan, 0) if name == "accuracy" else np.nan
    return data.with_values({name: np.where(tokens >= limit, beyond, values)})
