"""Sets a judge's scores beside those of the trivial baselines. Pure functions."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from rg_local.calibration.labels import Labelled
from rg_local.calibration.measures import Edges, Pooled, boundary_precision, chain, edge_measures
from rg_local.util.records import Estimate, Record

Verdict = Literal["better", "not shown to be better", "no better", "not comparable"]

FEWEST_FOR_VERDICT = 5
"""With fewer traces, the bootstrap far too often calls one of two equal judges better."""


class Score(Record):
    """One score of a judge, and how it compares with the baselines."""

    judge: Estimate
    traces: int
    """How many traces have anything labelled for this score."""
    baselines: dict[str, Estimate]
    advantage: Estimate
    """Over the best baseline, on the same resampled traces. Above 0 is good."""
    verdict: Verdict


def score_edges(
    found: Sequence[Edges], true: Sequence[Edges], signed: bool = True
) -> dict[str, Score]:
    """Score predicted edges against labels, beside rules that link each step to the next few.

    A judge whose edges are not `signed` makes no claim about contradictions, and gets no score.
    """
    # Long traces have longer links, so there a reach of three or four is the rule to beat.
    chains = {
        reach: edge_measures([chain(len(edges), reach) for edges in true], true)
        for reach in range(1, max(3, *map(len, true)))
    }
    # The expected F1 of marking the judge's edges at random rises with the rate, so take them all.
    at_random = edge_measures([-abs(edges) for edges in found], true)
    labelled = edge_measures(true, true)
    scores = {}
    for name, pooled in edge_measures(found, true).items():
        if name.endswith("_bias"):
            continue
        sign = -1 if name.endswith("_error") else 1
        best = max(chains, key=lambda reach: sign * (chains[reach][name].value or 0))
        baselines = {f"next {reach}": chains[reach][name] for reach in (1, 2, best)}
        if name == "contradiction_f1":
            baselines = {"at random": at_random[name]}
            pooled = pooled if signed else Pooled.of([])
        scores[name] = _score(pooled, baselines, labelled[name].traces, lower_is_better=sign < 0)
    return scores


def score_boundaries(starts: Sequence[Sequence[int]], labelled: Sequence[Labelled]) -> Score:
    """Score predicted step starts against labelled boundaries, beside an even split."""
    true, even = [trace.boundaries for trace in labelled], [trace.even_starts for trace in labelled]
    baseline = boundary_precision(even, true)
    score = _score(boundary_precision(starts, true), {"even split": baseline}, baseline.traces)
    # Marking only the few surest boundaries is an easy way to a high precision.
    if abs(fmean(map(len, starts)) / fmean(map(len, even)) - 1) > 0.25:
        return score.model_copy(update={"verdict": "not comparable"})
    return score


def _score(
    judge: Pooled, baselines: dict[str, Pooled], traces: int, lower_is_better: bool = False
) -> Score:
    ranked = sorted(baselines.values(), key=lambda pooled: pooled.value or 0)
    advantage = ranked[0].minus(judge) if lower_is_better else judge.minus(ranked[-1])
    verdict: Verdict
    if advantage.value is None or not traces:
        verdict = "not comparable"
    elif advantage.value <= 1e-12:
        verdict = "no better"
    elif traces >= FEWEST_FOR_VERDICT and (advantage.low or 0) > 0:
        verdict = "better"
    else:
        verdict = "not shown to be better"
    return Score(
        judge=judge.estimate(),
        traces=traces,
        baselines={name: pooled.estimate() for name, pooled in baselines.items()},
        advantage=advantage,
        verdict=verdict,
    )
