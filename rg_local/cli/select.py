"""`rg-local select`"""

import argparse
import sys

from rg_local.cli.flags import add_run, add_where, read_run
from rg_local.cli.target_flags import add_target_options, flag_of, named_target, read_target_options
from rg_local.config.probing import QUESTION, ProbeConfig
from rg_local.pipeline.select import FORMATS, select
from rg_local.util.errors import RgLocalError
from rg_local.util.files import STDOUT

HELP = "Keep the best traces by a measure, and make shorter training data of them."

_PASSED_ON = (
    *("by", "lowest", "per_problem", "share", "where", "format", "include_truncated", "seed"),
    *("for_model", "include_wrong", "cut", "keep_checking", "prompt"),
)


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
    add("--format", choices=FORMATS, help="Default: original, or messages with --cut or --for.")
    add("--out", metavar="FILE", help="For the JSONL. Default: standard output.")
    add("--json", action="store_true", help="With --out: print the evaluation as JSON.")
    add("--include-truncated", action="store_true", help="Let cut-off and looping traces be kept.")
    add("--seed", type=int, default=0, metavar="S", help="For ties, folds and draws. Default: 0.")

    add = parser.add_argument_group("Training rows").add_argument
    add(
        "--for",
        dest="for_model",
        metavar="MODEL",
        help="The model to train, as a hub name or a folder. Rows keep their thinking under its "
        "chat template, and each is checked.",
    )
    add("--include-wrong", action="store_true", help="Let wrong and ungraded traces be kept.")
    add("--cut", action="store_true", help="End the thinking once it has reached its answer.")
    add(
        "--keep-checking",
        type=int,
        default=0,
        metavar="TOKENS",
        help="With --cut: keep at least this much thinking after the answer. Default: 0.",
    )
    add(
        "--target",
        action="append",
        type=named_target,
        metavar="[NAME=]SPEC",
        help="With --cut: the model that wrote the traces, which confirms each cut. As for probe.",
    )
    add(
        "--prompt",
        default=QUESTION,
        metavar="TEXT",
        help=ProbeConfig.model_fields["prompt"].description,
    )
    add_target_options(parser)


def run(arguments: argparse.Namespace) -> int:
    """Write the kept traces. The evaluation goes to standard error if they take standard output."""
    out = STDOUT if arguments.out in (None, "/dev/stdout") else arguments.out
    if arguments.json and out == STDOUT:
        raise RgLocalError("--json prints the evaluation, so give --out for the traces.")
    options = read_target_options(arguments)
    if options and not arguments.target:
        flag = flag_of(min(options)).removesuffix("s" * min(options).endswith("_args"))
        raise RgLocalError(f"{flag} is an option of the target, so give --target too.")
    targets = [target | options for target in arguments.target or ()]
    given = {name: getattr(arguments, name) for name in _PASSED_ON}
    found = select(read_run(arguments), out, target=targets or None, **given)
    where = (
        "" if out == STDOUT else f"\n\nThe rows are in {out}\nWith --json, all figures are printed."
    )
    text = found.model_dump_json() if arguments.json else f"{found}{where}"
    print(text, file=sys.stderr if out == STDOUT else sys.stdout)
    return 0
