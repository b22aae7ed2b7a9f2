"""`rg-local report`, and the report with which other commands end."""

import argparse
import logging
import shlex
from pathlib import Path

from rg_local.cli.flags import add_counting, add_no_text, add_run, read_run
from rg_local.reports.report import TRACES_PER_FILE, report, write_report
from rg_local.reports.stamp import Stamp
from rg_local.results.run import Run
from rg_local.results.summary import LABEL_WIDTH
from rg_local.statistics.results import Stats
from rg_local.statistics.stats import stats
from rg_local.util.errors import RgLocalError

log = logging.getLogger(__name__)

HELP = "Write one HTML file in which to read a run. It needs no network."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `rg-local report`."""
    add_run(parser)
    add = parser.add_argument
    add(
        "--out", type=Path, metavar="FILE", help="Default: RUN/report.html, or report-no-text.html."
    )
    add(
        "--traces-per-file",
        type=int,
        default=TRACES_PER_FILE,
        metavar="N",
        help=f"A larger run gets several linked files. Default: {TRACES_PER_FILE}.",
    )
    add(
        "--by",
        action="append",
        default=[],
        metavar="COLUMN",
        help="Make the overview's groups by this column. Default: the model and the condition.",
    )
    add_no_text(parser)
    add_counting(parser)


def run(arguments: argparse.Namespace) -> int:
    """Write a run's HTML report and print its path."""
    path = report(
        read_run(arguments),
        arguments.out,
        text=not arguments.no_text,
        traces_per_file=arguments.traces_per_file,
        tokenizer=arguments.tokenizer,
        include_truncated=arguments.include_truncated,
        by=arguments.by,
    )
    print(path)
    return 0


def add_no_report(parser: argparse.ArgumentParser) -> None:
    """Add --no-report to a command that ends by writing the report."""
    parser.add_argument("--no-report", action="store_true", help="Do not write RUN/report.html.")


def closing_report(run: Run, found: Stats | None = None, include_truncated: bool = False) -> None:
    """Write the report at the end of a command, unless it is up to date.

    The results are saved by now, so a report that cannot be written is only a warning.
    """
    if len(run) > TRACES_PER_FILE:
        # It would take minutes, on a GPU's time and after every resume.
        log.info(
            "For the report of so large a run: rg-local report %s", shlex.quote(str(run.folder))
        )
        return
    stamp = Stamp(run, include_truncated)
    try:
        # It takes far longer than a resume that finds nothing to do.
        if not stamp.is_current():
            write_report(run, found or stats(run, include_truncated=include_truncated))
            stamp.save()
    except RgLocalError as error:
        log.warning("There is no report. %s", error)
    else:
        is_below = stamp.report.is_relative_to(here := Path.cwd())
        path = stamp.report.relative_to(here) if is_below else stamp.report
        print(f"{'Report':<{LABEL_WIDTH}}{path}")
