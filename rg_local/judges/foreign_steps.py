"""The control that needs no labels: a step of another problem, put into a trace, must get no edge.

Nearly all neighbouring steps of real traces are linked, so a score against labels cannot tell a
judge that reads the steps from one that links whatever comes next. This control can.
"""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain

from rg_local.judges.check_record import ForeignSteps
from rg_local.method.edge_records import EdgeEstimate
from rg_local.method.edges import adjacency_matrix, weight_matrix
from rg_local.method.scoring import even_starts, step_ranges, target_steps
from rg_local.method.step_records import Clustering, Step
from rg_local.traces.record import Trace
from rg_local.traces.units import unit_offsets
from rg_local.util.records import Usage

POOL = 300
"""The traces are chosen among so many, so that a large file need not fit in memory."""
SAME_WORDS = 0.6
"""Two questions that share more than this fraction of their words count as one problem."""

TitledSteps = list[tuple[str, list[str]]]
"""Each step's title and units."""


@dataclass(frozen=True)
class Spliced:
    """A trace with a foreign step in its middle."""

    trace: Trace
    clustering: Clustering
    foreign: int
    """The index of that step."""


def splice(traces: Iterable[tuple[Trace, Clustering | None]], most: int) -> list[Spliced]:
    """Give up to `most` traces the middle step of another problem's trace.

    A trace with no clustering is split evenly, unless it has steps of its own.
    """
    # A text key is a hash, so this order is random, and the same in every call.
    usable = ((trace, own) for trace, own in traces if len(trace.units) > 1)
    sample = heapq.nsmallest(POOL, usable, key=lambda item: item[0].text_key)
    split = list({trace.text_key: (trace, _steps(trace, own)) for trace, own in sample}.values())
    spliced: list[Spliced] = []
    for place, (trace, steps) in enumerate(split):
        if len(spliced) == most:
            break
        others = chain(split[place + 1 :], split[:place])
        donor = next((own for other, own in others if _is_other_problem(trace, other)), None)
        if donor and len(steps) > 1:
            spliced.append(_with_step(trace, steps, donor[len(donor) // 2]))
    return spliced


def count_unlinked(
    judged: Sequence[tuple[Spliced, EdgeEstimate]], tau_pos: float, tau_neg: float
) -> ForeignSteps:
    """Count the foreign steps that got no edge, beside the traces' own steps that got none."""
    unlinked = own_steps = own_unlinked = 0
    for spliced, estimate in judged:
        steps = len(spliced.clustering.steps)
        edges = adjacency_matrix(weight_matrix(estimate, steps), tau_pos, tau_neg)
        is_alone = abs(edges).sum(axis=0) == 0
        unlinked += int(is_alone[spliced.foreign])
        own_unlinked += int(is_alone.sum() - is_alone[spliced.foreign])
        own_steps += steps - 1
    return ForeignSteps(
        traces=len(judged),
        unlinked=unlinked,
        own_steps=own_steps,
        own_unlinked=own_unlinked,
        usage=sum((estimate.usage for _, estimate in judged), Usage()),
    )


def _is_other_problem(trace: Trace, other: Trace) -> bool:
    """Some data sets ask one problem with other numbers, and its steps are rightly related."""
    words, other_words = set(trace.question.split()), set(other.question.split())
    is_variant = len(words & other_words) > SAME_WORDS * len(words | other_words)
    return trace.problem_id != other.problem_id and not is_variant


def _steps(trace: Trace, clustering: Clustering | None) -> TitledSteps:
    units = trace.units
    if clustering:
        return [(step.title, [units[unit] for unit in step.units]) for step in clustering.steps]
    starts = trace.step_starts or even_starts(len(units), target_steps(len(units)))
    return [("", units[step.start : step.stop]) for step in step_ranges(starts, len(units))]


def _with_step(host: Trace, own: TitledSteps, foreign: tuple[str, list[str]]) -> Spliced:
    middle = len(own) // 2
    titles, steps = zip(*own[:middle], foreign, *own[middle:], strict=True)
    units, starts = list(chain.from_iterable(steps)), [0, *accumulate(map(len, steps[:-1]))]
    offsets = unit_offsets(map(len, units))
    trace = Trace(
        id=f"{host.name} with a foreign step",
        problem_id=host.problem_id,
        model=host.model,
        question=host.question,
        reasoning="\n\n".join(units),
        unit_spans=[
            (start, start + len(unit)) for start, unit in zip(offsets, units, strict=False)
        ],
        step_starts=starts,
    )
    titled = [
        Step(title=title, first_unit=step[0], last_unit=step[-1])
        for title, step in zip(titles, step_ranges(starts, len(units)), strict=True)
    ]
    return Spliced(trace, Clustering.of_steps(trace.text_key, titled), middle)
