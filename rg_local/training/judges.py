"""Fits a judge's parts: boundaries, links between units, edges between steps, and the decision.

Each part is trained on the earlier parts' predictions for problems that they did not see. The
same predictions give the cross-validated scores.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rg_local.judges.learned.arrays import logit
from rg_local.judges.learned.boundaries import boundary_columns, segment
from rg_local.judges.learned.edges import Links, step_pairs
from rg_local.judges.learned.links import candidates
from rg_local.judges.learned.network import Layer, Network
from rg_local.judges.learned.predict import unit_links
from rg_local.judges.learned.weights import LanguageModel, Weights
from rg_local.training.decision import Predicted, choose_decision
from rg_local.training.examples import FOLDS, WRITTEN, Example, assign_folds
from rg_local.training.training import (
    Recipe,
    Rows,
    ensemble,
    logistic,
    scaling,
    train,
)

LINK = Recipe(
    hidden=(64, 32), epochs=4, batch=512, learning_rate=4e-3, weight_decay=1.0, dropout=0.1
)
EDGE = Recipe(hidden=(32,), epochs=5, batch=256, learning_rate=4e-3, weight_decay=2.0, dropout=0.2)
EDGE_MEMBERS = 3
BOUNDARY_PENALTY = 100.0

PEOPLE_WEIGHT = 3.0
"""A row that people labelled counts as much as this many that a model did."""
WRITTEN_WEIGHT = 4.0
"""The same for the model-written cases. They have so few rows that they would else be ignored."""
LONG_TRACE = 100
"""The links of a trace with more units than this count for less."""
UNLINKED_KEPT = 0.25
"""The share of unlinked, distant pairs of units that is sampled, and weighted to stand for all."""


@dataclass(frozen=True)
class Fitted:
    """A judge's weights, and its predictions for each real example from folds that left it out."""

    weights: Weights
    predicted: list[Predicted]


def fit(
    examples: Sequence[Example],
    language_model: LanguageModel | None,
    components: Layer | None,
    credit: str,
    log: Callable[[str], None],
) -> Fitted:
    """Fits all the parts of a judge."""
    folds = assign_folds(examples)
    log("Fitting the boundaries.")
    boundary, step_cost, own_starts = fit_boundaries(examples, components)
    log("Fitting the links.")
    link, links = fit_links(examples, folds, components)
    log("Fitting the edges.")
    edge, predicted = fit_edges(examples, folds, links, own_starts)
    weights = Weights(
        credit=credit,
        fitted_on=[prediction.example.labelled.trace.text_key for prediction in predicted],
        language_model=language_model,
        state_components=components,
        boundary=boundary,
        step_cost=step_cost,
        link=link,
        edge=edge,
        decision=choose_decision(predicted),
    )
    return Fitted(weights, predicted)


def _outside(fold: int, parts: Sequence[Rows], folds: Sequence[int]) -> list[Rows]:
    return [part for part, own in zip(parts, folds, strict=True) if own != fold]


def _weight(example: Example) -> float:
    if example.source == WRITTEN:
        return WRITTEN_WEIGHT
    return PEOPLE_WEIGHT if example.by_people else 1.0


def fit_boundaries(
    examples: Sequence[Example], components: Layer | None
) -> tuple[Network, float, list[list[int]]]:
    """Returns the network, the step cost that gives the target count, and each example's steps.

    So few problems have labelled boundaries that each is a fold of its own.
    """
    columns = [boundary_columns(e.evidence, components) for e in examples]
    parts = []
    for example, features in zip(examples, columns, strict=True):
        units = np.arange(1, example.evidence.units)
        labels = np.isin(units, list(example.labelled.boundaries or ())) * 1.0
        parts.append(Rows.of(features, labels, np.full(len(units), float(example.by_people))))
    on_all = logistic(parts, BOUNDARY_PENALTY)
    without = {
        problem: logistic(
            [part for part, e in zip(parts, examples, strict=True) if e.problem != problem],
            BOUNDARY_PENALTY,
        )
        for problem in {example.problem for example in examples if example.by_people}
    }
    log_odds = [
        logit(without.get(example.problem, on_all).probabilities(features)[:, 0])
        for example, features in zip(examples, columns, strict=True)
    ]
    targets = [len(example.labelled.even_starts) for example in examples]

    def starts_at(cost: float) -> list[list[int]]:
        both = zip(log_odds, targets, strict=True)
        return [segment(odds, target, cost) for odds, target in both]

    costs = np.arange(-1, 3, 0.25).tolist()
    cost = min(costs, key=lambda cost: abs(sum(map(len, starts_at(cost))) - sum(targets)))
    return on_all, cost, starts_at(cost)


