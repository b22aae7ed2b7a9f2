"""One row for each attempt at a problem: all that the statistics know of a run."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rg_local.results.measures import names_in
from rg_local.results.result import Result

STRUCTURE = names_in("paper")
LENGTH = (*names_in("length"), "tokens")
"""Tokens are not in the table of measures, because the caller of `stats` says how to count them."""
CORE = STRUCTURE + LENGTH
"""The measures of the paper's Table 1. All others are corrected as a family of their own."""

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Group = tuple[str, str | None]
"""A model and a condition."""


@dataclass(frozen=True)
class Observation:
    """One attempt at a problem: its group, its correctness and its measures."""

    model: str
    condition: str | None
    problem: str
    correct: bool | None
    values: Mapping[str, float | None]
    """The measures by name: always `tokens`, and the others if the trace's graph is counted."""
    truncated: bool = False
    looping: bool = False
    status: str = "ok"

    def value(self, name: str) -> float | None:
        """Return a measure, or the correctness for "accuracy". It is None if unknown."""
        return self.correct if name == "accuracy" else self.values.get(name)


def observe(result: Result, tokens: int, include_truncated: bool) -> Observation:
    """Reduce a result to an observation. A cut-off trace's graph counts only if asked for."""
    values: dict[str, float | None] = {"tokens": tokens}
    if result.graph and (include_truncated or not result.truncated):
        values |= result.measures
    return Observation(
        model=result.model,
        condition=result.condition,
        problem=result.problem_id,
        correct=result.counted_correct,
        values=values,
        truncated=result.truncated,
        looping=result.looping,
        status=result.status,
    )


def by_group(rows: Iterable[Observation]) -> dict[Group, list[Observation]]:
    """Group rows by model and condition, in input order but with each model's groups together."""
    groups: dict[Group, list[Observation]] = {}
    for row in rows:
        groups.setdefault((row.model, row.condition), []).append(row)
    models = list(dict.fromkeys(model for model, _ in groups))
    return dict(sorted(groups.items(), key=lambda item: models.index(item[0][0])))


def having(rows: Iterable[Observation], *names: str) -> list[Observation]:
    """Keep the rows that have a value for all of these measures."""
    return [row for row in rows if all(row.value(name) is not None for name in names)]


def column(rows: Sequence[Observation], name: str) -> Floats:
    """Return one measure of all rows as an array."""
    return np.array([row.value(name) for row in rows], dtype=float)


def _codes(rows: Sequence[Observation], label: Callable[[Observation], str]) -> Codes:
    # Numbered in sorted order, so that no result depends on the order of the rows.
    return np.unique([label(row) for row in rows], return_inverse=True)[1]


def problem_codes(rows: Sequence[Observation]) -> Codes:
    """Number the problems from 0, and return each row's number."""
    return _codes(rows, lambda row: row.problem)


def model_codes(rows: Sequence[Observation]) -> Codes:
    """Number the models from 0, and return each row's number."""
    return _codes(rows, lambda row: row.model)


def group_codes(rows: Sequence[Observation]) -> Codes:
    """Number the (model, condition) groups from 0, and return each row's number."""
    return _codes(rows, lambda row: repr((row.model, row.condition)))


def style_and_shots(condition: str | None) -> tuple[str | None, int | None]:
    """Parse a condition's name, such as a study's `concise-3-shot`, into style and shot count.

    The usual other spellings are read too. Any other name gives (None, None).
    """
    name = (condition or "").strip()
    if re.fullmatch(r"(zero|0)[-_ ]?shot", name, re.I):
        return "zero-shot", 0
    if match := re.fullmatch(r"(?:(.+?)[-_ ]+)?(\d{1,3}|one)[-_ ]?shots?", name, re.I):
        return match[1] or "few-shot", int(match[2]) if match[2].isdigit() else 1
    if match := re.fullmatch(r"(minimal|concise|explanatory)[-_ ]?(\d{1,3})", name, re.I):
        return match[1], int(match[2])
    return None, None
