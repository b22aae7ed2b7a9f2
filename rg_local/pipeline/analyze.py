"""`analyze`: reads the inputs into a run folder, and takes their traces through all stages."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from rg_local.config.settings import Settings
from rg_local.engines.prompting.prompts import Prompts
from rg_local.engines.templates import TEMPLATE_DATE
from rg_local.judges.base import Judge
from rg_local.judges.loaded import JudgeChoice
from rg_local.pipeline.ingest import ingest, inherited_inputs, with_inputs
from rg_local.pipeline.keys import GRADE_SETTINGS, analysis_of, with_text_stages
from rg_local.pipeline.known_inputs import Overlap
from rg_local.pipeline.runner import Traces, run_stages
from rg_local.pipeline.watch import AnalysisWatch
from rg_local.readers.in_memory import InMemory, Input, as_inputs
from rg_local.readers.read import read_ahead
from rg_local.readers.sources import check_input, source_name
from rg_local.results.run import Run, open_run
from rg_local.stages.analysis import Analysis
from rg_local.stages.records import StageRecords
from rg_local.stages.stage import StageModels
from rg_local.store.inputs import inputs_of
from rg_local.store.records import Launch, Shard, WorkList, check_shard
from rg_local.store.store import Store, is_run_folder
from rg_local.util.concurrency import run_blocking
from rg_local.util.errors import RgLocalError
from rg_local.util.files import StrPath, TemporaryFolder
from rg_local.util.secrets import without_secrets
from rg_local.util.versions import library_versions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """Which part of the work one call does, and under which name. None of this changes a graph."""

    name: str | None = None
    limit: int | None = None
    shard: Shard = None
    progress: bool = True
    overlap: Overlap = "stop"

    def __post_init__(self) -> None:
        if self.limit is not None and self.limit < 1:
            raise RgLocalError("The limit must be 1 or more.")
        check_shard(self.shard)


def analyze(
    inputs: Any,
    out: StrPath | None = None,
    *,
    config: StrPath | None = None,
    name: str | None = None,
    limit: int | None = None,
    shard: tuple[int, int] | None = None,
    progress: bool = True,
    add: bool = False,
    replace: bool = False,
    **settings: Any,
) -> Run:
    """Make a graph of every trace in `inputs`, and grade those that have a gold answer.

    `inputs` is a path, a list of paths, a list of dicts, a DataFrame or a Hugging Face Dataset.
    With `out`, the results stay in that run folder, and calling again resumes. Without it, they
    last as long as the returned `Run`. If an input has traces that the run already has, say
    whether to `add` it, or to `replace` the earlier input.

    Further keywords are settings, such as `seed=1`, and outrank the `config` file. `judge` is a
    spec such as "vllm:Qwen/Qwen3-8B", a judge from `load_judge`, or your own judge object.
    A trace that fails gets the status "failed" and raises nothing.

    Given only a `Run` or its folder, it adds the stages that need no judge to an older run.
    """
    if not isinstance(out, str | os.PathLike | None):
        raise RgLocalError("The second argument is the run folder. Give a judge as judge=...")
    choice = JudgeChoice.of(config, settings)
    source, name = (
        (inputs.folder, name or inputs.label) if isinstance(inputs, Run) else (inputs, name)
    )
    sources = [
        read_ahead(given, choice.settings, limit) if isinstance(given, InMemory) else given
        for given in as_inputs(source, choice.settings)
    ]
    job = Job(name, limit, shard, progress, overlap_of(add, replace))
    run, _ = run_job(sources, None if out is None else Path(out), job, choice)
    return run


def overlap_of(add: bool, replace: bool) -> Overlap:
    """What the user's two flags say to do with an input that may be an earlier one."""
    if add and replace:
        raise RgLocalError("Give --add or --replace, not both.")
    return "add" if add else "replace" if replace else "stop"


