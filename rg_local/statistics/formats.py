"""The tables as Markdown, HTML, CSV and LaTeX."""

import io
import re
from collections.abc import Sequence
from typing import Any

from rg_local.statistics.groups import DEFAULT_COLUMNS
from rg_local.statistics.main_table import main_table
from rg_local.statistics.observations import CORE
from rg_local.statistics.results import Interval, Stats, Test
from rg_local.statistics.tables import Table, all_tables, provenance
from rg_local.statistics.wording import comparison_name
from rg_local.util import notebook
from rg_local.util.errors import one_line
from rg_local.util.safe_csv import write_csv

_OF_CELL = {"model", "condition", "style", "shots", "n", "problems", "ungraded", "missing"}
_SOURCE = {"judge", "analysis", "tau_pos", "tau_neg", "tokenizer", "include_truncated"}
_LATEX = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\N{EN DASH}": "--",
    # At the start of a row, these would be read as options of the line break before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


def as_markdown(stats: Stats) -> str:
    """Format all findings, cautions and tables as Markdown."""
    parts = [_markdown(provenance(stats))]
    for title, lines in (("Findings", stats.findings), ("Cautions", stats.cautions)):
        if lines:
            parts.append(f"## {title}\n\n" + "\n".join(f"- {_markdown(line)}" for line in lines))
    return "\n\n".join([*parts, *map(markdown_table, all_tables(stats))])


def as_html(stats: Stats) -> str:
    """Format the statistics for Jupyter, with all tables but the main one folded away."""

    def listed(title: str, lines: Sequence[str]) -> list[str]:
        return [notebook.heading(title), notebook.bullets(lines)] if lines else []

    def shown(table: Table) -> str:
        return notebook.table(table.header, table.rows) + notebook.paragraph(table.note)

    return notebook.section(
        [
            *listed("Findings", stats.findings),
            shown(main_table(stats)),
            notebook.paragraph(provenance(stats)),
            *listed("What to distrust", stats.cautions),
            *(notebook.folded(table.title, shown(table)) for table in all_tables(stats)),
        ]
    )


def _markdown(text: str) -> str:
    """Escape only what could act as markup, since the text is read in a terminal too."""
    return re.sub(
        r"[\\|`]|<(?=[a-zA-Z/!?])|(?<=\])\(|\*(?=[^\s,])|(?<!\w)_|&(?=#?\w+;)", r"\\\g<0>", text
    )


def markdown_table(table: Table) -> str:
    """Format one table as Markdown, with its columns aligned for a terminal."""
    from tabulate import tabulate

    rows = [[_markdown(cell) for cell in row] for row in (table.header, *table.rows)]
    alignment = ["left"] * table.labels + ["right"] * (len(table.header) - table.labels)
    text = tabulate(rows, tablefmt="pipe", colalign=alignment, disable_numparse=True)
    # The header goes in as a row, since tabulate would widen these wide tables to pad it.
    rule, header, *lines = text.splitlines()
    body = "\n".join([header, rule, *lines])
    return f"## {table.title}\n\n{body}\n\n{_markdown(table.note)}"


def as_csv(stats: Stats) -> str:
    """Format Table 1 and the rates as CSV, unrounded."""
    rows = []
    for cell in stats.table:
        row = cell.model_dump(include=_OF_CELL)
        row |= _interval_columns("accuracy", cell.accuracy)
        for name in CORE:
            row |= _interval_columns(name, cell.means[name])
        row["accuracy_at_least"], row["accuracy_at_most"] = cell.accuracy_bounds
        row |= {f"{name}_rate": rate for name, rate in cell.rates.items()}
        row |= stats.model_dump(include=_SOURCE)
        # Last, so that another measure moves no column, and replaces none.
        for name in stats.extra_measures:
            for column, value in _interval_columns(name, cell.means[name]).items():
                row[f"measure.{column}" if column in row else column] = value
        for name, level in cell.group.items():
            if name not in DEFAULT_COLUMNS:
                row[f"group.{name}" if name in row else name] = level
        rows.append(row)
    return _csv(rows)


def tests_as_csv(stats: Stats) -> str:
    """Format every test as a row of CSV, unrounded."""
    found: list[tuple[str, str, str, Test | None]] = [
        ("correctness", name, kind, getattr(association, kind))
        for name, association in stats.associations.items()
        for kind in ("unadjusted", "adjusted", "within_problem")
    ]
    for compared in stats.comparisons:
        for kind, tests in (("unadjusted", compared.differences), ("adjusted", compared.adjusted)):
            found += [(comparison_name(compared), name, kind, test) for name, test in tests.items()]
    return _csv(
        [
            {"comparison": what, "measure": name, "kind": kind}
            | test.model_dump(exclude={"retests"})
            for what, name, kind, test in found
            if test
        ]
    )


def stopping_as_csv(stats: Stats) -> str:
    """Format every stopping rule of every group as a row of CSV, unrounded."""
    return _csv(
        [
            {f"group.{name}": level for name, level in rule.group.items()}
            | {"rule": rule.rule, "value": rule.value}
            | _interval_columns("tokens_saved", rule.tokens_saved)
            | _interval_columns("accuracy_change", rule.accuracy_change)
            for rule in stats.stopping
        ]
    )


def _csv(rows: list[dict[str, Any]]) -> str:
    text = io.StringIO()
    write_csv(text, list(rows[0]), rows)
    return text.getvalue()


def _interval_columns(name: str, estimate: Interval) -> dict[str, float | None]:
    return {
        name: estimate.value,
        f"{name}_low": estimate.low,
        f"{name}_high": estimate.high,
        f"{name}_n": estimate.n,
    }


def as_latex(stats: Stats, tables: Sequence[Table]) -> str:
    """Format some tables as LaTeX, with the cautions as comments."""
    source = provenance(stats, with_id=False)
    written = [_latex_table(table, source) for table in tables]
    comments = [r"Needs \usepackage{adjustbox,booktabs}", f"Analysis {stats.analysis}"]
    comments += map(one_line, stats.cautions)
    return "\n".join([*(f"% {comment}" for comment in comments), *written])


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)


def _latex_table(table: Table, source: str) -> str:
    def stacked(cell: str) -> str:
        value, bracket, rest = cell.partition(" [")
        small = rf"\\{{\scriptsize {_latex('[' + rest)}}}"
        return rf"\shortstack[r]{{{_latex(value)}{small}}}" if bracket else _latex(cell)

    rows = [
        " & ".join([*map(_latex, row[: table.labels]), *map(stacked, row[table.labels :])]) + r" \\"
        for row in (table.header, *table.rows)
    ]
    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    return "\n".join(
        [
            r"\begin{table*}",
            r"\centering",
            r"\begin{adjustbox}{max width=\linewidth}",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            rows[0],
            r"\midrule",
            *rows[1:],
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{adjustbox}",
            rf"\caption{{{_latex(f'{table.title}. {table.note} {source}')}}}",
            "\\end{table*}\n",
        ]
    )
