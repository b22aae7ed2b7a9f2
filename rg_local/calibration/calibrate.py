"""Runs a judge on labelled traces and scores it."""

import logging
import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from rg_local.calibration.agreement import Sketch, boundary_agreement, edge_agreement
from rg_local.calibration.labels import Labelled, read_labels
from rg_local.calibration.measures import Estimate, Floats, correlations_given_steps, edge_measures
from rg_local.calibration.results import Calibration
from rg_local.calibration.scores import score_boundaries, score_edges
from rg_local.calibration.thresholds import suggest
from rg_local.edges.votes import threshold
from rg_local.graphs.graph import Graph
from rg_local.judges.base import Judge
from rg_local.judges.loaded import JudgeChoice
from rg_local.runs.analysis import Analysis
from rg_local.util.concurrency import map_bounded
from rg_local.util.errors import RgLocalError, TraceError, one_line
from rg_local.util.progress import Progress, show_progress

log = logging.getLogger(__name__)

FEW_TRACES = 10


def calibrate(
    labels: str | os.PathLike[str] | None = None,
    *,
    config: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **settings: Any,
) -> Calibration:
    """Score a judge against labelled links: yours, or the small model-labelled set that ships.

    Further keywords are settings, as for `analyze`.
    """
    if not isinstance(labels, str | os.PathLike | None):
        raise RgLocalError(
            "Give the labels as the path of a file. docs/calibration.md has its form."
        )
    choice = JudgeChoice.of(config, settings)
    return calibrate_with(Path(labels).expanduser() if labels else None, choice, progress)


def calibrate_with(labels: Path | None, choice: JudgeChoice, progress: bool) -> Calibration:
    """Score the chosen judge against a labels file, or with None against the shipped one."""
    labelled = read_labels(labels or _shipped_labels())
    result = choice.run(partial(_calibrate, labelled, progress))
    if labels is None:
        note = "These are the shipped examples: model-written and model-labelled."
        return result.model_copy(update={"cautions": [note, *result.cautions]})
    return result


def _shipped_labels() -> Path:
    in_wheel = Path(__file__).with_name("labelled.jsonl")
    return in_wheel if in_wheel.exists() else Path(__file__).parents[2] / "examples/labelled.jsonl"


@dataclass(frozen=True)
class _Judged:
    labelled: Labelled
    weights: list[Floats]
    """On the even split, for each seed that can change them."""
    starts: list[list[int]]
    """The judge's own, for each seed. Empty if the trace has no labelled boundaries."""
    windowed: bool


async def _calibrate(labelled: list[Labelled], shown: bool, judge: Judge) -> Calibration:
    await judge.start(will_cluster=any(one.boundaries is not None for one in labelled))
    reseeded = judge.with_settings(
        judge.settings.model_copy(update={"seed": judge.settings.seed + 1})
    )

    async def attempt(one: Labelled) -> _Judged | None:
        result = None
        try:
            result = await _judge(one, judge, reseeded, progress)
        except TraceError as error:
            log.warning("Trace %s failed: %s", one_line(one.trace.name), error)
        progress.trace_finished()
        return result

    with show_progress("Judging", len(labelled), shown) as progress:
        judged = list(filter(None, await map_bounded(attempt, labelled, judge.in_flight)))
    if not judged:
        raise RgLocalError("The judge failed on every trace; the reasons are above.")
    return _score(judged, len(labelled), judge)


async def _judge(one: Labelled, judge: Judge, reseeded: Judge, progress: Progress) -> _Judged:
    def each_seed(stage: str) -> list[Judge]:
        return [judge, reseeded] if stage in judge.seeded_stages else [judge]

    # Edges are scored on fixed steps, so that the figures of different judges can be compared.
    even = one.trace.with_steps(one.even_starts)
    steps = await judge.steps(even, progress)
    graphs = [
        Graph(even.units, steps, await seeded.edges(even, steps, progress), 1, 1)
        for seeded in each_seed("edges")
    ]
    own = []
    if one.boundaries is not None:
        own = [await seeded.steps(one.trace, progress) for seeded in each_seed("steps")]
    return _Judged(
        labelled=one,
        weights=[np.triu(graph.weights) for graph in graphs],
        starts=[[step.first_unit for step in clustering.steps] for clustering in own],
        windowed=graphs[0].windowed,
    )


def _score(judged: list[_Judged], total: int, judge: Judge) -> Calibration:
    settings = judge.settings
    taus = settings.tau_pos, settings.tau_neg
    true = [j.labelled.true_edges(j.labelled.even_starts) for j in judged]
    found = [threshold(j.weights[0], *taus) for j in judged]
    scores, seeds = score_edges(found, true), dict[str, Estimate]()
    if len(judged[0].weights) > 1:
        seeds |= edge_agreement(*([_sketch(j, seed, taus) for j in judged] for seed in (0, 1)))

    mean_steps = mean_target = None
    if segmented := [j for j in judged if j.starts]:
        starts = [j.starts[0] for j in segmented]
        scores["boundary_precision"] = score_boundaries(starts, [j.labelled for j in segmented])
        mean_steps = fmean(map(len, starts))
        mean_target = fmean(len(j.labelled.even_starts) for j in segmented)
        if len(segmented[0].starts) > 1:
            seeds["boundary_f1"] = boundary_agreement(starts, [j.starts[1] for j in segmented])

    return Calibration(
        judge=judge.identity.label,
        analysis=Analysis.of(judge),
        edge_method=judge.edge_method,
        tau_pos=settings.tau_pos,
        tau_neg=settings.tau_neg,
        traces=len(judged),
        failed=total - len(judged),
        scores=scores,
        bias={
            name.removesuffix("_bias"): pooled.estimate()
            for name, pooled in edge_measures(found, true).items()
            if name.endswith("_bias")
        },
        correlations=correlations_given_steps(found, true),
        mean_steps=mean_steps,
        mean_target_steps=mean_target,
        suggestion=suggest([j.weights[0] for j in judged], true, taus),
        seed_agreement=seeds,
        cautions=_cautions(judged, total, judge),
    )


def _cautions(judged: list[_Judged], total: int, judge: Judge) -> list[str]:
    seen = sum(j.labelled.trace.text_key in judge.fitted_on for j in judged)
    counts = [
        (total - len(judged), "failed, and are left out"),
        (sum(j.windowed for j in judged), "were judged in windows"),
        (seen, "are ones that this judge was fitted on, which flatters its scores"),
    ]
    cautions = [f"{count} of the traces {what}." for count, what in counts if count]
    if len(judged) < FEW_TRACES:
        cautions.append(f"With fewer than {FEW_TRACES} traces, the intervals are too narrow.")
    if judge.llm is None:
        cautions.append("This judge prompts no LLM, and so is not the paper's method.")
    return cautions + judge.cautions()


def _sketch(judged: _Judged, seed: int, taus: tuple[float, float]) -> Sketch:
    one = judged.labelled
    return Sketch(len(one.trace.units), one.even_starts, threshold(judged.weights[seed], *taus))
