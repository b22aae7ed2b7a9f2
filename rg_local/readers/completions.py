"""Reads completions and prompts as a trainer passes them: as strings, or as chat messages."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeGuard

from rg_local.config.settings import ReadSettings
from rg_local.readers.convert import read_gold
from rg_local.readers.messages import ASSISTANT, role_of
from rg_local.readers.outputs import read_outputs, read_question
from rg_local.readers.parts import separate
from rg_local.readers.read_log import ReadLog
from rg_local.readers.values import clean
from rg_local.traces.prefixes import ends_closed
from rg_local.traces.record import Trace
from rg_local.traces.units import split_units
from rg_local.util.errors import RgLocalError

Chat = str | Sequence[Mapping[str, Any]]
"""A text, or a list of messages."""


def as_completions(given: object) -> list[Chat]:
    """One completion or many, as a list."""
    if given is None:
        raise RgLocalError("The text must be a string or a list, and it is None.")
    items = _as_list(given)
    if _are_messages(items) and any(role_of(item) not in ASSISTANT for item in items):
        raise RgLocalError("This is one conversation. Put it in a list, as in [messages].")
    return [_checked(item, "text") for item in items]


def as_questions(given: object, completions: int) -> list[Chat]:
    """A question for each completion, of one for all or one for each."""
    if given is None:
        return [""] * completions
    items = _as_list(given)
    if isinstance(given, str) or _are_messages(items):
        return [_checked(given if isinstance(given, str) else items, "question")] * completions
    return _one_each([_checked(item, "question") for item in items], completions, "question")


def as_golds(given: object, completions: int) -> list[object]:
    """A gold answer for each completion, of one for all or one for each."""
    if not _is_many(given):
        return [given] * completions
    return _one_each(list(given), completions, "gold answer")


def _is_many(given: object) -> TypeGuard[Iterable[Any]]:
    # Iterating over a dict or a DataFrame would give its keys, which would pass for texts.
    is_one = isinstance(given, str | bytes | Mapping) or hasattr(given, "columns")
    return isinstance(given, Iterable) and not is_one


def _as_list(given: object) -> list[Any]:
    return list(given) if _is_many(given) else [given]


def _one_each(items: list[Any], completions: int, name: str) -> list[Any]:
    """Refuse a list that does not have an item for each completion."""
    if len(items) != completions:
        raise RgLocalError(
            f"There are {completions} texts and {len(items)} {name}s. Give one {name} for all "
            "texts, or one for each."
        )
    return items


def _are_messages(items: Sequence[object]) -> bool:
    return bool(items) and all(isinstance(item, dict) and role_of(item) for item in items)


def _checked(item: object, name: str) -> Chat:
    if isinstance(item, str):
        return str(item)
    if item is None:
        raise RgLocalError(f'A {name} is None. Give "" where there is none.')
    if _are_messages(messages := _as_list(item)):
        return messages
    raise RgLocalError(
        f"A {name} must be a string or a list of chat messages, and this is a value of type "
        f"{type(item).__name__}. Decode token ids first. For rows, tables and files, use analyze."
    )


def read_completion(
    completion: Chat, prompt: Chat, gold: object, thinks: bool, settings: ReadSettings
) -> Trace:
    """Read one completion by itself, since no reward may depend on the others of its batch.

    A model that `thinks` has finished only when it has closed its thinking and replied. Its
    template may have opened the thinking, so a completion with no marker was cut off.
    """
    log, completion, prompt = ReadLog(), clean(completion), clean(prompt)
    [output] = read_outputs(completion, log)
    thinks = thinks and not (isinstance(prompt, str) and ends_closed(prompt))
    parted = separate(output, True, None, settings, log)
    split = parted.split
    spans, split_by = split_units(split.reasoning)
    if not prompt and isinstance(completion, list):
        question = read_question(completion, True, log)
    else:
        question = read_question(prompt, False, log)
    return Trace(
        problem_id="",
        model="",
        question=question.strip(),
        reasoning=split.reasoning,
        unit_spans=spans,
        split_by=split_by,
        tool_calls=parted.tool_calls,
        answer=split.answer,
        parts=parted.parts,
        truncated=split.truncated or (not split.answer and (thinks or parted.parts != "unmarked")),
        gold=read_gold(gold, log),
    )
