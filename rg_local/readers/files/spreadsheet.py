"""Streams the rows of an Excel workbook."""

import warnings
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, BinaryIO

from rg_local.readers.files import tables
from rg_local.readers.read_log import ReadLog
from rg_local.readers.rows import InputRow, Rows
from rg_local.util.errors import TraceError, one_line

WORKBOOK = "xl/workbook.xml"
"""The member by which a zip archive is known to be a workbook."""
LONGEST_CELL = 32767


def workbook_rows(file: BinaryIO, known_names: set[str], read_log: ReadLog) -> Rows:
    """Yield the rows of each sheet that has a header with known column names."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # Of styles that it does not support.
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = []
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # Some programs write a wrong size, which would hide rows.
            top = [
                cells for _, cells in islice(_records(sheet, read_log), tables.ROWS_ABOVE_HEADER)
            ]
            counts = [tables.count_known(cells, known_names) for cells in top]
            sheets += [(sheet, counts.index(max(counts)), max(counts))] if top else []
        chosen = [(sheet, header, known) for sheet, header, known in sheets if known] or sheets[:1]
        if len(chosen) < len(sheets):
            read_log.warn("A sheet with no known column names is passed over")
        if len(chosen) > 1 and "sheet" not in known_names:
            read_log.caution(
                "The rows of several sheets are read as one file. If the sheets are models or "
                "conditions, give --field model=sheet or --field condition=sheet"
            )
        for sheet, header, _ in chosen:
            if header:
                read_log.warn("Lines above the header were passed over")
            records = islice(_records(sheet, read_log), header, None)
            for row in tables.rows_below_header(_filled(records)):
                if isinstance(row, InputRow) and isinstance(row.data, dict) and len(chosen) > 1:
                    row = InputRow(row.place, {"sheet": sheet.title} | row.data)
                yield row
    # openpyxl passes on whatever its XML parser raises.
    except (SyntaxError, KeyError, ValueError, TypeError) as error:
        raise TraceError(f"the workbook is damaged ({one_line(error)})") from None


def _records(sheet: Any, read_log: ReadLog) -> Iterator[tuple[str, list[str]]]:
    from openpyxl.utils.escape import unescape

    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = ["" if value is None else str(value) for value in values]
        if any(len(cell) == LONGEST_CELL for cell in cells):
            read_log.caution(
                f"Some cells have {LONGEST_CELL:,} characters, Excel's limit, so their text has "
                "lost its end. Use the file that the workbook was made from"
            )
        yield f"sheet {sheet.title}, row {number}", list(map(unescape, cells))


def _filled(records: Iterator[tuple[str, list[str]]]) -> Iterator[tuple[str, list[str]]]:
    """Give each row the header's width. A workbook leaves out the empty cells that end a row."""
    header = next(records)
    for place, cells in chain([header], records):
        yield place, cells + [""] * (len(header[1]) - len(cells))
