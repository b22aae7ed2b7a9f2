"""Fits the behaviour model to labelled sentences."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from rg_local.behaviours.features import Described, Floats, context
from rg_local.behaviours.model import BehaviourModel, tf_idf
from rg_local.behaviours.records import LABELS

FOLDS = 5
FEWEST_SENTENCES = 5
"""A term needs to occur in this many."""
NUMERIC_SCALE = 0.4
"""Scaling the numeric features down penalises their weights more than the terms'."""


@dataclass(frozen=True)
class LabelledSentences:
    """One trace's sentences, with an index into `LABELS` for each, or -1 where it has no label."""

    described: Described
    codes: Sequence[int]
    weight: float = 1


def fit(
    examples: Sequence[LabelledSentences], credit: str = "", fitted_on: Sequence[str] = ()
) -> BehaviourModel:
    """Fit both passes. The second learns from first-pass verdicts on traces held out of it."""
    held_out: dict[int, Floats] = {}
    for fold in range(FOLDS):
        model = _first_pass([example for i, example in enumerate(examples) if i % FOLDS != fold])
        for i in range(fold, len(examples), FOLDS):
            held_out[i] = context(examples[i].described, model.first_pass(examples[i].described))
    second = _logistic(np.vstack([held_out[i] for i in range(len(examples))]), examples, 0.2)
    rest = {"second": second.round(3).tolist(), "credit": credit, "fitted_on": list(fitted_on)}
    return _first_pass(examples).model_copy(update=rest)


def _first_pass(examples: Sequence[LabelledSentences]) -> BehaviourModel:
    terms = [own for example in examples for own in example.described.terms]
    is_labelled = np.concatenate([example.codes for example in examples]) >= 0
    counts = Counter(t for own, kept in zip(terms, is_labelled, strict=True) if kept for t in own)
    vocabulary = sorted(term for term, count in counts.items() if count >= FEWEST_SENTENCES)
    idf = (1 + np.log(is_labelled.sum() / np.array([counts[t] for t in vocabulary]))).round(2)
    rows, columns, values = tf_idf(terms, {term: i for i, term in enumerate(vocabulary)}, idf)
    matrix = sparse.csr_array((values, (rows, columns)), shape=(len(terms), len(idf)))
    numeric = np.vstack([example.described.own for example in examples]) * NUMERIC_SCALE
    first = _logistic(sparse.hstack([matrix, numeric]).tocsr(), examples, 4)
    first[len(idf) : -1] *= NUMERIC_SCALE
    return BehaviourModel(
        credit="",
        fitted_on=[],
        terms=vocabulary,
        idf=idf.tolist(),
        first=first.round(2).tolist(),
        second=[],
    )


def _logistic(
    features: Floats, examples: Sequence[LabelledSentences], inverse_penalty: float
) -> Floats:
    """Return a row of weights for each feature, and last the intercepts."""
    codes = np.concatenate([example.codes for example in examples])
    kept = np.flatnonzero(codes >= 0)
    assert len(set(codes[kept])) == len(LABELS), "every label needs an example"
    model = LogisticRegression(C=inverse_penalty, max_iter=1000, tol=3e-4)
    weights = np.concatenate([np.full(len(e.codes), e.weight) for e in examples])
    model.fit(features[kept], codes[kept], weights[kept])
    return np.vstack([model.coef_.T, model.intercept_])
