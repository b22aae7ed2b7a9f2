"""`rg-local stats`"""

import argparse
import logging
from pathlib import Path

from rg_local.cli.flags import add_counting, add_run, add_where, read_run
from rg_local.statistics.files import save
from rg_local.statistics.formats import as_markdown
from rg_local.statistics.stats import stats
from rg_local.util.errors import RgLocalError

log = logging.getLogger(__name__)

HELP = "Compare groups of traces, and test what goes with correctness beyond length."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `rg-local stats`."""
    add_run(parser)
    add = parser.add_argument
    add("--json", action="store_true", help="Print all results as one JSON object.")
    add("--all", action="store_true", help="Print every table, and write every table and figure.")
    add("--out", type=Path, metavar="FOLDER", help="For tables and figures. Default: RUN/stats.")
    add("--model", action="append", default=[], help="Take only this model. Repeat for several.")
    add("--condition", action="append", default=[], help="The same for conditions.")
    add(
        "--by",
        action="append",
        default=[],
        metavar="COLUMN",
        help="Group by this column, such as a metadata field. Default: model and condition.",
    )
    add("--baseline", metavar="VALUE", help="The value that the other groups are compared with.")
    add(
        "--measure",
        action="append",
        default=[],
        metavar="NAME",
        help="A measure to show, or a numeric metadata column to test. Repeat for several.",
    )
    add_where(parser)
    add_counting(parser)
    add("--draws", type=int, default=2000, metavar="N", help="Bootstrap draws. Default: 2000.")
    add("--seed", type=int, default=0, metavar="S", help="For draws and folds. Default: 0.")


def run(arguments: argparse.Namespace) -> int:
    """Print a run's statistics, and save their tables and figures."""
    found = stats(
        read_run(arguments),
        models=arguments.model,
        conditions=arguments.condition,
        tokenizer=arguments.tokenizer,
        include_truncated=arguments.include_truncated,
        draws=arguments.draws,
        seed=arguments.seed,
        measures=arguments.measure,
        by=arguments.by,
        baseline=arguments.baseline,
        where=arguments.where,
    )
    text = as_markdown(found) if arguments.all else found
    print(found.model_dump_json() if arguments.json else text, flush=True)
    folder = (arguments.out or Path(arguments.folder, "stats")).expanduser()
    try:
        save(found, folder, arguments.all)
    except RgLocalError as error:
        if arguments.out:
            raise
        # Such as a colleague's run folder, which can be read and not written.
        log.warning("%s To write the tables and figures elsewhere, give --out.", error)
    else:
        if arguments.json or arguments.all:
            log.info("The tables and figures are in %s", folder)
        else:
            print_files(folder)
    return 0


def print_files(folder: Path) -> None:
    """End a screen of statistics by saying where the rest is."""
    print(f"\nThe table and the figures are in {folder}")
    print("There, stats.md has all findings and tables, and stats.json every test.")
