import numpy as np
import pytest

from rg_local.calibration import measures
from rg_local.calibration.agreement import Sketch, boundary_agreement, edge_agreement
from rg_local.calibration.labels import read_labels
from rg_local.calibration.scores import score_edges
from rg_local.calibration.thresholds import suggest
from tests.support.paths import real_data


def edges(steps, relations):
    matrix = np.zeros((steps, steps), dtype=int)
    for pair, sign in relations.items():
        matrix[pair] = sign
    return matrix


TRUE = [edges(4, {(0, 1): 1, (0, 2): 1, (1, 3): -1}), edges(3, {(0, 1): 1, (1, 2): -1})]
FOUND = [edges(4, {(0, 1): -1, (1, 3): -1, (0, 3): 1, (2, 3): 1}), edges(3, {(1, 2): 1})]


def test_scores_worked_out_on_paper():
    values = {name: pooled.value for name, pooled in measures.edge_measures(FOUND, TRUE).items()}
    # Edges: 3 shared of 5 and 5. Far: 1 of 2 and 2. Contradictions: 1 of 2 and 2.
    assert (values["edge_f1"], values["far_f1"], values["contradiction_f1"]) == (0.6, 0.5, 0.5)
    # Densities 4/12 against 3/12, and 1/6 against 2/6.
    assert values["exploration_density_error"] == pytest.approx((1 / 12 + 1 / 6) / 2)
    assert values["exploration_density_bias"] == pytest.approx((1 / 12 - 1 / 6) / 2)
    # All 5 edges found marked as contradictions: 2 of them are.
    assert score_edges(FOUND, TRUE)["contradiction_f1"].baselines["at random"].value == 4 / 7


def test_boundary_precision_leaves_out_the_first_start_and_unlabelled_traces():
    assert (
        measures.boundary_precision([[0, 2, 5], [0, 1], [0, 3]], [{0, 2}, None, {3}]).value == 2 / 3
    )


def test_what_cannot_be_measured_is_null():
    one = measures.edge_measures([edges(2, {(0, 1): 1})], [edges(2, {(0, 1): 1})])
    assert one["far_f1"].estimate().value is None
    assert dict(one["edge_f1"].estimate()) == {"value": 1, "low": None, "high": None}


def test_intervals_agree_with_the_normal_approximation():
    values = np.random.default_rng(1).normal(size=400)
    estimate = measures.Pooled.of([(value, 1) for value in values]).estimate()
    assert estimate.high - estimate.low == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.1)


@pytest.mark.filterwarnings("error")
def test_differences_are_paired_and_undefined_resamples_are_left_out():
    # Some resamples have neither of the two traces that count.
    parts = [(1, 4), (3, 4), *[(0, 0)] * 2]
    pooled = measures.Pooled.of(parts)
    assert dict(pooled.estimate()) == {"value": 0.5, "low": 0.25, "high": 0.75}
    better = measures.Pooled.of([(hits + total / 4, total) for hits, total in parts])
    assert dict(better.minus(pooled)) == pytest.approx({"value": 0.25, "low": 0.25, "high": 0.25})


def test_verdicts():
    true = TRUE * 6
    assert score_edges(true, true)["edge_f1"].verdict == "better"
    assert score_edges(true, true)["branching_ratio_error"].advantage.value > 0
    assert (
        score_edges([measures.chain(len(t), 2) for t in true], true)["edge_f1"].verdict
        == "no better"
    )
    lucky = [true[0], *(measures.chain(len(t), 2) for t in true[1:])]
    assert score_edges(lucky, true)["edge_f1"].verdict == "not shown to be better"


def test_no_chain_baseline_is_called_better():
    true = [measures.chain(12, 4)] * 6
    scores = score_edges([measures.chain(12, 3)] * 6, true)
    assert (scores["far_f1"].verdict, scores["far_f1"].baselines["next 4"].value) == (
        "no better",
        1,
    )
    assert scores["contradiction_f1"].verdict == "not comparable"


def test_a_score_that_rests_on_few_traces_is_not_called_better():
    true = TRUE + [measures.chain(4, 1)] * 10
    score = score_edges(true, true)["contradiction_f1"]
    assert (score.judge.value, score.traces, score.verdict) == (1, 2, "not shown to be better")


def test_thresholds_are_found_and_scored_on_unseen_traces():
    true = [edges(4, {(0, 1): 1, (1, 3): -1})] * 5
    weights = [
        np.where(t > 0, 0.3, np.where(t < 0, -0.15, np.triu(np.full(t.shape, 0.2), 1)))
        for t in true
    ]
    found = suggest(weights, true, (0.4, 0.3))
    assert (found.tau_pos, found.tau_neg, found.held_out["edge_f1"].value) == (0.3, 0.15, 1)
    # A threshold that only one trace calls for cannot help that trace.
    weights[0] = true[0] * 0.1
    assert suggest(weights, true, (0.4, 0.3)).held_out["edge_f1"].value == 16 / 18
    assert suggest(weights[:3], true[:3], (0.4, 0.3)) is None


def test_agreement_on_the_same_steps_is_f1():
    one, other = ([Sketch(len(e), list(range(len(e))), e) for e in side] for side in (FOUND, TRUE))
    assert [e.value for e in edge_agreement(one, other).values()] == [0.6, 0.5, 0.5]


def test_agreement_on_different_steps():
    coarse = Sketch(9, [0, 4, 7], edges(3, {(0, 1): 1, (0, 2): 1}))
    fine = Sketch(9, [0, 1, 4, 7], edges(4, {(0, 1): 1, (1, 2): 1, (2, 3): 1}))
    # The fine graph's first edge lies inside a coarse step. Of the other four, two match.
    assert edge_agreement([coarse], [fine])["edge_f1"].value == 0.5
    assert boundary_agreement([coarse.starts], [fine.starts]).value == 0.8


def test_the_trivial_baselines_on_real_labels_are_near_those_measured_on_a_larger_set():
    labelled = read_labels(real_data("labelled/links.jsonl"))
    true = [one.true_edges(one.even_starts) for one in labelled]
    baselines = score_edges(true, true)["edge_f1"].baselines
    assert [baselines[f"next {n}"].value for n in (1, 2)] == pytest.approx([0.70, 0.73], abs=0.03)


def test_a_correlation_counts_only_what_the_step_count_does_not_explain():
    random = np.random.default_rng(0)

    def graph(steps):
        far = np.triu(random.random((steps, steps)) < 1 / steps, 2)
        return measures.chain(steps, 1) + far

    sizes = random.integers(3, 30, 200)
    true, unrelated = ([graph(steps) for steps in sizes] for _ in range(2))
    densities = np.array(measures.metric_pairs(unrelated, true)["exploration_density"])
    assert np.corrcoef(densities.T)[0, 1] > 0.8
    found = measures.correlations_given_steps(unrelated, true)["exploration_density"]
    assert found.low < 0 < found.high
    assert measures.correlations_given_steps(true, true)["linearity"].value == pytest.approx(1)
    chains = measures.correlations_given_steps([measures.chain(k, 2) for k in sizes], true)
    assert chains["exploration_density"].value is None and chains["branching_ratio"].value is None
    assert measures.correlations_given_steps(true[:9], true[:9])["linearity"].value is None
