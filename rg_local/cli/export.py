"""`rg-local export`"""

import argparse
import codecs
import logging
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rg_local.cli.flags import add_no_text, add_run, read_run
from rg_local.exports.files import GRAPH_FORMATS, RUN_FORMATS, graph_as, write_graphs, write_run
from rg_local.results.result import Result, without_text
from rg_local.results.tables import COLUMNS
from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.files import replacing

log = logging.getLogger(__name__)

HELP = "Write a run's graphs and metrics, in input order, as tables, networks or pictures."


def add_arguments(parser: argparse.ArgumentParser) -> None:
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
    add("--table", choices=COLUMNS, help="The rows of csv and parquet. Default: traces.")
    add("--id", action="append", default=[], help="Take only this trace. Repeat it for several.")
    add("--details", action="store_true", help="Add candidates, votes, W, A and windows to jsonl.")
    add_no_text(parser)


def run(arguments: argparse.Namespace) -> int:
    _settle_output(arguments)
    if arguments.details and arguments.format != "jsonl":
        raise RgLocalError("--details is for --format jsonl.")
    if arguments.table and arguments.format not in ("csv", "parquet"):
        raise RgLocalError("--table is for --format csv or parquet.")
    source, wanted = read_run(arguments), set(arguments.id)
    if unknown := wanted and wanted - {result.id for result in source}:
        raise RgLocalError(f"No trace has the id {one_line(min(unknown))}. The export lists them.")
    statuses: Counter[str] = Counter()

    def results() -> Iterator[Result]:
        for result in source:
            if not wanted or result.id in wanted:
                statuses[result.status] += 1
                yield without_text(result) if arguments.no_text else result

    (_export_run if arguments.format in RUN_FORMATS else _export_graphs)(results(), arguments)
    if statuses["failed"] or statuses["pending"]:
        log.warning(
            "%d traces failed and %d are pending. Run analyze again to finish them.",
            statuses["failed"],
            statuses["pending"],
        )
    for caution in source.cautions():
        log.warning("%s", caution)
    return 0


def _settle_output(arguments: argparse.Namespace) -> None:
    if arguments.out == "/dev/stdout":
        arguments.out = "-"
    out = Path(arguments.out or "-").expanduser()
    ending = out.suffix.lower()[1:]
    ending = ending if ending in RUN_FORMATS + GRAPH_FORMATS and not out.is_dir() else ""
    arguments.format = arguments.format or ending or "jsonl"
    if ending not in ("", arguments.format):
        raise RgLocalError(f"--out ends in .{ending}, but the format is {arguments.format}.")
    if out.is_dir() and arguments.format in RUN_FORMATS:
        raise RgLocalError(f"{out} is a folder. For {arguments.format}, give a file as --out.")


def _default_folder(arguments: argparse.Namespace) -> Path:
    return Path(arguments.folder, "export-no-text" if arguments.no_text else "export")


def _export_run(results: Iterator[Result], arguments: argparse.Namespace) -> None:
    kind, table = arguments.format, arguments.table or "traces"
    default = _default_folder(arguments) / f"{table}.parquet" if kind == "parquet" else "-"
    if (out := arguments.out or default) == "-":
        write_run(results, sys.stdout.buffer, kind, table, arguments.details)
        return
    with replacing(Path(out).expanduser()) as file:
        if kind == "csv":
            file.write(codecs.BOM_UTF8)  # By which Excel knows the encoding.
        write_run(results, file, kind, table, arguments.details)
    print(out)


def _export_graphs(results: Iterator[Result], arguments: argparse.Namespace) -> None:
    kind = arguments.format
    out = Path(arguments.out or _default_folder(arguments) / kind).expanduser()
    if arguments.out != "-" and (out.suffix.lower() != f".{kind}" or out.is_dir()):
        if not (count := write_graphs(results, out, kind)):
            raise RgLocalError("None of these traces has a graph. The jsonl export says why.")
        log.info("Graphs written: %d", count)
        if others := len(list(out.glob(f"*.{kind}"))) - count:
            log.warning("%s also holds files from an earlier export: %d.", out, others)
        print(out)
        return
    graphs = ((result, result.graph) for result in results if result.graph)
    only = next(graphs, None)
    if only is None or next(graphs, None):
        raise RgLocalError(
            f"One {kind} file holds one graph. Pick a trace that has one with --id, "
            "or give a folder as --out."
        )
    if arguments.out == "-":
        sys.stdout.buffer.write(graph_as(*only, kind))
    else:
        with replacing(out) as file:
            file.write(graph_as(*only, kind))
        print(out)
