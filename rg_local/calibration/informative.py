"""Tests whether a judge's weights say more than a pair's place in the graph does. Pure functions.

Any judge that links near steps agrees with any other that does. So the test keeps to far pairs,
and compares only pairs of one trace that are equally far apart.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rg_local.calibration.measures import Estimate, Floats
from rg_local.results.judge_check import JudgeCheck, Verdict

FEWEST_STEPS = 4
"""With fewer, no two far pairs are equally far apart."""
FEWEST_TRACES = 8
FEWEST_STEPS_FOR_PATTERNS = 6
"""In a smaller graph, a true pattern often looks like a degenerate one."""

LEAST_CORRELATION = 0.15
"""A judge below this is of no use, however many traces show that it is above 0."""
USEFUL_CORRELATION = 0.3
"""A judge that is not informative is called uninformative once its interval ends below this."""

LINKED = 0.4
"""A fixed threshold, so that the check holds for all of a run's own."""


def assess(judge: str, weights: Sequence[Floats], reference: Sequence[Floats]) -> JudgeCheck:
    """Check a judge's matrices of weights against the reference's scores for the same steps."""
    kept = [i for i, matrix in enumerate(weights) if len(matrix) >= FEWEST_STEPS]
    strengths = [np.abs(np.triu(weights[i])) for i in kept]
    degenerate = Counter(filter(None, (_degeneracy(one >= LINKED) for one in strengths)))
    found = Estimate(value=None)
    if len(kept) >= FEWEST_TRACES:
        found = _correlation(strengths, [reference[i] for i in kept])
    verdict, reason = _verdict(found, len(kept), degenerate)
    return JudgeCheck(
        judge=judge,
        verdict=verdict,
        reason=reason,
        sampled=len(weights),
        traces=len(kept),
        far_pairs=sum((len(one) - 1) * (len(one) - 2) // 2 for one in strengths),
        correlation=found.value,
        low=found.low,
        high=found.high,
        degenerate=dict(degenerate.most_common()),
    )


def _verdict(found: Estimate, traces: int, degenerate: Counter[str]) -> tuple[Verdict, str]:
    if traces < FEWEST_TRACES:
        return "too_little_data", (
            f"the check needs {FEWEST_TRACES} graphs of {FEWEST_STEPS} steps or more"
        )
    if degenerate.total() > traces / 2:
        commonest = degenerate.most_common(1)[0][0]
        return "uninformative", f"most of its graphs are degenerate, as with {commonest}"
    if found.value is None or found.low is None or found.high is None:
        return "uninformative", "its weights depend on distance and position alone"
    if found.low > 0 and found.value >= LEAST_CORRELATION:
        return "informative", "its far edges agree with the encoder judge's beyond distance"
    if found.high < USEFUL_CORRELATION:
        return (
            "uninformative",
            "its far edges hardly agree with the encoder judge's beyond distance",
        )
    return "too_little_data", "the interval holds both no agreement and a useful one"


def _degeneracy(linked: np.ndarray) -> str | None:
    steps, edges = len(linked), linked.sum()
    if steps < FEWEST_STEPS_FOR_PATTERNS:
        return None
    if edges == 0:
        return "no edge at all"
    if edges >= 0.9 * steps * (steps - 1) / 2:
        return "nearly every pair linked"
    # A step that states the problem may support most others, but then they have other sources too.
    rows = linked.T[linked.any(axis=0)]
    if np.unique(rows, axis=0, return_counts=True)[1].max() >= 0.7 * (steps - 1):
        return "the same sources repeated down the rows"
    return None


def _correlation(strengths: Sequence[Floats], reference: Sequence[Floats]) -> Estimate:
    """The partial correlation over all traces, with a jackknife interval over the traces."""
    from scipy import stats

    tables = [_far_pairs(*both) for both in zip(strengths, reference, strict=True)]
    products = np.array([table.T @ table for table in tables])
    total = products.sum(axis=0)
    if (value := _partial(total)) is None:
        return Estimate(value=None)
    left_out = np.array([_partial(total - one) or 0 for one in products])
    count = len(tables)
    margin = stats.t.ppf(0.975, count - 1) * np.sqrt((count - 1) * left_out.var())
    return Estimate(value=value, low=max(value - margin, -1), high=min(value + margin, 1))


def _far_pairs(strength: Floats, reference: Floats) -> Floats:
    """A row for each far pair: the two judges' values and its position, centred by distance."""
    steps = len(strength)
    source, target = np.triu_indices(steps, 2)
    positions = [source == 0, source == 1, target == steps - 1, source / steps]
    table = np.column_stack([strength[source, target], reference[source, target], *positions])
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
