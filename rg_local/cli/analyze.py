"""`rg-local analyze`"""

import argparse
import logging
import math
import shlex
from functools import partial
from pathlib import Path

from rg_local.cli.flags import add_settings, add_shard, read_settings
from rg_local.cli.report import add_no_report, closing_report
from rg_local.cli.speed_flags import add_speed, read_speed
from rg_local.config.settings import Settings
from rg_local.judges.loaded import JudgeChoice
from rg_local.pipeline.analyze import Job, overlap_of, run_job
from rg_local.pipeline.estimate import Speed, TraceSample, describe_judging
from rg_local.results.summary import LABEL_WIDTH
from rg_local.store.store import is_run_folder
from rg_local.util.errors import RgLocalError

log = logging.getLogger(__name__)

HELP = "Make a reasoning graph of every trace. The same command resumes."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `rg-local analyze`."""
    add_work(parser, needs_out=False)
    parser.add_argument(
        "--dry-run", action="store_true", help="Estimate the judge's requests, tokens and hours."
    )
    add_speed(parser)
    add_shard(parser)


def add_work(parser: argparse.ArgumentParser, needs_out: bool = True) -> None:
    """Declare the arguments that `analyze` shares with `submit analyze`."""
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="Files, folders, hf:DATASET, or -. A run folder alone gets what needs no judge.",
    )
    add("--out", required=needs_out, type=Path, metavar="RUN", help="The run folder.")
    add("--name", help="A name by which to read this analysis later.")
    add("--limit", type=int, metavar="N", help="Take only the first N traces.")
    add("--add", action="store_true", help="Count an input beside an earlier one that it overlaps.")
    add("--replace", action="store_true", help="Drop the earlier inputs that an input overlaps.")
    add("--include-truncated", action="store_true", help="Count cut-off traces in the means.")
    add_no_report(parser)
    add_settings(parser, Settings.model_fields)


def run(arguments: argparse.Namespace) -> int:
    """Analyse the inputs, print a summary and write the report. Returns 1 if any work failed."""
    speed = read_speed(arguments)
    if arguments.dry_run:
        return _dry_run(arguments, speed)
    if arguments.out is None and not is_run_folder(arguments.inputs[0]):
        raise RgLocalError("Give a run folder with --out, or --dry-run.")
    overlap = overlap_of(arguments.add, arguments.replace)
    job = Job(arguments.name, arguments.limit, arguments.shard, overlap=overlap)
    choice = JudgeChoice(read_settings(arguments))
    results, is_complete = run_job(arguments.inputs, arguments.out, job, choice)
    folder = shlex.quote(str(arguments.out or arguments.inputs[0]))
    summary = results.summary(include_truncated=arguments.include_truncated)
    for caution in results.cautions_across_inputs:
        log.warning("%s", caution)
    print(summary)
    print(f"{'Groups and tests':<{LABEL_WIDTH}}rg-local stats {folder}")
    print(f"{'The graphs':<{LABEL_WIDTH}}rg-local export {folder}", flush=True)
    # A shard writes no report, since the other shards are still adding to the run.
    if job.shard and job.shard[1] > 1:
        log.info("When all shards are done: rg-local report %s", folder)
    elif not arguments.no_report:
        closing_report(results, include_truncated=arguments.include_truncated)
    if summary.failed:
        log.info("The export gives each failure's reason. The same command retries them.")
    return 0 if is_complete else 1


def _dry_run(arguments: argparse.Namespace, speed: Speed) -> int:
    choice = JudgeChoice(read_settings(arguments))
    job = Job(limit=arguments.limit, shard=arguments.shard)
    workload = TraceSample.of_inputs(arguments.inputs, choice.settings, job.limit)
    if job.shard:
        workload = workload.repeated_to(math.ceil(workload.traces / job.shard[1]))
    print(choice.run(partial(describe_judging, workload, speed)))
    return 0
