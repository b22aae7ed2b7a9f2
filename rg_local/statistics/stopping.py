"""What stopping the thinking early would save, and what it would cost in accuracy."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rg_local.probes.own_answer import USUAL_RATE, count_repeats
from rg_local.probes.stopping import RULES
from rg_local.results.probed import Probed, SearchOutcome
from rg_local.statistics.bootstrap import FEWEST_FOR_INTERVAL, Bootstrap, error_of_sum, percentiles
from rg_local.statistics.collecting import Collected
from rg_local.statistics.observations import Codes, Floats, Observations
from rg_local.statistics.results import (
    FEWEST_FOR_CLAIM,
    LEVEL,
    Advice,
    Interval,
    Named,
    ProbedGroup,
    Stopping,
    Turns,
)

MOST_LOSS = 0.01
"""A rule is recommended only if it loses no more accuracy than this."""
MOST_OVERRUNS = 0.2
"""A budget is left out if a larger share of the traces has no probe within it."""


def describe_probes(
    collected: Collected, bootstrap: Bootstrap
) -> tuple[list[Stopping], list[ProbedGroup]]:
    """Every rule's figures for each group that has probes, and a summary of each such group."""
    has_probes = np.array([probed is not None for probed in collected.probed])
    stopping, groups = [], []
    for place, values in enumerate(collected.grouping.groups):
        data = collected.data.where(has_probes).in_groups([place])
        if not len(data):
            continue
        name = dict(zip(collected.grouping.columns, values, strict=True))
        probed = [found for at in data.kept if (found := collected.probed[at])]
        outcomes = _Outcomes.of(name, data, probed, bootstrap)
        stopping += [outcomes.estimate(rule, outcomes.all) for rule in outcomes.rules]
        repeated, compared = count_repeats(found.repeats for found in probed)
        obstacle = _obstacle(data, probed)
        groups.append(
            ProbedGroup(
                group=name,
                n=len(probed),
                problems=data.problems,
                from_input=sum(found.is_given for found in probed),
                uses_hindsight=uses_hindsight([found for found in probed if found.is_given]),
                repeated=repeated,
                compared=compared,
                own_accuracy=outcomes.accuracy(data["accuracy"]),
                last_probe_accuracy=outcomes.accuracy(outcomes.last_right),
                ungraded=sum(
                    None in (found.last_correct, *found.correct)
                    for found, is_graded in zip(probed, outcomes.is_graded, strict=True)
                    if is_graded
                ),
                advice=None if obstacle else outcomes.advice(),
                no_advice=obstacle,
                turns=list(_turns([found.search for found in probed if found.search])),
            )
        )
    return stopping, groups


def _obstacle(data: Observations, probed: Sequence[Probed]) -> str | None:
    """Why no rule can be recommended. An answer that is lost already cannot be lost by stopping."""
    graded = data.having("accuracy")
    last = [found for found, own in zip(probed, data["accuracy"], strict=True) if not np.isnan(own)]
    repeated, compared = count_repeats(found.repeats for found in probed)
    if graded.problems < FEWEST_FOR_CLAIM:
        return f"choosing and scoring one takes {FEWEST_FOR_CLAIM} graded problems"
    if not graded["accuracy"].any():
        return "all probed traces are wrong, so stopping them could lose nothing"
    if sum(f.has_last_answer and f.last_correct is not None for f in last) < USUAL_RATE * len(last):
        return "the last probe often gives no answer that can be graded, so accuracy is not known"
    if repeated < USUAL_RATE * compared:
        return "the last probe often differs from the model's own answer"
    return None


