"""`rg-local study`"""

import argparse
import logging
from pathlib import Path
from typing import Any, get_args

from rg_local.cli.flags import add_shard
from rg_local.cli.report import add_no_report, closing_report
from rg_local.cli.speed_flags import add_speed, read_speed
from rg_local.cli.stats import print_files
from rg_local.config.offline import disable_telemetry
from rg_local.statistics.stats import stats
from rg_local.studies.dry_run import describe
from rg_local.studies.loading import PRESETS, load_config
from rg_local.studies.study import Scope, StudyPhase, run_study
from rg_local.util.concurrency import run_blocking
from rg_local.util.errors import RgLocalError

log = logging.getLogger(__name__)

HELP = "Have target models solve problems under each prompt style, then judge and compare them."

CONFIG_HELP = f"A YAML or TOML file, or a preset: {', '.join(PRESETS)}."

_KEYS = ("dataset", "exemplars", "borrowed_traces", "limit", "targets", "judge", "seed", "name")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `rg-local study`."""
    add = parser.add_argument
    add("config", metavar="CONFIG", help=CONFIG_HELP)
    add("--out", type=Path, metavar="RUN", help="The run folder. The same command resumes.")
    add("--dry-run", action="store_true", help="Show the grid, some prompts and the cost.")
    add_speed(parser)
    add(
        "--stage",
        choices=get_args(StudyPhase),
        default="all",
        help="Only prepare the questions and exemplars, generate, judge or probe. Default: all.",
    )
    add_shard(parser)
    add(
        "--only-target",
        type=int,
        metavar="I",
        help="Generate or probe for target I alone, counting from 0.",
    )
    add_no_report(parser)
    add_overrides(parser)


def add_overrides(parser: argparse.ArgumentParser) -> None:
    """Add the flags that replace keys of a study's config."""
    add = parser.add_argument_group("In place of the config's own").add_argument
    add("--dataset", metavar="SOURCE", help="The problems: a known name, a file or hf:DATASET.")
    add("--exemplars", metavar="SOURCE", help="The problems that exemplars are taken from.")
    add("--borrowed-traces", metavar="FILE", help="Another model's traces, for the exemplars.")
    add("--limit", type=int, metavar="N", help="Take only the first N problems.")
    add("--target", dest="targets", action="append", metavar="SPEC", help="Repeat it for several.")
    add("--judge", metavar="SPEC", help="As for analyze.")
    add("--seed", type=int, metavar="S", help="For the exemplars and the targets' sampling.")
    add("--name", help="A name by which to read this analysis later.")


def read_overrides(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the config keys that the flags of `add_overrides` set."""
    return {key: value for key in _KEYS if (value := getattr(arguments, key)) is not None}


def run(arguments: argparse.Namespace) -> int:
    """Run or preview a study, and print its statistics once it is judged.

    Returns 1 if any of the work failed.
    """
    config = load_config(arguments.config, read_overrides(arguments))
    speed = read_speed(arguments)
    if arguments.dry_run:
        disable_telemetry()
        print(run_blocking(describe(config, speed)))
        return 0
    if arguments.out is None:
        raise RgLocalError("Give a run folder with --out, or --dry-run.")
    scope = Scope(arguments.stage, arguments.shard, arguments.only_target)
    outcome = run_study(config, arguments.out, scope, True)
    if scope.stage == "prepare":
        log.info("The questions and the exemplars are chosen. The shards can start.")
    elif (scope.shard and scope.shard[1] > 1) or scope.target is not None:
        state = "done" if outcome.complete else "done, but for the failures above"
        log.info("This part is %s. After the last, run the command once more as a whole.", state)
    elif outcome.run is None:
        log.info("The traces are saved. To judge them, run this again with --stage judge.")
    else:
        folder = arguments.out.expanduser() / "stats"
        found = stats(outcome.run, out=folder)
        print(found, flush=True)
        print_files(folder)
        if not arguments.no_report:
            closing_report(outcome.run, found)
    return 0 if outcome.complete else 1
