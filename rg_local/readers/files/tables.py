"""Streams the rows of a CSV or TSV file, as spreadsheets and people save them."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

from rg_local.readers.fields import normal
from rg_local.readers.files.text import UNDECODABLE, WRONG_ENCODING
from rg_local.readers.roles.words import is_role_name
from rg_local.readers.rows import MAX_ROW, TOO_LARGE, BrokenRow, InputRow, Rows

DELIMITERS = ",;\t|"
ROWS_ABOVE_HEADER = 30


@dataclass(frozen=True)
class Header:
    """Where a table's header row is, and which delimiter the table uses."""

    delimiter: str
    row: int
    known: int
    """How many of the header's cells are column names that we recognise."""


def find_header(beginning: str, known_names: set[str], is_table: bool) -> Header:
    """Find the delimiter and the row that give the most known column names."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))
    best = Header(",", 0, 0)
    for delimiter in DELIMITERS:
        records = csv.reader(io.StringIO(beginning), delimiter=delimiter, skipinitialspace=True)
        for row, cells in enumerate(islice(records, ROWS_ABOVE_HEADER + 1)):
            known = count_known(cells, known_names, is_table)
            if known > best.known:
                best = Header(delimiter, row, known)
    return best


def count_known(cells: list[str], known_names: set[str], is_table: bool = True) -> int:
    """Count the cells of a row that are column names that we recognise.

    Unless the file is sure to be a table, a name's words do not count, since prose has them too.
    """
    names = {normal(cell) for cell in cells} & known_names
    if is_table and sum(bool(cell.strip()) for cell in cells) > 1:  # A title has one cell.
        names |= {normal(cell) for cell in cells if is_role_name(cell)}
    # A title such as "Model, qwq, Condition, base" must not outweigh the real header.
    return len(names) if names - {"model", "condition"} else 0


def table_rows(file: TextIO, header: Header) -> Rows:
    """Yield the rows of a delimited text file."""
    return rows_below_header(islice(_records(file, header.delimiter), header.row, None))


def rows_below_header(records: Iterator[tuple[str, list[str] | str]]) -> Rows:
    """Take the first record as the header, and skip blank rows and repeats of it."""
    place, names = next(records, ("line 1", []))
    if isinstance(names, str):
        yield BrokenRow(place, names)
        return
    names = [name.strip() for name in names]
    while names and not names[-1]:
        names.pop()
    named = [normal(name) for name in names if name]
    if repeated := [name for name in named if named.count(name) > 1]:
        yield BrokenRow(place, f"two columns are named {repeated[0]!r}; rename one")
        return

    for place, cells in records:
        if isinstance(cells, str):
            yield BrokenRow(place, cells)
        elif not "".join(cells).strip() or [cell.strip() for cell in cells[: len(names)]] == names:
            continue
        elif len(cells) < len(names) or "".join(cells[len(names) :]).strip():
            problem = f"the row has {len(cells)} cells and the header has {len(names)}"
            yield BrokenRow(place, f"{problem}; text with delimiters or line ends needs quotes")
        else:
            pairs = zip(names, cells, strict=False)
            yield InputRow(
                place, {name: cell if cell.strip() else None for name, cell in pairs if name}
            )


def _records(file: TextIO, delimiter: str) -> Iterator[tuple[str, list[str] | str]]:
    """Yield each record's line number, with its cells or else an error message."""
    lines = iter(lambda: file.readline(MAX_ROW + 1), "")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        place = f"line {reader.line_num + 1}"
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error):
                # We are inside a cell, with no way to tell where the next row begins.
                yield place, f"{TOO_LARGE}, or a quote is never closed; the rest cannot be read"
                return
            yield place, f"a quote is misplaced or never closed, up to line {reader.line_num}"
        else:
            if sum(map(len, cells)) > MAX_ROW:
                yield place, TOO_LARGE
            else:
                yield place, WRONG_ENCODING if any(UNDECODABLE in c for c in cells) else cells
