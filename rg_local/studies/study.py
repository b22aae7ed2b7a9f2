"""`study`: from a config to traces, graphs and statistics."""

import contextlib
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from rg_local.analysis.analyze import Job, StrPath, check_shard, judge_selected
from rg_local.analysis.ingest import Selection
from rg_local.config.offline import disable_telemetry
from rg_local.config.settings import Settings
from rg_local.engines.models import without_secrets
from rg_local.judges.choose import ChosenJudge
from rg_local.runs.analysis import Analysis
from rg_local.runs.run import Run, open_run
from rg_local.runs.store import Listing, Store
from rg_local.runs.study_records import Study
from rg_local.studies import helper_models
from rg_local.studies.config import StudyConfig
from rg_local.studies.loading import load_config
from rg_local.studies.materials import gather_materials
from rg_local.studies.model_process import in_model_process
from rg_local.studies.preparation import prepared
from rg_local.util.concurrency import run_blocking
from rg_local.util.errors import RgLocalError

log = logging.getLogger(__name__)

Stage = Literal["all", "prepare", "generate", "judge"]


def study(
    config: StrPath,
    out: StrPath,
    *,
    stage: Stage = "all",
    shard: tuple[int, int] | None = None,
    progress: bool = True,
    **overrides: Any,
) -> Run | None:
    """Run the study in a config file or a preset, in the run folder `out`. Call it again to resume.

    Further keywords replace keys of the config. Returns the run, which `stats` describes, or None
    for the stages "prepare" and "generate".
    """
    return conduct(load_config(config, overrides), Path(out), Share(stage, shard), progress).run


@dataclass(frozen=True)
class Share:
    """The part of a study that one call does."""

    stage: Stage = "all"
    shard: tuple[int, int] | None = None
    target: int | None = None
    """The place in the config of the one target that is to generate."""

    def __post_init__(self) -> None:
        if self.stage not in get_args(Stage):
            raise RgLocalError(
                f"The stage must be all, prepare, generate or judge, not {self.stage!r}."
            )
        check_shard(self.shard)
        if self.target is not None and self.stage != "generate":
            raise RgLocalError("--only-target is for --stage generate.")


@dataclass(frozen=True)
class Outcome:
    run: Run | None
    complete: bool


def conduct(config: StudyConfig, out: Path, share: Share, shown: bool) -> Outcome:
    if share.target not in (None, *range(len(config.targets))):
        raise RgLocalError(f"Targets count from 0, and the last is {len(config.targets) - 1}.")
    disable_telemetry()
    return run_blocking(_conduct(config, out.expanduser().absolute(), share, shown))


async def _conduct(config: StudyConfig, out: Path, share: Share, shown: bool) -> Outcome:
    judge = helper_models.judge_settings(config)
    if share.stage in ("prepare", "generate"):
        return Outcome(None, not (await _generate(config, out, judge, share, shown))[1])

    # Before the targets' hours are spent, see that the judge and the grader can be found.
    await (await ChosenJudge.open(judge)).close()
    grader = helper_models.Role(config, config.grader, judge)
    job = Job(out, judge, config.name, None, share.shard, shown, await grader.own_model())
    if share.stage == "all":
        selection, missing = await _generate(config, out, judge, share, shown)
    else:
        selection, missing = _select(Store(out), config, share.shard)

    store = Store(out)
    cells = [store.listing(name) for name in selection.listings.values() if name]
    if cells and not any(cell.traces for cell in cells):
        raise RgLocalError("No trace was generated, for the reasons above, so none is judged.")
    analysis, complete = await in_model_process(judge, _judge, job, selection)
    keys = selection.keys
    ungraded = job.grader and await helper_models.grade(
        store, keys, analysis.grades_key, grader, shown
    )
    run = open_run(out, analysis=config.name or analysis.id)
    return Outcome(run, complete and not ungraded and not missing)


async def _generate(
    config: StudyConfig, out: Path, judge: Settings, share: Share, shown: bool
) -> tuple[Selection, int]:
    """Returns the traces of this share, and how many of its attempts have none."""
    selection, missing = Selection(None, share.shard), 0
    async with prepared(config, out, judge, shown) as grid:
        selection.plan = grid.plan.id
        for place, part in enumerate(grid.parts):
            if share.stage != "prepare" and share.target in (None, place):
                missing += await grid.generate(part, share.shard, shown)
                selection.keys += grid.trace_keys(part, share.shard)
        if generated := grid.collect():
            selection.listings.update(generated.cells)
            selection.missing = generated.missing
        elif share.stage == "all":
            own = Listing(traces=selection.keys, broken_rows=[])
            selection.unlisted = grid.store.save_listing(own)
    return selection, missing


def _select(
    store: Store, config: StudyConfig, shard: tuple[int, int] | None
) -> tuple[Selection, int]:
    generated = _generated(store, config)
    selection = Selection(None, shard, dict(generated.cells))
    selection.plan, selection.missing = generated.plan, generated.missing
    keys = (key for name in generated.cells.values() for key in store.listing(name).traces)
    selection.keys += (key for key, brief in store.briefs(keys) if selection.takes(brief.text_key))
    return selection, generated.missing


def _generated(store: Store, config: StudyConfig) -> Study:
    """The last grid that was finished under this name. No target is needed to find it."""
    found = [one for one in store.studies() if one.name == config.name] or store.studies()
    if not found:
        raise RgLocalError(
            f"{store.folder} has no finished generation. Run --stage generate first, "
            "with all of its shards."
        )
    if store.has_unfinished_plan():
        log.warning("The newest grid is not all generated, so the last finished one is judged.")
    judging = {"name", "judge", "grader", "rewriter", "analysis", "needs_llm_judge"}
    now = without_secrets(config.model_dump(mode="json"))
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
