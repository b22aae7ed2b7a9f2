"""The table of measures: the numbers that describe one trace.

Exports, `to_pandas`, the statistics and the report all read `MEASURES`, so a new measure is one
more entry in it. Users add their own by passing `measures={"name": function}`.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from operator import attrgetter
from typing import Literal

import numpy as np

from rg_local.behaviours.records import LABELS, MEANINGS, Label
from rg_local.behaviours.repetition import wait_rate
from rg_local.config.settings import OwnQuestion, slug
from rg_local.results.fields import Values
from rg_local.results.result import Result
from rg_local.util.errors import RgLocalError, one_line

MeasureFunction = Callable[[Result], float | None]

Family = Literal["paper", "length", "extra"]
"""Tests are corrected within a family, so an added measure leaves the paper's p-values alone."""

Topic = Literal[
    "length", "structure", "behaviour", "roles", "tools", "probes", "question", "metadata", "own"
]

WAIT_RATE = "wait_rate"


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
    topic: Topic = "structure"
    """Measures of structure, and the user's functions, may change with the thresholds."""
    uses_gold: bool = False
    """If so, it goes with correctness by definition, and is neither tested nor scored for that."""
    mirrors: str | None = None
    """A measure that is 1 minus this one, and whose tests therefore stand for this one's."""

    @property
    def reads_edges(self) -> bool:
        """Whether other thresholds could give it another value."""
        return self.topic in ("structure", "own")


def _of_stage(stage: str, field: str, result: Result) -> float | None:
    record = getattr(result, stage)
    return getattr(record, field) if record else None


def _share(label: Label, result: Result) -> float | None:
    return result.behaviours.shares[label] if result.behaviours else None


def _after_answer(result: Result) -> float | None:
    position = result.history.first_answer_position if result.history else None
    return None if position is None else 1 - position


def _turning_step(result: Result) -> int | None:
    return result.rollouts.turn.step if result.rollouts and result.rollouts.turn else None


def _tool_calls(result: Result) -> int | None:
    return None if result.tool_calls is None else len(result.tool_calls)


def _failed_tool_calls(result: Result) -> int | None:
    return None if result.tool_calls is None else sum(call.failed for call in result.tool_calls)


def _wait_rate(result: Result) -> float | None:
    """Findings are compared with it, so a run that lacks its stage needs it too."""
    return result.wording.wait_rate if result.wording else wait_rate("\n\n".join(result.units))


