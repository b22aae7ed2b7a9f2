from math import sqrt

import numpy as np
import pytest

from rg_local.method import scoring
from rg_local.method.scoring import Embeddings

# Cosines: ab 0.6, ac 0, bc 0.8, ad 0, bd 0.48, cd 0.6, ae 0, be 0, ce 0, de 0.8.
FIVE = np.array([[1, 0, 0], [0.6, 0.8, 0], [0, 1, 0], [0, 0.6, 0.8], [0, 0, 1]])
EVEN = Embeddings(FIVE, np.ones(5))
WEIGHTS = (0.4, 0.4, 0.2)


@pytest.mark.parametrize(
    ("units", "target"),
    [(1, 1), (2, 2), (3, 3), (9, 3), (10, 4), (100, 10), (101, 11), (841, 29), (1000, 30)],
)
def test_target_steps(units, target):
    assert scoring.target_steps(units) == target


def test_score_worked_out_on_paper():
    # Steps ab and cde. Their sums are (1.6, 0.8, 0) and (0, 1.6, 1.8).
    coherence = (0.6 + (0.6 + 0 + 0.8) / 3) / 2
    separation = 1 - 1.28 / sqrt(3.2 * 5.8)
    candidate = scoring.score(EVEN, [0, 2], 3, WEIGHTS)
    assert candidate.coherence == pytest.approx(coherence)
    assert candidate.separation == pytest.approx(separation)
    assert candidate.length == 0.5
    assert candidate.score == pytest.approx(0.4 * coherence + 0.4 * separation + 0.1)


def test_a_long_unit_weighs_more_in_its_step():
    # The first step's sum becomes (3.6, 0.8, 0).
    weighted = Embeddings(FIVE, np.array([3.0, 1, 1, 1, 1]))
    assert scoring.separation(weighted, [0, 2]) == pytest.approx(1 - 1.28 / sqrt(13.6 * 5.8))


@pytest.mark.parametrize(("steps", "term"), [(6, 1), (12, 0.5), (4, 0.5), (3, 0), (1, -4)])
def test_length_term_is_not_clipped(steps, term):
    assert scoring.length_regularity(steps, 6) == pytest.approx(term)


def test_one_step_has_no_separation_and_the_score_leaves_it_out():
    candidate = scoring.score(EVEN, [0], 3, WEIGHTS)
    assert candidate.separation is None
    assert candidate.score == pytest.approx((0.4 * 0.328 + 0.2 * -1) / 0.6)
    assert scoring.score(EVEN, [0], 3, (0, 1, 0)).score is None


def test_unavoidable_single_units_get_the_traces_mean_cosine():
    assert scoring.coherence(EVEN, [0, 2, 4]) == pytest.approx((0.6 + 0.6 + 0.328) / 3)
    assert scoring.coherence(EVEN, [0, 1, 2, 3, 4]) == pytest.approx(0.328)


def test_needless_single_units_get_less():
    # Of two single units in three steps, one is needless.
    single = (2 / 3) * 0.328 - 1 / 3
    assert scoring.coherence(EVEN, [0, 1, 2]) == pytest.approx((2 * single + 1.4 / 3) / 3)


def test_the_first_of_equal_candidates_wins():
    candidates = [scoring.score(EVEN, starts, 3, WEIGHTS) for starts in ([0], [0, 2], [0, 2])]
    assert scoring.best(candidates) is candidates[1]
