"""Fits the network that tells related steps from unrelated ones. It needs no labels.

The steps of a real trace are related. Unrelated ones are made in three ways: one step of another
problem is put into a trace, and whole traces are assembled from strangers' steps or paragraphs.
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain

import numpy as np

from rg_local.judges.learned.evidence import as_read
from rg_local.judges.learned.relatedness import KINDS, CommonTerms, Relatedness, pair_columns
from rg_local.judges.learned.terms import index_terms
from rg_local.method.scoring import even_starts, step_ranges, target_steps
from rg_local.traces.record import Trace
from rg_local.training.training import Recipe, Rows, ensemble

RECIPE = Recipe(hidden=(32,), epochs=8, batch=256, learning_rate=4e-3, weight_decay=1, dropout=0.1)
MEMBERS = 3

FEWEST_PROBLEMS, LEAST_SHARE = 5, 0.04
"""A term is common if it occurs in this many of some domain's problems, and in this share."""
FOREIGN_WEIGHT, HEAP_WEIGHT = 2.0, 0.05
"""What a pair of unrelated steps counts for, where a related pair counts for 1."""
PAIRS_A_STEP = 3
"""About this many pairs are sampled for each step, most of them near ones."""

Domains = Mapping[str, Sequence[Trace]]
Steps = list[list[str]]
"""The units of each step."""


@dataclass(frozen=True)
class Assembled:
    """A real or made-up trace. Two steps are related if they have the same origin."""

    question: str
    steps: Steps
    origins: Sequence[int]
    unrelated_weight: float = 0


def fit(domains: Domains) -> Relatedness:
    """Fits the network, on traces that are mixed only within their own domain."""
    shares = {name: _shares_of_problems(traces) for name, traces in domains.items()}
    common, chance, parts = _common_terms(list(shares.values())), random.Random(0), []
    for name, traces in domains.items():
        # A user's subject may be new, so that its stock phrases pass for rare ones.
        as_if_new = _common_terms([found for other, found in shares.items() if other != name])
        for trace in traces:
            strangers = [other for other in traces if other.problem_id != trace.problem_id]
            for assembled in _variants(trace, strangers, chance):
                parts.append(_rows(assembled, chance.choice([common, as_if_new]), chance))
    return Relatedness(common_terms=common, network=ensemble(parts, RECIPE, MEMBERS))


def _shares_of_problems(traces: Sequence[Trace]) -> dict[tuple[str, str], float]:
    """For each common term with its kind, the share of the problems whose first trace has it."""
    problems = {trace.problem_id: trace for trace in reversed(traces)}
    counts: Counter[tuple[str, str]] = Counter()
    for trace in problems.values():
        for kind, index in index_terms("", list(map(as_read, trace.units)), KINDS).items():
            counts.update((kind, name) for name in index.names)
    fewest = max(FEWEST_PROBLEMS, LEAST_SHARE * len(problems))
    return {term: count / len(problems) for term, count in counts.items() if count >= fewest}


def _common_terms(shares: Sequence[Mapping[tuple[str, str], float]]) -> dict[str, dict[str, float]]:
    """Weighs each term by its squared inverse document frequency, where it is commonest."""
    greatest: dict[tuple[str, str], float] = defaultdict(float)
    for term, share in chain.from_iterable(found.items() for found in shares):
        greatest[term] = max(greatest[term], share)
    common: dict[str, dict[str, float]] = {kind: {} for kind in KINDS}
    for (kind, name), share in sorted(greatest.items()):
        common[kind][name] = round((math.log(share) / math.log(LEAST_SHARE / 2)) ** 2, 2)
    return common


def _variants(
    trace: Trace, strangers: Sequence[Trace], chance: random.Random
) -> Iterator[Assembled]:
    def steps_of(trace: Trace) -> Steps:
        units = list(map(as_read, trace.units))
        count = round(target_steps(len(units)) * chance.choice([0.6, 1, 1, 1, 1.6]))
        ranges = step_ranges(even_starts(len(units), min(max(count, 2), len(units))), len(units))
        return [units[step.start : step.stop] for step in ranges]

    def question() -> str:
        return as_read(trace.question) if chance.random() < 0.7 else ""

    for among in (1, 1, 6):
        steps = steps_of(trace)
        yield Assembled(question(), steps, [0] * len(steps))
        place = chance.randrange(1, len(steps))
        # A problem on a like subject is the hard case, so the likest of a few is often taken.
        donor = max(chance.choices(strangers, k=among), key=lambda other: _likeness(trace, other))
        foreign = chance.choice(steps_of(donor))
        origins = [int(step == place) for step in range(len(steps) + 1)]
        yield Assembled(
            question(), [*steps[:place], foreign, *steps[place:]], origins, FOREIGN_WEIGHT
        )
    if chance.random() < 0.5:
        heap = [[as_read(chance.choice(chance.choice(strangers).units)) for _ in s] for s in steps]
    else:
        heap = [chance.choice(steps_of(chance.choice(strangers))) for _ in steps]
    yield Assembled(question(), heap, range(len(heap)), HEAP_WEIGHT)


def _likeness(one: Trace, other: Trace) -> float:
    words, other_words = (set(trace.reasoning[:3000].split()) for trace in (one, other))
    return len(words & other_words) / len(words | other_words)


def _rows(assembled: Assembled, common: CommonTerms, chance: random.Random) -> Rows:
    steps, origins = assembled.steps, np.array(assembled.origins)
    terms = index_terms(assembled.question, list(chain.from_iterable(steps)), KINDS)
    starts = [0, *accumulate(map(len, steps[:-1]))]
    sources, targets = np.triu_indices(len(steps), 1)
    is_related = origins[sources] == origins[targets]
    # Most edges join near steps, so those pairs matter most.
    likelihood = PAIRS_A_STEP / 2 / (targets - sources) ** 1.5
    is_sampled = np.array([chance.random() for _ in sources]) < likelihood
    weights = is_sampled * np.where(is_related, 1, assembled.unrelated_weight)
    return Rows.of(pair_columns(terms, common, starts, sources, targets), is_related, weights)
