"""Runs the control of foreign steps on any judge, and keeps its work if there is a run folder."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rg_local.judges.base import Judge
from rg_local.judges.check_record import ForeignSteps
from rg_local.judges.foreign_steps import count_unlinked, splice
from rg_local.method.step_records import Clustering
from rg_local.pipeline.keys import analysis_of
from rg_local.pipeline.runner import Traces, run_stages
from rg_local.stages.records import StageRecords
from rg_local.stages.stage import Stage, StageModels
from rg_local.stages.table import EDGES, STEPS
from rg_local.store.store import Store
from rg_local.traces.record import Trace

MOST_TRACES = 50
"""So many give the share to about 10 points, and cost an LLM judge as much as 50 graphs' edges."""

NO_CONTROL = "The control of foreign steps needs traces of several paragraphs, from two problems."


async def run_control(
    traces: Iterable[tuple[Trace, Clustering | None]],
    out: Path | None,
    show_progress: bool,
    judge: Judge,
) -> tuple[ForeignSteps | None, int]:
    """Return the control's result, if any trace could be used, and the number that failed."""
    spliced, settings = splice(traces, MOST_TRACES), judge.settings
    stages: list[Stage[Any]] = [STEPS, EDGES]
    records = StageRecords(
        Store.create(out) if out else None, stages, analysis_of(judge).stage_keys
    )
    given = Traces.in_memory(item.trace for item in spliced)
    await run_stages(
        stages, given, records, StageModels(settings, judge, log_folder=out), show_progress
    )
    found = zip(spliced, (records.get(EDGES, index) for index in given.indexes), strict=True)
    judged = [(item, estimate) for item, estimate in found if estimate]
    control = count_unlinked(judged, settings.tau_pos, settings.tau_neg) if judged else None
    return control, len(spliced) - len(judged)
