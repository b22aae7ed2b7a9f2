"""Labels each sentence's behaviour with two logistic models, and no LLM.

The first reads a sentence alone. The second revises its verdict, given those on the neighbours.
"""

import functools
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rg_local.behaviours.features import AGREES, CHECKS, Described, Floats, context, describe
from rg_local.behaviours.records import LABELS, Behaviours, Label
from rg_local.traces.record import Trace
from rg_local.util.records import Record, digest

METHOD = 3
"""Raise it when a change of code changes the labels. The weights are hashed apart from it."""

WEIGHTS = Path(__file__).with_name("weights.json")


class BehaviourModel(Record):
    """The fitted weights, which `scripts/fit-behaviours` rebuilds. Each row has one a label."""

    credit: str
    fitted_on: list[str]
    """The `text_hash` of each trace, so that a score on it can be marked as optimistic."""
    terms: list[str]
    idf: list[float]
    first: list[list[float]]
    """A row for each term, then for each numeric feature, and last the intercepts."""
    second: list[list[float]]
    """A row for each column of `context`, and last the intercepts."""

    @functools.cached_property
    def _arrays(self) -> tuple[dict[str, int], Floats, Floats, Floats]:
        index = {term: place for place, term in enumerate(self.terms)}
        return index, np.array(self.idf), np.array(self.first), np.array(self.second)

    def first_pass(self, described: Described) -> Floats:
        """Each sentence's probability of each label, from the sentence alone."""
        index, idf, first, _ = self._arrays
        rows, columns, values = tf_idf(described.terms, index, idf)
        count, weighted = len(described.terms), first[columns] * values[:, None]
        scores = np.column_stack([np.bincount(rows, column, count) for column in weighted.T])
        scores = scores + described.own @ first[len(idf) : -1] + first[-1]
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def labels(self, described: Described) -> list[Label]:
        """The likeliest label of each sentence, in its context."""
        second = self._arrays[3]
        scores = context(described, self.first_pass(described)) @ second[:-1] + second[-1]
        return with_checks([LABELS[code] for code in scores.argmax(axis=1)], described)

    def label(self, trace: Trace) -> Behaviours:
        """Split a trace into sentences, and label them."""
        labels = self.labels(describe(trace.question, trace.text))
        return Behaviours.of(trace.key, trace.text, labels)


def with_checks(labels: list[Label], described: Described) -> list[Label]:
    """Count a calculation as verifying, if it stands between "let me check" and "yes".

    The model cannot learn this, since the people whose labels it has call such lines `implement`.
    """
    announced = None
    for place, label in enumerate(labels):
        if described.opens_paragraph[place]:
            announced = None
        if label == "verify" and announced is not None and described.own[place, AGREES]:
            labels[announced:place] = [label] * (place - announced)
        if label != "implement":
            announced = place if label == "verify" and described.own[place, CHECKS] else None
    return labels


def tf_idf(
    terms: Sequence[Sequence[str]], index: Mapping[str, int], idf: Floats
) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """The rows, columns and values of the sentences' TF-IDF matrix, whose rows have length 1."""
    # Sorted, so that sums do not depend on the order of a set, which differs between processes.
    known = [sorted(index[term] for term in own if term in index) for own in terms]
    rows = np.repeat(np.arange(len(known)), [len(own) for own in known])
    columns = np.fromiter(chain.from_iterable(known), np.intp)
    lengths = np.sqrt(np.bincount(rows, idf[columns] ** 2, len(known)))
    return rows, columns, idf[columns] / lengths[rows]


def text_hash(trace: Trace) -> str:
    """A hash of the reasoning's words, whatever white space is between them."""
    return digest(trace.reasoning.split())


@functools.cache
def shipped_model() -> BehaviourModel:
    """Load the weights that ship with the package."""
    return BehaviourModel.model_validate_json(WEIGHTS.read_bytes())


@functools.cache
def weights_hash() -> str:
    """A hash of the shipped weights, for cache keys."""
    return digest(WEIGHTS.read_text("utf-8"))


def label_behaviours(trace: Trace) -> Behaviours:
    """Label a trace's sentences with the shipped weights."""
    return shipped_model().label(trace)
