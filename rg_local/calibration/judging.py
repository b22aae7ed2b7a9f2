"""Runs a judge on labelled traces, and keeps its work in a run folder if there is one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rg_local.behaviours.records import Behaviours
from rg_local.calibration.labels import Labelled
from rg_local.calibration.measures import Floats
from rg_local.judges.base import Judge
from rg_local.method.edges import weight_matrix
from rg_local.method.scoring import step_ranges
from rg_local.method.step_records import Clustering, Step
from rg_local.pipeline.keys import analysis_of
from rg_local.pipeline.runner import Traces, run_stages
from rg_local.stages.records import StageRecords
from rg_local.stages.stage import R, Stage, StageModels
from rg_local.stages.table import BEHAVIOURS, EDGES, JUDGED_BEHAVIOURS, STEPS
from rg_local.store.store import Store
from rg_local.util.errors import RgLocalError

_ALL_FAILED = "The judge failed on every trace; the reasons are above."


@dataclass(frozen=True)
class Judged:
    """What a judge made of one labelled trace."""

    labelled: Labelled
    weights: list[Floats]
    """On the scored steps, for each seed that can change them."""
    starts: list[list[int]]
    """The judge's own, for each seed. Empty if the trace has no labelled boundaries."""
    windowed: bool
    signed: bool


async def judge_labelled(
    labelled: Sequence[Labelled], judge: Judge, out: Path | None, show_progress: bool
) -> list[Judged]:
    """Judge the traces under the judge's seed and the next. Those that fail are left out."""
    second = judge.with_settings(
        judge.settings.model_copy(update={"seed": judge.settings.seed + 1})
    )
    keys = analysis_of(judge).stage_keys
    keys |= {f"{name} again": key for name, key in analysis_of(second).stage_keys.items()}
    models = StageModels(judge.settings, judge, log_folder=out)

    def each_seed(stage: Stage[R]) -> list[Stage[R]]:
        again = replace(
            stage,
            name=f"{stage.name} again",
            folder=stage.name,
            compute=lambda task: stage.compute(replace(task, models=replace(models, judge=second))),
        )
        return [stage, again] if stage.name in judge.seeded_stages else [stage]

    step_stages, edge_stages = each_seed(STEPS), each_seed(EDGES)
    records = StageRecords(Store.create(out) if out else None, [*step_stages, *edge_stages], keys)
    # Edges are scored on fixed steps, so that the figures of different judges can be compared.
    fixed = Traces.in_memory(item.trace.with_steps(item.scored_starts) for item in labelled)
    free = Traces.in_memory(item.trace for item in labelled if item.boundaries is not None)
    await run_stages(step_stages, free, records, models, show_progress)
    await run_stages([STEPS, *edge_stages], fixed, records, models, show_progress)

    judged = []
    for item, index in zip(labelled, fixed.indexes, strict=True):
        wanted = step_stages if item.boundaries is not None else []
        own = [steps for s in wanted if (steps := records.journal(s).get(item.trace.text_key))]
        estimates = [edges for stage in edge_stages if (edges := records.get(stage, index))]
        if len(own) == len(wanted) and len(estimates) == len(edge_stages):
            weights = [np.triu(weight_matrix(e, len(item.scored_starts))) for e in estimates]
            starts = [steps.starts for steps in own]
            judged.append(Judged(item, weights, starts, estimates[0].windowed, estimates[0].signed))
    if not judged:
        raise RgLocalError(_ALL_FAILED)
    return judged


async def label_sentences(
    labelled: Sequence[Labelled], judge: Judge, out: Path | None, show_progress: bool
) -> list[tuple[Labelled, Behaviours]]:
    """Label the behaviours as an analysis with this judge would. Failed traces are left out."""
    traces = Traces.in_memory(item.trace for item in labelled)
    stage = BEHAVIOURS
    if judge.settings.behaviours == "judge":
        # The judge sees the labeller's steps, and is asked for no steps or titles of its own.
        steps = {
            index.key: _untitled_steps(item)
            for index, item in zip(traces.indexes, labelled, strict=True)
        }
        stage = replace(
            JUDGED_BEHAVIOURS,
            needs_steps=False,
            key=lambda trace: steps[trace.key].edges_key,
            compute=lambda task: JUDGED_BEHAVIOURS.compute(
                replace(task, stored_steps=steps[task.trace.key])
            ),
        )
    records = StageRecords(
        Store.create(out) if out else None, [stage], analysis_of(judge).stage_keys
    )
    models = StageModels(judge.settings, judge, log_folder=out)
    await run_stages([stage], traces, records, models, show_progress)
    found = zip(labelled, (records.get(stage, index) for index in traces.indexes), strict=True)
    if not (labels := [(item, behaviours) for item, behaviours in found if behaviours]):
        raise RgLocalError(_ALL_FAILED)
    return labels


def _untitled_steps(item: Labelled) -> Clustering:
    ranges = step_ranges(item.scored_starts, len(item.trace.units))
    steps = [Step(title="", first_unit=units[0], last_unit=units[-1]) for units in ranges]
    return Clustering.of_steps(item.trace.text_key, steps)
