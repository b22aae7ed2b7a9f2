"""A study's helper models, the rewriter and the grader. Each is loaded only if it has work."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rg_local.config.models import Helper
from rg_local.config.settings import EngineSettings, Settings
from rg_local.config.spec import ModelSpec
from rg_local.engines.base import ModelIdentity
from rg_local.engines.choose import open_engine
from rg_local.engines.model_process import in_model_process
from rg_local.engines.prompting.prompts import Prompts
from rg_local.engines.prompting.session import LlmClient, Session
from rg_local.engines.vllm_log import logging_to
from rg_local.judges.auto import resolve_auto
from rg_local.pipeline.keys import Grader
from rg_local.pipeline.runner import Traces, find_backlog, run_stages
from rg_local.stages.grades import GRADE, grade_stages
from rg_local.stages.records import StageRecords
from rg_local.stages.stage import StageModels
from rg_local.store.store import Store
from rg_local.studies.config import StudyConfig
from rg_local.studies.problems import open_ended
from rg_local.traces.problem import Problem, Rewrite
from rg_local.util.concurrency import map_bounded
from rg_local.util.errors import RgLocalError, TraceError, one_line
from rg_local.util.progress import progress_bar
from rg_local.util.records import digest

log = logging.getLogger(__name__)


def resolved_judge(config: StudyConfig) -> Settings:
    """Return the analysis's settings with `auto` resolved. Raises if that judge is unsuitable."""
    settings = resolve_auto(config.judge_settings())
    check_judge(config, settings.judge)
    return settings


def check_judge(config: StudyConfig, judge: ModelSpec) -> None:
    """Refuse a judge that is not an LLM, if the config demands one."""
    if config.needs_llm_judge and not judge.is_llm:
        raise RgLocalError(
            f"This study needs an LLM judge, because `{judge}` is not the paper's method. "
            "Name one with --judge."
        )


@dataclass(frozen=True)
class HelperModel:
    """The grader or the rewriter: a model of its own if the config names one, else the judge."""

    settings: Settings
    """The analysis's settings, which hold the prompts and the grading tolerance."""
    engine: EngineSettings
    is_own: bool

    @classmethod
    def of(cls, config: StudyConfig, own: Helper | None, judge: Settings) -> Self:
        """The helper for the config's `grader` or `rewriter`, which is given as `own`."""
        engine = config.engine_settings_of(own) if own else judge.engine_settings()
        return cls(judge, engine, is_own=own is not None)

    @property
    def has_llm(self) -> bool:
        """Whether there is an LLM to ask. Without one, rules do what they can."""
        return self.engine.spec.is_llm

    async def own_model(self) -> Grader | None:
        """The helper's identity, for cache keys.

        It is None if the judge stands in, so that a change of judge keeps the rewritten questions
        and the exemplars.
        """
        if not self.is_own:
            return None
        identity = await identify(self.engine)
        return Grader(identity=identity, thinking_tokens=self.engine.thinking_tokens)

    async def key(self, *parts: object) -> str:
        """A cache key for this helper's work, which also hashes `parts`."""
        model = await self.own_model()
        return digest([model and model.model_dump(), *parts])


async def identify(settings: EngineSettings) -> ModelIdentity:
    """Find a model's identity without loading its weights."""
    engine = await open_engine(settings)
    await engine.close()
    return engine.identity


@asynccontextmanager
async def _opened(helper: HelperModel, role: str) -> AsyncIterator[LlmClient]:
    engine = await open_engine(helper.engine)
    try:
        log.info("Starting %s as the %s.", engine.identity.model, role)
        yield LlmClient(engine, helper.engine, Prompts(helper.settings.prompts), helper.settings)
    finally:
        await engine.close()


def grade_records(store: Store, key: str, grader: HelperModel) -> StageRecords:
    """The grades that the grader makes under a cache key."""
    stages = grade_stages(grader.settings.regrade, "grader" if grader.has_llm else None)
    return StageRecords(store, stages, {GRADE: key})


async def grade(
    store: Store, keys: Sequence[str], key: str, grader: HelperModel, show_progress: bool
) -> int:
    """Save the traces' grades under `key`, and return how many could not be made."""
    records, traces = grade_records(store, key, grader), Traces.stored(store, keys)
    by_rule = [stage for stage in records.stages if not stage.model]
    await run_stages(by_rule, traces, records, StageModels(grader.settings), show_progress)
    backlog = find_backlog([stage for stage in records.stages if stage.model], traces, records)
    if not backlog:
        return 0
    job = store.folder, [trace.key for trace, _ in backlog], key, grader, show_progress
    return await in_model_process(grader.engine.spec, _grade_by_llm, *job)


async def _grade_by_llm(
    folder: Path, keys: Sequence[str], key: str, grader: HelperModel, show_progress: bool
) -> int:
    store = Store(folder)
    records, traces = grade_records(store, key, grader), Traces.stored(store, keys)
    async with _opened(grader, "grader") as llm:
        models = StageModels(grader.settings, grader=llm, log_folder=folder)
        return await run_stages(records.stages[-1:], traces, records, models, show_progress)


async def rewrite(
    store: Store, problems: Sequence[Problem], rewriter: HelperModel, show_progress: bool
) -> dict[str, Rewrite]:
    """Decide on each multiple-choice question, and return the decisions by rewrite key."""
    wanted = {open_ended.rewrite_key(p): p for p in problems if p.wrong_options}
    if not wanted:
        return {}
    prompts = Prompts(rewriter.settings.prompts)
    key = await rewriter.key(prompts.hash("screen"), prompts.hash("rewrite"))
    saved = store.journal("rewrites", key, Rewrite)
    if rewriter.has_llm and (waiting := [p for k, p in wanted.items() if k not in saved]):
        spec = rewriter.engine.spec
        await in_model_process(spec, _rewrite, store.folder, waiting, key, rewriter, show_progress)
        saved = store.journal("rewrites", key, Rewrite)
    return {k: saved.get_agreed(k) or open_ended.by_rule(problem) for k, problem in wanted.items()}


async def _rewrite(
    folder: Path, problems: Sequence[Problem], key: str, rewriter: HelperModel, show_progress: bool
) -> None:
    saved = Store(folder).journal("rewrites", key, Rewrite)

    async def ask(problem: Problem) -> None:
        session = Session(llm, open_ended.rewrite_key(problem), progress)
        try:
            saved.add([await open_ended.by_judge(problem, session, llm.engine.identity.label)])
        except TraceError as error:
            # Going on would let a transient fault decide which questions the study has.
            raise RgLocalError(
                f"Rewriting question {one_line(problem.id)} failed: {error}. "
                "The same command resumes."
            ) from None
        progress.trace_finished()

    async with _opened(rewriter, "rewriter") as llm:
        with logging_to(folder):
            await llm.start()
        with progress_bar("Rewriting", len(problems), show_progress, "questions") as progress:
            await map_bounded(ask, problems, llm.in_flight)
