"""`study`: from a config to traces, graphs and statistics."""

import contextlib
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from rg_local.errors import RgLocalError
from rg_local.offline import disable_telemetry
from rg_local.pipeline import Job, StrPath, judge_selected
from rg_local.roles import ChosenJudge
from rg_local.runs.analysis import Analysis
from rg_local.runs.ingest import Selection
from rg_local.runs.run import Run, open_run
from rg_local.runs.store import Store
from rg_local.studies import helpers
from rg_local.studies.config import StudyConfig
from rg_local.studies.grid import generate_grid, recorded
from rg_local.studies.loading import load_config
from rg_local.studies.materials import gather_materials
from rg_local.studies.record import Study
from rg_local.studies.turns import take_turn
from rg_local.tasks import run_blocking

log = logging.getLogger(__name__)

Stage = Literal["all", "generate", "judge"]


def study(
    config: StrPath, out: StrPath, *, stage: Stage = "all", progress: bool = True, **overrides: Any
) -> Run | None:
    """Run the study in a config file or a preset, in the run folder `out`. Call it again to resume.

    Further keywords replace keys of the config. Returns the run, which `stats` describes, or None
    for the stage "generate".
    """
    return conduct(load_config(config, overrides), Path(out), stage, progress).run


@dataclass(frozen=True)
class Outcome:
    run: Run | None
    complete: bool


def conduct(config: StudyConfig, out: Path, stage: Stage, shown: bool) -> Outcome:
    if stage not in ("all", "generate", "judge"):
        raise RgLocalError(f"The stage must be all, generate or judge, not {stage!r}.")
    disable_telemetry()
    return run_blocking(_conduct(config, out.expanduser().absolute(), stage, shown))


async def _conduct(config: StudyConfig, out: Path, stage: Stage, shown: bool) -> Outcome:
    judge = helpers.judge_settings(config)
    if stage == "generate":
        return Outcome(None, not (await generate_grid(config, out, judge, shown)).missing)

    # Before the targets' hours are spent, see that the judge and the grader can be found.
    await (await ChosenJudge.open(judge)).close()
    grader = helpers.Role(config, config.grader, judge)
    job = Job(out, judge, config.name, None, None, shown, await grader.own_model())
    if stage == "all":
        generated = await generate_grid(config, out, judge, shown)
    else:
        generated = _generated(Store(out), config)

    store = Store(out)
    keys = [key for name in generated.cells.values() for key in store.listing(name).traces]
    if not keys:
        raise RgLocalError("No trace was generated, for the reasons above, so none is judged.")
    selection = Selection(None, None, dict(generated.cells), keys)
    analysis, complete = await take_turn(judge, _judge, job, selection)
    ungraded = job.grader and await helpers.grade(store, keys, analysis.grades_key, grader, shown)
    run = open_run(out, analysis=config.name or analysis.id)
    return Outcome(run, complete and not ungraded and not generated.missing)


def _generated(store: Store, config: StudyConfig) -> Study:
    """The last grid that was finished under this name. No target is needed to find it."""
    found = [one for one in store.studies() if one.name == config.name] or store.studies()
    if not found:
        raise RgLocalError(
            f"{store.folder} has no finished generation. Run --stage generate first."
        )
    judging = {"name", "judge", "grader", "rewriter", "analysis", "needs_llm_judge"}
    now = recorded(config)
    changed = [key for key in now if key not in judging and now[key] != found[-1].config.get(key)]
    # The machine that judges need not have the problems.
    with contextlib.suppress(RgLocalError):
        if not changed and gather_materials(config).fingerprint() != found[-1].problems:
            changed = ["the content of its problems"]
    if changed:
        log.warning(
            "The traces are judged as they were generated, though the config now differs in %s. "
            "To bring them up to date, leave --stage out.",
            ", ".join(changed),
        )
    return found[-1]


async def _judge(job: Job, selection: Selection) -> tuple[Analysis, bool]:
    return await judge_selected(job, lambda store, analysis: selection)
