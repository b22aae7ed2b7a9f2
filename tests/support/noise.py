"""Selections by features of pure noise, whose true gain over random choice is 0."""

from collections import Counter

import numpy as np

from rg_local.selection.candidates import Candidates, Size
from rg_local.selection.evaluation import evaluated
from rg_local.selection.outcome import Selected
from rg_local.selection.score import Scorer


def noise_selection(seed, problems=30, samples=6, features=20, share=None):
    random, count = np.random.default_rng(seed), problems * samples
    problem = np.repeat(np.arange(problems), samples)
    right = random.random(count) < random.uniform(0.1, 0.9, problems)[problem]
    candidates = Candidates(
        position=np.arange(count),
        id=np.arange(count).astype(str),
        problem=problem,
        origin=np.zeros(count, int),
        correct=right.astype(float),
        tokens=random.random(count),
        # Wrong traces agree with each other, so a vote is no better than random choice.
        vote=right.astype(int),
        features=random.normal(size=(count, features)),
        tie_breaker=random.random(count),
        is_finished=np.ones(count, bool),
        is_ranked=np.ones(count, bool),
    )
    scores, permuted = candidates.features[:, 0], None
    if features > 1:
        scorer = Scorer.of(candidates, within_problem=not share, seed=0)
        scores, permuted = scorer.probabilities(), scorer.under_permutation(0)
    start = Selected(ids=[], candidates=count, rule="noise")
    return evaluated(start, candidates, scores, Size(None if share else 1, share), permuted, 0)


def false_results(seeds, **design):
    """How many runs have an interval that misses the truth, or claim a difference."""
    counts = Counter()
    for seed in seeds:
        found = noise_selection(seed, **design)
        auroc, gain = found.auroc["score"], found.gain["random"]
        counts["AUROC interval"] += not auroc.low <= 0.5 <= auroc.high
        counts["gain interval"] += not gain.low <= 0 <= gain.high
        counts["any claim"] += any("better than" in s or "worse than" in s for s in found.findings)
    return counts
