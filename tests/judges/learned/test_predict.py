import pickle
import subprocess
import sys

import numpy as np
import pytest

from rg_local.judges.learned import links
from rg_local.judges.learned.boundaries import segment
from rg_local.judges.learned.predict import Evidence, decide, step_edges, step_starts
from rg_local.judges.learned.weights import Decision, load_weights, weights_file
from rg_local.method.scoring import target_steps

ENCODER = load_weights("encoder")

ODD_TRACES = {
    "one unit": ["Only this."],
    "two units": ["a", "b"],
    "identical": ["The same again."] * 60,
    "Chinese": [f"第{n}步。我们计算三角形的面积。" for n in range(12)],
    "no terms": ["...", "?!", "\u200b", "<think>"],
    "huge": ["x + " * 300_000, "Done."],
}


def every_unit(units, question=""):
    """Returns the score of each pair of one-unit steps."""
    scores = step_edges(Evidence(question, units), range(len(units)), ENCODER)
    return dict(zip(zip(*np.triu_indices(len(units), 1), strict=True), scores, strict=True))


@pytest.mark.parametrize("units", ODD_TRACES.values(), ids=ODD_TRACES)
def test_odd_traces_get_valid_graphs(units):
    evidence = Evidence("", units)
    own = step_starts(evidence, ENCODER, target_steps(len(units)))
    assert own[0] == 0 and own == sorted(set(own)) and own[-1] < len(units)
    for starts in (own, [0], list(range(len(units)))):
        scores = step_edges(evidence, starts, ENCODER)
        assert len(scores) == len(starts) * (len(starts) - 1) // 2
        assert ((scores >= 0) & (scores <= 1)).all()


@pytest.mark.parametrize("starts", [[], [1], [0, 0], [0, 2, 1], [0, 3]])
def test_bad_starts_are_refused(starts):
    with pytest.raises(ValueError, match="ascending"):
        step_edges(Evidence("", ["a", "b", "c"]), starts, ENCODER)


def test_weights_with_attention_refuse_evidence_without():
    with pytest.raises(ValueError, match="attention"):
        step_starts(Evidence("", ["a", "b"]), load_weights("attention"), 2)


CORRECTIONS = [
    ["So 2x=8 and x=5.", "Wait, that is wrong: 8/2 is 4, not 5"],
    ["We have 2x + 1 = 9.", "So 2x=8 and x=5.", "Wait, that is wrong: 8/2 is 4, not 5."],
    ["The perimeter is 4 * 7 = 32.", "Hmm, no. I slipped there, since four sevens are 28."],
    ["Thus the ball lands after 3 s.", "But this cannot be correct, as it is still 5 m up at 3 s."],
]
AGREEMENTS = [
    ["So 2x=8 and x=4.", "Wait, let me check: 2 times 4 is 8. Yes, that is right."],
    ["We have 2x + 1 = 9.", "So x=4.", "Wait, is anything wrong? 2*4 + 1 = 9, so it is correct."],
    ["The perimeter is 4 * 7 = 28.", "Hold on, 7 + 7 + 7 + 7 is 28 too. That confirms it."],
    ["Thus the ball lands after 3 s.", "Wait, I am not certain. Let me look at the height at 3 s."],
]


TERSE = [["Take 3.", "Double it: 6."], ["That gives 12.", "Wait, let me check that."]]
TERSE += [["We have 2x + 1 = 9.", "So 2x=8 and x=5."]]


@pytest.mark.parametrize("units", CORRECTIONS + AGREEMENTS + TERSE)
def test_a_short_step_is_linked_to_the_one_that_it_takes_up(units):
    assert every_unit(units)[len(units) - 2, len(units) - 1] >= 0.4


RECHECKS = {
    "What is 24 times 15?": [
        "I have to work out 24 times 15.",
        "Ten times 24 is 240 and five times 24 is 120, so the product is 360.",
        "To check this, divide: 360 / 15 = 24. Correct.",
        "Another check is to halve and double: 12 * 30 = 360, which matches.",
        "So the product is 360.",
    ],
    "Solve 5x + 2 = 37.": [
        "I need the value of x.",
        "Subtracting 2 gives 5x = 35, so x = 7.",
        "Let me verify by substituting: 5 * 7 + 2 = 37. Good.",
        "Alternatively, (37 - 2) / 5 is 7, the same value.",
        "So x = 7.",
    ],
}


