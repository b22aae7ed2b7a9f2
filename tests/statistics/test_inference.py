"""The tests' error rates on simulated runs, and their arithmetic against other libraries'."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import linalg, stats
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from rg_local.statistics import findings
from rg_local.statistics.associations import associate
from rg_local.statistics.bootstrap import Bootstrap, holm
from rg_local.statistics.cells import correlate, tabulate
from rg_local.statistics.contrasts import contrast
from rg_local.statistics.controls import group_columns, length_columns
from rg_local.statistics.observations import STRUCTURE, Observation, column, problem_codes
from rg_local.statistics.prediction import auroc, predict
from rg_local.studies.paper import paper_cells
from tests.support.simulation import Design, rejection_rates, simulate

BOOTSTRAP = Bootstrap(1000, 0)


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


def test_the_papers_rows_give_the_papers_correlations():
    found = correlate(paper_cells())
    r = [round(found[name].r, 3) for name in (*STRUCTURE, "steps")]
    assert r == [0.680, 0.668, 0.681, -0.627, 0.797]
    assert {found[name].n for name in STRUCTURE} == {9}
    assert found["exploration_density"].p == pytest.approx(0.044, abs=0.001)
    assert (found["tokens"].r, correlate(paper_cells()[:2])["steps"].r) == (None, None)


def test_length_alone_is_not_taken_for_structure():
    """scripts/simulate-stats runs 200 data sets of each design."""
    rates = rejection_rates(Design(problems=50), data_sets=30, draws=200)
    assert rates["unadjusted"] > 0.6
    assert 0.01 < rates["adjusted"] < 0.11
    assert rates["within_problem"] < 0.11
    assert rates["verdict"] <= 0.1


def test_a_planted_effect_is_found_and_predicts():
    rows = simulate(Design(effect=1.2), seed=0)
    found = associate(rows, BOOTSTRAP)
    density = found["exploration_density"]
    assert density.adjusted.significant and density.within_problem.significant
    assert density.adjusted.low > 0 and found["linearity"].adjusted.high < 0
    assert findings.verdict(found) == "structure_matters"
    prediction = predict(rows, BOOTSTRAP)
    assert prediction["length"].auroc.low > 0.6
    assert prediction["length+structure"].gain.low > 0


def test_the_slope_is_that_of_least_squares_with_clustered_errors():
    rows = simulate(Design(), seed=1)
    found = associate(rows, Bootstrap(4000, 0))["branching_ratio"]
    x = column(rows, "branching_ratio") / found.sd
    controls = np.column_stack([group_columns(rows), length_columns(rows, len(rows) - 4)])
    design = np.column_stack([x, linalg.orth(controls, rcond=1e-10)])
    fit = sm.OLS(column(rows, "accuracy"), design).fit(
        cov_type="cluster", cov_kwds={"groups": problem_codes(rows)}
    )
    assert found.adjusted.value == pytest.approx(fit.params[0])
    assert found.adjusted.high - found.adjusted.value == pytest.approx(1.98 * fit.bse[0], rel=0.1)


def test_copies_of_a_trace_add_no_certainty_and_order_does_not_matter():
    rows = simulate(Design(problems=60), seed=2)
    once, fourfold = (associate(r, BOOTSTRAP)["linearity"].unadjusted for r in (rows, rows * 4))
    assert fourfold.high - fourfold.low == pytest.approx(once.high - once.low, rel=0.03)
    [one, *_], [four, *_] = tabulate(rows, BOOTSTRAP), tabulate(rows * 4, BOOTSTRAP)
    assert four.accuracy.low == pytest.approx(one.accuracy.low, abs=0.01)
    assert associate(rows[::-1], BOOTSTRAP)["linearity"].unadjusted.p == pytest.approx(once.p)


def test_a_metric_that_only_counts_steps_gets_no_test():
    rows = [
        replace(row, values=row.values | {"exploration_density": 1 / row.values["steps"]})
        for row in simulate(Design(problems=20, shape="cliff"), seed=0)
    ]
    found = associate(rows, BOOTSTRAP)["exploration_density"]
    assert found.unadjusted.p is not None
    assert (found.adjusted.p, found.adjusted.reason) == (None, "no variation beyond the controls")


@pytest.mark.parametrize("design", [Design(problems=6), Design(ease=30), Design(problems=16)])
def test_too_little_data_is_said_to_be_so(design):
    found = associate(simulate(design, seed=0), BOOTSTRAP)
    assert findings.verdict(found) == "too_little_data"
    assert "tell whether structure matters" in next(findings.structure_findings(found, {}))


def test_auroc_is_scikit_learns_within_each_group():
    random = np.random.default_rng(0)
    scores, right = random.integers(9, size=80) / 1, random.integers(2, size=80) / 1
    weights = random.integers(3, size=(1, 80)) / 1
    expected = roc_auc_score(right, scores, sample_weight=weights[0])
    assert auroc(scores, right, np.zeros(80, int), weights) == pytest.approx([expected])
    # A score that only tells a good model from a bad one is no better than chance.
    groups = np.repeat([0, 1], 10)
    right = np.array([1] * 9 + [0] + [1] + [0] * 9) / 1
    assert auroc(1.0 - groups, right, groups, np.ones((1, 20))) == [0.5]


def test_holm_passes_over_missing_tests():
    assert holm([0.01, None, 0.04, 0.03]) == pytest.approx([0.03, None, 0.06, 0.06])


def attempt(condition, problem, correct, tokens=100):
    return Observation("m", condition, f"p{problem}", correct, {"tokens": tokens})


def test_conditions_are_compared_on_the_same_problems():
    # Problems differ by far more than conditions do, so only a paired test sees the change.
    changes = [5 + n % 4 for n in range(30)]
    rows = [attempt("concise-3-shot", n, n >= 3, 1000 * n + changes[n]) for n in range(30)]
    rows += [attempt("zero-shot", n, True, 1000 * n) for n in range(40)]
    [found] = contrast(rows, BOOTSTRAP)
    tokens, accuracy = found.differences["tokens"], found.differences["accuracy"]
    assert (found.condition, found.baseline, tokens.problems) == ("concise-3-shot", "zero-shot", 30)
    assert tokens.value == pytest.approx(np.mean(changes)) and tokens.significant
    expected = stats.ttest_1samp(changes, 0).confidence_interval()
    assert (tokens.low, tokens.high) == pytest.approx(expected, abs=0.05)
    assert (accuracy.value, accuracy.p) == pytest.approx((-0.1, 0.25))


def test_a_change_in_structure_that_length_explains_goes_away():
    [found, _] = contrast(simulate(Design(problems=400), seed=0), BOOTSTRAP)
    plain, adjusted = (t["exploration_density"] for t in (found.differences, found.adjusted))
    assert plain.significant and not adjusted.significant
    assert abs(adjusted.value) < abs(plain.value) / 2


def test_an_accuracy_of_one_still_has_an_interval():
    [cell] = tabulate([attempt(None, n, True) for n in range(20)], BOOTSTRAP)
    expected = stats.binomtest(20, 20).proportion_ci(method="wilson")
    assert (cell.accuracy.low, cell.accuracy.high) == pytest.approx(expected)
