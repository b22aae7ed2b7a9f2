"""Derives an analysis, and so each stage's cache key, from a judge and its settings."""

from rg_local.config.settings import Settings
from rg_local.engines.base import ModelIdentity
from rg_local.engines.prompting.prompts import Prompts
from rg_local.judges.base import Judge
from rg_local.results.measures import MEASURES, question_measures
from rg_local.results.tables import RESERVED_NAMES
from rg_local.stages.analysis import Analysis
from rg_local.stages.stage import StageSettings
from rg_local.stages.table import with_questions
from rg_local.util.errors import RgLocalError
from rg_local.util.records import Record, digest

GRADING_METHOD = 3
"""Raise it when a change of code changes a grade. Old and new grades then stay apart."""

GRADE_SETTINGS = {"tolerance", "grade_timeout"}


class Grader(Record):
    """A model that grades in the judge's place."""

    identity: ModelIdentity
    thinking_tokens: int


def analysis_of(judge: Judge, grader: Grader | None = None) -> Analysis:
    """The analysis that this judge makes under its settings."""
    settings, identity = judge.settings, judge.identity.model_dump()
    _check_question_names(settings)
    judged = judge.stage_settings()
    steps_key = digest([identity, judged.sampling, judged.steps])

    by_llm = judge.llm is not None or grader is not None
    grades = grading_settings(settings, judge.prompts, by_judge=by_llm)
    if grader:
        grades["grader"] = grader.model_dump()
    analysis = Analysis(
        id="",
        grades_key=digest([grades] if grader else [identity, settings.thinking_tokens, grades]),
        steps_key=steps_key,
        edges_key=digest([steps_key, judged.edges]),
        judge=judge.identity,
        sampling=judged.sampling,
        grades=grades,
        regrade=settings.regrade,
        steps=judged.steps,
        edges=judged.edges,
        tau_pos=settings.tau_pos,
        tau_neg=settings.tau_neg,
        # Each of these stages prompts the judge's LLM.
        further_stages=_stage_settings(settings, judge.prompts, need_model=True)
        if judge.llm
        else {},
    )
    return with_text_stages(analysis, settings, judge.prompts)


def with_text_stages(analysis: Analysis, settings: Settings, prompts: Prompts) -> Analysis:
    """An analysis with today's stages that need no model, and the id that it then has."""
    text_stages = _stage_settings(settings, prompts, need_model=False)
    graphs = [analysis.edges_key, analysis.tau_pos, analysis.tau_neg]
    parts = [*graphs, analysis.grades_key, analysis.regrade, analysis.further_stages, text_stages]
    return analysis.model_copy(update={"id": digest(parts)[:12], "text_stages": text_stages})


def grading_settings(settings: Settings, prompts: Prompts, by_judge: bool) -> StageSettings:
    """The settings that decide a grade. `by_judge` says whether an LLM grades what no rule can."""
    values = settings.model_dump(mode="json", include=GRADE_SETTINGS)
    values |= {"method": GRADING_METHOD, "by_judge": by_judge}
    return values | ({"prompt": prompts.hash("grade")} if by_judge else {})


def _stage_settings(
    settings: Settings, prompts: Prompts, need_model: bool
) -> dict[str, StageSettings]:
    stages = [s for s in with_questions(settings.questions) if bool(s.model) == need_model]
    found = {stage.name: stage.settings(settings, prompts) for stage in stages}
    return {name: values for name, values in found.items() if values is not None}


def _check_question_names(settings: Settings) -> None:
    taken = RESERVED_NAMES | {measure.name for measure in MEASURES}
    for measure in question_measures(settings.questions):
        if measure.name in taken:
            raise RgLocalError(f"There is already a measure {measure.name}. Rename its question.")
        taken.add(measure.name)
