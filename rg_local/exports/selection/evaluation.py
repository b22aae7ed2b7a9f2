"""Measures a selection against the ways to choose that need no graph."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.stats import rankdata

from rg_local.exports.selection.candidates import NO_VOTE, Candidates
from rg_local.exports.selection.outcome import TITLES, Selected
from rg_local.statistics.bootstrap import FEWEST_FOR_INTERVAL, Bootstrap, holm, t_test
from rg_local.statistics.observations import Floats
from rg_local.statistics.results import FEWEST_FOR_CLAIM, Interval, Test
from rg_local.statistics.wording import interval

DRAWS = 2000

Tally = tuple[Floats, Floats]
"""For each problem: how much of what a way chose is right, and how much it chose."""


def evaluated(
    selected: Selected,
    candidates: Candidates,
    scores: Floats,
    are_probabilities: bool,
    size: tuple[int | None, float | None],
    seed: int,
) -> Selected:
    """Add the accuracies and the findings. Every way chooses among the same graded candidates."""
    is_graded = ~np.isnan(candidates.correct)
    graded, scores, bootstrap = (
        candidates.where(is_graded),
        scores[is_graded],
        Bootstrap(DRAWS, seed),
    )
    problems, right = graded.problem, graded.correct
    count, sizes = int(problems.max()) + 1, np.bincount(problems)

    def tally(weights: Any) -> Tally:
        # With a fixed number for each problem, every problem counts the same, as in a vote.
        weights = weights / np.bincount(problems, weights)[problems] if size[0] else weights
        chosen_right, chosen = (np.bincount(problems, one) for one in (weights * right, weights))
        return chosen_right.astype(float), chosen.astype(float)

    ways = {"selected": tally(graded.best(scores, *size))}
    can_vote = size[0] and sizes.max() > 2 and (graded.vote != NO_VOTE).mean() >= 0.5
    if can_vote:
        # A measure has no natural scale, so a trace weighs as much as its rank from the bottom.
        weights = scores if are_probabilities else sizes[problems] - _tied_ranks(graded, -scores)
        ways["weighted_vote"] = _vote(graded, weights)
    if any(size):
        ways["random"] = tally(np.ones(len(graded)))
        ways["shortest"] = tally(graded.best(-graded.tokens, *size))
        ways |= {"majority_vote": _vote(graded, np.ones(len(graded)))} if can_vote else {}
        ways["best_possible"] = tally(graded.best(right, *size))
    found = {
        "problems": count,
        "accuracy": {name: _accuracy(way, bootstrap) for name, way in ways.items()},
        "gain": {
            name: _gain(ways["selected"], ways[name], bootstrap)
            for name in ("random", "shortest", "majority_vote")
            if name in ways
        },
        "auroc": {
            name: _auroc(graded, values, bootstrap)
            for name, values in (("score", scores), ("shortest", -graded.tokens))
            if any(size)
        },
    }
    if can_vote:
        found["weighted_vote_gain"] = _gain(ways["weighted_vote"], ways["majority_vote"], bootstrap)
    selected = _corrected(selected.model_copy(update=found))
    findings = list(_findings(selected))
    if size[0] and not can_vote:
        findings.append(
            "There is no vote, which needs three traces of a problem, and answers that can be read."
        )
    return selected.model_copy(update={"findings": findings})


def _corrected(selected: Selected) -> Selected:
    """Apply Holm's correction to all comparisons together."""
    tests = selected.gain | ({"vote": vote} if (vote := selected.weighted_vote_gain) else {})
    p_values = zip(tests.items(), holm([test.p for test in tests.values()]), strict=True)
    gain = {name: test.model_copy(update={"p_holm": p}) for (name, test), p in p_values}
    return selected.model_copy(update={"weighted_vote_gain": gain.pop("vote", None), "gain": gain})


def _tied_ranks(graded: Candidates, values: Floats) -> Floats:
    """Each value's rank within its problem, from 0 for the lowest. Ties share their mean."""
    sizes = np.bincount(graded.problem)
    overall = rankdata(graded.problem * (len(graded) + 1.0) + rankdata(values))
    return np.asarray(overall - 1 - (sizes.cumsum() - sizes)[graded.problem])


