"""Sets a judge's scores beside those of the trivial baselines. Pure functions."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from rg_local.calibration.labels import Labelled
from rg_local.calibration.measures import (
    Edges,
    Estimate,
    Pooled,
    boundary_precision,
    chain,
    edge_measures,
)
from rg_local.records import Record

Verdict = Literal["better", "not shown to be better", "no better", "not comparable"]


class Score(Record):
    judge: Estimate
    baselines: dict[str, Estimate]
    advantage: Estimate
    """Over the best baseline, on the same resampled traces. Above 0 is good."""
    verdict: Verdict


def score_edges(found: Sequence[Edges], true: Sequence[Edges]) -> dict[str, Score]:
    judge = edge_measures(found, true)
    chains = {
        name: edge_measures([chain(len(edges), reach) for edges in true], true)
        for name, reach in (("next step", 1), ("next two steps", 2))
    }
    # The expected F1 of marking the judge's edges at random rises with the rate, so take them all.
    at_random = {"at random": edge_measures([-abs(edges) for edges in found], true)}
    return {
        name: _score(
            pooled,
            {k: v[name] for k, v in (at_random if name == "contradiction_f1" else chains).items()},
            lower_is_better=name.endswith("_error"),
        )
        for name, pooled in judge.items()
        if not name.endswith("_bias")
    }


def score_boundaries(starts: Sequence[Sequence[int]], labelled: Sequence[Labelled]) -> Score:
    true, even = [one.boundaries for one in labelled], [one.even_starts for one in labelled]
    score = _score(boundary_precision(starts, true), {"even split": boundary_precision(even, true)})
    # Marking only the few surest boundaries is an easy way to a high precision.
    if abs(fmean(map(len, starts)) / fmean(map(len, even)) - 1) > 0.25:
        return score.model_copy(update={"verdict": "not comparable"})
    return score


def _score(judge: Pooled, baselines: dict[str, Pooled], lower_is_better: bool = False) -> Score:
    ranked = sorted(baselines.values(), key=lambda pooled: pooled.value or 0)
    advantage = ranked[0].minus(judge) if lower_is_better else judge.minus(ranked[-1])
    verdict: Verdict
    if advantage.value is None:
        verdict = "not comparable"
    elif advantage.value <= 1e-12:
        verdict = "no better"
    else:
        verdict = "better" if (advantage.low or 0) > 0 else "not shown to be better"
    return Score(
        judge=judge.estimate(),
        baselines={name: pooled.estimate() for name, pooled in baselines.items()},
        advantage=advantage,
        verdict=verdict,
    )
