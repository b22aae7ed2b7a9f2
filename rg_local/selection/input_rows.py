"""Writes the chosen traces as the input rows that they came in."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rg_local.readers.fields import texts_in
from rg_local.readers.messages import USER, role_of
from rg_local.readers.values import clean, read_options, unpacked
from rg_local.results.run import Run
from rg_local.traces.originals import Original
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.secrets import without_secrets

READ_AGAIN = "To add them, give `analyze` the same inputs and --out again."

FieldPath = tuple[str | int, ...]
"""The keys and indexes that lead to a value in a row."""


@dataclass
class _KeptRow:
    """An input row, one of its kept traces, and the places of all of its kept responses."""

    original: Original
    trace: Trace
    places: list[int]

    @property
    def responses(self) -> int:
        return len(self.original.outputs)


def input_rows(run: Run, positions: Sequence[int], notes: list[str]) -> Iterator[str]:
    """Each input row that has a kept trace, once, and without its other responses."""
    if lacking := run.lacking_originals(positions):
        raise RgLocalError(
            f"The run lacks the input rows of {lacking} of these traces, since an earlier "
            f"release read them. {READ_AGAIN} `--format messages` works without them."
        )
    unrelated: set[FieldPath] | None = None  # Finding them reads every row, and few runs need to.
    shortened, count = set[str](), 0
    for kept in _kept_rows(run, positions):
        row = _without_secrets(kept.original, kept.trace)
        if len(kept.places) < kept.responses:
            if unrelated is None:
                unrelated = _unrelated_lists(run, positions)
            lists = _lists_of_responses(row, kept, unrelated)
            row = _with_only(row, kept.places, lists)
            shortened.update(".".join(map(str, path)) for path in lists)
            count += 1
        yield json.dumps(row)
    if count:
        notes.append(
            f"{count} rows had responses that were not kept. Those are taken out of these lists: "
            f"{one_line(', '.join(sorted(shortened)), 200)}. Other fields are as they came."
        )


def _unrelated_lists(run: Run, positions: Sequence[int]) -> set[FieldPath]:
    """The lists that in some row lack an item for each response, and so match others by chance."""
    return {
        path
        for kept in _kept_rows(run, positions)
        if kept.responses > 1
        for path, items in _lists(json.loads(kept.original.row))
        if len(items) != kept.responses
    }


def _kept_rows(run: Run, positions: Sequence[int]) -> Iterator[_KeptRow]:
    kept = None
    for trace, original, place in run.originals(positions):
        assert original is not None
        if kept and original.key == kept.original.key and place > kept.places[-1]:
            kept.places.append(place)
            continue
        yield from filter(None, [kept])
        kept = _KeptRow(original, trace, [place])
    yield from filter(None, [kept])


def _lists(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, list[Any]]]:
    """A row's lists, also in a cell of a table that spells a list."""
    value = unpacked(value, objects=True)
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _lists(inner, (*path, name))
    elif isinstance(value, list):
        yield path, value
        if len(value) == 1:
            yield from _lists(value[0], (*path, 0))


def _lists_of_responses(
    row: dict[str, Any], kept: _KeptRow, unrelated: Collection[FieldPath]
) -> list[FieldPath]:
    """The lists that have one item for each response, such as the texts and their grades."""
    trace = kept.trace
    ending = (trace.answer or "".join(trace.units[-1:]))[-40:]
    found, has_responses = [], False
    for path, items in _lists(row):
        is_conversation = any(role_of(item) in USER for item in items)
        if len(items) != kept.responses or is_conversation:
            continue
        is_response = any(ending in text for text in texts_in(clean(items[kept.places[0]])))
        is_options = trace.options and read_options(items) == trace.options
        if not is_options and (is_response or path not in unrelated):
            found.append(path)
            has_responses |= is_response
    if not has_responses:
        raise RgLocalError(
            "A row has several responses that are not in one list, so it cannot be written "
            "without those that were not kept. Give --format messages."
        )
    return found


def _with_only(
    value: Any, places: Sequence[int], lists: Collection[FieldPath], path: FieldPath = ()
) -> Any:
    """A copy in which each of the lists has only the items at these places."""
    if not any(other[: len(path)] == path for other in lists):
        return value
    if isinstance(value, str):
        return json.dumps(_with_only(unpacked(value, objects=True), places, lists, path))
    if path in lists:
        return [value[place] for place in places]
    if isinstance(value, list):
        return [_with_only(value[0], places, lists, (*path, 0))]
    return {name: _with_only(inner, places, lists, (*path, name)) for name, inner in value.items()}


def _without_secrets(original: Original, trace: Trace) -> dict[str, Any]:
    """A stored row may be from a release that kept its keys. They are in its metadata."""
    row = json.loads(original.row)
    kept = without_secrets({name: row[name] for name in trace.metadata if name in row})
    names = (name for name in row if name in kept or name not in trace.metadata)
    return {name: kept.get(name, row[name]) for name in names}
