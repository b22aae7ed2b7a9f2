"""Does structure go with correctness, trace by trace, beyond what length explains?"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

import numpy as np

from rg_local.statistics.bootstrap import FEWEST_FOR_TEST, Bootstrap, corrected
from rg_local.statistics.controls import Projection, group_columns, length_columns
from rg_local.statistics.observations import (
    CORE,
    STRUCTURE,
    Floats,
    Observation,
    column,
    group_codes,
    having,
    problem_codes,
)
from rg_local.statistics.results import Association, Test
from rg_local.statistics.slopes import slope

Kind = Literal["unadjusted", "adjusted", "within_problem"]


def associate(
    rows: Sequence[Observation], bootstrap: Bootstrap, extra: Sequence[str] = ()
) -> dict[str, Association]:
    """Test each measure against correctness. The `extra` ones are corrected among themselves."""
    # Length is shown on the same traces as structure: those with a graph.
    usable = {name: having(rows, "accuracy", "steps", name) for name in (*CORE, *extra)}
    spreads = {name: _spread(known, name) for name, known in usable.items()}

    def family(*kinds: Kind, names: Sequence[str]) -> dict[tuple[str, Kind], Test]:
        keys = [(name, kind) for name in names for kind in kinds]
        tests = [_test(usable[name], name, spreads[name], kind, bootstrap) for name, kind in keys]
        return dict(zip(keys, corrected(tests), strict=True))

    # Both length-controlled tests form one family, so that asking twice does not inflate the false
    # positive rate.
    tests = family("unadjusted", names=CORE)
    tests |= family("adjusted", "within_problem", names=STRUCTURE)
    tests |= family("unadjusted", names=extra)
    tests |= family("adjusted", "within_problem", names=extra)
    return {
        name: Association(
            sd=spreads[name],
            unadjusted=tests[name, "unadjusted"],
            adjusted=tests.get((name, "adjusted")),
            within_problem=tests.get((name, "within_problem")),
        )
        for name in usable
    }


def too_few(rows: Sequence[Observation]) -> str | None:
    """Say why there are too few right or wrong traces for a test, or return None if enough."""
    right, wrong = _problems_by_outcome(rows)
    if min(right, wrong) >= FEWEST_FOR_TEST:
        return None
    return (
        f"a test needs graphs of right and of wrong traces, for {FEWEST_FOR_TEST} problems each, "
        f"and there are {right} and {wrong}"
    )


def _problems_by_outcome(rows: Sequence[Observation]) -> tuple[int, int]:
    right = {row.problem for row in rows if row.correct}
    wrong = {row.problem for row in rows if not row.correct}
    return len(right), len(wrong)


def _measure(rows: Sequence[Observation], name: str) -> Floats:
    return np.log1p(column(rows, name)) if name == "tokens" else column(rows, name)


def _spread(rows: Sequence[Observation], name: str) -> float | None:
    """Return a measure's standard deviation within groups."""
    if not rows:
        return None
    groups = Projection.of(np.zeros((len(rows), 1)), group_codes(rows))
    return float(groups.residuals(_measure(rows, name)).std())


def _mixed(rows: Sequence[Observation]) -> list[Observation]:
    """Keep the rows of problems that have both a right and a wrong trace."""
    outcomes = defaultdict(set)
    for row in rows:
        outcomes[row.problem].add(row.correct)
    return [row for row in rows if len(outcomes[row.problem]) == 2]


def _test(
    rows: Sequence[Observation], name: str, spread: float | None, kind: Kind, bootstrap: Bootstrap
) -> Test:
    if kind == "within_problem":
        rows = _mixed(rows)
    count = len({row.problem for row in rows})
    if kind == "within_problem" and count < FEWEST_FOR_TEST:
        reason = f"a test needs {FEWEST_FOR_TEST} problems with both outcomes, not {count}"
        return Test(n=len(rows), problems=count, reason=reason)
    if lack := too_few(rows):
        return Test(n=len(rows), problems=count, reason=lack)
    if spread is None or spread < 1e-9:
        return Test(n=len(rows), problems=count, reason="the same in every trace of a group")

    problems = problem_codes(rows)
    strata = problems if kind == "within_problem" else group_codes(rows)
    columns = [group_columns(rows)]
    if kind != "unadjusted":
        columns.append(length_columns(rows, residual_df=len(rows) - int(strata.max()) - 1))
    return slope(
        _measure(rows, name) / spread,
        column(rows, "accuracy"),
        Projection.of(np.column_stack(columns), strata),
        problems,
        bootstrap,
        # The rarer outcome limits what is known, so its count caps the degrees of freedom.
        max_df=min(_problems_by_outcome(rows)) - 1,
    )