def link_rows(example: Example, components: Layer | None) -> Rows:
    """Returns an example's candidate links, labelled with their presence."""
    linked = example.labelled.true_edges(range(example.evidence.units)) != 0
    random = np.random.default_rng(example.evidence.units)
    # Without this, a few long traces that loop would supply most of the rows.
    weight = _weight(example) * min(1, np.sqrt(LONG_TRACE / example.evidence.units))
    parts = []
    for block in candidates(example.evidence, components):
        is_linked = linked[block.sources, block.targets]
        chance = np.where(is_linked | (block.targets - block.sources <= 6), 1, UNLINKED_KEPT)
        sampled = (random.random(len(chance)) < chance) / chance
        parts.append(Rows.of(block.columns, is_linked, sampled * weight))
    return Rows.join(parts)


def fit_links(
    examples: Sequence[Example], folds: Sequence[int], components: Layer | None
) -> tuple[Network, list[Links]]:
    """Returns an ensemble with one member for each fold left out, and each example's links."""
    parts = [link_rows(example, components) for example in examples]
    mean, scale = scaling(parts)
    members = [
        train(Rows.join(_outside(fold, parts, folds)), (mean, scale), LINK, seed=fold)
        for fold in range(FOLDS)
    ]
    network = Network(features=parts[0].features, mean=mean, scale=scale, members=members)
    alone = [network.model_copy(update={"members": [member]}) for member in members]
    both = zip(examples, folds, strict=True)
    return network, [unit_links(e.evidence, alone[fold], components) for e, fold in both]


def _clusterings(example: Example, own_starts: list[int]) -> list[list[int]]:
    """Returns the even steps, the judge's own, and random ones that are fewer and more."""
    units, even = example.evidence.units, example.labelled.even_starts
    if example.source == WRITTEN:
        return [even, list(range(units))]
    random = np.random.default_rng(units)
    clusterings = [even, own_starts]
    for factor in (0.6, 1, 1, 1.6):
        steps = min(max(2, round(factor * len(even))), units)
        moved = (np.arange(1, steps) + random.uniform(-0.5, 0.5, steps - 1)) * units / steps
        clusterings.append(sorted({0, *np.clip(moved.round(), 1, units - 1).astype(int).tolist()}))
    if units <= 30:
        clusterings.append(list(range(units)))
    return clusterings


def fit_edges(
    examples: Sequence[Example],
    folds: Sequence[int],
    links: Sequence[Links],
    own_starts: Sequence[list[int]],
) -> tuple[Network, list[Predicted]]:
    """Returns the network for an edge, and the real examples' predictions."""
    parts = []
    for example, linked, own in zip(examples, links, own_starts, strict=True):
        rows = []
        for starts in _clusterings(example, own):
            pairs = step_pairs(example.evidence, linked, starts)
            is_edge = example.labelled.true_edges(starts)[pairs.sources, pairs.targets] != 0
            rows.append(Rows.of(pairs.columns, is_edge, np.full(len(is_edge), _weight(example))))
        parts.append(Rows.join(rows))
    networks = [ensemble(_outside(f, parts, folds), EDGE, EDGE_MEMBERS) for f in range(FOLDS)]
    predicted = [
        Predicted.of(example, linked, own, networks[fold])
        for example, fold, linked, own in zip(examples, folds, links, own_starts, strict=True)
        if example.source != WRITTEN
    ]
    return ensemble(parts, EDGE, EDGE_MEMBERS), predicted
