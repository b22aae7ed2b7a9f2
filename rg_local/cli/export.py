"""`rg-local export`"""

import argparse
import json
import logging
from collections import Counter

from rg_local.cli.flags import add_run, read_run

log = logging.getLogger(__name__)

HELP = "Print a run's graphs and metrics, one trace a line, in input order."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run(parser)
    add = parser.add_argument
    add("--format", choices=["jsonl"], default="jsonl", help="Default: jsonl.")
    add("--details", action="store_true", help="Add candidates, votes, W, A and windows.")


def run(arguments: argparse.Namespace) -> int:
    results = read_run(arguments)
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
