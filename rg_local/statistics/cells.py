"""The paper's Table 1, and its correlations over the rows of that table."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats

from rg_local.behaviours.records import LABELS
from rg_local.statistics.bootstrap import Bootstrap, holm
from rg_local.statistics.collecting import Collected, Totals
from rg_local.statistics.groups import DEFAULT_COLUMNS, style_and_shots
from rg_local.statistics.observations import CORE, LENGTH, Floats, Observations
from rg_local.statistics.results import (
    FEWEST_GROUPS,
    Cell,
    Correlation,
    Interval,
    Named,
    Scatter,
)

TIMELINE_PARTS = 20
DRAWN_POINTS = 1000
TRACES_A_BIN, MOST_BINS = 10, 8


def table_cells(
    collected: Collected, bootstrap: Bootstrap, missing: Mapping[tuple[str, str | None], int]
) -> list[Cell]:
    """One row of Table 1 for each group, with the mean of every measure."""
    grouping, cells = collected.grouping, []
    names = list(dict.fromkeys([*CORE, *(measure.name for measure in collected.measures)]))
    has_whole_origins = set(grouping.columns) <= set(DEFAULT_COLUMNS)
    for place, (group, totals) in enumerate(zip(grouping.groups, collected.totals, strict=True)):
        data = collected.data.in_groups([place])
        lacking = sum(missing.get(origin, 0) for origin in totals.origins) * has_whole_origins
        named = dict(zip(grouping.columns, group, strict=True))
        cell = _cell(data, named, totals, names, lacking, bootstrap)
        points = DRAWN_POINTS // len(grouping.groups) + 1
        by_length = {name: _scatter(data.having(name), name, points) for name in names}
        cells.append(cell.model_copy(update={"by_length": by_length}))
    return cells


def _cell(
    data: Observations,
    group: Named,
    totals: Totals,
    names: Sequence[str],
    missing: int,
    bootstrap: Bootstrap,
) -> Cell:
    def mean(name: str) -> Interval:
        known = data.having(name)
        return bootstrap.mean(known[name], known.numbered("problem"))

    n, graded = len(data), data.having("accuracy")
    right, ungraded = graded["accuracy"].sum(), n - len(graded)
    statuses = {"cut_off": "truncated", "looping": "looping", "failed": "failed"}
    statuses |= {"empty": "skipped", "pending": "pending"}
    models, conditions = (set(values) for values in zip(*totals.origins, strict=True))
    condition = conditions.pop() if len(conditions) == 1 else None
    style, shots = style_and_shots(condition)
    transitions = zip(LABELS, totals.transitions.astype(int).tolist(), strict=True)
    return Cell(
        group=group,
        model=models.pop() if len(models) == 1 else "all",
        condition=condition,
        style=style,
        shots=shots,
        n=n,
        problems=data.problems,
        accuracy=bootstrap.share(
            graded["accuracy"], np.ones(len(graded)), graded.numbered("problem")
        ),
        ungraded=ungraded,
        missing=missing,
        accuracy_bounds=(right / (n + missing), (right + ungraded + missing) / (n + missing)),
        means={name: mean(name) for name in names},
        rates={name: totals.statuses[status] / n for name, status in statuses.items()},
        step_counts=dict(sorted(Counter(map(int, data.having("steps")["steps"])).items())),
        timeline=totals.shares_along(TIMELINE_PARTS) if totals.timelines else {},
        transitions={
            before: dict(zip(LABELS, counts, strict=True))
            for before, counts in transitions
            if totals.timelines
        },
    )


def _scatter(data: Observations, name: str, points: int) -> Scatter:
    order = np.argsort(data["tokens"], kind="stable")
    pairs = np.column_stack([data["tokens"], data[name]])[order]
    count = min(len(data) // TRACES_A_BIN, MOST_BINS)
    bins = np.array_split(pairs, count) if count else []
    return Scatter(
        points=pairs[:: len(pairs) // points + 1].tolist(),
        curve=[(np.median(part[:, 0]), part[:, 1].mean()) for part in bins],
    )


def correlate(
    cells: Sequence[Cell], extra: Sequence[str] = (), mirrors: Mapping[str, str] = {}
) -> dict[str, Correlation]:
    """Pearson's r between each measure's mean and accuracy, over the rows of Table 1."""
    found = {name: _correlation(cells, name) for name in (*CORE, *extra)}
    corrected: dict[str, float | None] = {}
    for family in (CORE, [name for name in extra if name not in mirrors]):
        corrected |= zip(family, holm([found[name].p for name in family]), strict=True)
    return {
        name: one.model_copy(update={"p_holm": corrected[mirrors.get(name, name)]})
        for name, one in found.items()
    }


def _correlation(cells: Sequence[Cell], name: str) -> Correlation:
    known = [c for c in cells if c.accuracy.value is not None and c.means[name].value is not None]
    accuracy = np.array([cell.accuracy.value for cell in known], dtype=float)
    values = np.array([cell.means[name].value for cell in known], dtype=float)
    # Any two points lie on a line.
    if len(known) < 3 or not (_varies(accuracy) and _varies(values)):
        return Correlation(r=None, p=None, n=len(known))
    r, p = stats.pearsonr(values, accuracy)
    if len(known) < FEWEST_GROUPS:
        return Correlation(r=r, p=None, n=len(known))
    partial = None
    if name not in LENGTH:
        steps = np.array([[1, cell.means["steps"].value] for cell in known], dtype=float)
        residuals = [
            y - steps @ np.linalg.lstsq(steps, y, rcond=None)[0] for y in (values, accuracy)
        ]
        partial = stats.pearsonr(*residuals)[0] if all(map(_varies, residuals)) else None
    return Correlation(r=r, p=p, n=len(known), r_given_steps=partial)


def _varies(values: Floats) -> bool:
    return bool(np.ptp(values) > 1e-9)
