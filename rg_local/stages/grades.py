"""The stages that grade answers: by rule at first, and by an LLM where no rule can tell."""

from dataclasses import replace

from rg_local.answers import grader
from rg_local.answers.grade_record import Grade
from rg_local.engines.prompting.session import Session
from rg_local.stages.stage import ModelRole, Stage, StageTask

GRADE = "grade"


def grade_stages(regrade: bool, llm: ModelRole | None) -> list[Stage[Grade]]:
    """The stages that fill the folder of grades. `llm` names the model that grades, if any."""

    async def by_rule(task: StageTask) -> Grade | None:
        found = await grader.grade(task.trace, task.checker, task.models.settings.tolerance)
        return None if llm and grader.is_for_judge(found) else found

    grades = Stage(
        name=GRADE,
        folder="grades",
        record=Grade,
        compute=by_rule,
        key=lambda trace: trace.wanted_grade(regrade),
    )
    # A trace whose own label counts is graded too, by rules alone, to check that label.
    stages = [grades, replace(grades, key=lambda trace: trace.grade_key)]
    return [*stages, replace(grades, compute=_by_llm, model=llm)] if llm else stages


async def _by_llm(task: StageTask) -> Grade:
    found = await grader.grade(task.trace, task.checker, task.models.settings.tolerance)
    llm = task.models.grader or task.judge.llm
    if llm and grader.is_for_judge(found):
        return await grader.ask_judge(task.trace, found, Session(llm, found.key, task.progress))
    return found
