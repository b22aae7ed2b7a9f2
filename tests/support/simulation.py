"""Simulated runs in which length drives correctness non-linearly, and structure only if planted.

The metrics are those of random graphs, so they depend on the step count as real ones do.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from rg_local.graphs.structure import measure
from rg_local.statistics.associations import associate
from rg_local.statistics.bootstrap import Bootstrap
from rg_local.statistics.observations import STRUCTURE, Observation

SHAPES = {
    "hump": lambda tokens, steps: 1.5 - 1.2 * (tokens + 0.6) ** 2 + 4 / steps,
    "slope": lambda tokens, steps: -tokens,
    "cliff": lambda tokens, steps: np.where(tokens > 0.3, -1.5, 1.5) + 0 * steps,
    "product": lambda tokens, steps: 0.5 - tokens * np.log(steps) ** 2 / 3 + np.sin(steps),
}


@dataclass(frozen=True)
class Design:
    problems: int = 150
    groups: int = 4
    shape: str = "hump"
    ease: float = 0
    unlike: bool = False
    """Whether length matters more in one condition, whose graphs also have more edges."""
    effect: float = 0
    """The change in the log-odds of a right answer for one SD of a trace's taste for far edges."""


DESIGNS = {
    "150 problems, 4 groups, a hump": Design(),
    "150 problems, 4 groups, a cliff": Design(shape="cliff"),
    "150 problems, 4 groups, tokens times steps": Design(shape="product"),
    "150 problems, 6 groups, unlike conditions": Design(groups=6, shape="slope", unlike=True),
    "300 problems, 2 groups, few wrong": Design(problems=300, groups=2, ease=5),
    "25 problems, 4 groups": Design(problems=25),
}


def simulate(design, seed):
    random = np.random.default_rng(seed)
    problem_length, problem_ease = random.normal(0, 0.7, (2, design.problems))
    rows = []
    for group in range(design.groups):
        model, condition = divmod(group, 2)
        length = problem_length + 0.4 * model - 0.5 * condition
        length = length + random.normal(0, 0.6, design.problems)
        steps = np.exp(2 + 0.4 * length + random.normal(0, 0.2, design.problems))
        steps = steps.round().clip(2, 30).astype(int)
        taste = random.normal(size=design.problems)
        weight, far_edges = ((2.5, 1), (0.5, 0.2))[condition] if design.unlike else (1, 1)
        odds = weight * SHAPES[design.shape](length, steps)
        odds = odds + problem_ease + 0.5 * model + design.ease
        right = random.random(design.problems) < expit(odds + design.effect * taste)
        for problem, size in enumerate(steps):
            distance = np.arange(size) - np.arange(size)[:, None]
            far = expit(taste[problem] + 0.3 * length[problem] - 0.5 * distance + 0.5)
            edges = random.random((size, size)) < np.where(distance == 1, 0.9, far * far_edges)
            values = measure(edges.astype(int)).model_dump()
            values["tokens"] = round(np.exp(7.5 + length[problem]))
            names = f"model {model}", f"condition {condition}", f"problem {problem}"
            rows.append(Observation(*names, bool(right[problem]), values))
    return rows


def rejection_rates(design, data_sets, draws=1000):
    """The shares of single tests with p < 0.05, and of data sets whose verdict finds structure."""
    found = {"unadjusted": [], "adjusted": [], "within_problem": [], "verdict": []}
    for seed in range(data_sets):
        associations = associate(simulate(design, seed), Bootstrap(draws, 0))
        structure = [associations[name] for name in STRUCTURE]
        for kind in ("unadjusted", "adjusted", "within_problem"):
            p_values = [getattr(one, kind).p for one in structure]
            found[kind] += [p < 0.05 for p in p_values if p is not None]
        found["verdict"].append(
            any(one.adjusted.significant or one.within_problem.significant for one in structure)
        )
    return {kind: np.mean(hits) if hits else None for kind, hits in found.items()}
