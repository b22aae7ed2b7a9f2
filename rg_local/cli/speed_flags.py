"""The flags from which `--dry-run` takes the judge's speed."""

import argparse
from pathlib import Path

from rg_local.pipeline.estimate import Pilot, Speed
from rg_local.util.errors import RgLocalError


def add_speed(parser: argparse.ArgumentParser) -> None:
    """Add the flags from which a dry run takes the judge's speed."""
    add = parser.add_mutually_exclusive_group().add_argument
    add("--pilot", type=Path, metavar="RUN", help="For a dry run: take the pace of this run.")
    add(
        "--rates",
        nargs=2,
        type=float,
        metavar=("PREFILL", "DECODE"),
        help="For a dry run: the judge's tokens a second, over all requests, for each of the two.",
    )


def read_speed(arguments: argparse.Namespace) -> Speed:
    """Read the flags of `add_speed`."""
    if (arguments.pilot or arguments.rates) and not arguments.dry_run:
        raise RgLocalError("--pilot and --rates are for --dry-run.")
    if not all(rate > 0 for rate in arguments.rates or ()):
        raise RgLocalError("Both rates must be above 0.")
    return Speed(arguments.pilot and Pilot.read(arguments.pilot), arguments.rates)
