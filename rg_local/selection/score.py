"""A score over several measures, which for each problem is fitted on other problems only."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from rg_local.selection.candidates import Candidates, Mask
from rg_local.statistics.bootstrap import FEWEST_FOR_TEST
from rg_local.statistics.controls import centred, imputed
from rg_local.statistics.observations import Codes, Floats
from rg_local.statistics.prediction import FOLDS
from rg_local.util.errors import RgLocalError

INVERSE_PENALTY = 0.1
"""Strong, since a few dozen problems must fit some twenty weights."""
PERMUTATIONS = 200
MOST_PERMUTED_VALUES = 4_000_000
"""A large run gets fewer permutations, which keeps them to some seconds."""


@dataclass(frozen=True)
class Scorer:
    """Fits the score on the ranked candidates, in folds of whole problems."""

    features: Floats
    right: Floats
    pools: Codes
    """The traces that are compared with each other: those of one problem, or all."""
    is_trainable: Mask
    folds: Codes
    is_ranked: Mask
    """Which of all candidates the other arrays are about."""

    @classmethod
    def of(cls, candidates: Candidates, within_problem: bool, seed: int) -> Self:
        """With `within_problem`, it learns what tells a problem's right traces from its wrong ones.

        Otherwise it also learns what tells easy problems from hard ones.
        """
        ranked = candidates.where(candidates.is_ranked)
        problems, right = ranked.problem, ranked.correct
        columns = [imputed(_log_if_count(column)) for column in ranked.features.T]
        has_right, has_wrong = (np.bincount(problems, right == value) > 0 for value in (1, 0))
        if within_problem:
            columns = [centred(column, problems) for column in columns]
            has_right = has_wrong = has_right & has_wrong
        count = min(has_right.sum(), has_wrong.sum())
        if count < FEWEST_FOR_TEST:
            which = "both a right and a wrong trace" if within_problem else "each outcome"
            raise RgLocalError(
                f"A score over several measures is fitted on grades. It needs {FEWEST_FOR_TEST} "
                f"problems with {which}, and has {count}. Rank by one measure."
            )
        # Dealt out in turn within each kind of problem, so that every fold leaves both outcomes.
        tie_breakers = np.random.default_rng(seed).random(len(has_right))
        order = np.lexsort((tie_breakers, has_right, has_wrong))
        return cls(
            features=np.column_stack(columns),
            right=right,
            pools=problems if within_problem else np.zeros(len(ranked), np.intp),
            is_trainable=(has_right | has_wrong)[problems] & ~np.isnan(right),
            folds=(np.argsort(order) % FOLDS)[problems],
            is_ranked=candidates.is_ranked,
        )

    def _splits(self) -> Iterator[tuple[Mask, Mask]]:
        return (
            (self.is_trainable & (self.folds != k), self.folds == k) for k in np.unique(self.folds)
        )

    def _for_all(self, scores: Floats) -> Floats:
        spread = np.full(len(self.is_ranked), np.nan)
        spread[self.is_ranked] = scores
        return spread

    def probabilities(self) -> Floats:
        """Estimate each trace's probability of being right, by ridge logistic regression."""
        scores = np.empty(len(self.right))
        for train, test in self._splits():
            model = LogisticRegression(C=INVERSE_PENALTY, solver="newton-cholesky")
            model.fit(self.features[train], self.right[train])
            scores[test] = model.predict_proba(self.features[test])[:, 1]
        return self._for_all(scores)

    def under_permutation(self, seed: int) -> Iterator[tuple[Floats, Floats]]:
        """Yield scores that were fitted anew after the features were shuffled among the traces.

        Each comes with a copy that was shuffled after the fit, and so owes nothing to fitting.
        With no signal, the logistic fit is close to its first Newton step. That is a ridge
        regression, which fits all permutations at once.
        """
        random, size = np.random.default_rng(seed), len(self.right)
        count = int(np.clip(MOST_PERMUTED_VALUES // size, 40, PERMUTATIONS))
        pools = 2 * self.pools + np.isnan(self.right)
        in_order = np.argsort(pools, kind="stable")

        def shuffle() -> Codes:
            order = np.empty(size, np.intp)
            order[in_order] = np.lexsort((random.random(size), pools))
            return order

        orders = [shuffle() for _ in range(count)]
        labels = np.column_stack([self.right[order] for order in orders])
        scores = np.empty_like(labels)
        for train, test in self._splits():
            # The logistic loss has a curvature of 1/4 where both outcomes are equally likely.
            model = Ridge(alpha=4 / INVERSE_PENALTY).fit(self.features[train], labels[train])
            scores[test] = model.predict(self.features[test]).clip(1e-3, None)
        for order, column in zip(orders, scores.T, strict=True):
            refitted = column[np.argsort(order)]  # Back to the traces whose labels they were.
            yield self._for_all(refitted), self._for_all(refitted[shuffle()])


def _log_if_count(values: Floats) -> Floats:
    """Take the logarithm of a count or a length, whose largest values would otherwise decide."""
    known = values[~np.isnan(values)]
    return np.log1p(values) if len(known) and known.min() >= 0 and known.max() > 10 else values