MEASURES = [
    Measure(
        name="steps",
        label="Steps",
        description="The number of steps",
        function=attrgetter("graph.metrics.steps"),
        family="length",
        topic="length",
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
    *(
        Measure(
            name=f"{label}_share",
            label=f"{label.capitalize()} share",
            short_label=label.capitalize(),
            description=f"The text in which the model {MEANINGS[label]}",
            function=partial(_share, label),
            shown_as="percent",
            topic="behaviour",
        )
        for label in LABELS
    ),
    Measure(
        name="switch_rate",
        label="Switch rate",
        description="The share of sentences whose behaviour differs from that of the one before",
        function=partial(_of_stage, "behaviours", "switch_rate"),
        shown_as="percent",
        topic="behaviour",
    ),
    Measure(
        name="first_answer_position",
        label="First answer's position",
        short_label="First answer",
        description="How far into the reasoning the final answer is first reached",
        function=partial(_of_stage, "history", "first_answer_position"),
        shown_as="percent",
        topic="behaviour",
        mirrors="after_answer_share",
    ),
    Measure(
        name="after_answer_share",
        label="Share after the answer",
        short_label="After answer",
        description="The reasoning that comes after the final answer is first reached",
        function=_after_answer,
        shown_as="percent",
        topic="behaviour",
    ),
    Measure(
        name="answer_changes",
        label="Answer changes",
        description="How often the candidate answer changes",
        function=partial(_of_stage, "history", "changes"),
        shown_as="count",
        topic="behaviour",
    ),
    Measure(
        name="abandoned_right_answer",
        label="Right answer abandoned",
        short_label="Right abandoned",
        description="Whether the right answer was reached, and the trace ends with another",
        function=partial(_of_stage, "history", "abandoned_right_answer"),
        shown_as="percent",
        topic="behaviour",
        uses_gold=True,
    ),
    Measure(
        name="repeated_share",
        label="Repeated share",
        short_label="Repeated",
        description="The text that says again what was already said, word for word or nearly",
        function=partial(_of_stage, "wording", "repeated_share"),
        shown_as="percent",
        topic="behaviour",
    ),
    Measure(
        name=WAIT_RATE,
        label="Wait rate",
        description='Words such as "wait" and "alternatively", for each thousand tokens',
        function=_wait_rate,
        topic="behaviour",
    ),
    Measure(
        name="settled_position",
        label="Settled position",
        short_label="Settled",
        description="How far into the reasoning the model's forced answer stops changing",
        function=partial(_of_stage, "probes", "settled_position"),
        shown_as="percent",
        topic="probes",
    ),
    Measure(
        name="probe_answer_changes",
        label="Answer changes by probes",
        short_label="Probe changes",
        description="How often the forced answer changes, leaving out guesses",
        function=partial(_of_stage, "probes", "answer_changes"),
        shown_as="count",
        topic="probes",
    ),
    Measure(
        name="probe_abandoned_right_answer",
        label="Right answer abandoned by probes",
        short_label="Probe abandoned",
        description="Whether a probe held the right answer, and the last probe gives another",
        function=partial(_of_stage, "probes", "abandoned_right_answer"),
        shown_as="percent",
        topic="probes",
        uses_gold=True,
    ),
    Measure(
        name="turning_step",
        label="Turning step",
        description="The step that lost or won the answer, by rollouts, counting from 0",
        function=_turning_step,
        shown_as="count",
        topic="probes",
        uses_gold=True,
    ),
    Measure(
        name="abandoned_share",
        label="Abandoned share",
        short_label="Abandoned text",
        description="The text in steps whose work the final answer does not use, by an LLM judge",
        function=attrgetter("graph.extra_metrics.abandoned_share"),
        shown_as="percent",
        topic="roles",
    ),
    Measure(
        name="tool_calls",
        label="Tool calls",
        description="How often the model called a tool",
        function=_tool_calls,
        shown_as="count",
        topic="tools",
    ),
    Measure(
        name="failed_tool_calls",
        label="Failed tool calls",
        short_label="Failed calls",
        description="The calls whose result was an error or a time-out",
        function=_failed_tool_calls,
        shown_as="count",
        topic="tools",
    ),
]


def question_measures(questions: Mapping[str, OwnQuestion]) -> list[Measure]:
    """A measure NAME_CHOICE for each choice of each of the user's questions."""

    def mean(name: str, choice: str, result: Result) -> float | None:
        answers = result.own_answers.get(name)
        return answers.mean(choice) if answers else None

    return [
        Measure(
            name=f"{name}_{slug(choice)}",
            label=f"{name}_{slug(choice)}",
            description=f'The probability of "{choice}", per {question.per}, for: {question.ask}',
            function=partial(mean, name, choice),
            shown_as="percent",
            topic="question",
            mirrors=f"{name}_{slug(question.choices[0])}"
            if (choice,) == question.choices[1:]
            else None,
        )
        for name, question in questions.items()
        for choice in question.choices
    ]


def names_in(family: Family, measures: Sequence[Measure] = MEASURES) -> tuple[str, ...]:
    """The names of one family's measures, in the table's order."""
    return tuple(measure.name for measure in measures if measure.family == family)


def mirrors_in(measures: Sequence[Measure]) -> dict[str, str]:
    """For each measure that is 1 minus another, the other's name."""
    return {measure.name: measure.mirrors for measure in measures if measure.mirrors}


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
        Measure(name, label=name, description="Your own measure", function=function, topic="own")
        for name, function in functions.items()
    ]


def evaluate(measures: Sequence[Measure], result: Result) -> Values:
    """Compute each measure for a result that has a graph."""
    values: Values = {}
    if any(measure.topic == "own" for measure in measures):
        # One that asks its result for the measures, as `to_dict` does, gets the earlier ones.
        result = replace(result, evaluate=lambda _: values)
    for measure in measures:
        values[measure.name] = _value(measure, result)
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
    if not isinstance(value, (float, int, Real, np.bool_)):
        raise RgLocalError(
            f"The measure {measure.name!r} must return a number or None, but for trace "
            f"{one_line(result.id)} it returned {one_line(repr(value), 80)}."
        )
    number = float(value)
    if not math.isfinite(number):
        return None
    return int(number) if measure.shown_as == "count" else number
