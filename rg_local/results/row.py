"""A result reduced to its numbers and labels: all that tables, statistics and selection need."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rg_local.answers.normalize import value_of
from rg_local.results.fields import FIELD_NAMES, TraceFields, Values
from rg_local.results.measures import Measure, evaluate
from rg_local.results.private_ids import hashed
from rg_local.results.probed import Probed
from rg_local.results.result import FAILED_WITHOUT_TEXT, Result
from rg_local.util.records import Usage, digest

THRESHOLD_SHIFTS = (-0.1, -0.05, 0.05, 0.1)
"""Findings are tested again with both thresholds moved by each of these."""

TIMELINE_PLACES = 100


def shifted(thresholds: tuple[float, float]) -> list[tuple[float, float]]:
    """The pairs of thresholds at which findings are tested again."""
    tau_pos, tau_neg = (
        [round(min(max(tau + shift, 0.01), 1), 6) for shift in THRESHOLD_SHIFTS]
        for tau in thresholds
    )
    return list(zip(tau_pos, tau_neg, strict=True))


@dataclass(frozen=True, kw_only=True)
class Row(TraceFields):
    """Its fields mean the same as those of `Result`. It has no text but the answer."""

    trace_key: str
    ids_with_text: list[str]
    awaits_grade: bool
    estimated_tokens: int
    english: bool | None
    measures: Values
    content_hash: str
    """A hash of the input row's content, which neither its place nor its file's name changes."""
    units: int
    edges: int | None = None
    samples: int | None = None
    max_error: float | None = None
    converged: bool | None = None
    windowed: bool | None = None
    vote: str | None
    """The final answer in a form in which equal answers are equal strings."""
    at_other_thresholds: Sequence[Values] = ()
    """The measures that read the edges, at each pair of `shifted` thresholds."""
    timeline: str = ""
    """The initial of the behaviour at each of `TIMELINE_PLACES` even places in the reasoning."""
    transitions: Sequence[list[int]] = ()
    probed: Probed | None = None
    costs: dict[str, Usage]
    """By the key of what was paid for, since traces with one text share a result."""

    @classmethod
    def of(cls, result: Result, retested: Sequence[Measure] = ()) -> Self:
        """Reduce a result. The `retested` measures are computed at other thresholds too."""
        shared = {name: getattr(result, name) for name in (*FIELD_NAMES, *_FROM_RESULT)}
        graph, grade, behaviours = result.graph, result.grade, result.behaviours
        costs = {
            f"{name}/{record.key}": getattr(record, "usage", Usage())
            for name, record in result.stages.items()
        }
        found: dict[str, Any] = {}
        if grade:
            costs[grade.key] = grade.usage
        if graph:
            costs[graph.key] = graph.usage
            found = {
                n: getattr(graph, n) for n in ("samples", "max_error", "converged", "windowed")
            }
            found["edges"] = int(np.count_nonzero(graph.adjacency)) // 2
            found["at_other_thresholds"] = [
                evaluate(retested, replace(result, graph=graph.with_thresholds(*pair)))
                for pair in (shifted((graph.tau_pos, graph.tau_neg)) if retested else [])
            ]
        if behaviours:
            found["timeline"] = behaviours.timeline(TIMELINE_PLACES)
            found["transitions"] = behaviours.transitions
        value = value_of(result.final_answer)
        found |= {
            "content_hash": digest([getattr(result, name) for name in _CONTENT]),
            "units": len(result.units),
            "probed": Probed.of(result),
            "vote": value.canonical if value else result.final_answer,
            "costs": {key: usage for key, usage in costs.items() if usage.requests},
        }
        return cls(**shared, **found)

    def flat(self, text: bool = True) -> dict[str, Any]:
        """Its cells in the table of traces. Without `text`, it has no answer and no metadata."""
        cells = vars(self) | self.measures
        if not text:
            reason = FAILED_WITHOUT_TEXT if self.status == "failed" else self.reason
            cells |= {name: hashed(getattr(self, name)) for name in self.ids_with_text}
            return cells | {"metadata": "{}", "extracted_answer": None, "reason": reason}
        return cells | {"metadata": json.dumps(self.metadata, ensure_ascii=False)}


_FROM_RESULT = (
    "trace_key",
    "ids_with_text",
    "awaits_grade",
    "estimated_tokens",
    "english",
    "measures",
)
_CONTENT = ("source_id", "question", "reasoning", "answer", "correct", "metadata")
