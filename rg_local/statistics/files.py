"""Writes the statistics into a folder: one table and a few figures, or on request everything."""

from collections.abc import Iterator
from pathlib import Path

from rg_local.statistics import formats
from rg_local.statistics.main_table import main_table
from rg_local.statistics.results import Stats
from rg_local.statistics.tables import rates, table_one
from rg_local.util.files import replacing, writing

TESTS_FILE, STOPPING_FILE = "tests.csv", "stopping.csv"
EXCEL_UTF8 = "utf-8-sig"
"""It has a byte-order mark, by which Excel recognises UTF-8."""


def save(found: Stats, folder: Path, everything: bool = False) -> None:
    """Write the files, and delete those of an earlier call that would pass for these results."""
    from rg_local.statistics.figures.draw import CAPTIONS
    from rg_local.util.plotting import FORMATS

    files = dict(_files(found, everything))
    figures = (f"figure-{name}.{kind}" for name in CAPTIONS for kind in FORMATS)
    with writing(folder / "stats.json"):
        for stale in {TESTS_FILE, STOPPING_FILE, *figures} - files.keys():
            (folder / stale).unlink(missing_ok=True)
    for name, data in files.items():
        with replacing(folder / name) as file:
            file.write(data)


def _files(found: Stats, everything: bool) -> Iterator[tuple[str, bytes]]:
    from rg_local.statistics.figures.draw import CAPTIONS, draw_all, main_figures
    from rg_local.util.plotting import FORMATS

    tables = [main_table(found)]
    if everything or found.is_study:
        tables = [table_one(found), *tables, rates(found)]
    yield "stats.json", found.model_dump_json(indent=2).encode()
    yield "stats.md", f"{formats.as_markdown(found)}\n".encode()
    yield "table1.csv", formats.as_csv(found).encode(EXCEL_UTF8)
    yield "table1.tex", formats.as_latex(found, tables).encode()
    if everything:
        yield TESTS_FILE, formats.tests_as_csv(found).encode(EXCEL_UTF8)
    if everything and found.stopping:
        yield STOPPING_FILE, formats.stopping_as_csv(found).encode(EXCEL_UTF8)
    names, kinds = (
        (list(CAPTIONS), FORMATS) if everything else (main_figures(found), ("pdf", "png"))
    )
    for name, kind, data in draw_all(found, kinds, names):
        yield f"figure-{name}.{kind}", data
