"""Writes CSV in which no spreadsheet can take a user's text for a formula."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

from rg_local.util.errors import printable

_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write a header and rows. Text that starts like a formula gets a leading apostrophe."""
    # All text is quoted, so that a spreadsheet set to split at semicolons finds no new cell.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
