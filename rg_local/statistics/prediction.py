"""How well length predicts a right answer on unseen problems, and what other measures add."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold

from rg_local.results.measures import WAIT_RATE, Measure
from rg_local.statistics.associations import too_few
from rg_local.statistics.bootstrap import Bootstrap, percentiles
from rg_local.statistics.controls import centred, imputed, indicators, length_columns
from rg_local.statistics.observations import STRUCTURE, Codes, Floats, Observations
from rg_local.statistics.results import Prediction

FOLDS = 10
PROBLEMS_FOR_SPLINES = 500
MOST_TRACES = 5000
"""A larger run is represented by a sample of whole problems, since each fold needs a fit."""


def predict(
    data: Observations, bootstrap: Bootstrap, measures: Sequence[Measure]
) -> dict[str, Prediction]:
    """Cross-validate logistic models of correctness, on length alone and with measures added.

    Returns the AUROC of each set of features, or nothing if there is too little data.
    """
    data = _sampled(data.having("accuracy", *STRUCTURE), bootstrap.seed)
    if too_few(data):
        return {}
    right, problems, groups = data["accuracy"], data.numbered("problem"), data.numbered("stratum")
    if not any(0 < right[groups == group].mean() < 1 for group in np.unique(groups)):
        return {}
    splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=bootstrap.seed)
    folds = list(splitter.split(right, right, problems))
    # A few problems cannot fit the splines, which then predict worse than plain length does.
    # Scaling a column down makes the ridge penalty on it stronger.
    splines = length_columns(data, len(data)) * min(1, data.problems / PROBLEMS_FOR_SPLINES)
    strata, length = indicators(groups), np.column_stack([length_columns(data, 0), splines])
    added: dict[str, Sequence[str]] = {"length": (), **{f"length+{n}": [n] for n in STRUCTURE}}
    added["length+structure"] = STRUCTURE
    if not np.isnan(data[WAIT_RATE]).all():
        added[f"length+{WAIT_RATE}"] = [WAIT_RATE]
        added[f"length+{WAIT_RATE}+structure"] = [WAIT_RATE, *STRUCTURE]
    behaviour = [
        m.name for m in measures if m.topic == "behaviour" and not (m.uses_gold or m.mirrors)
    ]
    if sum(not np.isnan(data[name]).all() for name in behaviour) > 1:
        added["length+behaviour"] = behaviour
    tools = [measure.name for measure in measures if measure.topic == "tools"]
    if any(np.nansum(data[name]) for name in tools):
        added["length+tools"] = tools

    found: dict[str, Floats] = {}
    for label, names in added.items():
        columns = [*length.T, *(imputed(data[name]) for name in names)]
        own = np.column_stack([centred(column, groups) for column in columns])
        features, scores = np.column_stack([strata, own]), np.empty(len(data))
        for train, test in folds:
            model = LogisticRegression(solver="newton-cholesky").fit(features[train], right[train])
            # The score leaves out the group's intercept. Holding out right traces lowers that, so
            # across folds it would rank them below wrong ones.
            scores[test] = own[test] @ model.coef_[0, len(strata.T) :]
        # The first row of counts is the data as it is.
        batches = chain([np.ones((1, problems.max() + 1))], bootstrap.counts(problems.max() + 1))
        found[label] = np.concatenate(
            [auroc(scores, right, groups, counts[:, problems]) for counts in batches]
        )
    gains = {label: draws - found["length"] for label, draws in found.items() if label != "length"}
    return {
        label: Prediction(
            auroc=percentiles(draws[0], draws[1:], len(data)),
            gain=percentiles(gains[label][0], gains[label][1:], len(data))
            if label in gains
            else None,
            problems=data.problems,
        )
        for label, draws in found.items()
    }


def _sampled(data: Observations, seed: int) -> Observations:
    if len(data) <= MOST_TRACES:
        return data
    places = np.random.default_rng(seed).permutation(data.problems)[data.numbered("problem")]
    return data.where(places < max(100, data.problems * MOST_TRACES / len(data)))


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
