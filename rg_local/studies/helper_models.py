"""The work of a study's helper models, the rewriter and the grader, each in its own turn."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from rg_local.analysis.grades import Open, grade_by_judge, grade_by_rule
from rg_local.config.settings import Settings
from rg_local.engines.base import ModelIdentity
from rg_local.engines.choose import automatic, open_llm
from rg_local.problems import open_ended
from rg_local.problems.record import Problem, Rewrite
from rg_local.prompting.prompts import Prompts
from rg_local.prompting.session import Judge, Judges, check_constraints
from rg_local.runs.analysis import Grader
from rg_local.runs.store import Store
from rg_local.studies.config import Helper, StudyConfig
from rg_local.studies.model_process import in_model_process
from rg_local.util.concurrency import map_bounded
from rg_local.util.errors import RgLocalError, TraceError, one_line
from rg_local.util.progress import show_progress
from rg_local.util.records import digest

log = logging.getLogger(__name__)


def judge_settings(config: StudyConfig) -> Settings:
    settings = config.settings_of(config.judge)
    settings = automatic(settings) if settings.judge == "auto" else settings
    if settings.judge == "encoder" and config.needs_llm_judge:
        raise RgLocalError(
            "This study needs an LLM judge, because `encoder` is not the paper's method. "
            "Name one with --judge."
        )
    return settings


class Role:
    """The model of one role: its own if the config names one, and else the judge."""

    def __init__(self, config: StudyConfig, own: Helper | None, judge: Settings) -> None:
        self.settings = config.settings_of(own) if own else judge
        self.has_llm = self.settings.judge != "encoder"
        self._own = own is not None

    async def own_model(self) -> Grader | None:
        """What keys its work. The judge does not, so a new judge leaves the prompts as they are."""
        if not self._own:
            return None
        identity = await identify(self.settings)
        return Grader(identity=identity, thinking_tokens=self.settings.thinking_tokens)

    async def key(self, *parts: object) -> str:
        model = await self.own_model()
        return digest([model and model.model_dump(), *parts])


async def identify(settings: Settings) -> ModelIdentity:
    engine = await open_llm(settings)
    await engine.close()
    return engine.identity


@asynccontextmanager
async def _started(settings: Settings, role: str) -> AsyncIterator[Judges]:
    engine = await open_llm(settings)
    try:
        log.info("Starting %s as the %s.", engine.identity.model, role)
        await engine.start()
        await check_constraints(engine, settings)
        yield Judges(engine, Prompts(settings.prompts), settings)
    finally:
        await engine.close()


async def grade(store: Store, traces: Sequence[str], key: str, grader: Role, shown: bool) -> int:
    """Saves the grades under `key`, and returns how many could not be made."""
    settings = grader.settings
    waiting = await grade_by_rule(
        store, traces, store.grades(key), settings, has_judge=grader.has_llm, shown=shown
    )
    if not waiting:
        return 0
    return await in_model_process(settings, _grade, store.folder, waiting, key, settings, shown)


async def _grade(folder: Path, waiting: Open, key: str, settings: Settings, shown: bool) -> int:
    store = Store(folder)
    async with _started(settings, "grader") as judges:
        return await grade_by_judge(store, waiting, store.grades(key), judges, shown)


async def rewrite(
    store: Store, problems: Sequence[Problem], rewriter: Role, shown: bool
) -> dict[str, Rewrite]:
    """A verdict on each multiple-choice question, by its rewrite key."""
    wanted = {open_ended.rewrite_key(p): p for p in problems if p.wrong_options}
    if not wanted:
        return {}
    settings, prompts = rewriter.settings, Prompts(rewriter.settings.prompts)
    key = await rewriter.key(prompts.hash("screen"), prompts.hash("rewrite"))
    saved = store.rewrites(key)
    if rewriter.has_llm and (waiting := [p for k, p in wanted.items() if k not in saved]):
        await in_model_process(settings, _rewrite, store.folder, waiting, key, settings, shown)
        saved = store.rewrites(key)
    return {k: saved.settled(k) or open_ended.by_rule(problem) for k, problem in wanted.items()}


async def _rewrite(
    folder: Path, problems: Sequence[Problem], key: str, settings: Settings, shown: bool
) -> None:
    saved = Store(folder).rewrites(key)

    async def ask(problem: Problem) -> None:
        judge = Judge(judges, open_ended.rewrite_key(problem), progress)
        try:
            saved.add([await open_ended.by_judge(problem, judge, judges.engine.identity.label)])
        except TraceError as error:
            # Going on would let a passing fault decide which questions the study has.
            raise RgLocalError(
                f"Rewriting question {one_line(problem.id)} failed: {error}. "
                "The same command resumes."
            ) from None
        progress.trace_finished()

    async with _started(settings, "rewriter") as judges:
        with show_progress("Rewriting", len(problems), shown, "questions") as progress:
            await map_bounded(ask, problems, judges.in_flight)
