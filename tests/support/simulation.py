"""Simulated runs in which length drives correctness non-linearly, and all else only if planted.

The metrics are those of random graphs, so they depend on the step count as real ones do. The
behaviours follow length too, and some are as skewed as real ones: mostly 0, and now and then large.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from rg_local.behaviours.records import LABELS
from rg_local.method.metrics import graph_metrics
from rg_local.results.extra_metrics import follow
from rg_local.results.measures import MEASURES, Measure
from rg_local.statistics import families, inference
from rg_local.statistics.bootstrap import Bootstrap
from rg_local.statistics.controls import Controls
from rg_local.statistics.findings.correctness import verdict
from rg_local.statistics.groups import Grouping
from rg_local.statistics.observations import STRUCTURE, Observations

SHAPES = {
    "hump": lambda tokens, steps: 1.5 - 1.2 * (tokens + 0.6) ** 2 + 4 / steps,
    "slope": lambda tokens, steps: -tokens,
    "cliff": lambda tokens, steps: np.where(tokens > 0.3, -1.5, 1.5) + 0 * steps,
    "product": lambda tokens, steps: 0.5 - tokens * np.log(steps) ** 2 / 3 + np.sin(steps),
}
COLUMN = Measure("column", "column", "A metadata column", lambda result: None, topic="metadata")
ALL_MEASURES = [*MEASURES, COLUMN]


@dataclass(frozen=True)
class Design:
    problems: int = 150
    groups: int = 4
    shape: str = "hump"
    ease: float = 0
    unlike: bool = False
    """Whether length matters more in one condition, whose graphs also have more edges."""
    shift: float = 1
    """How far the groups differ in length. At 0 they differ in nothing."""
    effect: float = 0
    """The change in the log-odds of a right answer for one SD of a trace's taste for far edges."""
    column_effect: float = 0
    """The same for the part of the metadata column that is not length."""


DESIGNS = {
    "150 problems, 4 groups, a hump": Design(),
    "150 problems, 4 groups, a cliff": Design(shape="cliff"),
    "150 problems, 4 groups, tokens times steps": Design(shape="product"),
    "150 problems, 6 groups, unlike conditions": Design(groups=6, shape="slope", unlike=True),
    "300 problems, 2 groups, few wrong": Design(problems=300, groups=2, ease=5),
    "20 problems, 4 groups": Design(problems=20),
    "10 problems, 4 groups": Design(problems=10, shape="slope"),
    "10 problems, 10 groups": Design(problems=10, groups=10, shape="slope", shift=0.3),
}


