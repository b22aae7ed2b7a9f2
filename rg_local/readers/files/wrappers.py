"""Finds the rows inside a JSON object that wraps them: in a list, keyed by id, or further down."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from rg_local.readers.fields import KNOWN_NAMES, NAMES, lookup, normal
from rg_local.readers.messages import ASSISTANT, USER, role_of
from rg_local.readers.outputs import is_reply
from rg_local.readers.read_log import ReadLog
from rg_local.readers.roles.words import ABOUT, OUTPUT, QUESTION, THINKING, words_of
from rg_local.readers.rows import InputRow, Rows
from rg_local.traces.reasoning import has_markers

_LISTS = {"data", "rows", "traces", "results", "samples", "items", "records", "examples", "details"}
_SHARED = {*NAMES["model"], *NAMES["condition"]}
_OF_A_ROW = KNOWN_NAMES - _SHARED - {"id"} | {"origin_prediction", "resps"}
# Under a key that we do not know, a `text` could as well be a part of one trace.
_OUTPUTS = {*NAMES["response"], *NAMES["reasoning"], "origin_prediction", "resps"} - {"text"}
_NOT_ROWS = re.compile(r"(^|_)(meta|metadata|config|args|settings|params|summary|stats|usage)$")
_DEEPEST = 3
_LONGEST_ID = 100


def unwrapped(rows: Rows, named: set[str], read_log: ReadLog) -> Rows:
    """Expand each wrapper into its rows, which inherit its model and its condition.

    `named` has the first parts of the user's own paths. An object with one of them is a row.
    """
    own = named - _SHARED - {"group"}
    of_a_row = _OF_A_ROW | own
    for row in rows:
        data = row.data if isinstance(row, InputRow) and isinstance(row.data, dict) else {}
        if batch := _rows_of_columns(data):
            groups = [("", batch)]
        elif _has_conversation(data):
            groups = []
        elif _is_row(data, of_a_row):
            # A wrapper can have a `prompt` or a count of `correct`, beside rows that are whole.
            lists = [
                (k, v) for k, v in data.items() if normal(k) in _LISTS and _is_whole(lookup(v, "0"))
            ]
            groups = [] if _is_row(data, _OUTPUTS | own) else lists
        else:
            groups = list(_groups(data, of_a_row, own, "", 1)) or _one_level_down(data)
        if not groups:
            yield row
            continue
        shared = {key: value for key, value in data.items() if normal(key) in _SHARED}
        if len(groups) > 1 and "group" not in named:
            read_log.caution(
                "The file has several groups of rows, which are read as one. If they are models "
                "or conditions, give --field model=group or --field condition=group"
            )
        for name, items in groups:
            inherited = shared | ({"group": name} if len(groups) > 1 else {})
            for number, item in enumerate(items, 1):
                place = f"{row.place}, {f'{name}, ' if len(groups) > 1 else ''}item {number}"
                yield InputRow(place, inherited | item if isinstance(item, dict) else item)


def _is_row(value: object, of_a_row: set[str]) -> bool:
    # The usual names come first, since nearly every row has one and they cost least to test.
    return isinstance(value, dict) and (
        any(normal(name) in of_a_row for name in value)
        or is_reply(value)
        or any(_is_output(name, field) for name, field in value.items())
    )


def _is_output(name: str, value: object) -> bool:
    """Whether a field of an unusual name holds a model's text."""
    text = lookup(value, "0") if isinstance(value, list) else value
    if not isinstance(text, str) or set(words_of(name)) & (QUESTION | ABOUT):
        return False
    return has_markers(text) or bool(set(words_of(name)) & (OUTPUT | THINKING) and " " in text)


def _has_conversation(data: dict[str, Any]) -> bool:
    """Whether it is one conversation, such as an agent's run, and so has no rows in its lists."""
    lists = [value for value in data.values() if isinstance(value, list) and value]
    chats = [items for items in lists if all(map(role_of, items))]
    has_turns = any(
        {*USER} & {*map(role_of, chat)} and {*ASSISTANT} & {*map(role_of, chat)} for chat in chats
    )
    return has_turns and not any(_is_whole(items[0]) for items in lists)


