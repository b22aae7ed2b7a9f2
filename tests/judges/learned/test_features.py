import numpy as np
import pytest

from rg_local.judges.learned.arrays import rank_by
from rg_local.judges.learned.edges import Links, step_pairs
from rg_local.judges.learned.evidence import Evidence
from rg_local.judges.learned.terms import TermIndex


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("That was a mistake.", "faults"),
        ("This doesn\u2019t match the table.", "faults"),
        ("That is not correct.", "faults"),
        ("I see no mistake.", "agrees"),
        ("That is correct.", "agrees"),
        ("Let me see if I made a mistake.", "wonders"),
        ("Is that right?", "wonders"),
        ("It is 4, not 5.", "corrects"),
        ("Take the right triangle.", None),
    ],
)
def test_verdicts_respect_negation_and_questions(text, verdict):
    cues = Evidence("", [text]).cues
    found = [name for name in ("faults", "agrees", "wonders", "corrects") if cues[name][0]]
    assert found == ([verdict] if verdict else [])


def test_shared_terms_agree_with_a_dense_computation():
    has = np.random.default_rng(0).random((12, 30)) < 0.3
    units = [" ".join(map(str, np.flatnonzero(row))) for row in has]
    weight = (np.log1p(12 / np.maximum(has.sum(axis=0), 1)) / np.log1p(12)) ** 2
    totals = has @ weight + 0.1
    cosine = (has * weight) @ has.T / np.sqrt(np.outer(totals, totals))
    is_first = has & (has.cumsum(axis=0) == 1)
    targets, sources = np.tril_indices(12, -1)
    found = TermIndex("numbers", "", units).shared(range(12)).totals(targets * 12 + sources)
    np.testing.assert_allclose(found["cosine"], cosine[sources, targets])
    np.testing.assert_allclose(found["first"], ((is_first * weight) @ has.T)[sources, targets])


def test_a_common_term_reaches_its_first_and_its_latest_mentions():
    shared = TermIndex("numbers", "", ["7"] * 10).shared(range(9, 10), latest=2)
    assert sorted(shared.keys % 10) == [0, 7, 8]


def test_ranks_are_within_groups():
    ranks = rank_by(np.array([1, 0, 1, 0, 1]), np.array([0.2, 0.5, 0.9, 0.1, 0.2]))
    assert ranks.tolist() == [2, 0, 0, 1, 1]


def test_links_are_summed_over_pairs_of_steps_and_dropped_inside_one():
    sources, targets = np.array([0, 0, 1, 2]), np.array([1, 2, 2, 3])
    links = Links(
        sources,
        targets,
        np.array([0.9, 0.2, 0.3, 0.7]),
        {"similarity": np.zeros(4)},
    )
    pairs = step_pairs(Evidence("", list("abcd")), links, [0, 2, 3])
    assert (pairs.sources.tolist(), pairs.targets.tolist()) == ([0, 1], [1, 2])
    np.testing.assert_allclose(np.exp(pairs.columns["links"]), [0.5, 0.7], atol=0.002)