def simulate(design, seed):
    random = np.random.default_rng(seed)
    count = design.problems
    problem_length, problem_ease = random.normal(0, 0.7, (2, count))
    values = defaultdict(list)
    for group in range(design.groups):
        model, condition = divmod(group, 2)
        length = problem_length + design.shift * (0.4 * model - 0.5 * condition)
        length = length + random.normal(0, 0.6, count)
        steps = np.exp(2 + 0.4 * length + random.normal(0, 0.2, count))
        steps = steps.round().clip(2, 30).astype(int)
        taste, hint = random.normal(size=(2, count))
        weight, far_edges = ((2.5, 1), (0.5, 0.2))[condition] if design.unlike else (1, 1)
        odds = weight * SHAPES[design.shape](length, steps)
        odds = odds + problem_ease + 0.5 * design.shift * model + design.ease
        odds = odds + design.effect * taste + design.column_effect * hint
        columns = _behaviours(length, random) | {
            "accuracy": random.random(count) < expit(odds),
            "tokens": np.exp(7.5 + length).round(),
            "column": hint + length,
        }
        for name, column in columns.items():
            values[name] += list(column)
        for size, liking in zip(steps, taste + 0.3 * length, strict=True):
            for name, value in _graph(size, liking, far_edges, random).items():
                values[name].append(value)
    groups = np.repeat(np.arange(design.groups), count)
    return observations(values, np.tile(np.arange(count), design.groups), groups, groups // 2)


def observations(values, problems, groups, models=None):
    """Measures that are not given are unknown."""
    unknown = {one.name: np.full(len(groups), np.nan) for one in ALL_MEASURES}
    unknown["cut_off"] = np.zeros(len(groups))
    models = np.zeros(len(groups)) if models is None else models
    codes = {"problem": problems, "model": models, "group": groups, "stratum": groups}
    return Observations.of(
        unknown | {name: np.array(column, dtype=float) for name, column in values.items()},
        {name: np.array(column, dtype=np.intp) for name, column in codes.items()},
    )


def _graph(size, liking, far_edges, random):
    distance = np.arange(size) - np.arange(size)[:, None]
    far = expit(liking - 0.5 * distance + 0.5)
    edges = random.random((size, size)) < np.where(distance == 1, 0.9, far * far_edges)
    signed = edges * np.where(random.random((size, size)) < 0.05, -1, 1)
    extra = follow(signed, [1] * size).model_dump(exclude={"dead_end_steps", "contradicted_steps"})
    return graph_metrics(signed).model_dump() | extra


def _behaviours(length, random):
    count = len(length)
    shares = random.gamma(3 * np.exp(np.outer(length, np.linspace(-0.4, 0.4, len(LABELS)))))
    shares /= shares.sum(axis=1, keepdims=True)
    first = expit(random.normal(-length, 1))
    first[random.random(count) < 0.1] = np.nan
    return {f"{label}_share": shares[:, place] for place, label in enumerate(LABELS)} | {
        "switch_rate": expit(random.normal(0.2 * length, 0.3)),
        "first_answer_position": first,
        "after_answer_share": 1 - first,
        "answer_changes": random.poisson(0.3 * np.exp(length)),
        "repeated_share": expit(random.normal(length - 4, 1.5)) * (random.random(count) < 0.6),
        "wait_rate": random.gamma(2, 3 * np.exp(0.4 * length)),
    }


def make_tester(data, draws=1000, variants=dict):
    return families.Tester(data, Controls(Bootstrap(draws, 0)), ALL_MEASURES, variants)


def rejection_rates(data_sets, draws=1000):
    """The shares of single tests with p < 0.05, and of data sets with each kind of claim.

    There are no retests at other thresholds, which could only lower these.
    """
    found = defaultdict(list)
    for data in data_sets:
        associations = inference.associate(make_tester(data, draws))
        controlled = {
            name: [test for test in (one.adjusted, one.within_problem) if test]
            for name, one in associations.items()
        }
        for kind in ("unadjusted", "adjusted", "within_problem"):
            p_values = [getattr(associations[name], kind).p for name in STRUCTURE]
            found[kind] += [p < 0.05 for p in p_values if p is not None]
        papers = [test for name in STRUCTURE for test in controlled.pop(name)]
        found["significant"].append(any(test.significant for test in papers))
        found["verdict"].append(verdict(associations) == "structure_matters")
        further = [test for tests in controlled.values() for test in tests]
        found["further"].append(any(test.firmness == "firm" for test in further))
        found["column"].append(any(test.firmness == "firm" for test in controlled["column"]))
    return {kind: np.mean(hits) if hits else None for kind, hits in found.items()}


def by_checkpoint(groups):
    return Grouping.of(["checkpoint"], [(str(group),) for group in range(groups)])


def difference_rates(data_sets, groups, draws=1000):
    """The shares of data sets with a firm difference in each family of tests."""
    found, grouping = defaultdict(list), by_checkpoint(groups)
    for data in data_sets:
        tester = make_tester(data, draws)
        pairs = inference.contrast(tester, grouping, grouping.pairs(None))
        extra = inference.extra_names(ALL_MEASURES)
        for what, compared in (("pairs", pairs), ("trend", inference.trends(tester, grouping))):
            for kind in ("differences", "adjusted"):
                for family, names in (("paper", STRUCTURE), ("further", extra)):
                    tests = (getattr(one, kind)[name] for one in compared for name in names)
                    found[what, kind, family].append(any(t.firmness == "firm" for t in tests))
    return {key: np.mean(hits) for key, hits in found.items()}
