"""Converts one row of an input into traces."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rg_local.config.settings import FieldName, ReadSettings
from rg_local.traces import values
from rg_local.traces.fields import MISSING, key_for, lookup
from rg_local.traces.layouts import Layout, recognise
from rg_local.traces.outputs import Output, as_text, read_outputs, read_question
from rg_local.traces.read_log import ReadLog
from rg_local.traces.reasoning import UNMARKED, Split, split_reasoning
from rg_local.traces.record import Parts, Trace
from rg_local.traces.units import split_units
from rg_local.util.errors import TraceError, one_line
from rg_local.util.records import digest

# "true" is from a field named `truncated`.
_CUT_OFF = ("length", "max_tokens", "model_length", "max_output_tokens", "true")


def row_traces(data: object, model: str, settings: ReadSettings, read_log: ReadLog) -> list[Trace]:
    """Make one trace for each of the row's responses. `model` is the default model name."""
    if not isinstance(data, dict):
        raise TraceError("a row must be an object with named fields")
    row = values.clean(data)
    layout = recognise(row, settings.fields, read_log)
    found = _find(row, layout, settings, read_log)
    traces = list(_traces(row, layout, found, model, settings, read_log))
    read_log.layouts.add(layout.name)
    for role in found:
        read_log.fields.setdefault(role, set()).add(layout.paths[role])
    return traces


def _find(
    row: dict[str, Any], layout: Layout, settings: ReadSettings, read_log: ReadLog
) -> dict[FieldName, object]:
    found: dict[FieldName, object] = {}
    for role, path in layout.paths.items():
        if (value := lookup(row, path, MISSING)) is not MISSING:
            found[role] = _attached(value, row) if layout.name == "Inspect" else value
        elif role in settings.fields and role in ("response", "reasoning"):
            raise TraceError(f"there is no field `{path}`; the row has {one_line(', '.join(row))}")
        elif role in settings.fields:
            read_log.warn(f"There is no field `{path}` to read as the {role}")
    if not found.keys() & {"response", "reasoning"}:
        raise TraceError(
            "no field holds the model's output; name it with --field response=NAME. "
            f"The row has: {one_line(', '.join(row), 200)}"
        )
    return found


def _attached(value: Any, row: dict[str, Any]) -> Any:
    """Resolve Inspect's `attachment://` references, by which it stores a long text only once."""
    if isinstance(value, str) and value.startswith("attachment://"):
        return lookup(row.get("attachments"), value.removeprefix("attachment://"), value)
    if isinstance(value, dict):
        return {key: _attached(item, row) for key, item in value.items()}
    return [_attached(item, row) for item in value] if isinstance(value, list) else value


def _traces(
    row: dict[str, Any],
    layout: Layout,
    found: dict[FieldName, object],
    model: str,
    settings: ReadSettings,
    read_log: ReadLog,
) -> Iterator[Trace]:
    outputs = read_outputs(_listed(found.get("response")), read_log)
    same_field = layout.paths.get("question") == layout.paths.get("response")
    question = read_question(_listed(found.get("question")), same_field, read_log).strip()
    metadata = _metadata(row, layout)

    def label(role: FieldName) -> str | None:
        return (as_text(found.get(role), role) or "").strip() or None

    thoughts = _listed(found.get("reasoning"))
    if (
        isinstance(thoughts, list)
        and len(outputs) == 1
        and all(isinstance(t, str) for t in thoughts)
    ):
        thoughts = "\n\n".join(thoughts)
    own = zip(
        outputs,
        _one_each(thoughts, "reasoning", len(outputs)),
        _verdicts(
            found.get("correct"),
            layout.second_verdict and row.get(layout.second_verdict),
            len(outputs),
        ),
        _one_each(values.unpacked(found.get("finish_reason")), "finish_reason", len(outputs)),
        strict=True,
    )
    for index, (output, thought, correct, finish_reason) in enumerate(own):
        reasoning = as_text(thought, "reasoning") if output.reasoning is None else output.reasoning
        output = Output(output.text, reasoning, output.finish_reason or finish_reason)
        split, parts = _split(output, "response" in found, settings, read_log)
        if layout.name == "Inspect" and isinstance(correct, str):
            correct = {"C": True, "I": False}.get(correct, correct)
        spans, split_by = split_units(split.reasoning)
        name = label("id")
        yield Trace(
            id=f"{name}/{index}" if name and len(outputs) > 1 else name,
            problem_id=label("problem_id") or digest(question or name or split.reasoning),
            model=label("model") or settings.model or model,
            condition=label("condition") or settings.condition,
            question=question,
            reasoning=split.reasoning,
            unit_spans=spans,
            split_by=split_by,
            step_starts=values.read_step_starts(found.get("step_starts"), len(spans)),
            answer=split.answer,
            parts=parts,
            truncated=split.truncated,
            gold=read_gold(found.get("gold"), read_log),
            correct=values.read_correct(correct),
            metadata=metadata,
        )
        if output.text or output.reasoning:
            read_log.markers[split.how] += 1
        else:
            read_log.warn("A row has no output, and counts as an attempt with no answer")
        if split_by != "paragraphs":
            read_log.warn(f"A long trace has no blank lines, so it is split into {split_by}")
        if split.dropped:
            read_log.warn("Text before or between the reasoning blocks is left out")


