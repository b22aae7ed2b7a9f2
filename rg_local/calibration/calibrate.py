"""Runs a judge on labelled traces and scores it."""

import asyncio
import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, overload

from rg_local.behaviours.model import shipped_model, text_hash
from rg_local.calibration.agreement import Sketch, boundary_agreement, edge_agreement
from rg_local.calibration.behaviours import score_behaviours
from rg_local.calibration.check import check_run
from rg_local.calibration.control import NO_CONTROL, run_control
from rg_local.calibration.judging import Judged, judge_labelled, label_sentences
from rg_local.calibration.labels import Labelled, has_no_labels, read_labels
from rg_local.calibration.measures import correlations_given_steps, edge_measures
from rg_local.calibration.results import Beside, BesideGroup, Calibration
from rg_local.calibration.scores import score_boundaries, score_edges
from rg_local.calibration.thresholds import suggest
from rg_local.config.spec import BUILT_IN_JUDGES
from rg_local.judges.base import Judge
from rg_local.judges.check_record import JudgeCheck
from rg_local.judges.loaded import JudgeChoice
from rg_local.method.votes import threshold
from rg_local.pipeline.keys import analysis_of
from rg_local.readers.read import read_traces
from rg_local.readers.read_log import ReadLog
from rg_local.results.run import Run, open_run
from rg_local.store.store import MARKER
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.files import StrPath
from rg_local.util.records import Estimate

FEW_TRACES = 10


@overload
def calibrate(labels: Run) -> JudgeCheck: ...


@overload
def calibrate(
    labels: StrPath | None = None,
    *,
    config: StrPath | None = None,
    progress: bool = True,
    out: StrPath | None = None,
    beside: str | None = None,
    **settings: Any,
) -> Calibration: ...


def calibrate(
    labels: Run | StrPath | None = None,
    *,
    config: StrPath | None = None,
    progress: bool = True,
    out: StrPath | None = None,
    beside: str | None = None,
    **settings: Any,
) -> Calibration | JudgeCheck:
    """Score a judge against labelled links or behaviours, or given a run, check its judge.

    `labels` is a file, a clone of ReasoningFlow, or None for the small model-labelled set that
    ships. A file of traces with no labels gets the control of foreign steps alone.

    With `out`, the judge's work is kept in that folder, and calling again resumes. `beside`
    names a learned judge to score too. Further keywords are settings, as for `analyze`.
    """
    if isinstance(labels, str | os.PathLike) and (Path(labels).expanduser() / MARKER).is_file():
        labels = open_run(labels)
    if isinstance(labels, Run):
        if out or beside or config or settings:
            raise RgLocalError("A run is checked as it is, so leave the other arguments out.")
        return check_run(labels)
    if not isinstance(labels, str | os.PathLike | None):
        raise RgLocalError(
            "Give the labels as the path of a file. docs/calibration.md has its form."
        )
    choice = JudgeChoice.of(config, settings)
    path, folder = (Path(given).expanduser() if given else None for given in (labels, out))
    return calibrate_with(path, choice, progress, folder, beside)


def calibrate_with(
    labels: Path | None,
    choice: JudgeChoice,
    show_progress: bool,
    out: Path | None,
    beside: str | None,
) -> Calibration:
    """Score the chosen judge against some labels, or with None against the shipped ones."""
    if labels and has_no_labels(labels):
        if beside:
            raise RgLocalError(f"--beside needs labelled links, and {labels} has none.")
        return choice.run(partial(_control_alone, labels, out, show_progress))
    labelled = read_labels(labels or _shipped_labels())
    other = _other_judge(beside, choice)
    result, judged = choice.run(partial(_calibrate, labelled, out, show_progress))
    if other and judged:  # After the first has closed, and so left the GPU.
        taus = result.tau_pos, result.tau_neg
        found = other.run(partial(_beside, judged, taus, out, show_progress))
        result = result.model_copy(update={"beside": found})
    if labels is None:
        note = "These are the shipped examples: model-written and model-labelled."
        return result.model_copy(update={"cautions": [note, *result.cautions]})
    return result


def _other_judge(spec: str | None, choice: JudgeChoice) -> JudgeChoice | None:
    if spec is None:
        return None
    if spec.partition(":")[0] not in BUILT_IN_JUDGES:
        raise RgLocalError(f"--beside takes {' or '.join(BUILT_IN_JUDGES)}, not {spec!r}.")
    other = JudgeChoice.of(None, {"judge": spec, "encoder_device": choice.settings.encoder_device})
    # Opening it loads nothing, and finds a missing model before the first judge's hours are spent.
    other.run(lambda judge: asyncio.sleep(0))
    return other


def _shipped_labels() -> Path:
    in_wheel = Path(__file__).with_name("labelled.jsonl")
    return in_wheel if in_wheel.exists() else Path(__file__).parents[2] / "examples/labelled.jsonl"


