"""Measures a selection against the strategies that need no graph."""

from collections.abc import Iterable, Iterator

import numpy as np

from rg_local.selection.candidates import Candidates, Size
from rg_local.selection.outcome import Selected
from rg_local.selection.strategies import Strategies, Tally
from rg_local.statistics.bootstrap import FEWEST_FOR_INTERVAL, Bootstrap, error_of_sum, holm, t_test
from rg_local.statistics.observations import Floats
from rg_local.statistics.results import FEWEST_FOR_CLAIM, Interval, Test
from rg_local.statistics.wording import interval, listed

DRAWS = 2000

_BASELINES = {
    "random": "random choice",
    "shortest": "the shortest trace",
    "longest": "the longest trace",
    "majority_vote": "majority vote",
}


def evaluated(
    selected: Selected,
    candidates: Candidates,
    scores: Floats,
    size: Size,
    permuted: Iterable[tuple[Floats, Floats]] | None,
    seed: int,
) -> Selected:
    """Add the accuracies and the findings. `permuted` comes with a fitted score, from `Scorer`."""
    strategies, bootstrap = Strategies(candidates, size), Bootstrap(DRAWS, seed)
    tallies = {"selected": strategies.of_best(scores)}
    # The grade of what was kept may be unknown. Then no strategy is scored on that problem.
    is_graded = np.bincount(candidates.problem, ~np.isnan(candidates.correct)) > 0
    scored = tallies["selected"][1] > 0 if size.per_problem else is_graded
    if not tallies["selected"][1].any():
        return selected.model_copy(update={"accuracy": {"selected": Interval()}})
    if strategies.can_vote:
        weights = scores if permuted else strategies.rank_weights(scores)
        tallies["weighted_vote"] = strategies.of_vote(weights)
    lengths = {"shortest": strategies.finished(-candidates.tokens)}
    lengths["longest"] = strategies.finished(candidates.tokens)
    if any(size):
        tallies["random"] = strategies.of_weights(candidates.is_finished)
        tallies |= {name: strategies.of_best(values) for name, values in lengths.items()}
        if strategies.can_vote:
            equal_weights = strategies.finished(np.ones(len(candidates)))
            tallies["majority_vote"] = strategies.of_vote(equal_weights)
        best = np.nan_to_num(candidates.correct, nan=-1)
        tallies["best_possible"] = strategies.of_best(strategies.finished(best))
    tallies = {name: (right[scored], graded[scored]) for name, (right, graded) in tallies.items()}

    of_fit = _errors_of_fitting(strategies, permuted) if permuted else {}
    gains = {
        name: _gain(tallies["selected"], tallies[name], of_fit.get("selected", 0))
        for name in _BASELINES
        if name in tallies
    }
    if strategies.can_vote:
        votes = tallies["weighted_vote"], tallies["majority_vote"]
        gains["vote"] = _gain(*votes, of_fit.get("weighted_vote", 0))
    corrected = zip(gains.items(), holm([test.p for test in gains.values()]), strict=True)
    gains = {name: test.model_copy(update={"p_holm": p}) for (name, test), p in corrected}
    found = {
        "problems": int(scored.sum()),
        "accuracy": {
            name: _widened(_accuracy(tally, bootstrap), of_fit.get(name, 0))
            for name, tally in tallies.items()
        },
        "weighted_vote_gain": gains.pop("vote", None),
        "gain": gains,
        "auroc": {
            name: _mean(strategies.aurocs(values), of_fit.get(name, 0))
            for name, values in ({"score": scores} | lengths).items()
            if any(size)
        },
    }
    selected = selected.model_copy(update=found)
    findings = list(_findings(selected))
    if size.per_problem and not strategies.can_vote:
        findings.append(
            "There is no vote, which needs three traces of a problem, and answers that can be read."
        )
    return selected.model_copy(update={"findings": findings})


def _errors_of_fitting(
    strategies: Strategies, permuted: Iterable[tuple[Floats, Floats]]
) -> dict[str, float]:
    """Measure the variation that fitting adds, and that resampling the problems cannot see.

    Each problem helps to fit the score of the others, so their outcomes are not independent.
    Returns the standard errors of two accuracies, and under `score` that of the AUROC.
    """

    def estimates(scores: Floats) -> list[float]:
        best = strategies.of_best(scores)
        vote = strategies.of_vote(scores) if strategies.can_vote else best
        shares = [right.sum() / max(graded.sum(), 1) for right, graded in (best, vote)]
        aurocs = strategies.aurocs(scores)
        return [*shares, aurocs.mean() if len(aurocs) else 0]

    draws = np.array([[estimates(scores) for scores in pair] for pair in permuted])
    refitted, shuffled = draws.var(axis=0)
    # Both variances are estimates, so take the upper end of their difference's 95% interval.
    margin = 2 * np.sqrt(2 / len(draws)) * np.hypot(refitted, shuffled)
    errors = np.sqrt(np.maximum(refitted - shuffled + margin, 0))
    return dict(zip(("selected", "weighted_vote", "score"), errors, strict=True))


