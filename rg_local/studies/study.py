"""`study`: from a config to traces, graphs and statistics."""

import contextlib
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from rg_local.config.offline import disable_telemetry
from rg_local.config.probing import ProbeConfig, with_options
from rg_local.config.settings import Settings
from rg_local.engines.model_process import in_model_process
from rg_local.judges.choose import opened_judge
from rg_local.judges.custom import custom_spec
from rg_local.judges.loaded import LoadedJudge
from rg_local.pipeline.analyze import Job, run_analysis
from rg_local.pipeline.keys import Grader, analysis_of
from rg_local.pipeline.probe import NothingToProbe, ProbeRequest
from rg_local.results.run import Run, open_run
from rg_local.stages.analysis import Analysis
from rg_local.store.records import WorkList, check_shard
from rg_local.store.store import Store
from rg_local.store.study_records import Plan, Study
from rg_local.store.study_state import StudyState
from rg_local.studies import helper_models
from rg_local.studies.config import StudyConfig
from rg_local.studies.helper_models import HelperModel
from rg_local.studies.loading import load_config
from rg_local.studies.materials import gather_materials
from rg_local.studies.preparation import prepared
from rg_local.util.concurrency import run_blocking
from rg_local.util.errors import RgLocalError
from rg_local.util.files import StrPath
from rg_local.util.secrets import without_secrets

log = logging.getLogger(__name__)

StudyPhase = Literal["all", "prepare", "generate", "judge", "probe"]


def study(
    config: StrPath,
    out: StrPath,
    *,
    stage: StudyPhase = "all",
    shard: tuple[int, int] | None = None,
    progress: bool = True,
    **overrides: Any,
) -> Run | None:
    """Run the study in a config file or a preset, in the run folder `out`. Call it again to resume.

    Further keywords replace keys of the config. Returns the run, which `stats` describes, or None
    for the stages "prepare" and "generate".
    """
    own_judge = overrides.get("judge")
    if isinstance(own_judge, LoadedJudge):
        raise RgLocalError(
            "A study loads each of its models in turn, and so cannot take a loaded judge. "
            'Give its spec, such as judge="vllm:Qwen/Qwen3-8B".'
        )
    if isinstance(own_judge, str | list | tuple | dict | None):
        own_judge = None
    else:
        overrides["judge"] = custom_spec(own_judge)
    scope = Scope(stage, shard)
    return run_study(load_config(config, overrides), Path(out), scope, progress, own_judge).run


@dataclass(frozen=True)
class Scope:
    """The stage, shard and target of a study that one call is limited to."""

    stage: StudyPhase = "all"
    shard: tuple[int, int] | None = None
    target: int | None = None
    """The index in the config of the only target that is to generate, or to probe."""

    def __post_init__(self) -> None:
        if self.stage not in get_args(StudyPhase):
            raise RgLocalError(
                f"The stage must be all, prepare, generate, judge or probe, not {self.stage!r}."
            )
        check_shard(self.shard)
        if self.target is not None and self.stage not in ("generate", "probe"):
            raise RgLocalError("--only-target is for --stage generate and --stage probe.")


@dataclass(frozen=True)
class StudyOutcome:
    """The run after one call, if it was judged, and whether all of the call's work succeeded."""

    run: Run | None
    complete: bool


def run_study(
    config: StudyConfig, out: Path, scope: Scope, show_progress: bool, own_judge: object = None
) -> StudyOutcome:
    """Run a study whose config is already loaded, or the part of it that `scope` selects."""
    if scope.target not in (None, *range(len(config.targets))):
        raise RgLocalError(f"Targets count from 0, and the last is {len(config.targets) - 1}.")
    disable_telemetry()
    return run_blocking(
        _run_study(config, out.expanduser().absolute(), scope, show_progress, own_judge)
    )


