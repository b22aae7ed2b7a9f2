"""What the page knows of a trace: a row for the list, and the rest packed until it is opened."""

import base64
import gzip
import json
import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence

from pydantic import JsonValue

from rg_local.answers.extract import gold_answer
from rg_local.reports.mathematics import typeset, typeset_answer
from rg_local.results.drawing.plain_titles import plain_title
from rg_local.results.result import Result
from rg_local.results.row import TIMELINE_PLACES, Row
from rg_local.results.tables import LARGEST_EXACT
from rg_local.stages.probing import PROBES
from rg_local.traces.options import by_letter, options_in
from rg_local.util.records import digest

LONGEST_CELL = 200


def flags(row: Row) -> list[str]:
    """The reasons to distrust a trace's numbers, which labels.js explains."""
    found = {
        row.status: row.status != "ok",
        "truncated": row.truncated,
        "looping": row.looping,
        "windowed": bool(row.windowed),
        "unconverged": row.converged is False,
        "not_english": row.english is False,
    }
    return [name for name, holds in found.items() if holds]


def list_row(
    result: Result, question: int, tokens: int, flags: list[str], editable: bool
) -> dict[str, object]:
    """A trace's row in the list. `question` is an index into the file's list of questions."""
    graph, behaviours = result.graph, result.behaviours
    return {
        "id": result.id,
        "problem": result.problem_id,
        "model": result.model,
        "condition": result.condition,
        "correct": result.counted_correct,
        "flags": flags,
        "question": question,
        "values": {"tokens": tokens, **result.measures},
        "timeline": behaviours.timeline(TIMELINE_PLACES) if behaviours else "",
        "metadata": {
            name: str(value) if isinstance(value, int) and abs(value) > LARGEST_EXACT else value
            for name, value in result.metadata.items()
            if _fits_a_cell(value)
        },
        # Edits hold for one judge's steps of one text, so they outlast a new report of the run.
        "editKey": digest([graph.key, result.judge]) if graph and editable else None,
    }


def _fits_a_cell(value: JsonValue) -> bool:
    if isinstance(value, str):
        return len(value) <= LONGEST_CELL
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))


def question_start(question: str) -> list[JsonValue]:
    """The first line of a question in the list, cut between its formulas."""
    pieces, room = list[JsonValue](), LONGEST_CELL
    for piece in typeset(question[: 5 * LONGEST_CELL], inline=True):
        if room > 0:
            pieces.append(piece[:room] if isinstance(piece, str) else piece)
            room -= len(str(piece[0]) if isinstance(piece, list) else str(piece))
    return pieces


def _probing(result: Result) -> dict[str, object]:
    probes = [
        probe.model_dump(include={"position", "tokens", "probability", "correct"})
        | {"answer": typeset_answer(probe.answer), "sameAs": probe.same_as, "isHeld": probe.is_held}
        for probe in (result.probes.probes if result.probes else [])
    ]
    rollouts = None
    if found := result.rollouts:
        rollouts = found.model_dump(include={"sought", "steps", "turn"})
        if example := found.example:
            shown = example.model_dump(include={"step", "outcome"})
            rollouts["example"] = shown | {"text": typeset(example.text)}
    return {"probes": probes, "probesAreGiven": PROBES not in result.stages, "rollouts": rollouts}


def _tool_calls(result: Result) -> list[dict[str, object]]:
    """Each call, with the number of units that come before it."""
    starts = [start for start, _ in result.unit_spans]
    return [
        call.model_dump(exclude={"offset"}) | {"unitsBefore": bisect_left(starts, call.offset)}
        for call in result.tool_calls or ()
    ]


def _options(result: Result) -> str:
    """The options as lines, unless the question lists them itself."""
    options = [] if options_in(result.question) else result.options or []
    return "\n".join(f"{letter}. {text}" for letter, text in by_letter(options).items())


def trace_content(result: Result, sizes: Sequence[int]) -> dict[str, object]:
    """A trace's text and graph.

    `sizes` are the lengths of its paragraphs, which a result without text no longer knows.
    """
    labels, history = result.behaviours, result.history
    content: dict[str, object] = {
        "question": typeset(result.question),
        "options": typeset(_options(result)),
        "units": [typeset(unit) for unit in result.units],
        "sizes": sizes,
        "answer": typeset(result.answer or ""),
        "gold": typeset_answer(result.gold),
        "shortGold": typeset_answer(result.gold and gold_answer(result.gold)),
        "finalAnswer": typeset_answer(result.final_answer),
        "reason": result.reason,
        "starts": labels.starts if labels else [],
        "ends": labels.ends if labels else [],
        "sentenceSizes": labels and labels.sizes,
        "initials": labels.initials if labels else "",
        "repeated": result.wording.repeated if result.wording else [],
        "candidates": [
            {
                "end": candidate.end,
                "answer": typeset_answer(candidate.answer),
                "isFinal": candidate.is_final,
                "correct": candidate.correct,
            }
            for candidate in (history.candidates if history else [])
        ],
        "toolCalls": _tool_calls(result),
        **_probing(result),
    }
    if graph := result.graph:
        content |= {
            "signed": graph.estimate.signed,
            "roles": graph.roles,
            "steps": [
                [typeset(step.title, inline=True), plain_title(step.title), step.first_unit]
                for step in graph.clustering.steps
            ],
            "pairs": [
                [
                    *(pair.source, pair.target, graph.weights[pair.source, pair.target]),
                    pair.votes,
                    None if pair.votes else [round(p, 3) for p in pair.probabilities],
                ]
                for pair in graph.estimate.pairs
                # The page's thresholds go no lower, so the others can never be edges.
                if abs(graph.weights[pair.source, pair.target])
                >= 0.99 * min(0.05, graph.tau_pos, graph.tau_neg)
            ],
        }
    return content


def packed(content: Mapping[str, object]) -> str:
    """Pack data as base64 of gzip, which is small and safe inside HTML."""
    text = json.dumps(content, separators=(",", ":"), ensure_ascii=False)
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
