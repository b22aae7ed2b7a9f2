"""Does a measure go with correctness, trace by trace, beyond what length explains?"""

from typing import Literal

import numpy as np

from rg_local.statistics.bootstrap import FEWEST_FOR_TEST
from rg_local.statistics.controls import Controls, centred
from rg_local.statistics.observations import Floats, Observations
from rg_local.statistics.results import Test
from rg_local.statistics.slopes import slope

Kind = Literal["unadjusted", "adjusted", "within_problem"]


def association(
    kind: Kind, data: Observations, name: str, controls: Controls, needs_graph: bool = True
) -> Test:
    """Estimate the change in accuracy for one standard deviation more of a measure."""
    data = usable(data, name, needs_graph or kind != "unadjusted")
    scale = within_group_sd(data, name)
    if kind == "within_problem":
        data = with_both_outcomes(data)
    n, count = len(data), data.problems
    if kind == "within_problem" and count < FEWEST_FOR_TEST:
        reason = (
            f"comparing within a problem needs {FEWEST_FOR_TEST} problems that have both a right "
            f"and a wrong trace, and {_there_are(count)}"
        )
        return Test(n=n, problems=count, reason=reason)
    if lack := too_few(data):
        return Test(n=n, problems=count, reason=lack)
    if scale is None or scale < 1e-9:
        return Test(n=n, problems=count, reason="the measure is the same in every trace of a group")
    right = data["accuracy"]
    if not centred(right, data.numbered("stratum")).any():
        return Test(n=n, problems=count, reason="every group is all right or all wrong")
    projection = controls.projection(
        data, within_problem=kind == "within_problem", length=kind != "unadjusted", by_stratum=True
    )
    return slope(
        _measure(data, name) / scale,
        right,
        projection,
        data.numbered("problem"),
        # The rarer outcome limits what is known, so its count caps the degrees of freedom.
        max_df=min(_problems_by_outcome(data)) - 1,
    )


def usable(data: Observations, name: str, needs_graph: bool) -> Observations:
    """The graded traces that have a value.

    Length needs a graph too, so that it is shown on the same traces as the measures, and on none
    that is long and wrong only for having been cut off. A column of the input needs none.
    """
    return data.having("accuracy", name, *(["steps"] if needs_graph else []))


def too_few(data: Observations) -> str | None:
    """Say why there are too few right or wrong traces for a test, or return None if enough."""
    right, wrong = _problems_by_outcome(data)
    if min(right, wrong) >= FEWEST_FOR_TEST:
        return None
    if not len(data):
        return "no trace has both a grade and a value"
    outcome = "right" if right < wrong else "wrong"
    return (
        f"a test needs {FEWEST_FOR_TEST} problems that have a {outcome} trace, and "
        + _there_are(min(right, wrong))
    )


def within_group_sd(data: Observations, name: str) -> float | None:
    """Return a measure's standard deviation within groups."""
    return float(centred(_measure(data, name), data.numbered("stratum")).std()) if data else None


def with_both_outcomes(data: Observations) -> Observations:
    """Keep the problems that have both a right and a wrong trace."""
    problems = data.raw("problem")
    right = np.bincount(problems, data["accuracy"])
    return data.where(((right > 0) & (right < np.bincount(problems)))[problems])


def _there_are(count: int) -> str:
    return {0: "there is none", 1: "there is one"}.get(count, f"there are {count}")


def _problems_by_outcome(data: Observations) -> tuple[int, int]:
    is_right = data["accuracy"] == 1
    return data.where(is_right).problems, data.where(~is_right).problems


def _measure(data: Observations, name: str) -> Floats:
    return np.log1p(data[name]) if name == "tokens" else data[name]
