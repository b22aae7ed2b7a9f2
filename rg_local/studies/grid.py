"""The generation stage: a trace for every target, condition, problem and repeat."""

import logging
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rg_local.engines.models import without_secrets
from rg_local.errors import RgLocalError, one_line
from rg_local.judge.prompts import Prompts
from rg_local.pipeline import library_versions
from rg_local.runs.store import CELL, Listing, Store
from rg_local.settings import Settings
from rg_local.studies import helpers
from rg_local.studies.config import StudyConfig
from rg_local.studies.exemplars import Chooser, Need, write_prompt
from rg_local.studies.generation import Attempt, Missing
from rg_local.studies.materials import Materials, gather_materials
from rg_local.studies.record import Exemplar, Generation, Study, TargetRecord
from rg_local.studies.targets import TargetModel

log = logging.getLogger(__name__)


async def generate_grid(config: StudyConfig, out: Path, judge: Settings, shown: bool) -> Study:
    materials, prompts = gather_materials(config), Prompts(judge.prompts)
    problems = materials.fingerprint()
    async with AsyncExitStack() as stack:
        # All are checked first, so that a wrong name does not show only after hours.
        targets = []
        for one in config.targets:
            targets.append(target := await TargetModel.open(one, config))
            stack.push_async_callback(target.close)
            Need(target.conditions, materials).without_reasoning()
            await target.check()
        _check_names(targets)
        store = Store.create(out)
        _check_against_earlier(targets, store.studies())

        rewriter = helpers.Role(config, config.rewriter, judge)
        questions = [*materials.problems, *materials.pool]
        materials = materials.open_ended(await helpers.rewrite(store, questions, rewriter, shown))
        store.save_questions(materials.changed)
        if not materials.problems:
            raise RgLocalError(f"No question works without its options. See {out}/questions.csv.")
        for note in materials.notes:
            log.info("%s", note)

        grader = helpers.Role(config, config.grader, judge)
        chooser = Chooser(store, config, materials, prompts, grader, shown)
        grid = _Grid(store, config, materials, prompts, shown)
        records, cells, missing = [], dict[str, str](), 0
        for target in targets:
            need = Need(target.conditions, materials)
            exemplars = await chooser.choose(need, None if materials.borrowed else target)
            listings = await grid.fill(target, exemplars)
            cells |= {name: store.save_listing(listing) for name, listing in listings.items()}
            missing += sum(listing.missing for listing in listings.values())
            records.append(
                TargetRecord(
                    name=target.name,
                    identity=target.identity,
                    generations=target.key,
                    max_tokens=target.sampling.max_tokens,
                    exemplars=exemplars,
                )
            )
    study = Study(
        finished=datetime.now(UTC),
        name=config.name,
        config=recorded(config),
        prompt=prompts.hash("problem"),
        problems=problems,
        targets=records,
        changed_questions=materials.changed,
        cells=cells,
        missing=missing,
        versions=library_versions(),
    )
    store.save_study(study, prompts)
    return study


@dataclass(frozen=True)
class _Grid:
    store: Store
    config: StudyConfig
    materials: Materials
    prompts: Prompts
    shown: bool

    async def fill(self, target: TargetModel, exemplars: Sequence[Exemplar]) -> dict[str, Listing]:
        """One target's cells, in one turn. A cell's prompts come together, and share a prefix."""
        config, store, limit = self.config, self.store, target.sampling.max_tokens
        planned = {
            condition: [
                (problem, repeat, Attempt.of(prompt, limit, config.seed, repeat))
                for problem in self.materials.problems
                for prompt in [write_prompt(self.prompts, problem, condition, exemplars)]
                for repeat in range(config.repeats)
            ]
            for condition in target.conditions
        }
        attempts = [attempt for cell in planned.values() for _, _, attempt in cell]
        written = await target.write(store, attempts, self.shown)

        listings = {}
        for condition, cell in planned.items():
            outcomes = [(problem, repeat, written[one.key]) for problem, repeat, one in cell]
            traces = [
                target.trace(problem, condition.name, repeat, one)
                for problem, repeat, one in outcomes
                if isinstance(one, Generation)
            ]
            store.traces.add(trace for trace in traces if trace.key not in store.traces)
            notes = list(self.materials.notes)
            if missing := [one for _, _, one in outcomes if isinstance(one, Missing)]:
                notes.append(
                    f"{one_line(target.name)}, {condition.name}: {len(missing)} of {len(cell)} "
                    f"attempts are missing. For the first, {missing[0].reason}."
                )
            if condition.style == "explanatory" and self.materials.borrowed:
                writers = ", ".join(dict.fromkeys(one.reasoning_by or "" for one in exemplars))
                notes.append(
                    f"The explanatory exemplars are borrowed from {one_line(writers)}, "
                    "and are not the target's own."
                )
            keys = [trace.key for trace in traces]
            listing = Listing(traces=keys, broken_rows=[], notes=notes, missing=len(missing))
            listings[f"{CELL}{target.name}/{condition.name}"] = listing
        return listings


def _check_names(targets: Sequence[TargetModel]) -> None:
    names = [target.name for target in targets]
    for name in names:
        if names.count(name) > 1:
            raise RgLocalError(f"Two targets are called {name}. Give each a `name` of its own.")


def _check_against_earlier(targets: Sequence[TargetModel], earlier: Sequence[Study]) -> None:
    before = {record.name: record for study in earlier for record in study.targets}
    for target in targets:
        record = before.get(target.name)
        now = target.key, target.sampling.max_tokens
        if record is None or (record.generations, record.max_tokens) == now:
            continue
        # Such as the judge's server, started on the port that the target's had.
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


def recorded(config: StudyConfig) -> dict[str, Any]:
    return dict(_without_secrets(config.model_dump(mode="json")))


def _without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_secrets(item) for key, item in without_secrets(value).items()}
    return [_without_secrets(item) for item in value] if isinstance(value, list) else value
