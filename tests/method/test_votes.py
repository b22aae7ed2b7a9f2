from fractions import Fraction
from math import sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rg_local.method import votes


def test_standard_errors_worked_out_on_paper():
    counts = np.array([[0, 1, 15], [2, 3, 5], [0, 4, 0]])
    assert votes.standard_errors(counts) == pytest.approx([0.0605154, sqrt(0.041), 0])


def test_the_exact_error_is_that_of_the_mean_vote_and_larger_when_disputed():
    counts = np.array([[2, 3, 5]])
    direct = np.std([-1] * 2 + [0] * 3 + [1] * 5) / sqrt(10)
    assert votes.exact_standard_errors(counts) == pytest.approx([direct])
    assert direct > votes.standard_errors(counts)[0]


@pytest.mark.parametrize(
    ("counts", "more"),
    [([0, 0, 0], 4), ([0, 0, 1], 3), ([0, 0, 4], 0), ([0, 1, 3], 12), ([0, 1, 15], 0)],
)
def test_batches_at_the_defaults(counts, more):
    assert votes.next_batch(np.array([counts]), 0.05, 4, 16) == more


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 6), st.integers(6, 40))
def test_batches_stop_where_checking_every_sample_would(seed, percent, minimum, cap):
    rng = np.random.default_rng(seed)
    samples = rng.choice(3, size=(cap, 3), p=rng.dirichlet([0.3] * 3))

    def holds(r):
        variances = [
            sum(p * (1 - p) for p in (Fraction(list(pair).count(c), r) for c in (0, 2))) / r
            for pair in samples[:r].T
        ]
        return max(variances) <= Fraction(percent, 100) ** 2

    counts, drawn = np.zeros((3, 3), dtype=int), 0
    while more := votes.next_batch(counts, percent / 100, minimum, cap):
        counts += np.eye(3, dtype=int)[samples[drawn : drawn + more]].sum(axis=0)
        drawn += more
    assert drawn == next((r for r in range(minimum, cap) if holds(r)), cap)
    assert votes.converged(counts, percent / 100) == holds(drawn)


def test_dual_threshold_includes_its_ends_despite_rounding():
    weights = np.array([0.7 - 0.3, 0.39, 0, -0.29, 0.4 - 0.7, -1])
    assert votes.threshold(weights, 0.4, 0.3).tolist() == [1, 0, 0, 0, -1, -1]
