"""`rg-local export`"""

import argparse
from pathlib import Path

from rg_local.cli.flags import add_no_text, add_run, read_run
from rg_local.exports.export import export
from rg_local.exports.files import GRAPH_FORMATS, RUN_FORMATS
from rg_local.results.tables import TABLES
from rg_local.util.files import STDOUT

HELP = "Write a run's graphs and metrics, in input order, as tables, networks or pictures."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `rg-local export`."""
    add_run(parser)
    add = parser.add_argument
    add(
        "--format",
        choices=RUN_FORMATS + GRAPH_FORMATS,
        help="Default: the ending of --out, or jsonl.",
    )
    add(
        "--out",
        metavar="PATH",
        help="A file, - for standard output, or a folder for a file per graph. "
        "Default: standard output for jsonl and csv, and otherwise in RUN/export.",
    )
    add("--table", choices=TABLES, help="The rows of csv and parquet. Default: traces.")
    add("--id", action="append", default=[], help="Take only this trace. Repeat it for several.")
    add("--details", action="store_true", help="Add votes, W, A and each sentence's behaviour.")
    add("--with-text", action="store_true", help="Add the question, reasoning, answer and gold.")
    add_no_text(parser)


def run(arguments: argparse.Namespace) -> int:
    """Export a run, and print the path unless the export itself went to standard output."""
    out = arguments.out or None
    if out == "/dev/stdout" or (out is None and arguments.format in (None, "jsonl", "csv")):
        out = STDOUT
    source = read_run(arguments)
    path = export(
        source,
        out,
        format=arguments.format,
        table=arguments.table,
        ids=arguments.id or None,
        text=not arguments.no_text,
        details=arguments.details,
        with_text=arguments.with_text,
    )
    if out is None:
        # Relative to the run folder as the user wrote it.
        print(Path(arguments.folder) / path.relative_to(source.folder))
    elif out != STDOUT:
        print(path)
    return 0