def _accuracy(tally: Tally, bootstrap: Bootstrap) -> Interval:
    right, graded = (counts[tally[1] > 0].round(9) for counts in tally)
    if np.allclose(graded, 1) and not np.isin(right, (0, 1)).all():
        # A mean of several traces varies less than one trace would, which Wilson's cannot know.
        return _mean(right, 0)
    return bootstrap.share(right, graded, np.arange(len(right)))


def _widened(share: Interval, error: float) -> Interval:
    """Add an independent standard error to the interval of a share."""
    if share.value is None or share.low is None or share.high is None:
        return share
    below, above = (np.hypot(end - share.value, 1.96 * error) for end in (share.low, share.high))
    ends = {"low": max(share.value - below, 0), "high": min(share.value + above, 1)}
    return share.model_copy(update=ends) if error else share


def _mean(shares: Floats, error_of_fit: float) -> Interval:
    """The mean of one share for each problem, with a t-interval."""
    count = len(shares)
    if count < FEWEST_FOR_INTERVAL:
        return Interval(value=shares.mean() if count else None, n=count)
    error = np.hypot(shares.std(ddof=1) / np.sqrt(count), error_of_fit)
    test = t_test(shares.mean(), max(error, 1e-15), count - 1, count, count)
    return Interval(
        value=test.value, low=max(test.low or 0, 0), high=min(test.high or 0, 1), n=count
    )


def _gain(one: Tally, other: Tally, error_of_fit: float) -> Test:
    """The difference of two accuracies, with a t-test over problems."""
    # A share of a run may hold only a few problems, and those limit what is known.
    count = min(int(np.count_nonzero(chosen)) for _, chosen in (one, other))
    if not count:
        return Test(reason="no chosen trace has a grade")
    ratios = [right.sum() / chosen.sum() for right, chosen in (one, other)]
    own, theirs = (
        (right - ratio * chosen) / chosen.sum()
        for ratio, (right, chosen) in zip(ratios, (one, other), strict=True)
    )
    value = round(ratios[0] - ratios[1], 12)
    if count < FEWEST_FOR_INTERVAL or not np.ptp((own - theirs).round(12)):
        p = 2.0 ** (1 - count) if value else 1
        return Test(value=value, n=count, problems=count, p=p)
    error = float(np.hypot(error_of_sum(own - theirs), error_of_fit))
    return t_test(value, error, count - 1, count, count)


def _compared(gain: Test) -> str:
    if not gain.significant:
        return "not shown to differ from"
    return "better than" if (gain.value or 0) > 0 else "worse than"


def _findings(selected: Selected) -> Iterator[str]:
    if any(gain.problems < FEWEST_FOR_CLAIM for gain in selected.gain.values()):
        yield f"On fewer than {FEWEST_FOR_CLAIM} problems, no way can be shown to be better."
    elif selected.gain:
        by_outcome: dict[str, list[str]] = {}
        for name, gain in selected.gain.items():
            by_outcome.setdefault(_compared(gain), []).append(_BASELINES[name])
        for outcome, names in sorted(by_outcome.items()):
            others = listed(names, "or" if outcome.startswith("not") else "and")
            yield f"This selection is {outcome} {others}."
        if vote := selected.weighted_vote_gain:
            yield (
                f"A vote weighted by the score is {_compared(vote)} majority vote: "
                f"{interval(vote, 'accuracy', True)} points."
            )
    auroc = selected.auroc.get("score")
    if auroc and auroc.n:
        length = max(("shortest", "longest"), key=lambda name: selected.auroc[name].value or 0)
        yield (
            f"Within a problem, it ranks a right trace above a wrong one with an AUROC of "
            f"{interval(auroc)}, over {auroc.n} problems that have both. Preferring the {length} "
            f"has {interval(selected.auroc[length])}, and chance 0.5."
        )
    elif auroc:
        yield "There is no AUROC, since no problem has both a right and a wrong trace."
