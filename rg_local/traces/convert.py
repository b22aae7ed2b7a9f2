"""Converts one row of an input into traces."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rg_local.config.settings import FieldName, ReadSettings
from rg_local.traces import values
from rg_local.traces.checks import check_row
from rg_local.traces.fields import MISSING, describe, key_for, lookup, normal, select
from rg_local.traces.joined import Problems, join
from rg_local.traces.layouts import recognise
from rg_local.traces.layouts.layout import Layout
from rg_local.traces.originals import Original
from rg_local.traces.outputs import Output, as_text, is_reply, read_outputs, read_question
from rg_local.traces.read_log import ReadLog
from rg_local.traces.reasoning import UNMARKED, Split, has_markers, split_reasoning
from rg_local.traces.record import Parts, Trace
from rg_local.traces.units import split_units
from rg_local.util.errors import TraceError
from rg_local.util.records import digest

_CUT_OFF = (
    "length",
    "max_tokens",
    "model_length",
    "max_output_tokens",
    "model_context_window_exceeded",
    "true",
)
"""Reasons for finishing that mean a cut-off. "true" is from a field such as `truncated`."""
_WHOLE_OUTPUT = re.compile(r"(full|raw)_")


def row_traces(
    data: object,
    model: str,
    settings: ReadSettings,
    read_log: ReadLog,
    problems: Problems | None = None,
) -> list[Trace]:
    """Make one trace for each of the row's responses. `model` is the default model name."""
    if not isinstance(data, dict):
        raise TraceError("a row must be an object with named fields")
    row = values.clean(data)
    if values.loses_characters(data):
        read_log.caution(
            "Some characters are not valid Unicode, and were replaced. If the text is stored as "
            "bytes, give its --encoding"
        )
    layout = recognise(row, settings.fields, read_log)
    found = _find(row, layout, settings, read_log)
    joined = join(row, layout.paths, found, problems, read_log) if problems else {}
    traces = list(_traces(data, row, layout, found | joined, model, settings, read_log))
    check_row(traces, read_log)
    read_log.layouts.add(layout.name)
    for role in found:
        read_log.fields.setdefault(role, set()).add(layout.paths[role])
    return traces


def _find(
    row: dict[str, Any], layout: Layout, settings: ReadSettings, read_log: ReadLog
) -> dict[FieldName, object]:
    found: dict[FieldName, object] = {}
    for role, path in layout.paths.items():
        value = layout.values[role] if role in layout.values else _value_at(row, path)
        if value is not MISSING:
            found[role] = value
        elif role in settings.fields and role in ("response", "reasoning"):
            raise TraceError(f"there is no field `{path}`. {describe(row)}")
        elif role in settings.fields:
            read_log.warn(f"There is no field `{path}` to read as the {role}")
    if not found.keys() & {"response", "reasoning"}:
        raise TraceError(
            "no field looks like the model's output; if one is, name it with "
            f"--field response=NAME. {describe(row)}"
        )
    # A whole output that has no markers is all reasoning, whatever a parser made of it.
    if found.get("reasoning") == "" and _WHOLE_OUTPUT.match(
        normal(layout.paths.get("response", ""))
    ):
        del found["reasoning"]
    if "truncated" in normal(layout.paths.get("finish_reason", "")) and "finish_reason" in found:
        # Only here is 1 a yes. As a `stop_reason`, it is the id of a token.
        flags = values.unpacked(found["finish_reason"])
        said = [
            values.is_yes(flag) or None for flag in (flags if isinstance(flags, list) else [flags])
        ]
        found["finish_reason"] = said if isinstance(flags, list) else said[0]
    return found


def _value_at(row: dict[str, Any], path: str) -> object:
    """Follow a path, also into a cell that spells a list."""
    if (value := select(row, path)) is MISSING and (key := key_for(row, path.split(".")[0])):
        return select({key: values.unpacked(row[key])}, path)
    return value


def _traces(
    data: dict[str, Any],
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
    original = _original(data, layout, found, outputs)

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
        _one_each(values.unpacked(found.get("correct")), "correct", len(outputs)),
        _one_each(values.unpacked(found.get("finish_reason")), "finish_reason", len(outputs)),
        strict=True,
    )
    for index, (output, thought, correct, finish_reason) in enumerate(own):
        reasoning = as_text(thought, "reasoning") if output.reasoning is None else output.reasoning
        output = Output(output.text, reasoning, output.finish_reason or finish_reason)
        split, parts = _split(output, "response" in found, settings, read_log)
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
            original=(original, index),
        )
        if output.text or output.reasoning:
            read_log.markers[split.how] += 1
        else:
            read_log.warn("A row has no output, and counts as an attempt with no answer")
        if split_by != "paragraphs":
            read_log.warn(f"A long trace has no blank lines, so it is split into {split_by}")
        if split.dropped:
            read_log.warn("Text before or between the reasoning blocks is left out")


def _original(
    data: dict[str, Any], layout: Layout, found: dict[FieldName, object], outputs: list[Output]
) -> Original:
    """Keep the row as it came, with each output that holds its own reasoning."""
    whole = [
        one.text
        if one.text and (has_markers(one.text) or not (one.reasoning or found.get("reasoning")))
        else None
        for one in outputs
    ]
    field = key_for(data, layout.paths["response"]) if "response" in found else None
    is_field = field and whole[0] and whole == [values.clean(data[field])]
    return Original.of(data, whole, field if is_field else None, _listed(found.get("question")))


def _one_each(value: object, role: FieldName, responses: int) -> list[object]:
    """Return a field's value for each response. Several responses need a list of that length."""
    if isinstance(value, list) and len(value) == responses:
        return value
    if value is not None and responses > 1:
        raise TraceError(f"the {responses} responses need one `{role}` value each")
    return [value] * responses


def _listed(value: object) -> object:
    """Parse a cell that holds a reply, or a list of texts or messages. "[1, 2]" stays text."""
    items = values.unpacked(value, objects=True)
    if is_reply(items) or (isinstance(items, list) and items and all(map(_is_output, items))):
        return items
    return value


def _is_output(item: object) -> bool:
    return isinstance(item, str | dict) or isinstance(lookup(item, "0"), dict)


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
    return {
        k: v for k, v in row.items() if k not in used and k not in layout.dropped and v is not None
    }
