"""A problem, a worked example, and the stored result of making a problem open-ended."""

from typing import Literal

from pydantic import JsonValue

from rg_local.util.records import Keyed, Record


class Problem(Record):
    """A question with its gold answer, as a study puts it to a target model."""

    id: str
    question: str
    answer: str
    solution: str | None = None
    """The dataset's own worked solution."""
    wrong_options: list[str] = []
    """The distractors of a multiple-choice question. No target ever sees them."""
    metadata: dict[str, JsonValue] = {}


class Exemplar(Record):
    """A worked example for a prompt."""

    problem: Problem
    reasoning: str | None = None
    """A model's long reasoning, for the explanatory style."""
    reasoning_by: str | None = None


class Rewrite(Keyed):
    """The decision on one multiple-choice question: keep it, reword it or leave it out."""

    verdict: Literal["kept", "rewritten", "left_out"]
    question: str | None = None
    """The new wording."""
    reason: str | None = None
    by: str
    """The model that decided, or "rule"."""


def plain(question: str) -> str:
    """Normalise a question's case and white space, so that copies of it compare equal."""
    return " ".join(question.casefold().split())