def run_job(
    inputs: Sequence[Input], out: Path | None, job: Job, choice: JudgeChoice
) -> tuple[Run, bool]:
    """Analyse the inputs. Also returns whether every row was read and every trace succeeded."""
    if not inputs:
        raise RgLocalError("Give at least one input, with at least one row.")
    if isinstance(folder := inputs[0], str) and is_run_folder(folder):
        if inputs[1:] or out or job.limit or job.shard or choice.settings.model_fields_set:
            raise RgLocalError(
                f"{folder} is a run folder. Give it alone to add the stages that need no judge, or "
                "give your input files, with this folder as --out."
            )
        return run_blocking(_analyze_stored(Path(folder).expanduser(), job))
    for given in inputs:
        check_input(given)
    if out is None:
        temporary = TemporaryFolder()  # Each Run that is opened on it keeps it alive.
        out = temporary.path
    return choice.run(partial(_analyze, inputs, out.expanduser(), job))


async def _analyze(inputs: Sequence[Input], out: Path, job: Job, judge: Judge) -> tuple[Run, bool]:
    """Read the inputs into the run folder, and then run the stages on their traces."""
    store, analysis, settings = Store.create(out), analysis_of(judge), judge.settings

    # An analysis that only adds a stage to an earlier one takes over the inputs of that one.
    sources = {source_name(given, settings) for given in inputs}
    inherited = inherited_inputs(store, analysis, job.name)
    earlier = inputs_of(store, analysis.id, job.name, will_read=sources) or inherited
    work = ingest(inputs, store, settings, earlier, job.limit, job.shard, job.overlap)
    work = with_inputs(work, inherited, store, job.shard)

    failures = await run_analysis(store, work, analysis, judge, job)
    return open_run(out, analysis=job.name or analysis.id), not (failures or work.broken_rows)


async def run_analysis(
    store: Store, work: WorkList, analysis: Analysis, judge: Judge, job: Job
) -> int:
    """Run the stages on stored traces, as a study does too. Returns the number of failures."""
    records, traces = StageRecords.of(store, analysis), Traces.stored(store, work.keys)
    store.save_prompts(judge.prompts)
    launch = _launch(job, judge.settings, analysis, work)
    watch = AnalysisWatch(store, analysis, records, launch, judge)
    await watch.begin(traces.indexes)
    # A study's own grader runs later, once the judge has left the GPU.
    stages = [stage for stage in records.stages if stage.model != "grader"]
    # A temporary run would take with it the log that an error names.
    log_folder = None if TemporaryFolder.at(store.folder) else store.folder
    models = StageModels(judge.settings, judge, log_folder=log_folder)
    failures = await run_stages(stages, traces, records, models, job.progress, watch)
    await watch.finish()
    return failures


async def _analyze_stored(folder: Path, job: Job) -> tuple[Run, bool]:
    """Run today's stages that need no model on a stored analysis, whose graphs and grades stay."""
    store = Store(folder)
    earlier, name = Analysis.read(store, job.name)
    launch = next(call for call in reversed(store.launches()) if call.analysis == earlier.id)
    used = launch.settings.keys() & {*GRADE_SETTINGS, "behaviours"}
    settings = Settings.model_validate({key: launch.settings[key] for key in used})
    analysis = with_text_stages(earlier, settings, Prompts())

    work = with_inputs(WorkList([], {}), inputs_of(store, earlier.id, name), store, None)
    records, traces = StageRecords.of(store, analysis), Traces.stored(store, work.keys)
    stages = [stage for stage in records.stages if stage.name in analysis.text_stages]
    failures = await run_stages(stages, traces, records, StageModels(settings), job.progress)
    if analysis.id != earlier.id:
        changes = {"analysis": analysis.id, "name": name, "inputs": work.inputs}
        analysis.record_launch(store, launch.model_copy(update=changes), library_versions())
    return open_run(folder, analysis=name or analysis.id), not failures


def _launch(job: Job, settings: Settings, analysis: Analysis, work: WorkList) -> Launch:
    values = settings.model_dump(mode="json")
    if settings.problems:  # So that no command overwrites it, wherever it runs.
        values["problems"] = str(settings.problems.expanduser().absolute())
    return Launch(
        started=datetime.now(UTC),
        analysis=analysis.id,
        name=job.name,
        inputs=work.inputs,
        limit=job.limit,
        shard=job.shard,
        settings=values | {"engine_args": without_secrets(settings.engine_args)},
        versions=library_versions(),
        template_date=TEMPLATE_DATE,
        **work.study.model_dump(),
    )
