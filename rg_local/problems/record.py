"""A problem, and the stored result of making one open-ended."""

from typing import Literal

from pydantic import JsonValue

from rg_local.util.records import Keyed, Record


class Problem(Record):
    id: str
    question: str
    answer: str
    solution: str | None = None
    """The dataset's own worked solution."""
    wrong_options: list[str] = []
    """Of a multiple-choice question. No target ever sees them."""
    metadata: dict[str, JsonValue] = {}


class Rewrite(Keyed):
    verdict: Literal["kept", "rewritten", "left_out"]
    question: str | None = None
    """The new wording."""
    reason: str | None = None
    by: str
    """The model that decided, or "rule"."""


def plain(question: str) -> str:
    """The form in which two copies of a question are equal."""
    return " ".join(question.casefold().split())
