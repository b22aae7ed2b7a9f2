"""`rg-local select`"""

import argparse
import sys

from rg_local.cli.flags import add_run, add_where, read_run
from rg_local.selection.select import select
from rg_local.selection.writing import FORMATS
from rg_local.util.errors import RgLocalError
from rg_local.util.files import STDOUT

HELP = "Keep the best traces by a measure, as training data or in place of a majority vote."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `rg-local select`."""
    add_run(parser)
    add = parser.add_argument
    add(
        "--by",
        action="append",
        default=[],
        metavar="MEASURE",
        help="A measure or a numeric column. Several, or `score` for all measures, give a "
        "cross-validated score.",
    )
    add("--lowest", action="store_true", help="Keep the lowest values, not the highest.")
    add("--per-problem", type=int, metavar="K", help="Keep K traces of each problem. Default: 1.")
    add("--share", type=float, metavar="X", help="Keep this share of the run instead, as in 0.25.")
    add_where(parser)
    add("--format", choices=FORMATS, default="original", help="Default: the input rows.")
    add("--out", metavar="FILE", help="For the JSONL. Default: standard output.")
    add("--json", action="store_true", help="With --out: print the evaluation as JSON.")
    add("--include-truncated", action="store_true", help="Let cut-off and looping traces be kept.")
    add("--seed", type=int, default=0, metavar="S", help="For ties, folds and draws. Default: 0.")


def run(arguments: argparse.Namespace) -> int:
    """Write the kept traces. The evaluation goes to standard error if they take standard output."""
    out = STDOUT if arguments.out in (None, "/dev/stdout") else arguments.out
    if arguments.json and out == STDOUT:
        raise RgLocalError("--json prints the evaluation, so give --out for the traces.")
    names = ("by", "lowest", "per_problem", "share", "where", "format", "include_truncated", "seed")
    found = select(read_run(arguments), out, **{name: getattr(arguments, name) for name in names})
    text = found.model_dump_json() if arguments.json else str(found)
    print(text, file=sys.stderr if out == STDOUT else sys.stdout)
    return 0
