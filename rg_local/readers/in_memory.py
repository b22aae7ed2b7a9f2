"""Turns Python objects into rows: dicts, a pandas DataFrame, or a Hugging Face dataset."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from rg_local.config.settings import ReadSettings
from rg_local.readers.files import columnar
from rg_local.readers.rows import MAX_DEPTH, TOO_DEEP, BrokenRow, InputRow, Rows
from rg_local.util.errors import RgLocalError, TraceError, one_line

MODEL = "data"
"""The model's name for rows that give none. A file's traces would take the file's name."""

_FORMS = "Give a path, a list of paths, a list of dicts, a DataFrame or a Hugging Face Dataset."


@dataclass(frozen=True)
class InMemory:
    """An input that is a Python object. It can be read once."""

    kind: str
    rows: Rows

    def __str__(self) -> str:
        return f"The {self.kind}"


Input = str | InMemory


def as_inputs(given: Any, settings: ReadSettings) -> list[Input]:
    """Turn the first argument of `analyze` into a list of paths and in-memory inputs."""
    if _is_one_input(given):
        return [_as_input(given, settings)]
    if isinstance(given, Mapping):
        if all(isinstance(value, list | tuple | np.ndarray) for value in given.values()):
            raise RgLocalError(
                "A dict of lists could be columns or one row. For columns, give "
                "pandas.DataFrame(the_dict); for one row, give [the_dict]."
            )
        given = [given]
    if not isinstance(given, Iterable) or isinstance(given, bytes):
        raise RgLocalError(f"An object of type {type(given).__name__} is no input. {_FORMS}")
    items = iter(given)
    for first in items:
        items = chain([first], items)
        if _is_one_input(first):
            return [_as_input(item, settings) for item in items]
        if not isinstance(first, Mapping):
            raise RgLocalError(f"An item of type {type(first).__name__} is no row. {_FORMS}")
        return [InMemory("list of rows", _rows(items, settings.encoding))]
    return []


def _is_a(value: object, module: str, *classes: str) -> bool:
    # An instance can exist only if its library was imported, so we need not import it.
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, c) for c in classes))


def _is_dataset(value: object) -> bool:
    kinds = "Dataset", "DatasetDict", "IterableDataset", "IterableDatasetDict"
    return _is_a(value, "datasets", *kinds)


def _is_one_input(value: object) -> bool:
    is_path = isinstance(value, str | os.PathLike)
    return is_path or _is_a(value, "pandas", "DataFrame") or _is_dataset(value)


def _as_input(value: Any, settings: ReadSettings) -> Input:
    if isinstance(value, str | os.PathLike):
        return _checked_path(os.fspath(value))
    if _is_a(value, "pandas", "DataFrame"):
        return InMemory("DataFrame", _rows(_frame_records(value), settings.encoding))
    if _is_dataset(value):
        dataset = columnar.chosen_split(value, "The dataset", settings.split)
        return InMemory("dataset", _dataset_rows(dataset, settings.encoding))
    raise RgLocalError(f"Paths and rows cannot be mixed in one list. {_FORMS}")


def _dataset_rows(dataset: Any, encoding: str | None) -> Rows:
    """The rows that iterating over the dataset shows its user, but with no tensors in them."""
    shown = getattr(dataset, "format", {})  # A streamed dataset has none.
    if shown.get("type") == "custom":  # From with_transform, which Arrow's view would bypass.
        return _rows(dataset, encoding)
    if dataset.features is None:  # The rows of such a stream need not have the same fields.
        return _rows(dataset.with_format(None), encoding)
    if shown and not shown["output_all_columns"]:
        dataset = dataset.select_columns(shown["columns"])
    return columnar.loaded_dataset_rows(dataset, encoding)


def _checked_path(text: str) -> str:
    looks_like_a_trace = (
        "\n" in text or "<think>" in text or len(text) > 1000 or text.count(" ") > 5
    )
    # Not Path.exists, which raises for a name that is too long.
    if looks_like_a_trace and not os.path.exists(os.path.expanduser(text)):  # noqa: PTH110, PTH111
        raise RgLocalError(
            f"analyze takes a string for a path, and there is no file {one_line(text, 60)!r}. For "
            'the text of a trace, call rg_local.graph(text), or give [{"response": text}].'
        )
    return text


def _frame_records(frame: Any) -> Iterator[dict[Any, Any]]:
    # A named index is a column that was moved, as by set_index("id").
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(level=named) if named else frame
    if not frame.columns.is_unique:
        name = frame.columns[frame.columns.duplicated()][0]
        raise RgLocalError(f"The DataFrame has two columns named {name!r}. Rename or drop one.")
    columns = [_column_values(frame[name]) for name in frame.columns]
    return (dict(zip(frame.columns, row, strict=True)) for row in zip(*columns, strict=True))


def _column_values(column: Any) -> Any:
    # pandas turns whole numbers into floats if any is missing, which would make the id 7 "7.0".
    if column.dtype == "float64" and column.hasnans:
        column = column.convert_dtypes()
    return column.array


def _rows(items: Iterable[object], encoding: str | None) -> Rows:
    for number, item in enumerate(items):
        place = f"position {number}"
        try:
            yield InputRow(place, _plain(item, encoding))
        except TraceError as error:
            yield BrokenRow(place, str(error))


def _plain(value: Any, encoding: str | None, depth: int = 0) -> Any:
    """Convert a value to JSON types. Dates and other objects become text, as in a file."""
    if depth > MAX_DEPTH:
        raise TraceError(TOO_DEEP)
    if isinstance(value, np.floating):
        return float(str(value))  # Through text, so that a 32-bit 0.1 stays 0.1.
    if isinstance(value, np.integer | np.bool_ | np.str_):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item, encoding, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return [_plain(item, encoding, depth + 1) for item in value]
    if isinstance(value, bytes):
        try:
            return value.decode(encoding or "utf-8")
        except UnicodeDecodeError:
            raise TraceError(
                f"a field holds bytes that are not {encoding or 'UTF-8'}; "
                "give their `encoding`, or drop it"
            ) from None
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    if hasattr(value, "model_dump"):  # Such as a reply from an OpenAI-compatible client.
        return _plain(value.model_dump(), encoding, depth + 1)
    if hasattr(value, "tolist"):  # Such as a torch tensor.
        return _plain(value.tolist(), encoding, depth + 1)
    return str(value)
