"""Tests whether a judge's weights say more than distance, position and size do.

Any judge that links near steps agrees with any other that does. So the test keeps to far pairs,
compares only pairs of one trace that are equally far apart, and regresses out the steps' positions
and sizes.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rg_local.judges.check_record import FEWEST_TRACES, ForeignSteps, JudgeCheck, Verdict
from rg_local.judges.learned.predict import Evidence, step_edges
from rg_local.judges.learned.weights import load_weights
from rg_local.method.votes import Floats
from rg_local.util.records import Estimate

LARGEST_SAMPLE = 100
FEWEST_STEPS = 4
"""With fewer, no two far pairs are equally far apart."""
FEWEST_PAIRS = 100
FEWEST_STEPS_FOR_PATTERNS = 6
"""In a smaller graph, a true pattern often looks like a degenerate one."""

LEAST_CORRELATION = 0.15
"""A judge below this is of no use, however many traces show that it is above 0."""
USEFUL_CORRELATION = 0.3
"""A judge that is not informative is called uninformative once its interval ends below this."""

LINKED = 0.4
"""A fixed threshold, so that the check holds for all of a run's own."""


@dataclass(frozen=True)
class Compared:
    """One graph's weights, and the reference's scores for the same steps."""

    weights: Floats
    reference: Floats
    units: Floats
    characters: Floats
    """The size of each step, in both measures."""


def compare_with_encoder(
    question: str, units: list[str], starts: list[int], weights: Floats
) -> Compared:
    """Run the encoder judge on a graph's steps. It needs no model, and no GPU."""
    reference = np.zeros((len(starts), len(starts)))
    scores = step_edges(Evidence(question, units), starts, load_weights("encoder"))
    reference[np.triu_indices(len(starts), 1)] = scores
    return Compared(weights, reference, *step_sizes(units, starts))


def step_sizes(units: list[str], starts: list[int]) -> tuple[Floats, Floats]:
    """The numbers of units and of characters in each step."""
    lengths = np.array([len(unit) for unit in units], dtype=np.float64)
    return np.add.reduceat(np.ones(len(units)), starts), np.add.reduceat(lengths, starts)


def assess(
    judge: str, sample: Sequence[Compared], control: ForeignSteps | None = None
) -> JudgeCheck:
    """Check a judge's weights against the reference's scores, and take in the control's result."""
    kept = [graph for graph in sample if len(graph.weights) >= FEWEST_STEPS]
    far_pairs = sum((len(graph.weights) - 1) * (len(graph.weights) - 2) // 2 for graph in kept)
    degenerate = Counter(filter(None, (_degeneracy(np.triu(graph.weights)) for graph in kept)))
    found = Estimate(value=None)
    if len(kept) < FEWEST_TRACES or far_pairs < FEWEST_PAIRS:
        verdict: Verdict = "too_little_data"
        reason = f"the check needs {FEWEST_TRACES} graphs with {FEWEST_PAIRS} far pairs in all"
    else:
        found = _correlation(kept)
        verdict, reason = _verdict(found, len(kept), degenerate)
    if control and control.fails and verdict != "uninformative":
        linked = f"{control.traces - control.unlinked} of {control.traces}"
        verdict, reason = "uninformative", f"it linked {linked} steps taken from other problems"
    return JudgeCheck(
        judge=judge,
        verdict=verdict,
        reason=reason,
        sampled=len(sample),
        traces=len(kept),
        far_pairs=far_pairs,
        correlation=found.value,
        low=found.low,
        high=found.high,
        degenerate=dict(degenerate.most_common()),
        foreign_steps=control,
    )


def _verdict(found: Estimate, traces: int, degenerate: Counter[str]) -> tuple[Verdict, str]:
    if degenerate.total() > traces / 2:
        commonest = degenerate.most_common(1)[0][0]
        return "uninformative", f"most of its graphs are degenerate, as with {commonest}"
    if found.value is None or found.low is None or found.high is None:
        return "uninformative", "its far edges follow from distance and position alone"
    if found.low > 0 and found.value >= LEAST_CORRELATION:
        return "informative", "its far edges agree with the encoder judge's beyond distance"
    if found.high < USEFUL_CORRELATION:
        return (
            "uninformative",
            "its far edges hardly agree with the encoder judge's beyond distance",
        )
    return "too_little_data", "the interval holds both no agreement and a useful one"


def _degeneracy(weights: Floats) -> str | None:
    linked = np.abs(weights) >= LINKED
    steps, edges = len(linked), linked.sum()
    if steps < FEWEST_STEPS_FOR_PATTERNS:
        return None
    if edges == 0:
        return "no edge at all"
    if np.sum(weights <= -LINKED) > 0.6 * edges:
        return "more contradiction than support"
    if edges >= 0.9 * steps * (steps - 1) / 2:
        return "nearly every pair linked"
    # A step that states the problem may support most others, but then they have other sources too.
    rows = linked.T[linked.any(axis=0)]
    if np.unique(rows, axis=0, return_counts=True)[1].max() >= 0.7 * (steps - 1):
        return "the same sources repeated down the rows"
    return None


def _correlation(sample: Sequence[Compared]) -> Estimate:
    """The partial correlation over all traces, with a jackknife interval over the traces."""
    from scipy import stats

    tables = list(map(_far_pairs, sample))
    products = np.array([table.T @ table for table in tables])
    total = products.sum(axis=0)
    if total[1, 1] < 1e-9:  # With no variance in the reference, anything is possible.
        return Estimate(value=0, low=-1, high=1)
    if (value := _partial(total)) is None:
        return Estimate(value=None)
    left_out = np.array([_partial(total - product) or 0 for product in products])
    count = len(tables)
    margin = stats.t.ppf(0.975, count - 1) * np.sqrt((count - 1) * left_out.var())
    return Estimate(value=value, low=max(value - margin, -1), high=min(value + margin, 1))


def _far_pairs(graph: Compared) -> Floats:
    """A row for each far pair: the two judges' values and the controls, centred by distance."""
    steps = len(graph.weights)
    source, target = np.triu_indices(steps, 2)
    values = [np.abs(graph.weights[source, target]), graph.reference[source, target]]
    positions = [source == 0, source == 1, target == steps - 1, source / steps]
    sizes = [
        np.log(size[step]) for size in (graph.units, graph.characters) for step in (source, target)
    ]
    ends = np.cumsum(graph.units)
    table = np.column_stack([*values, *positions, *sizes, np.log(ends[target - 1] - ends[source])])
    for distance in range(2, steps):
        table[target - source == distance] -= table[target - source == distance].mean(axis=0)
    # A long trace has many more pairs, and should count for more, but not outweigh all others.
    return np.asarray(table / len(table) ** 0.25)


def _partial(products: Floats) -> float | None:
    """The correlation of the first two columns given the others, from their cross-products."""
    explained = products[:2, 2:] @ np.linalg.pinv(products[2:, 2:]) @ products[2:, :2]
    left = products[:2, :2] - explained
    if (left.diagonal() < 1e-9).any():
        return None
    return float(left[0, 1] / np.sqrt(left[0, 0] * left[1, 1]))
