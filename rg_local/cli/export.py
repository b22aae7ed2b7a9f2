"""`rg-local export`"""

import argparse
import json
import logging
from collections import Counter

from rg_local.runs.run import open_run

log = logging.getLogger(__name__)

HELP = "Print a run's graphs and metrics, one trace a line, in input order."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="RUN", help="The run folder.")
    add("--format", choices=["jsonl"], default="jsonl", help="Default: jsonl.")
    add("--analysis", metavar="NAME", help="An analysis's name or id. Default: the latest.")
    add("--tau-pos", type=float, metavar="X", help="Another threshold for support.")
    add("--tau-neg", type=float, metavar="X", help="Another threshold for contradiction.")
    add("--details", action="store_true", help="Add candidates, votes, W, A and windows.")


def run(arguments: argparse.Namespace) -> int:
    results = open_run(
        arguments.folder,
        analysis=arguments.analysis,
        tau_pos=arguments.tau_pos,
        tau_neg=arguments.tau_neg,
    )
    statuses: Counter[str] = Counter()
    for result in results:
        statuses[result.status] += 1
        print(json.dumps(result.to_dict(details=arguments.details)))
    if statuses["failed"] or statuses["pending"]:
        log.warning(
            "%d traces failed and %d are pending. Run analyze again to finish them.",
            statuses["failed"],
            statuses["pending"],
        )
    for caution in results.cautions():
        log.warning("%s", caution)
    return 0
