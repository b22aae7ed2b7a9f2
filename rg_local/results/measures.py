"""The table of measures: the numbers that describe one trace.

Exports, `to_pandas`, the statistics and the report all read `MEASURES`, so a new measure is one
more entry in it. Users add their own by passing `measures={"name": function}`.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from operator import attrgetter
from typing import Literal

import numpy as np

from rg_local.results.result import Result, Values
from rg_local.util.errors import RgLocalError, one_line

MeasureFunction = Callable[[Result], float | None]

Family = Literal["paper", "length", "extra"]
"""Tests are corrected within a family, so an added measure leaves the paper's p-values alone."""


@dataclass(frozen=True)
class Measure:
    """One number that describes a trace."""

    name: str
    """Its column in exports, and its key in JSON."""
    label: str
    description: str
    function: MeasureFunction
    """It gets only results that have a graph, and returns None where the measure is undefined."""
    family: Family = "extra"
    shown_as: Literal["decimal", "count", "percent"] = "decimal"
    short_label: str | None = None
    """For the report's narrow columns, if the label is long."""


MEASURES = [
    Measure(
        name="steps",
        label="Steps",
        description="The number of steps",
        function=attrgetter("graph.metrics.steps"),
        family="length",
        shown_as="count",
    ),
    Measure(
        name="exploration_density",
        label="Exploration density",
        short_label="Density",
        description="Edges over K(K - 1). It falls as steps are added.",
        function=attrgetter("graph.metrics.exploration_density"),
        family="paper",
    ),
    Measure(
        name="branching_ratio",
        label="Branching ratio",
        short_label="Branching",
        description="The share of steps with more than one edge out",
        function=attrgetter("graph.metrics.branching_ratio"),
        family="paper",
    ),
    Measure(
        name="convergence_ratio",
        label="Convergence ratio",
        short_label="Convergence",
        description="The share of steps with more than one edge in",
        function=attrgetter("graph.metrics.convergence_ratio"),
        family="paper",
    ),
    Measure(
        name="linearity",
        label="Linearity",
        description="The share of steps with at most two edges",
        function=attrgetter("graph.metrics.linearity"),
        family="paper",
    ),
    Measure(
        name="depth",
        label="Depth",
        description="The edges in the longest chain of support",
        function=attrgetter("graph.extra_metrics.depth"),
        shown_as="count",
    ),
    Measure(
        name="dead_end_share",
        label="Dead-end share",
        short_label="Dead ends",
        description="The text in steps with no path of support to the conclusion, if there is one",
        function=attrgetter("graph.extra_metrics.dead_end_share"),
        shown_as="percent",
    ),
    Measure(
        name="contradicted_share",
        label="Contradicted share",
        short_label="Contradicted",
        description="The text in steps that a later step contradicts",
        function=attrgetter("graph.extra_metrics.contradicted_share"),
        shown_as="percent",
    ),
]


def names_in(family: Family, measures: Sequence[Measure] = MEASURES) -> tuple[str, ...]:
    """The names of one family's measures, in the table's order."""
    return tuple(measure.name for measure in measures if measure.family == family)


def own_measures(functions: Mapping[str, MeasureFunction], taken: set[str]) -> list[Measure]:
    """Check a user's `measures=` argument, and make table entries of it."""
    if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
        raise RgLocalError('Give measures as {"name": function}, where a function takes a Result.')
    for name in functions:
        if not (isinstance(name, str) and re.fullmatch(r"[^\W_][\w .%/-]{0,59}", name)):
            raise RgLocalError(
                f"A measure cannot be named {one_line(repr(name), 80)}. Use up to 60 letters, "
                "digits, spaces and underscores."
            )
        if name in taken:
            raise RgLocalError(f"The name {name!r} is one of ours. Give your measure another.")
    return [
        Measure(name, label=name, description="Your own measure", function=function)
        for name, function in functions.items()
    ]


def evaluate(measures: Sequence[Measure], result: Result) -> Values:
    """Compute each measure for a result that has a graph."""
    values: Values = {}
    # A function that asks its result for the measures, as `to_dict` does, gets the earlier ones.
    shown = replace(result, evaluate=lambda _: values)
    for measure in measures:
        values[measure.name] = _value(measure, shown)
    return values


def _value(measure: Measure, result: Result) -> float | None:
    try:
        value: object = measure.function(result)
    except Exception as error:
        raise RgLocalError(
            f"The measure {measure.name!r} raised {type(error).__name__} on trace "
            f"{one_line(result.id)}: {one_line(error)}. Return None where it is undefined."
        ) from error
    if value is None:
        return None
    if not isinstance(value, int | float | Real | np.bool_):
        raise RgLocalError(
            f"The measure {measure.name!r} must return a number or None, but for trace "
            f"{one_line(result.id)} it returned {one_line(repr(value), 80)}."
        )
    number = float(value)
    if not math.isfinite(number):
        return None
    return int(number) if measure.shown_as == "count" else number
