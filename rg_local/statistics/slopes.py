"""The slope of one variable on another, once the controls are taken out of both.

An imperfect control then misleads only as far as it is imperfect for both. And unlike a logistic
model, this has an answer where a group is all right or all wrong.
"""

import numpy as np

from rg_local.statistics.bootstrap import FEWEST_FOR_TEST, error_of_sum, t_test
from rg_local.statistics.controls import Projection, centred
from rg_local.statistics.observations import Codes, Floats
from rg_local.statistics.results import Test

MIN_RESIDUAL_VARIANCE = 0.01
"""Skip the test if under 1% of the variance within strata remains after the controls.

So small a residual is only the spline's approximation error.
"""


def slope(
    x: Floats,
    y: Floats,
    controls: Projection,
    problems: Codes,
    max_df: int,
    if_explained: tuple[str, str] = (
        "length explains nearly all of the measure",
        "the controls explain all of the correctness",
    ),
) -> Test:
    """Regress y on x after residualising both on the controls, and test the slope.

    The standard error is clustered by problem. `max_df` caps the t-test's degrees of freedom.
    `if_explained` has the reasons for no test, if the controls explain x or explain y.
    """
    n, count = len(x), int(problems.max()) + 1
    if controls.residual_df < FEWEST_FOR_TEST:
        return Test(n=n, problems=count, reason="there are too few traces to control for length")
    x_residuals, y_residuals = controls.residuals(x), controls.residuals(y)
    within = centred(x, controls.strata).var()
    if within <= 1e-12 * x.var() + 1e-18:
        return Test(n=n, problems=count, reason="it does not vary among the traces compared")
    if x_residuals.var() <= MIN_RESIDUAL_VARIANCE * within:
        return Test(n=n, problems=count, reason=if_explained[0])
    if y_residuals.var() <= 1e-9 * y.var() + 1e-18:
        return Test(n=n, problems=count, reason=if_explained[1])
    value = float(x_residuals @ y_residuals / (x_residuals @ x_residuals))
    # The residuals are those under the null hypothesis, as in a score test. Otherwise a few
    # outlying traces can fit their own noise away, and a skewed metric looks too certain.
    noise = y_residuals / np.sqrt(1 - controls.leverage)
    scores = np.bincount(problems, x_residuals * noise)
    error = error_of_sum(scores) / float(x_residuals @ x_residuals)
    if error < 1e-12:
        return Test(value=value, n=n, problems=count, reason="it is the same on every problem")
    return t_test(value, error, min(count - 1, controls.residual_df, max_df), n, count)