async def _run_study(
    config: StudyConfig, out: Path, scope: Scope, show_progress: bool, own_judge: object
) -> StudyOutcome:
    if scope.stage == "probe":
        return await _probe(config, open_run(out, analysis=config.name), scope, show_progress)
    settings = helper_models.resolved_judge(config)
    if scope.stage in ("prepare", "generate"):
        *_, missing = await _generate(config, out, settings, scope, show_progress)
        return StudyOutcome(None, not missing)

    # Before the targets' hours are spent, see that the judge and the grader can be found.
    async with opened_judge(settings, own_judge):
        grader = HelperModel.of(config, config.grader, settings)
        own_grader = await grader.own_model()

    if scope.stage == "all":
        keys, plan, grid, missing = await _generate(config, out, settings, scope, show_progress)
        work = StudyState(Store(out)).select_generated(keys, plan, grid)
    else:
        state = StudyState(Store(out))
        grid = _latest_grid(state, config, out)
        work, missing = state.select_grid(grid, scope.shard), grid.missing
    store = Store(out)
    if grid and not any(store.trace_list(cell).traces for cell in grid.cells.values()):
        raise RgLocalError("No trace was generated, for the reasons above, so none is judged.")

    job = Job(config.name, shard=scope.shard, progress=show_progress)
    analysis, failed = await in_model_process(
        settings.judge, _judge, out, job, work, settings, own_judge, own_grader
    )
    if own_grader:
        key = analysis.grades_key
        failed += await helper_models.grade(store, work.keys, key, grader, show_progress)
    run = open_run(out, analysis=config.name or analysis.id)
    # A shard does not know all traces yet, and so cannot choose among them.
    if config.probe and scope.stage == "all" and (scope.shard or (0, 1))[1] == 1:
        probed = await _probe(config, run, scope, show_progress)
        return StudyOutcome(probed.run, probed.complete and not failed and not missing)
    return StudyOutcome(run, not failed and not missing)


async def _probe(config: StudyConfig, run: Run, scope: Scope, show_progress: bool) -> StudyOutcome:
    """Have each target probe its own traces."""
    if config.probe is None:
        raise RgLocalError("The config does not ask for probes. Add `probe: true` to it.")
    grid = StudyState(Store(run.folder)).latest_grid(config.name)
    if grid is None or len(grid.targets) != len(config.targets):
        raise RgLocalError("The run's traces are not by this config's targets. Leave --stage out.")
    # The config's own targets, since a server's address or an engine argument may have changed.
    pairs = zip(config.targets, grid.targets, strict=True)
    targets = [with_options(target, {"name": record.name}) for target, record in pairs]
    prompts = config.judge_settings().prompts
    asked = ProbeConfig(**dict(config.probe), target=targets, prompts=prompts)
    only = None if scope.target is None else targets[scope.target].name
    try:
        probed, failed = await ProbeRequest(
            run, asked, scope.shard, show_progress, only
        ).carry_out()
    except NothingToProbe as error:  # A config cannot know that no trace will be wrong, say.
        log.warning("Nothing is probed. %s", error)
        return StudyOutcome(run, complete=True)
    return StudyOutcome(probed, not failed)


async def _generate(
    config: StudyConfig, out: Path, judge: Settings, scope: Scope, show_progress: bool
) -> tuple[list[str], Plan, Study | None, int]:
    """Generate the part of the grid that is in scope.

    Returns its traces' keys, the plan, the grid if all shards have finished, and the number of its
    attempts that have no trace.
    """
    keys, missing = [], 0
    async with prepared(config, out, judge, show_progress) as grid:
        for place, target_grid in enumerate(grid.target_grids):
            if scope.stage != "prepare" and scope.target in (None, place):
                missing += await grid.generate(target_grid, scope.shard, show_progress)
                keys += grid.trace_keys(target_grid, scope.shard)
        return keys, grid.plan, grid.collect(), missing


def _latest_grid(state: StudyState, config: StudyConfig, out: Path) -> Study:
    """The grid that `--stage judge` judges, with a warning if the config has changed since."""
    grid = state.latest_grid(config.name)
    if grid is None:
        raise RgLocalError(
            f"{out} has no finished generation. Run --stage generate first, with all of its shards."
        )
    if state.is_generating:
        log.warning("The newest grid is not all generated, so the last finished one is judged.")
    judging = {"name", "judge", "grader", "rewriter", "analysis", "needs_llm_judge", "probe"}
    now = without_secrets(config.model_dump(mode="json"))
    changed = [key for key in now if key not in judging and now[key] != grid.config.get(key)]
    # The machine that judges need not have the problems.
    with contextlib.suppress(RgLocalError):
        if not changed and gather_materials(config).fingerprint() != grid.problems:
            changed = ["the content of its problems"]
    if changed:
        log.warning(
            "The traces are judged as they were generated, though the config now differs in %s. "
            "To bring them up to date, leave --stage out.",
            ", ".join(changed),
        )
    return grid


async def _judge(
    out: Path,
    job: Job,
    work: WorkList,
    settings: Settings,
    own_judge: object,
    grader: Grader | None,
) -> tuple[Analysis, int]:
    """Grade and judge the traces, in the judge's own process if it is a local LLM."""
    async with opened_judge(settings, own_judge) as judge:
        analysis = analysis_of(judge, grader)
        return analysis, await run_analysis(Store(out), work, analysis, judge, job)
