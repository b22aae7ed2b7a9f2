"""`rg-local study`"""

import argparse
import logging
from pathlib import Path

from rg_local.cli.report import add_no_report, closing_report
from rg_local.errors import RgLocalError
from rg_local.offline import disable_telemetry
from rg_local.statistics.stats import stats
from rg_local.studies.dry_run import describe
from rg_local.studies.loading import PRESETS, load_config
from rg_local.studies.study import conduct
from rg_local.tasks import run_blocking

log = logging.getLogger(__name__)

HELP = "Have target models solve problems under each prompt style, then judge and compare them."

_KEYS = ("dataset", "exemplars", "borrowed_traces", "limit", "targets", "judge", "seed", "name")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", metavar="CONFIG", help=f"A YAML or TOML file, or a preset: {', '.join(PRESETS)}.")
    add("--out", type=Path, metavar="RUN", help="The run folder. The same command resumes.")
    add("--dry-run", action="store_true", help="Show the grid, some prompts and a token estimate.")
    add(
        "--stage",
        choices=["all", "generate", "judge"],
        default="all",
        help="Only generate, or only judge what was generated. Default: all.",
    )
    add_no_report(parser)
    add = parser.add_argument_group("In place of the config's own").add_argument
    add("--dataset", metavar="SOURCE", help="The problems: a known name, a file or hf:DATASET.")
    add("--exemplars", metavar="SOURCE", help="The problems that exemplars are taken from.")
    add("--borrowed-traces", metavar="FILE", help="Another model's traces, for the exemplars.")
    add("--limit", type=int, metavar="N", help="Take only the first N problems.")
    add("--target", dest="targets", action="append", metavar="SPEC", help="Repeat it for several.")
    add("--judge", metavar="SPEC", help="As for analyze.")
    add("--seed", type=int, metavar="S", help="For the exemplars and the targets' sampling.")
    add("--name", help="A name by which to read this analysis later.")


def run(arguments: argparse.Namespace) -> int:
    given = {key: value for key in _KEYS if (value := getattr(arguments, key)) is not None}
    config = load_config(arguments.config, given)
    if arguments.dry_run:
        disable_telemetry()
        print(run_blocking(describe(config)))
        return 0
    if arguments.out is None:
        raise RgLocalError("Give a run folder with --out, or --dry-run.")
    outcome = conduct(config, arguments.out, arguments.stage, True)
    if outcome.run is None:
        log.info("The traces are saved. To judge them, run this again with --stage judge.")
    else:
        folder = arguments.out.expanduser() / "stats"
        print(found := stats(outcome.run, out=folder), end="\n\n", flush=True)
        log.info("The tables and figures are in %s", folder)
        if not arguments.no_report:
            closing_report(outcome.run, found)
    return 0 if outcome.complete else 1