@pytest.mark.parametrize(("question", "units"), RECHECKS.items(), ids=RECHECKS)
def test_separate_rechecks_hang_on_the_result_and_not_on_each_other(question, units):
    pairs = every_unit(units, question)
    assert min(pairs[1, 2], pairs[1, 3]) >= 0.4 > pairs[2, 3]


def test_no_edge_is_likelier_than_that_its_steps_are_related():
    decision = Decision(threshold=0.4, edges_per_expected=1)
    scores = decide(np.array([0.95, 0.95]), np.array([0.1, 0.99]), decision)
    np.testing.assert_allclose(scores, [0.1, 0.95])


@pytest.mark.parametrize(("low", "high", "expected"), [(0.21, 0.39, 3), (0.41, 0.59, 5)])
def test_the_expected_number_of_edges_passes_the_threshold(low, high, expected):
    decision = Decision(threshold=0.4, edges_per_expected=1)
    scores = decide(np.linspace(high, low, 10), np.ones(10), decision)
    assert (scores >= 0.4).tolist() == [True] * expected + [False] * (10 - expected)


def test_steps_start_at_the_likely_boundaries():
    log_odds = np.full(19, -3.0)
    log_odds[[3, 10, 14]] = 3
    assert segment(log_odds, 4, 0) == [0, 4, 11, 15]


@pytest.mark.parametrize("level", [-6, 0, 4])
@pytest.mark.parametrize("target", [1, 3, 10, 100])
def test_the_step_count_stays_near_the_target(level, target):
    log_odds = np.random.default_rng(0).normal(level, 1, 99)
    assert abs(len(segment(log_odds, target, 0)) - target) <= target / 4


def long_trace(count):
    filler = [f"Then term {n % 50} equals {n % 37}." for n in range(count)]
    return [*filler[:40], "The pivot is 98765.", *filler[40:], "Recall the pivot, 98765."]


def test_candidates_are_bounded_and_reach_a_distant_source():
    blocks = list(links.candidates(Evidence("", long_trace(1500)), None))
    sources = np.concatenate([block.sources for block in blocks])
    targets = np.concatenate([block.targets for block in blocks])
    assert (sources < targets).all()
    assert np.bincount(targets).max() <= links.NEAREST + links.OPENING + links.MOST_SIMILAR
    assert 40 in sources[targets == 1501]


def test_the_size_of_a_block_does_not_change_the_edges(monkeypatch):
    evidence = Evidence("", long_trace(150))
    usual = step_edges(evidence, range(0, 150, 12), ENCODER)
    monkeypatch.setattr(links, "_TARGETS_AT_ONCE", 17)
    in_small_blocks = step_edges(evidence, range(0, 150, 12), ENCODER)
    np.testing.assert_allclose(in_small_blocks, usual, atol=1e-4)


def test_another_process_gives_the_same_edges_without_importing_torch():
    units = long_trace(60)
    evidence = Evidence("", units)
    code = """
import pickle, sys
from rg_local.judges.learned import attention, predict, titles, weights
units, evidence = pickle.load(sys.stdin.buffer)
both = evidence, predict.Evidence("", units)
edges = [predict.step_edges(one, [0, 9, 30, 50], weights.load_weights("encoder")) for one in both]
assert not {"torch", "transformers", "sentence_transformers", "sklearn"} & set(sys.modules)
pickle.dump(edges, sys.stdout.buffer)
"""
    output = subprocess.check_output(
        [sys.executable, "-c", code], input=pickle.dumps((units, evidence))
    )
    here = step_edges(evidence, [0, 9, 30, 50], ENCODER)
    for there in pickle.loads(output):
        np.testing.assert_allclose(there, here, atol=1e-6)


def test_the_shipped_weights_are_small_and_credited():
    names = ("encoder", "attention")
    assert sum(weights_file(name).stat().st_size for name in names) < 2_000_000
    for name in names:
        assert (
            "ReasoningFlow" in load_weights(name).credit and "RT-SEG" in load_weights(name).credit
        )
    assert len(load_weights("attention").language_model.revision) == 40
