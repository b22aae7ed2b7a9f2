"""Reads native JSONL rows as traces."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rg_local.errors import RgLocalError, TraceError, describe_invalid
from rg_local.records import digest
from rg_local.settings import Settings
from rg_local.traces.record import Trace
from rg_local.units.split import unit_spans


@dataclass(frozen=True)
class BrokenRow:
    message: str


def read_traces(path: Path, settings: Settings) -> Iterator[Trace | BrokenRow]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if line.strip():
                    try:
                        yield _trace(json.loads(line), settings, path)
                    except ValidationError as error:
                        yield BrokenRow(f"{path}, line {number}: {describe_invalid(error)}")
                    except (TraceError, ValueError) as error:
                        yield BrokenRow(f"{path}, line {number}: {error}")
    except (OSError, UnicodeError) as error:
        raise RgLocalError(f"Cannot read {path}: {error}") from None


def _trace(row: Any, settings: Settings, path: Path) -> Trace:
    if not isinstance(row, dict) or not isinstance(row.get("reasoning", row.get("response")), str):
        raise TraceError("a row must be an object with `response` or `reasoning`")
    text = row.pop("reasoning" if "reasoning" in row else "response").replace("\r\n", "\n")
    opened = text.lstrip().startswith("<think>")
    reasoning, closed, answer = text.lstrip().removeprefix("<think>").partition("</think>")
    spans = unit_spans(reasoning)
    starts = row.pop("step_starts", None)
    if starts is not None and (
        starts[:1] != [0] or starts[-1] >= len(spans) or any(a >= b for a, b in pairwise(starts))
    ):
        raise TraceError(f"step_starts must rise from 0 and stay below {len(spans)}")
    question = row.pop("question", "")
    name = row.pop("id", row.get("question_id"))
    return Trace(
        id=None if name is None else str(name),
        problem_id=str(row.pop("problem_id", digest(question))),
        model=row.pop("model", settings.model or path.stem),
        condition=row.pop("condition", settings.condition),
        question=question,
        reasoning=reasoning,
        unit_spans=spans,
        step_starts=starts,
        answer=answer.strip() or None,
        truncated=opened and not closed,
        gold=row.pop("gold", None),
        correct=row.pop("correct", None),
        metadata=row,
    )