def _rows_of_columns(data: dict[str, Any]) -> list[Any]:
    """Return the rows of an object that has a list for each column, as trainers log a batch."""
    columns = {
        name: list(value.values()) if isinstance(value, dict) else value
        for name, value in data.items()
        # pandas keys each column by the rows' numbers.
        if isinstance(value, list) or (isinstance(value, dict) and "".join(value).isdigit())
    }
    asked = (
        column
        for name, column in columns.items()
        if set(words_of(name)[-1:]) & QUESTION
        and all(isinstance(item, str) or role_of(lookup(item, "0")) for item in column)
    )
    size = len(next(asked, []))
    columns = {name: column for name, column in columns.items() if len(column) == size > 0}
    if not any(set(words_of(name)) & (OUTPUT | THINKING) for name in columns):
        return []
    return [data | {name: column[at] for name, column in columns.items()} for at in range(size)]


def _is_whole(value: object) -> bool:
    """Whether an object has both a question and an output."""
    return _has_question(value) and _is_row(value, _OUTPUTS)


def _has_question(value: object) -> bool:
    names = (set(words_of(name)) for name in value) if isinstance(value, dict) else ()
    return any(name & QUESTION and not name & ABOUT for name in names)


def _groups(
    data: dict[str, Any], of_a_row: set[str], own: set[str], name: str, depth: int
) -> Iterator[tuple[str, list[Any]]]:
    """Yield each collection of rows in an object, with the key that it stands under."""
    data = {key: value for key, value in data.items() if not _NOT_ROWS.search(normal(key))}
    objects = {key: value for key, value in data.items() if isinstance(value, dict)}
    if _are_keyed(objects, _OUTPUTS | own, is_alone=len(data) == 1 or normal(name) in _LISTS):
        yield name, [_with_id(row, key) for key, row in objects.items()]
        return
    for key, value in data.items():
        inner, is_usual = name if normal(key) in _LISTS and name else key, normal(key) in _LISTS
        if isinstance(value, list):
            wanted = of_a_row if is_usual else _OUTPUTS | own
            if (is_usual and depth == 1) or any(_is_row(item, wanted) for item in value):
                yield inner, value
        elif isinstance(value, dict) and depth < _DEEPEST and not _is_row(value, of_a_row):
            yield from _groups(value, of_a_row, own, inner, depth + 1)


def _are_keyed(objects: dict[str, Any], outputs: set[str], is_alone: bool) -> bool:
    """The fields of one row can be objects too. But keyed rows have their output under one name."""
    kinds = Counter(
        ""
        if is_reply(row)
        else min(normal(k) for k, v in row.items() if normal(k) in outputs or _is_output(k, v))
        for row in objects.values()
        if _is_row(row, outputs)
    )
    return max(kinds.values(), default=0) >= (1 if is_alone and len(objects) == 1 else 2)


def _one_level_down(data: dict[str, Any]) -> list[tuple[str, list[Any]]]:
    """Return the row in an object such as {"id": 1, "data": {...}}, with that object's values."""
    whole = [value for key, value in data.items() if _is_whole(value)]
    plain = {key: value for key, value in data.items() if not isinstance(value, dict | list)}
    return [("", [plain | whole[0]])] if len(whole) == 1 else []


def _with_id(row: dict[str, Any], key: str) -> dict[str, Any]:
    has_id = any(normal(name) in NAMES["id"] for name in row)
    # Some tools key their rows by the whole question.
    if len(key.split()) > 3 or key.endswith("?"):
        return row if _has_question(row) else {"question": key} | row
    is_id = 0 < len(key) <= _LONGEST_ID and normal(key) not in _LISTS
    return {"id": key} | row if is_id and not has_id else row
