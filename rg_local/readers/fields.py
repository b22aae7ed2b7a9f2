"""Finds which field of a row holds what."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from rg_local.config.settings import FieldName
from rg_local.util.errors import one_line
from rg_local.util.secrets import without_secrets

Paths = dict[FieldName, str]

# The usual field names for each role, best first. They rank the fields that `roles` finds by their
# words. "answer" and "solution" are missing because they can hold the gold or the model's output.
NAMES: dict[FieldName, tuple[str, ...]] = {
    "id": ("id", "trace_id", "uuid", "unique_id", "custom_id", "sample_id", "question_id", "idx"),
    "problem_id": ("problem_id",),
    "options": ("options", "choices"),
    "question": ("question", "problem", "prompt", "query", "instruction", "input", "origin_prompt"),
    "response": (
        "response",
        "model_response",
        "model_output",
        "model_answer",
        "output",
        "completion",
        "generation",
        "generated_text",
        "generations",
        "responses",
        "completions",
        "outputs",
        "model_outputs",
        "full_response",
        "raw_response",
        "raw_output",
        "prediction",
        "text",
        "messages",
        "conversations",
        "conversation",
    ),
    "reasoning": (
        "reasoning",
        "reasoning_content",
        "reasoning_trace",
        "thinking",
        "chain_of_thought",
        "cot",
        "thought",
        "thoughts",
        "trace",
    ),
    "gold": (
        "gold",
        "gold_answer",
        "correct_answer",
        "ground_truth",
        "ground_truth_answer",
        "reference_answer",
        "expected_answer",
        "true_answer",
        "gt_answer",
        "gt",
        "gts",
        "target",
        "reference",
    ),
    "correct": ("correct", "is_correct", "correctness", "correctness_math_verify"),
    "model": ("model", "model_name", "model_id", "generator"),
    "condition": ("condition",),
    "step_starts": ("step_starts",),
    "probes": ("probes",),
    "finish_reason": ("finish_reason", "finish_reasons", "stop_reason", "done_reason", "truncated"),
}

KNOWN_NAMES = {"answer", "solution"}.union(*NAMES.values()) - {*NAMES["options"], "probes"}


@lru_cache(4096)
def normal(name: str) -> str:
    """Normalise a field name: `Model Answer` and `modelAnswer` both become `model_answer`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z][a-zA-Z])|[\s-]+", "_", name.strip()).casefold()


def key_for(row: Mapping[str, object], name: str) -> str | None:
    """Return the row's key that matches `name`, ignoring case and word separators."""
    if name in row:
        return name
    wanted = normal(name).replace("_", "")
    return next((key for key in row if normal(key).replace("_", "") == wanted), None)


MISSING = object()


def lookup(value: object, path: str, default: object = None) -> object:
    """Return the value at a dotted path, such as `choices.0.text`. A key may contain dots."""
    while True:
        if isinstance(value, dict) and (key := key_for(value, path)) is not None:
            return value[key]
        first, dot, path = path.partition(".")
        if isinstance(value, dict) and (key := key_for(value, first)) is not None:
            value = value[key]
        elif isinstance(value, list) and re.fullmatch(r"-?\d{1,9}", first):
            if not -len(value) <= int(first) < len(value):
                return default
            value = value[int(first)]
        else:
            return default
        if not dot:
            return value


def select(value: object, path: str) -> object:
    """Like `lookup`, but through lists too: `samples.text` is the `text` of each sample.

    `samples.*.text` means the same. Returns MISSING if the path leads nowhere.
    """
    if (found := lookup(value, path, MISSING)) is not MISSING:
        return found
    if isinstance(value, list):
        items = [select(item, path.removeprefix("*.")) for item in value]
        if any(item is not MISSING for item in items):
            return [None if item is MISSING else item for item in items]
        return MISSING
    for dot in re.finditer(r"\.", path):
        if isinstance(inner := lookup(value, path[: dot.start()]), list):
            return select(inner, path[dot.end() :])
    return MISSING


def texts_in(value: object) -> Iterator[str]:
    """Yield every string in a value, at any depth."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def describe(row: Mapping[str, object]) -> str:
    """List a row's fields with a sample of each, for a message that refuses it."""
    shown = without_secrets(row).items()
    fields = [f"{one_line(key, 40)}={one_line(repr(value), 40)}" for key, value in shown]
    return f"The row has: {', '.join(fields[:16])}{', ...' if fields[16:] else ''}"


def usual_fields(row: Mapping[str, object], role: FieldName) -> list[str]:
    """List the row's fields with a usual name for this role: best first, and null ones last."""
    keys = {normal(key): key for key in reversed(list(row))}
    found = [keys[name] for name in NAMES[role] if name in keys]
    return sorted(found, key=lambda key: row[key] is None)
