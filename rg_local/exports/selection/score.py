"""A score over several measures, which for each problem is fitted on other problems only."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from rg_local.exports.selection.candidates import Candidates
from rg_local.statistics.bootstrap import FEWEST_FOR_TEST
from rg_local.statistics.controls import centred
from rg_local.statistics.observations import Floats
from rg_local.statistics.prediction import FOLDS, filled
from rg_local.util.errors import RgLocalError

INVERSE_PENALTY = 0.1
"""Strong, since a few dozen problems must fit some twenty weights."""


def cross_validated_score(candidates: Candidates, within_problem: bool, seed: int) -> Floats:
    """Estimate each trace's probability of being right, by ridge logistic regression.

    With `within_problem`, it learns what tells a problem's right traces from its wrong ones, and
    not what tells easy problems from hard ones.
    """
    problems, right = candidates.problem, candidates.correct
    columns = [filled(_tamed(one)) for one in candidates.features.T]
    has_right, has_wrong = (np.bincount(problems, right == value) > 0 for value in (1, 0))
    if within_problem:
        columns = [centred(one, problems) for one in columns]
        has_right = has_wrong = has_right & has_wrong
    if (count := min(has_right.sum(), has_wrong.sum())) < FEWEST_FOR_TEST:
        which = "both a right and a wrong trace" if within_problem else "each outcome"
        raise RgLocalError(
            f"A score over several measures is fitted on grades. It needs {FEWEST_FOR_TEST} "
            f"problems with {which}, and has {count}. Rank by one measure."
        )
    features = np.column_stack(columns)
    can_teach = (has_right | has_wrong)[problems] & ~np.isnan(right)
    # Dealt out in turn within each kind of problem, so that every fold leaves both outcomes.
    order = np.lexsort((np.random.default_rng(seed).random(len(has_right)), has_right, has_wrong))
    folds = (np.argsort(order) % FOLDS)[problems]
    scores = np.empty(len(candidates))
    for fold in np.unique(folds):
        train = can_teach & (folds != fold)
        model = LogisticRegression(C=INVERSE_PENALTY, solver="newton-cholesky")
        model.fit(features[train], right[train])
        scores[folds == fold] = model.predict_proba(features[folds == fold])[:, 1]
    return scores


def _tamed(values: Floats) -> Floats:
    """Take the logarithm of a count or a length, whose largest values would otherwise decide."""
    known = values[~np.isnan(values)]
    return np.log1p(values) if len(known) and known.min() >= 0 and known.max() > 10 else values
