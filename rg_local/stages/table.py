"""The list of stages.

The runner, `status`, `Run` and the exports all go through this list. A new entry gets a folder of
its own, keyed by its own settings, so adding or changing it redoes no graph.
"""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Any, TypeVar

from rg_local.answers import grader, history
from rg_local.answers.history_record import AnswerHistory
from rg_local.behaviours import asking, model, repetition
from rg_local.behaviours.records import Behaviours, QuestionAnswers, StepRoles, Wording
from rg_local.config.settings import Settings
from rg_local.engines.prompting.prompts import Prompts
from rg_local.method.edge_records import EdgeEstimate
from rg_local.method.step_records import Clustering
from rg_local.stages.analysis import QUESTION, Analysis
from rg_local.stages.grades import grade_stages
from rg_local.stages.probing import GIVEN
from rg_local.stages.stage import ModelRole, Stage, StageSettings, StageTask, by_text, by_trace
from rg_local.traces.record import Trace

T = TypeVar("T")


def _on_any_core(function: Callable[[Trace], T], task: StageTask) -> Awaitable[T]:
    return task.workers.run(partial(function, task.trace), len(task.trace.reasoning))


async def _answer_history(task: StageTask) -> AnswerHistory:
    async def same_answer(one: str, other: str) -> bool | None:
        verdict, _ = await grader.compare(one, other, task.checker, task.models.settings.tolerance)
        return {"correct": True, "incorrect": False}.get(verdict)

    mentions = await _on_any_core(history.find_mentions, task)
    return await history.answer_history(task.trace, mentions, same_answer)


async def _steps(task: StageTask) -> Clustering:
    task.judge.check_size(task.trace)
    return await task.judge.steps(task.trace, task.progress)


def _asking_settings(prompts: Prompts, name: str) -> StageSettings:
    return {"method": asking.METHOD, "prompt": prompts.hash(name)}


BEHAVIOURS = Stage(
    name="behaviours",
    record=Behaviours,
    compute=partial(_on_any_core, model.label_behaviours),
    key=by_trace,
    settings=lambda settings, prompts: (
        {"method": model.METHOD, "weights": model.weights_hash()}
        if settings.behaviours == "fitted"
        else None
    ),
)
ANSWER_HISTORY = Stage(
    name="answers",
    record=AnswerHistory,
    compute=_answer_history,
    key=by_trace,
    settings=lambda settings, prompts: {"method": history.METHOD, "tolerance": settings.tolerance},
)
REPETITION = Stage(
    name="wording",
    record=Wording,
    compute=partial(_on_any_core, repetition.measure_wording),
    key=by_trace,
    settings=lambda settings, prompts: {"method": repetition.METHOD},
)
# With an LLM judge, these two are Algorithms 1 and 2, in `method/steps.py` and `method/edges.py`.
STEPS = Stage(name="steps", record=Clustering, compute=_steps, key=by_text, model="judge")
EDGES = Stage(
    name="edges",
    record=EdgeEstimate,
    compute=lambda task: task.judge.edges(task.trace, task.steps, task.progress),
    key=by_text,
    needs_steps=True,
    model="judge",
)
ROLES = Stage(
    name="roles",
    record=StepRoles,
    compute=lambda task: task.judge.ask(
        partial(asking.judge_roles, task.trace, task.steps), task.trace, task.progress
    ),
    key=by_text,
    needs_steps=True,
    model="judge",
    settings=lambda settings, prompts: _asking_settings(prompts, "roles"),
)
JUDGED_BEHAVIOURS = Stage(
    name="judged_behaviours",
    record=Behaviours,
    compute=lambda task: task.judge.ask(
        partial(asking.judge_behaviours, task.trace, task.steps), task.trace, task.progress
    ),
    key=by_text,
    needs_steps=True,
    model="judge",
    settings=lambda settings, prompts: (
        _asking_settings(prompts, "behaviours") if settings.behaviours == "judge" else None
    ),
)

STAGES: list[Stage[Any]] = [
    BEHAVIOURS,
    ANSWER_HISTORY,
    REPETITION,
    STEPS,
    EDGES,
    ROLES,
    JUDGED_BEHAVIOURS,
]
"""In the order in which they run. `stages_of` adds the grades and the user's questions.

`probing.py` has the stages that ask the model which wrote the trace.
"""


def question_stage(name: str) -> Stage[QuestionAnswers]:
    """The stage that answers the user's question of this name."""

    def own_settings(settings: Settings, prompts: Prompts) -> StageSettings:
        votes = {"votes": settings.min_samples} if settings.thinking_tokens else {}
        asked = settings.questions[name].model_dump(mode="json")
        return _asking_settings(prompts, "question") | asked | votes

    def compute(task: StageTask) -> Awaitable[QuestionAnswers]:
        question = task.models.settings.questions[name]
        work = partial(asking.answer_question, question, task.trace, task.steps)
        return task.judge.ask(work, task.trace, task.progress)

    return Stage(
        name=QUESTION + name,
        folder="question",
        record=QuestionAnswers,
        compute=compute,
        key=by_text,
        needs_steps=True,
        model="judge",
        settings=own_settings,
    )


def with_questions(names: Iterable[str]) -> list[Stage[Any]]:
    """`STAGES`, and a stage for each of the user's questions."""
    return [*STAGES, *map(question_stage, names)]


def stages_of(analysis: Analysis) -> list[Stage[Any]]:
    """The stages of an analysis, in the order in which they run."""
    llm: ModelRole | None = "judge" if analysis.llm_judge else None
    grades = grade_stages(analysis.regrade, "grader" if analysis.has_own_grader else llm)
    keys = analysis.stage_keys
    others = [stage for stage in with_questions(analysis.questions) if stage.name in keys]
    by_rule = [stage for stage in grades if not stage.model]
    return [*by_rule, GIVEN, *others, *(stage for stage in grades if stage.model)]
