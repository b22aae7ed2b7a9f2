"""`analyze`: from inputs to a run folder of graphs. The numbered comments are its stages."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from rg_local.engines.templates import TEMPLATE_DATE
from rg_local.engines.vllm_log import logging_to
from rg_local.judges.base import Judge
from rg_local.judges.loaded import JudgeChoice
from rg_local.pipeline.continuing import inputs_to_carry, judge_for
from rg_local.pipeline.grades import grade_by_llm, grade_by_rule
from rg_local.pipeline.ingest import ingest, with_carried_inputs
from rg_local.pipeline.known_inputs import Overlap
from rg_local.pipeline.runner import find_backlog, make_graphs
from rg_local.pipeline.text_stages import run_text_stages
from rg_local.pipeline.updating import update_run
from rg_local.pipeline.watch import JudgeWatch
from rg_local.readers.in_memory import InMemory, Input, as_inputs
from rg_local.readers.read import read_ahead
from rg_local.readers.sources import check_input, source_name
from rg_local.results.run import Run, open_run
from rg_local.store.analysis import Analysis
from rg_local.store.inputs import inputs_of
from rg_local.store.records import Launch, Shard, WorkList, check_shard
from rg_local.store.store import Store, is_run_folder
from rg_local.util.errors import RgLocalError
from rg_local.util.files import StrPath, TemporaryFolder
from rg_local.util.secrets import without_secrets
from rg_local.util.versions import library_versions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """Where one call writes and which part of the work it does. None of this changes a graph."""

    out: Path
    name: str | None = None
    limit: int | None = None
    shard: Shard = None
    progress: bool = True
    overlap: Overlap = "stop"

    def __post_init__(self) -> None:
        if self.limit is not None and self.limit < 1:
            raise RgLocalError("The limit must be 1 or more.")
        check_shard(self.shard)


@dataclass(frozen=True)
class Outcome:
    """The run after one call, and what the command's exit code needs."""

    run: Run
    complete: bool
    """Whether every row was read and every trace of this call succeeded."""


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
    if folder := run_to_update(inputs, out, config or limit or shard or settings):
        wanted = inputs.label if isinstance(inputs, Run) else None
        return update_run(folder, name or wanted, progress)
    if not isinstance(out, str | os.PathLike | None):
        raise RgLocalError("The second argument is the run folder. Give a judge as judge=...")
    choice = JudgeChoice.of(config, settings)
    sources = [
        read_ahead(given, choice.settings, limit) if isinstance(given, InMemory) else given
        for given in as_inputs(inputs, choice.settings)
    ]
    if out is None:
        temporary = TemporaryFolder()  # Each Run that is opened on it keeps it alive.
        out = temporary.path
    job = Job(Path(out), name, limit, shard, progress, overlap_of(add, replace))
    return run_job(sources, job, choice).run


def overlap_of(add: bool, replace: bool) -> Overlap:
    """What the user's two flags say to do with an input that may be an earlier one."""
    if add and replace:
        raise RgLocalError("Give --add or --replace, not both.")
    return "add" if add else "replace" if replace else "stop"


def run_to_update(given: object, out: object, has_settings: object) -> Path | None:
    """The run folder, if that is what was given in place of an input."""
    folder = given.folder if isinstance(given, Run) else given
    if not (isinstance(folder, str | os.PathLike) and is_run_folder(folder)):
        return None
    if out or has_settings:
        raise RgLocalError(
            f"{folder} is a run folder. Give it alone to add the stages that need no judge, or "
            "give your input files, with this folder as --out."
        )
    return Path(folder)


def run_job(inputs: Sequence[Input], job: Job, choice: JudgeChoice) -> Outcome:
    """Check the inputs, and analyse them with the chosen judge."""
    if not inputs:
        raise RgLocalError("Give at least one input, with at least one row.")
    for given in inputs:
        check_input(given)
    analysis, complete = choice.run(partial(_analyze, inputs, job))
    return Outcome(open_run(job.out, analysis=job.name or analysis.id), complete)


