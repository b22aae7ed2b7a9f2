"""Fixes a study's questions and exemplars, which must happen before its grid is generated."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from rg_local.config.settings import Settings
from rg_local.engines.prompting.prompts import Prompts
from rg_local.store.store import Store
from rg_local.store.study_records import Study
from rg_local.store.study_state import StudyState
from rg_local.studies import helper_models
from rg_local.studies.config import StudyConfig
from rg_local.studies.exemplars import Chooser, ExemplarRequirements
from rg_local.studies.grid import Grid, TargetGrid
from rg_local.studies.helper_models import HelperModel
from rg_local.studies.materials import gather_materials
from rg_local.studies.targets import TargetModel
from rg_local.util.errors import RgLocalError, one_line

log = logging.getLogger(__name__)


@asynccontextmanager
async def prepared(
    config: StudyConfig, out: Path, judge: Settings, show_progress: bool
) -> AsyncIterator[Grid]:
    """Open the targets, rewrite the questions, choose the exemplars, and yield the planned grid.

    No model is loaded if the run already has the questions and the exemplars.
    """
    materials, prompts = gather_materials(config), Prompts(judge.prompts)
    problems = materials.fingerprint()
    async with AsyncExitStack() as stack:
        # All are checked first, so that a wrong name does not show only after hours.
        targets = []
        for target_config in config.targets:
            target = await TargetModel.open(target_config, config)
            targets.append(target)
            stack.push_async_callback(target.close)
            ExemplarRequirements(target.conditions, materials).without_reasoning()
            await target.check()
        _check_names(targets)
        store = Store.create(out)
        _check_against_earlier(targets, StudyState(store).grids)

        rewriter = HelperModel.of(config, config.rewriter, judge)
        questions = [*materials.problems, *materials.pool]
        materials = materials.open_ended(
            await helper_models.rewrite(store, questions, rewriter, show_progress)
        )
        store.save_questions(materials.changed)
        if not materials.problems:
            raise RgLocalError(f"No question works without its options. See {out}/questions.csv.")
        for note in materials.notes:
            log.info("%s", note)

        grader = HelperModel.of(config, config.grader, judge)
        chooser = Chooser(store, config, materials, prompts, grader, show_progress)
        target_grids = []
        for target in targets:
            requirements = ExemplarRequirements(target.conditions, materials)
            exemplars = await chooser.choose(requirements, None if materials.borrowed else target)
            target_grids.append(
                TargetGrid.of(target, exemplars, materials.problems, config, prompts)
            )
        grid = Grid(store, config, materials, prompts, problems, target_grids)
        grid.save_plan()
        yield grid


def _check_names(targets: Sequence[TargetModel]) -> None:
    names = [target.name for target in targets]
    for name in names:
        if names.count(name) > 1:
            raise RgLocalError(f"Two targets are called {name}. Give each a `name` of its own.")


def _check_against_earlier(targets: Sequence[TargetModel], earlier: Sequence[Study]) -> None:
    """Warn if a target changed since an earlier call. Raise if its server has another model."""
    before = {record.name: record for study in earlier for record in study.targets}
    for target in targets:
        record = before.get(target.name)
        now = target.key, target.sampling.max_tokens
        if record is None or (record.generations, record.max_tokens) == now:
            continue
        # This happens if the judge's server was started on the port that the target's had.
        if target.identity.engine == "server" and record.identity.model != target.identity.model:
            raise RgLocalError(
                f"In this run {target.name} is {record.identity.model}, but its server now has "
                f"{target.identity.model}. Start the right server, or give the target another "
                "`name`. To judge what was generated, give --stage judge."
            )
        log.warning(
            "The weights, engine or sampling of %s have changed, so it writes its traces anew. "
            "The earlier ones stay in the folder, and count again with the earlier settings.",
            one_line(target.name),
        )
