"""The paper's Table 1, and its correlations over the rows of that table."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from rg_local.statistics.bootstrap import Bootstrap, corrected
from rg_local.statistics.observations import (
    CORE,
    LENGTH,
    Floats,
    Group,
    Observation,
    by_group,
    column,
    having,
    problem_codes,
    style_and_shots,
)
from rg_local.statistics.results import LEVEL, Cell, Correlation, Interval


def tabulate(
    rows: Sequence[Observation],
    bootstrap: Bootstrap,
    missing: Mapping[Group, int] | None = None,
    extra: Sequence[str] = (),
) -> list[Cell]:
    """One row of Table 1 for each model and condition, with the means of `extra` measures too."""
    missing, names = missing or {}, (*CORE, *extra)
    return [
        _cell(own, names, missing.get(group, 0), bootstrap) for group, own in by_group(rows).items()
    ]


def _cell(
    rows: Sequence[Observation], names: Sequence[str], missing: int, bootstrap: Bootstrap
) -> Cell:
    def mean(name: str) -> Interval:
        known = having(rows, name)
        return bootstrap.mean(column(known, name), problem_codes(known))

    n, graded = len(rows), having(rows, "accuracy")
    right, ungraded = sum(row.correct is True for row in rows), n - len(graded)
    statuses = Counter(row.status for row in rows)
    counts = {
        "cut_off": sum(row.truncated for row in rows),
        "looping": sum(row.looping for row in rows),
        "failed": statuses["failed"],
        "empty": statuses["skipped"],
        "pending": statuses["pending"],
    }
    style, shots = style_and_shots(rows[0].condition)
    return Cell(
        model=rows[0].model,
        condition=rows[0].condition,
        style=style,
        shots=shots,
        n=n,
        problems=len({row.problem for row in rows}),
        accuracy=_accuracy(graded, bootstrap),
        ungraded=ungraded,
        missing=missing,
        accuracy_bounds=(right / (n + missing), (right + ungraded + missing) / (n + missing)),
        means={name: mean(name) for name in names},
        rates={name: count / n for name, count in counts.items()},
        step_counts=dict(sorted(Counter(map(int, column(having(rows, "steps"), "steps"))).items())),
    )


def _accuracy(rows: Sequence[Observation], bootstrap: Bootstrap) -> Interval:
    """Estimate accuracy with a Wilson interval on the effective sample size.

    Wilson's interval holds near 0 and 1, where a bootstrap interval shrinks to a point.
    """
    if not rows:
        return Interval()
    right, problems = column(rows, "accuracy"), problem_codes(rows)
    accuracy, count = right.mean(), problems.max() + 1
    # Repeats of a problem are correlated. The bootstrap's variance gives the effective sample size.
    effective_n = float(count)
    if 1 < count < len(rows) and 0 < accuracy < 1:
        variance = bootstrap.error(right, np.ones(len(rows)), problems) ** 2
        effective_n = (
            accuracy * (1 - accuracy) / max(variance, accuracy * (1 - accuracy) / len(rows))
        )
    low, high = proportion_confint(accuracy * effective_n, effective_n, LEVEL, "wilson")
    return Interval(value=accuracy, low=min(low, accuracy), high=max(high, accuracy), n=len(rows))


def correlate(cells: Sequence[Cell], extra: Sequence[str] = ()) -> dict[str, Correlation]:
    """Pearson's r between each measure's mean and accuracy, over the rows of Table 1."""
    found: dict[str, Correlation] = {}
    for family in (CORE, extra):
        tests = corrected([_correlation(cells, name) for name in family])
        found.update(zip(family, tests, strict=True))
    return found


def _correlation(cells: Sequence[Cell], name: str) -> Correlation:
    known = [c for c in cells if c.accuracy.value is not None and c.means[name].value is not None]
    accuracy = np.array([cell.accuracy.value for cell in known], dtype=float)
    values = np.array([cell.means[name].value for cell in known], dtype=float)
    # Any two points lie on a line.
    if len(known) < 3 or not (_varies(accuracy) and _varies(values)):
        return Correlation(r=None, p=None, n=len(known))
    r, p = stats.pearsonr(values, accuracy)
    partial = None
    if name not in LENGTH and len(known) > 3:
        steps = np.array([[1, cell.means["steps"].value] for cell in known], dtype=float)
        residuals = [
            y - steps @ np.linalg.lstsq(steps, y, rcond=None)[0] for y in (values, accuracy)
        ]
        partial = stats.pearsonr(*residuals)[0] if all(map(_varies, residuals)) else None
    return Correlation(r=r, p=p, n=len(known), r_given_steps=partial)


def _varies(values: Floats) -> bool:
    return bool(np.ptp(values) > 1e-9)