def _no_scores(judge: Judge) -> Calibration:
    return Calibration(
        judge=judge.identity.label,
        analysis=analysis_of(judge),
        edge_method=judge.edge_method,
        tau_pos=judge.settings.tau_pos,
        tau_neg=judge.settings.tau_neg,
    )


async def _control_alone(
    file: Path, out: Path | None, show_progress: bool, judge: Judge
) -> Calibration:
    rows = read_traces(str(file), judge.settings, ReadLog())
    traces = ((trace, None) for trace in rows if isinstance(trace, Trace))
    control, failed = await run_control(traces, out, show_progress, judge)
    no_labels = f"{file} has neither links nor behaviours"
    if control is None:
        why = "The judge failed on every trace of the control." if failed else NO_CONTROL
        raise RgLocalError(f"{no_labels}, so only a control can be run. {why}")
    cautions = [f"{no_labels}, so nothing was scored against labels.", *judge.cautions()]
    found = {"foreign_steps": control, "failed": failed, "cautions": cautions}
    return _no_scores(judge).model_copy(update=found)


async def _calibrate(
    labelled: list[Labelled], out: Path | None, show_progress: bool, judge: Judge
) -> tuple[Calibration, list[Judged]]:
    settings, result = judge.settings, _no_scores(judge)
    judged, cautions = [], []
    if linked := [item for item in labelled if item.has_links]:
        judged = await judge_labelled(linked, judge, out, show_progress)
        result = _with_scores(result, judged, len(linked))
        cautions += _cautions(judged, len(linked), judge)
        fixed = [(j.labelled.trace.with_steps(j.labelled.scored_starts), None) for j in judged]
        control, failed = await run_control(fixed, out, show_progress, judge)
        result = result.model_copy(
            update={"foreign_steps": control, "failed": result.failed + failed}
        )
    if sentenced := [item for item in labelled if item.behaviours]:
        labels = await label_sentences(sentenced, judge, out, show_progress)
        failed = result.failed + len(sentenced) - len(labels)
        score = score_behaviours(labels, settings.behaviours)
        result = result.model_copy(update={"behaviours": score, "failed": failed})
        seen = sum(text_hash(item.trace) in shipped_model().fitted_on for item in sentenced)
        if seen and settings.behaviours == "fitted":
            cautions.append(
                f"{seen} of the traces are ones that the behaviour model was fitted on, which "
                "flatters its accuracy. docs/measurements.md has that on unseen traces."
            )
    if begun := sorted({item.begun_from for item in labelled if item.begun_from}):
        cautions.append(
            f"These labels began as the output of {one_line(' and '.join(begun))}, and were then "
            "corrected. Whatever was not corrected counts as right, which flatters that judge, "
            "the behaviour model, and any judge like them."
        )
    return result.model_copy(update={"cautions": cautions}), judged


async def _beside(
    judged: list[Judged],
    taus: tuple[float, float],
    out: Path | None,
    show_progress: bool,
    other: Judge,
) -> Beside:
    """Score another judge on the same steps, apart for the traces that it was fitted on."""
    labelled = [replace(item.labelled, boundaries=None) for item in judged]
    theirs = {
        j.labelled.trace.text_key: j
        for j in await judge_labelled(labelled, other, out, show_progress)
    }
    both = [(j, theirs[key]) for j in judged if (key := j.labelled.trace.text_key) in theirs]
    fitted = [j.labelled.trace.text_key in other.fitted_on for j, _ in both]
    groups = []
    for is_fitted in (False, True):
        if pairs := [pair for pair, flag in zip(both, fitted, strict=True) if flag == is_fitted]:
            true = [j.labelled.true_edges(j.labelled.scored_starts) for j, _ in pairs]
            own = [threshold(j.weights[0], *taus) for j, _ in pairs]
            found = [
                threshold(j.weights[0], other.settings.tau_pos, other.settings.tau_neg)
                for _, j in pairs
            ]
            ids = [j.labelled.trace.name for j, _ in pairs]
            scores = {
                "judge": score_edges(own, true, judged[0].signed),
                "other": score_edges(found, true, pairs[0][1].signed),
            }
            groups.append(BesideGroup(fitted_on=is_fitted, ids=ids, **scores))
    return Beside(judge=other.identity.label, groups=groups)


def _with_scores(result: Calibration, judged: list[Judged], total: int) -> Calibration:
    taus = result.tau_pos, result.tau_neg
    true = [j.labelled.true_edges(j.labelled.scored_starts) for j in judged]
    found = [threshold(j.weights[0], *taus) for j in judged]
    scores, seeds = score_edges(found, true, judged[0].signed), dict[str, Estimate]()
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
        **{name: getattr(result, name) for name in result.model_fields_set},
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
    )


def _cautions(judged: list[Judged], total: int, judge: Judge) -> list[str]:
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


def _sketch(judged: Judged, seed: int, taus: tuple[float, float]) -> Sketch:
    labelled = judged.labelled
    return Sketch(
        len(labelled.trace.units), labelled.scored_starts, threshold(judged.weights[seed], *taus)
    )
