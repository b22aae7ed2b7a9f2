"""How well length predicts a right answer on unseen problems, and what structure adds."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold

from rg_local.statistics.associations import too_few
from rg_local.statistics.bootstrap import Bootstrap, percentiles
from rg_local.statistics.controls import group_columns, length_columns, standardized
from rg_local.statistics.observations import (
    STRUCTURE,
    Codes,
    Floats,
    Observation,
    column,
    group_codes,
    having,
    problem_codes,
)
from rg_local.statistics.results import Prediction

FOLDS = 10


def predict(rows: Sequence[Observation], bootstrap: Bootstrap) -> dict[str, Prediction]:
    """Cross-validate logistic models of correctness, on length alone and with structure added.

    Returns the AUROC of each set of features, or nothing if there is too little data.
    """
    rows = having(rows, "accuracy", *STRUCTURE)
    if too_few(rows):
        return {}
    right, problems, groups = column(rows, "accuracy"), problem_codes(rows), group_codes(rows)
    if not any(0 < right[groups == group].mean() < 1 for group in np.unique(groups)):
        return {}
    splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=bootstrap.seed)
    folds = list(splitter.split(right, right, problems))
    length = np.column_stack([group_columns(rows), length_columns(rows, len(rows))])
    added = {"length": (), **{f"length+{name}": (name,) for name in STRUCTURE}}

    found: dict[str, Floats] = {}
    for label, names in (added | {"length+structure": STRUCTURE}).items():
        features = np.column_stack([length, *(standardized(column(rows, n)) for n in names)])
        scores = np.empty(len(rows))
        for train, test in folds:
            model = LogisticRegression(solver="newton-cholesky").fit(features[train], right[train])
            scores[test] = model.decision_function(features[test])
        # The first row of counts is the data as it is.
        batches = chain([np.ones((1, problems.max() + 1))], bootstrap.counts(problems.max() + 1))
        found[label] = np.concatenate(
            [auroc(scores, right, groups, counts[:, problems]) for counts in batches]
        )
    gains = {label: draws - found["length"] for label, draws in found.items() if label != "length"}
    return {
        label: Prediction(
            auroc=percentiles(draws[0], draws[1:], len(rows)),
            gain=percentiles(gains[label][0], gains[label][1:], len(rows))
            if label in gains
            else None,
        )
        for label, draws in found.items()
    }


def auroc(scores: Floats, right: Floats, groups: Codes, weights: Floats) -> Floats:
    """Compute a weighted AUROC for each row of weights, counting a tie as one half.

    It is the fraction of (right, wrong) pairs that the scores put in order. Only pairs from one
    model and condition count. Over all pairs, merely knowing which model is the better one would
    score well.
    """
    won, pairs = np.zeros(len(weights)), np.zeros(len(weights))
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        members = members[np.argsort(scores[members])]
        ties = np.unique(scores[members], return_index=True)[1]
        good = np.add.reduceat(weights[:, members] * right[members], ties, axis=1)
        bad = np.add.reduceat(weights[:, members] * (1 - right[members]), ties, axis=1)
        won += (good * (bad.cumsum(axis=1) - bad / 2)).sum(axis=1)
        pairs += good.sum(axis=1) * bad.sum(axis=1)
    return np.asarray(np.divide(won, pairs, out=np.full(len(weights), np.nan), where=pairs > 0))
