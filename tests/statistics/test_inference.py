"""The tests' error rates on simulated runs, and their arithmetic against other libraries'."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import linalg, stats
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from rg_local.statistics import inference
from rg_local.statistics.bootstrap import Bootstrap, holm
from rg_local.statistics.cells import correlate
from rg_local.statistics.controls import indicators, length_columns
from rg_local.statistics.findings.correctness import verdict
from rg_local.statistics.observations import STRUCTURE, Observations
from rg_local.statistics.prediction import auroc, predict
from rg_local.studies.paper import paper_cells
from tests.support.simulation import (
    ALL_MEASURES,
    Design,
    by_checkpoint,
    make_tester,
    observations,
    rejection_rates,
    simulate,
)

BOOTSTRAP = Bootstrap(1000, 0)


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


def associate(data, **options):
    return inference.associate(make_tester(data, **options))


def contrast(data, groups=2):
    grouping = by_checkpoint(groups)
    return inference.contrast(make_tester(data), grouping, grouping.pairs(None))


def test_the_papers_rows_give_the_papers_correlations():
    found = correlate(paper_cells())
    r = [round(found[name].r, 3) for name in (*STRUCTURE, "steps")]
    assert r == [0.680, 0.668, 0.681, -0.627, 0.797]
    assert {found[name].n for name in STRUCTURE} == {9}
    assert found["exploration_density"].p == pytest.approx(0.044, abs=0.001)
    assert (found["tokens"].r, correlate(paper_cells()[:2])["steps"].r) == (None, None)


def test_a_correlation_over_four_groups_gets_no_p_value():
    found = correlate(paper_cells()[:4])["linearity"]
    assert found.r is not None and (found.p, found.r_given_steps) == (None, None)


def test_length_alone_is_not_taken_for_structure_or_behaviour():
    """scripts/simulate-stats runs 200 data sets of each design."""
    rates = rejection_rates((simulate(Design(problems=50), seed) for seed in range(30)), draws=200)
    assert rates["unadjusted"] > 0.6
    assert 0.01 < rates["adjusted"] < 0.11
    assert rates["within_problem"] < 0.11
    assert rates["verdict"] <= 0.1 and rates["further"] <= 0.1


def test_a_planted_effect_is_found_and_predicts():
    data = simulate(Design(effect=1.2), seed=0)
    found = associate(data)
    density = found["exploration_density"]
    assert density.adjusted.significant and density.within_problem.significant
    assert density.adjusted.low > 0 and found["linearity"].adjusted.high < 0
    assert verdict(found) == "structure_matters"
    prediction = predict(data, BOOTSTRAP, ALL_MEASURES)
    assert prediction["length"].auroc.low > 0.6
    assert prediction["length+structure"].gain.low > 0


def test_a_planted_column_is_found_and_is_not_the_verdict():
    found = associate(simulate(Design(column_effect=1), seed=0))
    assert found["column"].adjusted.firmness == "firm" and found["column"].adjusted.low > 0
    assert verdict(found) != "structure_matters"


def test_a_finding_that_another_threshold_loses_is_fragile_and_not_the_verdict():
    data, other = (simulate(Design(effect=1.2), seed) for seed in (0, 1))
    same, noise = ({name: one[name] for name in STRUCTURE} for one in (data, other))
    found = associate(data, variants=lambda: {"thresholds a": same, "thresholds b": noise})
    test = found["exploration_density"].adjusted
    assert test.significant and test.firmness == "fragile"
    assert test.retests == {"thresholds a": True, "thresholds b": False}
    assert verdict(found) != "structure_matters"


def test_a_judge_with_few_graphs_cannot_make_a_finding_fragile():
    data = simulate(Design(effect=1.2), seed=0)
    few = np.where(data.raw("problem") < 3, 1, np.nan)
    other = {name: data[name] * few for name in ("steps", *STRUCTURE)}
    test = associate(data, variants=lambda: {"other": other})["exploration_density"].adjusted
    assert (test.firmness, test.retests) == ("firm", {"other": None})


def test_nor_can_a_judge_whose_graphs_allow_no_test():
    data = simulate(Design(effect=1.2), seed=0)
    chains = {"steps": data["steps"], "exploration_density": 1 / data["steps"]}
    test = associate(data, variants=lambda: {"chain": chains})["exploration_density"].adjusted
    assert (test.firmness, test.retests) == ("firm", {"chain": None})


def test_an_offset_between_groups_hides_no_effect():
    data = simulate(Design(column_effect=1), seed=0)
    shifted = data.with_values({"column": data["column"] + 100 * data.raw("group")})
    plain, found = (associate(one)["column"].adjusted for one in (data, shifted))
    assert found.p == pytest.approx(plain.p)


def test_a_graph_has_to_beat_the_wait_rate():
    data = simulate(Design(), seed=0)
    random = np.random.default_rng(0)
    rate = random.gamma(2, 3, len(data))
    follows_wait = {
        "wait_rate": rate,
        "branching_ratio": rate + random.normal(0, 2, len(data)),
        "accuracy": (rate + random.normal(0, 3, len(data)) < 6) * 1.0,
    }
    found = associate(data.with_values(follows_wait))
    assert found["branching_ratio"].adjusted.firmness == "wait_rate"
    assert found["wait_rate"].adjusted.firmness == "firm"
    assert verdict(found) != "structure_matters"


def test_no_claim_rests_on_fewer_than_twenty_problems():
    found = associate(simulate(Design(problems=14, groups=12, effect=4, shift=0), seed=0))
    assert found["exploration_density"].adjusted.firmness == "too_few_problems"
    assert verdict(found) == "too_little_data"


def test_the_slope_is_that_of_least_squares_with_clustered_errors():
    data = simulate(Design(), seed=1)
    found = associate(data, draws=4000)["branching_ratio"]
    x = data["branching_ratio"] / found.sd
    controls = np.column_stack([indicators(data.raw("group")), length_columns(data, len(data) - 4)])
    design = np.column_stack([x, linalg.orth(controls, rcond=1e-10)])
    fit = sm.OLS(data["accuracy"], design).fit(
        cov_type="cluster", cov_kwds={"groups": data.raw("problem")}
    )
    assert found.adjusted.value == pytest.approx(fit.params[0])
    assert found.adjusted.high - found.adjusted.value == pytest.approx(1.98 * fit.bse[0], rel=0.1)


def test_copies_of_a_trace_add_no_certainty_and_order_does_not_matter():
    data = simulate(Design(problems=60), seed=2)
    copied, backwards = (
        Observations(data.values, data.codes, kept)
        for kept in (np.tile(data.kept, 4), data.kept[::-1])
    )
    once, fourfold = (associate(one)["linearity"].unadjusted for one in (data, copied))
    assert fourfold.high - fourfold.low == pytest.approx(once.high - once.low, rel=0.03)
    one, four = (
        BOOTSTRAP.share(d["accuracy"], np.ones(len(d)), d.raw("problem")) for d in (data, copied)
    )
    assert four.low == pytest.approx(one.low, abs=0.01)
    assert associate(backwards)["linearity"].unadjusted.p == pytest.approx(once.p)


def test_the_closed_form_for_large_runs_is_the_bootstraps_limit(monkeypatch):
    data = simulate(Design(), seed=0)
    arguments = data["linearity"], np.ones(len(data)), data.raw("problem")
    resampled = Bootstrap(4000, 0).error(*arguments)
    monkeypatch.setattr("rg_local.statistics.bootstrap.MOST_RESAMPLED", 10)
    assert BOOTSTRAP.error(*arguments) == pytest.approx(resampled, rel=0.04)


def test_a_metric_that_only_counts_steps_gets_no_test():
    data = simulate(Design(problems=20, shape="cliff"), seed=0)
    found = associate(data.with_values({"exploration_density": 1 / data["steps"]}))
    density = found["exploration_density"]
    assert density.unadjusted.p is not None and density.adjusted.p is None
    assert density.adjusted.reason == "length explains nearly all of the measure"


@pytest.mark.parametrize("design", [Design(problems=6), Design(ease=30), Design(problems=16)])
def test_too_little_data_is_said_to_be_so(design):
    assert verdict(associate(simulate(design, seed=0))) == "too_little_data"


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


def test_conditions_are_compared_on_the_same_problems():
    # Problems differ by far more than conditions do, so only a paired test sees the change.
    changes, problems = 5 + np.arange(30) % 4, np.r_[0:40, 0:30]
    values = {
        "tokens": 1000 * problems + np.r_[np.zeros(40), changes],
        "accuracy": np.r_[np.ones(40), np.arange(30) >= 3],
    }
    [found] = contrast(observations(values, problems, np.repeat([0, 1], [40, 30])))
    tokens, accuracy = found.differences["tokens"], found.differences["accuracy"]
    assert (found.paired, found.baseline, tokens.problems) == (True, "0", 30)
    assert tokens.value == pytest.approx(np.mean(changes)) and tokens.significant
    expected = stats.ttest_1samp(changes, 0).confidence_interval()
    assert (tokens.low, tokens.high) == pytest.approx(expected, abs=0.05)
    assert (accuracy.value, accuracy.p) == pytest.approx((-0.1, 0.25))


def test_groups_on_different_problems_are_compared_as_welch_would():
    tokens = np.random.default_rng(0).normal(np.repeat([900, 1000], 40), np.repeat([50, 200], 40))
    data = observations(
        {"tokens": tokens, "accuracy": tokens * 0}, range(80), np.repeat([0, 1], 40)
    )
    [found] = contrast(data)
    expected = stats.ttest_ind(tokens[40:], tokens[:40], equal_var=False).confidence_interval()
    test = found.differences["tokens"]
    assert not found.paired and (test.low, test.high) == pytest.approx(expected, abs=1)


def test_a_change_in_structure_that_length_explains_goes_away():
    [found] = contrast(simulate(Design(problems=400, groups=2), seed=0))
    plain, adjusted = (t["exploration_density"] for t in (found.differences, found.adjusted))
    assert plain.significant and not adjusted.significant
    assert abs(adjusted.value) < abs(plain.value) / 2


def test_a_trend_is_the_change_from_the_first_level_to_the_last():
    data = simulate(Design(problems=60, shift=0), seed=0)
    rising = data.with_values({"column": data["column"] + data.raw("group")})
    [trend] = inference.trends(make_tester(rising), by_checkpoint(4))
    test = trend.adjusted["column"]
    assert test.firmness == "firm" and test.low < 3 < test.high
    assert not trend.differences["tokens"].significant


def test_an_accuracy_of_one_still_has_an_interval():
    found = BOOTSTRAP.share(np.ones(20), np.ones(20), np.arange(20))
    expected = stats.binomtest(20, 20).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected)
