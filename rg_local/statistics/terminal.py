"""The statistics on one screen of a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from rg_local.statistics.main_table import main_table
from rg_local.statistics.results import Stats
from rg_local.statistics.tables import Table, provenance
from rg_local.statistics.wording import group_name
from rg_local.util import screen
from rg_local.util.progress import counted

MOST_GROUPS = 12
LONGEST_NAME = 40
FEWEST_FINDINGS = 2
LINES_AFTER = 3
"""The command adds these, to say where the files are."""


def as_screen(stats: Stats) -> str:
    """Format the main findings, the main table and every caution.

    The findings take the room that is left, since a caution that is not read can cost more.
    """
    table = _table_lines(stats)
    cautions = screen.bullets("What to distrust", stats.cautions)
    room = screen.HEIGHT - LINES_AFTER - len(table) - len(cautions) - 2
    count = len(stats.findings)
    while count > FEWEST_FINDINGS and len(_findings(stats, count)) > room:
        count -= 1
    return screen.joined(_findings(stats, count), table, cautions)


def _findings(stats: Stats, count: int) -> list[str]:
    shown = [text for text in stats.findings if text in stats.by_priority[:count]]
    some = f" ({len(shown)} of {len(stats.findings)})" * (shown != stats.findings)
    return screen.bullets(f"Findings{some}", shown)


def _table_lines(stats: Stats) -> list[str]:
    table = main_table(stats)
    layouts = list(_layouts(table, [group_name(cell.group) for cell in stats.table[:MOST_GROUPS]]))
    fitting = [layout for layout in layouts if max(map(len, layout[0])) <= screen.WIDTH]
    lines, left_out = [*fitting, layouts[-1]][0]
    if len(table.rows) > MOST_GROUPS:
        left_out = [*left_out, counted(len(table.rows) - MOST_GROUPS, "more group")]
    rest = f" Not shown here: {', '.join(left_out)}." if left_out else ""
    return [*lines, *screen.paragraph(f"{table.note}{rest} {provenance(stats)}")]


def _layouts(table: Table, names: Sequence[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Yield ever narrower forms of the table, each with what it leaves out."""
    headings = table.header[table.labels :]
    cells = [row[table.labels :] for row in table.rows[: len(names)]]

    # A few groups fit side by side, with a row for each measure.
    columns = zip(headings, *cells, strict=True)
    yield screen.table(["", *(textwrap.fill(name, 22) for name in names)], columns), []

    def by_rows(shown: int, with_intervals: int) -> list[str]:
        texts = [
            [
                *row[:with_intervals],
                *(text.partition(" [")[0] for text in row[with_intervals:shown]),
            ]
            for row in cells
        ]
        widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
        header = [
            textwrap.fill(text, max(width, 12), break_long_words=False)
            for text, width in zip(headings, widths, strict=False)
        ]
        wrapped = (textwrap.fill(name, LONGEST_NAME) for name in names)
        return screen.table(
            ["", *header], ([n, *row] for n, row in zip(wrapped, texts, strict=True))
        )

    total = len(headings)
    yield by_rows(total, total), []
    for with_intervals in reversed(range(1, total)):
        yield by_rows(total, with_intervals), ["some intervals"]
    for shown in reversed(range(2, total)):
        yield by_rows(shown, 1), ["the intervals", counted(total - shown, "more measure")]
