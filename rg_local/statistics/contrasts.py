"""Differences between two conditions of one model, on the same problems."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from rg_local.statistics.bootstrap import FEWEST_FOR_TEST, Bootstrap, corrected, t_test
from rg_local.statistics.controls import Projection, length_columns
from rg_local.statistics.observations import (
    CORE,
    STRUCTURE,
    Floats,
    Group,
    Observation,
    by_group,
    column,
    having,
    problem_codes,
    style_and_shots,
)
from rg_local.statistics.results import Contrast, Test
from rg_local.statistics.slopes import slope

COMPARED = ("accuracy", *CORE)


def contrast(
    rows: Sequence[Observation], bootstrap: Bootstrap, extra: Sequence[str] = ()
) -> list[Contrast]:
    """Compare each model's conditions in pairs, with length ignored and with it controlled for."""
    groups = by_group(rows)
    pairs = list(_pairs(list(groups)))
    sides = [(groups[baseline], groups[other]) for baseline, other in pairs]
    # A family is one measure over all pairs: "does accuracy differ anywhere?"
    plain = {
        n: corrected([_difference(*side, n, bootstrap) for side in sides])
        for n in (*COMPARED, *extra)
    }
    adjusted = {
        n: corrected([_adjusted(*side, n, bootstrap) for side in sides])
        for n in (*STRUCTURE, *extra)
    }
    return [
        Contrast(
            model=baseline[0],
            condition=other[1],
            baseline=baseline[1],
            differences={name: tests[index] for name, tests in plain.items()},
            adjusted={name: tests[index] for name, tests in adjusted.items()},
        )
        for index, (baseline, other) in enumerate(pairs)
    ]


def _pairs(groups: Sequence[Group]) -> Iterator[tuple[Group, Group]]:
    """Pair each condition of a model with zero-shot, and with those that have as many shots."""
    for one, other in combinations(groups, 2):
        first, second = style_and_shots(one[1])[1], style_and_shots(other[1])[1]
        if one[0] == other[0] and (first == second or {first, second} & {0, None}):
            yield (other, one) if second == 0 and first != 0 else (one, other)


def _matched(
    baseline: Sequence[Observation], other: Sequence[Observation], name: str
) -> tuple[list[Observation], list[Observation]]:
    baseline, other = having(baseline, name), having(other, name)
    shared = {row.problem for row in baseline} & {row.problem for row in other}
    return [r for r in baseline if r.problem in shared], [r for r in other if r.problem in shared]


def _problem_means(rows: Sequence[Observation], name: str) -> Floats:
    problems = problem_codes(rows)
    return np.bincount(problems, column(rows, name)) / np.bincount(problems)


def _too_few(count: int) -> str:
    return f"{count} problems in common, and a test needs {FEWEST_FOR_TEST}"


def _difference(
    baseline: Sequence[Observation], other: Sequence[Observation], name: str, bootstrap: Bootstrap
) -> Test:
    """Test the paired difference in a measure's per-problem means."""
    baseline, other = _matched(baseline, other, name)
    if not baseline:
        return Test(reason=_too_few(0))
    changes = (_problem_means(other, name) - _problem_means(baseline, name)).round(12)
    value, n, count = changes.mean(), len(baseline) + len(other), len(changes)
    if count < FEWEST_FOR_TEST:
        return Test(value=value, n=n, problems=count, reason=_too_few(count))
    # The smallest p that a sign test could give. Four problems that all flip are no proof.
    floor = min(1.0, 2.0 ** (1 - int(np.count_nonzero(changes))))
    if not np.ptp(changes):
        return Test(value=value, n=n, problems=count, p=floor)
    error = bootstrap.error(changes, np.ones(count), np.arange(count))
    test = t_test(value, error, count - 1, n, count)
    return test.model_copy(update={"p": max(test.p or 0, floor)})


def _adjusted(
    baseline: Sequence[Observation], other: Sequence[Observation], name: str, bootstrap: Bootstrap
) -> Test:
    """Test the difference in a measure within problems, with length controlled for."""
    baseline, other = _matched(baseline, other, name)
    rows = baseline + other
    if (count := len({row.problem for row in rows})) < FEWEST_FOR_TEST:
        return Test(n=len(rows), problems=count, reason=_too_few(count))
    problems = problem_codes(rows)
    # The condition is the variable under test, so no control may depend on it.
    controls = Projection.of(length_columns(rows, len(rows) - count, by_condition=False), problems)
    is_other = np.repeat([0.0, 1.0], [len(baseline), len(other)])
    return slope(is_other, column(rows, name), controls, problems, bootstrap, count - 1)
