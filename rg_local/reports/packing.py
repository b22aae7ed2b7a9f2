"""What the page knows of a trace: a row for the list, and the rest packed until it is opened."""

import base64
import gzip
import json

from rg_local.reports.mathematics import typeset
from rg_local.results.result import Result
from rg_local.results.row import Row


def flags(row: Row) -> list[str]:
    """The reasons to distrust a trace's numbers, which labels.js explains."""
    found = {
        row.status: row.status != "ok",
        "truncated": row.truncated,
        "looping": row.looping,
        "windowed": bool(row.windowed),
        "unconverged": row.converged is False,
    }
    return [name for name, holds in found.items() if holds]


def list_row(result: Result, question: int, tokens: int, flags: list[str]) -> dict[str, object]:
    """A trace's row in the list. `question` is an index into the file's list of questions."""
    return {
        "id": result.id,
        "problem": result.problem_id,
        "model": result.model,
        "condition": result.condition,
        "correct": result.counted_correct,
        "flags": flags,
        "question": question,
        "values": {"tokens": tokens, **result.measures},
    }


def packed(result: Result) -> str:
    """A trace's text and graph as base64 of gzip, which is small and safe inside HTML."""
    content: dict[str, object] = {
        "question": typeset(result.question),
        "units": [typeset(unit) for unit in result.units],
        "answer": typeset(result.answer or ""),
        "gold": typeset(result.gold or ""),
        "reason": result.reason,
    }
    if graph := result.graph:
        content |= {
            "steps": [
                [typeset(step.title, inline=True), step.first_unit, step.last_unit, size]
                for step, size in zip(graph.steps, graph.step_sizes, strict=True)
            ],
            "pairs": [
                [
                    *(pair.source, pair.target, graph.weights[pair.source, pair.target]),
                    pair.votes,
                    None if pair.votes else [round(p, 3) for p in pair.probabilities],
                    pair.sign_probability,
                ]
                for pair in graph.estimate.pairs
                # The page's thresholds go no lower, so the others can never be edges.
                if abs(graph.weights[pair.source, pair.target])
                >= 0.99 * min(0.05, graph.tau_pos, graph.tau_neg)
            ],
        }
    text = json.dumps(content, separators=(",", ":"), ensure_ascii=False)
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