def _vote(graded: Candidates, weights: Floats) -> Tally:
    """The chance that the answer with the most weight is right, if ties are broken at random."""
    pairs = np.column_stack([graded.problem, graded.vote])
    answers, answer = np.unique(pairs, axis=0, return_inverse=True)
    # A trace with no answer abstains, unless all of its problem's traces do.
    weight = np.where(answers[:, 1] == NO_VOTE, 0, np.bincount(answer, weights))
    most = np.zeros(graded.problem.max() + 1)
    np.maximum.at(most, answers[:, 0], weight)
    wins = np.isclose(weight, most[answers[:, 0]])
    right = np.bincount(answer, graded.correct) / np.bincount(answer)
    return np.bincount(answers[:, 0], wins * right) / np.bincount(answers[:, 0], wins), most * 0 + 1


def _accuracy(way: Tally, bootstrap: Bootstrap) -> Interval:
    right, chosen = way
    if np.allclose(chosen, 1) and not np.isin(right.round(9), (0, 1)).all():
        # A mean of several traces varies less than one trace would, which Wilson's cannot know.
        return bootstrap.mean(right, np.arange(len(right)))
    return bootstrap.share(right.round(9), chosen.round(9), np.arange(len(right)))


def _gain(one: Tally, other: Tally, bootstrap: Bootstrap) -> Test:
    """The difference of two accuracies, with a t-test over problems."""
    # A share of a run may hold only a few problems, and those limit what is known.
    count = min(int(np.count_nonzero(chosen)) for _, chosen in (one, other))
    ratios = [right.sum() / chosen.sum() for right, chosen in (one, other)]
    own, theirs = (
        (right - ratio * chosen) / chosen.sum()
        for ratio, (right, chosen) in zip(ratios, (one, other), strict=True)
    )
    value = round(ratios[0] - ratios[1], 12)
    if count < FEWEST_FOR_INTERVAL or not np.ptp((own - theirs).round(12)):
        p = 2.0 ** (1 - count) if value else 1
        return Test(value=value, n=count, problems=count, p=p)
    return t_test(value, bootstrap.error_of_sum(own - theirs), count - 1, count, count)


def _auroc(graded: Candidates, scores: Floats, bootstrap: Bootstrap) -> Interval:
    """The mean over problems of the chance that a right trace outscores a wrong one."""
    right = np.bincount(graded.problem, graded.correct)
    pairs = right * (np.bincount(graded.problem) - right)
    ranks = np.bincount(graded.problem, _tied_ranks(graded, scores) * graded.correct)
    each = (ranks - right * (right - 1) / 2)[pairs > 0] / pairs[pairs > 0]
    return bootstrap.mean(each, np.arange(len(each)))


def _compared(gain: Test) -> str:
    if (gain.value or 0) <= 0:
        return "worse than" if gain.significant else "no better than"
    return "better than" if gain.significant else "not shown to be better than"


def _findings(selected: Selected) -> Iterator[str]:
    if any(gain.problems < FEWEST_FOR_CLAIM for gain in selected.gain.values()):
        yield f"On fewer than {FEWEST_FOR_CLAIM} problems, no way can be shown to be better."
    elif selected.gain:
        names = {
            "random": "random choice",
            "shortest": "the shortest",
            "majority_vote": "majority vote",
        }
        parts = (f"{_compared(gain)} {names[name]}" for name, gain in selected.gain.items())
        yield f"This selection is {'; '.join(parts)}."
        if gain := selected.weighted_vote_gain:
            yield (
                f"A {TITLES['weighted_vote'].lower()} is {_compared(gain)} majority vote: "
                f"{interval(gain, 'accuracy', True)} points."
            )
    if (auroc := selected.auroc.get("score")) and auroc.n:
        yield (
            f"Within a problem, it ranks a right trace above a wrong one with an AUROC of "
            f"{interval(auroc)}, over {auroc.n} problems that have both. Shortness has "
            f"{interval(selected.auroc['shortest'])}, and chance 0.5."
        )
    elif auroc:
        yield "There is no AUROC, since no problem has both a right and a wrong trace."