def _verdicts(first: object, second: object, responses: int) -> list[object]:
    """Each response's verdict, which is "right" if either of the two fields says so."""
    verdicts = _one_each(values.unpacked(first), "correct", responses)
    others = values.unpacked(second)
    if not (isinstance(others, list) and len(others) == responses):
        return verdicts
    return [values.read_correct(b) or a for a, b in zip(verdicts, others, strict=True)]


def _one_each(value: object, role: FieldName, responses: int) -> list[object]:
    """Return a field's value for each response. Several responses need a list of that length."""
    if isinstance(value, list) and len(value) == responses:
        return value
    if value is not None and responses > 1:
        raise TraceError(f"the {responses} responses need one `{role}` value each")
    return [value] * responses


def _listed(value: object) -> object:
    """Parse a cell that holds a list of texts or messages. Text such as "[1, 2]" stays text."""
    items = values.unpacked(value)
    if isinstance(items, list) and items and all(isinstance(i, str | dict) for i in items):
        return items
    return value


def _split(
    output: Output, has_response: bool, settings: ReadSettings, read_log: ReadLog
) -> tuple[Split, Parts]:
    markers = settings.think_start, settings.think_end
    split = split_reasoning(output.text or "", *markers)
    parts: Parts = "separate"
    inside = split.reasoning if split.how != UNMARKED else ""
    if (
        inside
        and output.reasoning
        and inside not in output.reasoning
        and "reasoning" not in settings.fields
    ):
        read_log.warn(
            "The response's own reasoning block is read, not a reasoning field that differs. "
            "For the field, give --field reasoning=NAME"
        )
    elif output.reasoning is not None and (output.reasoning.strip() or split.how == UNMARKED):
        # Either field may still hold markers, and the response may repeat the reasoning.
        apart = split_reasoning(output.reasoning, *markers)
        answer = (split.reasoning if split.how == UNMARKED else split.answer) or apart.answer
        # A reply that ends within its thinking has no content at all.
        unfinished = has_response and output.text is None and output.finish_reason is None
        truncated = split.truncated or (not answer and (apart.truncated or unfinished))
        split = Split(apart.reasoning, answer, "a field of its own", truncated, apart.dropped)
        if not has_response and not answer:
            parts = "reasoning_only"
    elif split.how == UNMARKED:
        parts = "unmarked"
        split = replace(split, truncated=settings.unmarked_is_truncated and bool(split.reasoning))
    if str(lookup(output.finish_reason, "type", output.finish_reason)).lower() in _CUT_OFF:
        split = replace(split, truncated=True)
    return split, parts


def read_gold(value: object, read_log: ReadLog) -> str | None:
    """Return a gold answer as text, or None if it is empty or is not a single value."""
    value = _listed(value)
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, list | dict):
        read_log.warn(
            "A gold answer is a list or an object, so it is not used. See --field gold=A.B"
        )
        return None
    gold = "" if value is None else str(value).strip()
    if read_log.semicolons and re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", gold):
        read_log.warn(
            "A gold answer such as 1,234 or 1.234 is read the English way, with a decimal point. "
            "If this table means the other, write it without a thousands mark and with a point"
        )
    return gold or None


def _metadata(row: dict[str, Any], layout: Layout) -> dict[str, Any]:
    if layout.kept is not None:
        return {name: row[name] for name in layout.kept if row.get(name) is not None}
    # A field that a dotted path only reaches into is kept, unless it holds the trace again.
    used = {
        key_for(row, path)
        or (role in ("response", "reasoning") and key_for(row, path.split(".")[0]))
        for role, path in layout.paths.items()
    }
    repeats = {"messages"} if layout.name == "OpenR1" else set()
    return {k: v for k, v in row.items() if k not in used | repeats and v is not None}