@dataclass(frozen=True)
class _Outcomes:
    """What every rule does with every probed trace of one group. A column is one of `RULES`."""

    group: Named
    problems: Codes
    lengths: Floats
    saved: Floats
    right: Floats
    last_right: Floats
    is_graded: np.ndarray
    """Whether a trace counts in accuracy. If it does, an answer with no grade is not right."""
    rules: list[int]
    """Those that could stop some trace."""
    bootstrap: Bootstrap

    @classmethod
    def of(
        cls, group: Named, data: Observations, probed: Sequence[Probed], bootstrap: Bootstrap
    ) -> "_Outcomes":
        lengths = np.array([found.thinking_tokens for found in probed], dtype=float)
        applies = {"agreement": True, "confidence": any(p.has_probabilities for p in probed)}
        # A budget that many traces must overrun to reach any probe is not the budget that it says.
        smallest = np.quantile([found.first_tokens for found in probed], 1 - MOST_OVERRUNS)
        return cls(
            group=group,
            problems=data.numbered("problem"),
            lengths=lengths,
            saved=np.array([found.saved for found in probed], dtype=float),
            right=np.array([list(map(bool, found.correct)) for found in probed], dtype=float),
            last_right=np.array([bool(found.last_correct) for found in probed], dtype=float),
            is_graded=~np.isnan(data["accuracy"]),
            rules=[
                at
                for at, rule in enumerate(RULES)
                if applies.get(rule.kind, smallest <= rule.value < lengths.max())
            ],
            bootstrap=bootstrap,
        )

    @property
    def all(self) -> np.ndarray:
        return np.ones(len(self.problems), dtype=bool)

    def accuracy(self, right: Floats) -> Interval:
        graded = self.is_graded
        return self.bootstrap.share(
            right[graded], np.ones(graded.sum()), _renumbered(self.problems[graded])
        )

    def estimate(self, rule: int, part: np.ndarray) -> Stopping:
        """One rule's figures on a part of the traces, with intervals over problems."""
        graded = part & self.is_graded
        changes = self.right[graded, rule] - self.last_right[graded]
        change = self._ratio(changes, np.ones(len(changes)), self.problems[graded])
        if change.value is not None and change.low is not None and change.high is not None:
            # Where few answers changed, or none, a bootstrap would show a certainty that so few
            # traces cannot give. This is the exact bound on a rate that was never seen.
            unseen = 1 - (LEVEL / 2) ** (1 / change.n)
            ends = min(change.low, change.value - unseen), max(change.high, change.value + unseen)
            change = change.model_copy(update={"low": max(ends[0], -1), "high": min(ends[1], 1)})
        return Stopping(
            group=self.group,
            rule=RULES[rule].kind,
            value=RULES[rule].value,
            tokens_saved=self._ratio(
                self.saved[part, rule], self.lengths[part], self.problems[part]
            ),
            accuracy_change=change,
        )

    def _ratio(self, numerators: Floats, denominators: Floats, problems: Codes) -> Interval:
        if not denominators.sum():
            return Interval()
        value, codes = numerators.sum() / denominators.sum(), _renumbered(problems)
        if codes.max() + 1 < FEWEST_FOR_INTERVAL:
            return Interval(value=value, n=len(codes))
        return percentiles(
            value, self.bootstrap.ratios(numerators, denominators, codes), len(codes)
        )

    def advice(self) -> Advice:
        """Choose the rules on a random half of the problems, and score them on the other half."""
        graded = np.unique(self.problems[self.is_graded])
        half = np.random.default_rng(self.bootstrap.seed).permutation(graded)[: len(graded) // 2]
        choosing = np.isin(self.problems, half) & self.is_graded
        scoring = ~np.isin(self.problems, half) & self.is_graded
        saved = self.saved[choosing].sum(axis=0)
        changes = self.right[choosing] - self.last_right[choosing, None]
        # The boldest rule that seems safe is often one that was lucky, hence one standard error.
        problems = _renumbered(self.problems[choosing])
        errors = [error_of_sum(np.bincount(problems, c - c.mean())) / len(c) for c in changes.T]
        worst = changes.mean(axis=0) - errors

        def best(rules: Sequence[int]) -> Stopping | None:
            safe = [at for at in rules if saved[at] > 0 and worst[at] >= -MOST_LOSS - 1e-9]
            return self.estimate(max(safe, key=saved.__getitem__), scoring) if safe else None

        budgets = [at for at in self.rules if RULES[at].kind == "budget"]
        budget = best(budgets)
        return Advice(
            chosen_on=len(half),
            scored_on=len(graded) - len(half),
            best=best(self.rules),
            # If every budget loses more, the largest still shows what a plain budget does.
            budget=budget or (self.estimate(budgets[-1], scoring) if budgets else None),
            budget_was_safe=budget is not None,
        )


def _renumbered(problems: Codes) -> Codes:
    return np.unique(problems, return_inverse=True)[1]


def uses_hindsight(given: Sequence[Probed]) -> bool:
    """Whether the places of probes depend on the trace's length, which is not known in advance."""
    spaced = [found for found in given if found.spacing]
    if 2 * sum(found.is_evenly_divided for found in spaced) > len(spaced):
        # Traces whose lengths are all multiples of one fixed spacing are evenly divided too.
        return len({found.spacing for found in spaced}) > 1 or (
            len({found.thinking_tokens for found in spaced}) == 1
        )
    lengths = np.log([found.thinking_tokens for found in spaced])
    if len(spaced) < 3 or np.ptp(lengths) < np.log(1.5):
        return False
    # The slope is 0 for a fixed spacing, and 1 for a fixed number of probes.
    return bool(np.polyfit(lengths, np.log([found.spacing or 1 for found in spaced]), 1)[0] > 0.25)


def _turns(searches: Sequence[SearchOutcome]) -> Iterator[Turns]:
    for direction in ("lost", "won"):
        if not (own := [search for search in searches if search.sought == direction]):
            continue
        turned = [search for search in own if search.position is not None]
        steps = Counter(label for search in turned for label in search.step_behaviours)
        yield Turns(
            direction=direction,
            traces=len(own),
            rollouts=sum(search.rollouts for search in own),
            tokens=sum(search.tokens for search in own),
            unfinished=sum(search.unfinished for search in own),
            positions=sorted(search.position or 0 for search in turned),
            behaviours=dict(Counter(s.behaviour for s in turned if s.behaviour).most_common()),
            behaviours_of_all_steps={name: n / steps.total() for name, n in steps.most_common()},
        )
