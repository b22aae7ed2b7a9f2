"""The prompt in which a study puts a problem to a target model. Probing writes it again."""

from collections.abc import Sequence

from rg_local.config.models import Condition
from rg_local.engines.prompting.prompts import Prompts
from rg_local.traces.problem import Exemplar, Problem, plain
from rg_local.util.errors import RgLocalError


def write_prompt(
    prompts: Prompts, problem: Problem, condition: Condition, exemplars: Sequence[Exemplar]
) -> str:
    """Render a problem and its exemplars as one user message.

    As earlier assistant turns, the exemplars would lose their reasoning.
    """
    others = [exemplar for exemplar in exemplars if not is_same_problem(exemplar.problem, problem)]
    examples = [
        {
            "question": exemplar.problem.question,
            "answer": exemplar.problem.answer,
            "reasoning": {
                "concise": exemplar.problem.solution,
                "explanatory": exemplar.reasoning,
            }.get(condition.style),
        }
        for exemplar in others[: condition.shots]
    ]
    prompt = prompts.render("problem", question=problem.question, exemplars=examples)
    parts = [
        problem.question,
        *(part for example in examples for part in example.values() if part),
    ]
    if not all(part in prompt for part in parts):
        raise RgLocalError(
            "problem.jinja must show the question, and each exemplar's question, reasoning and "
            "answer, as they are."
        )
    return prompt


def is_same_problem(one: Problem, other: Problem) -> bool:
    """Whether two records are one problem, even if one of them was rewritten."""
    same_record = one.id == other.id and bool(one.wrong_options)
    return same_record or plain(one.question) == plain(other.question)