async def _analyze(inputs: Sequence[Input], job: Job, judge: Judge) -> tuple[Analysis, bool]:
    store = Store.create(job.out.expanduser())
    judge = await judge_for(store, judge)
    analysis = Analysis.of(judge)

    # 1. Read the inputs into the run folder.
    sources = {source_name(given, judge.settings) for given in inputs}
    earlier = inputs_of(store, analysis.id, job.name, will_read=sources)
    carried = inputs_to_carry(store, analysis, job.name)
    selection = ingest(
        inputs, store, judge.settings, earlier or carried, job.limit, job.shard, job.overlap
    )
    selection = with_carried_inputs(selection, carried, store, job.shard)

    failed = await grade_and_judge(store, selection, analysis, judge, job)
    return analysis, not failed and not selection.broken_rows


async def grade_and_judge(
    store: Store, selection: WorkList, analysis: Analysis, judge: Judge, job: Job
) -> int:
    """Run the stages after reading, which a study shares. Returns the number of failures."""
    journals = store.journals(analysis)
    backlog = find_backlog(store, journals, selection.keys)
    _announce(store, analysis, backlog.finished)

    # 2. Grade the answers that rules can decide.
    open_answers = await grade_by_rule(
        store,
        selection.keys,
        journals.grades,
        judge.settings,
        has_llm=analysis.llm_judge or analysis.has_own_grader,
        show_progress=job.progress,
    )
    if analysis.has_own_grader:
        open_answers = []  # A study's own grader takes them, once the judge has left the GPU.

    # 3. Label behaviours, follow the answer and find repetition. None of that needs the judge.
    await run_text_stages(store, selection.keys, journals, judge.settings, job.progress)

    # 4. Start the judge, if it has work. The call is recorded only after that, so that a judge
    # that cannot start does not become the run's latest analysis.
    # A temporary run would take with it the log that an error names.
    with logging_to(None if TemporaryFolder.at(store.folder) else store.folder):
        versions = await judge.start(backlog.will_cluster) if backlog.keys or open_answers else {}
    store.save_launch(_launch(job, judge, analysis, selection, versions), analysis, judge.prompts)

    # 5. Have the judge's LLM grade the remaining answers.
    failed = 0
    if judge.llm:
        failed += await grade_by_llm(store, open_answers, journals.grades, judge.llm, job.progress)

    # 6. Find each trace's steps, then its edges and the judge's answers to any questions. The
    # first graphs serve to check the judge.
    watch = JudgeWatch(store, analysis, journals)
    if backlog.keys:
        watch.repeat_warning()
    await watch.add_finished(selection.keys)
    failed += await make_graphs(store, backlog, journals, judge, watch, job.progress)
    if job.shard and watch.wants_more:  # Small shards have enough graphs only together.
        inputs = inputs_of(store, analysis.id, job.name).values()
        everyones = JudgeWatch(Store(store.folder), analysis, store.journals(analysis))
        await everyones.add_finished(key for one in inputs for key in one.traces)
    return failed


def _announce(store: Store, analysis: Analysis, finished: int) -> None:
    is_another = any(launch.analysis != analysis.id for launch in store.launches()[-1:])
    if is_another and not analysis.extends(latest := store.analysis()[0]):
        log.warning(
            "These settings differ from those of the run's latest analysis (%s), so the results "
            "are kept apart. `--analysis %s` still reads the earlier ones.",
            ", ".join(analysis.differences(latest)),
            latest.id,
        )
    if finished:
        log.info("%d traces are already done.", finished)


def _launch(
    job: Job, judge: Judge, analysis: Analysis, selection: WorkList, remote: dict[str, str]
) -> Launch:
    settings = judge.settings.model_dump(mode="json")
    if problems := judge.settings.problems:  # So that no command overwrites it, wherever it runs.
        settings["problems"] = str(problems.expanduser().absolute())
    return Launch(
        started=datetime.now(UTC),
        analysis=analysis.id,
        name=job.name,
        inputs=selection.inputs,
        limit=job.limit,
        shard=job.shard,
        settings=settings | {"engine_args": without_secrets(judge.settings.engine_args)},
        versions=library_versions() | remote,
        template_date=TEMPLATE_DATE,
        **selection.study.model_dump(),
    )
