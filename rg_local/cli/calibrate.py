"""`rg-local calibrate`"""

import argparse
from pathlib import Path

from rg_local.calibration.calibrate import calibrate_with
from rg_local.calibration.compare import compare
from rg_local.calibration.results import Calibration, Comparison
from rg_local.cli.flags import add_settings, read_settings
from rg_local.config.settings import ReadSettings, Settings
from rg_local.judges.loaded import JudgeChoice
from rg_local.runs.analysis import GRADE_SETTINGS
from rg_local.runs.run import open_run
from rg_local.util.errors import RgLocalError

HELP = "Score a judge against labelled links, or see how far the judges of two runs agree."

_SETTINGS = [
    name
    for name in Settings.model_fields
    if name not in {*ReadSettings.model_fields, *GRADE_SETTINGS, "regrade"}
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `rg-local calibrate`."""
    add = parser.add_argument
    add(
        "inputs",
        nargs="*",
        type=Path,
        metavar="LABELS | RUN RUN",
        help="A file of labelled traces, or two run folders. Default: a small shipped set.",
    )
    add("--analyses", nargs=2, metavar="NAME", help="The two runs' analyses. Default: the latest.")
    add("--json", action="store_true", help="Print one JSON object.")
    add_settings(parser, _SETTINGS)


def run(arguments: argparse.Namespace) -> int:
    """Score a judge against labels, or compare two runs. Returns 1 if judging a trace failed."""
    inputs = arguments.inputs
    result: Calibration | Comparison
    if len(inputs) == 2:
        if arguments.config or vars(arguments).keys() & _SETTINGS:
            raise RgLocalError("Two runs are compared as they are, so leave the settings out.")
        names = arguments.analyses or [None, None]
        result = compare(*(open_run(r, analysis=n) for r, n in zip(inputs, names, strict=True)))
    elif len(inputs) > 2 or arguments.analyses or any(path.is_dir() for path in inputs):
        raise RgLocalError("Give one file of labelled traces, or two run folders.")
    else:
        result = calibrate_with(
            inputs[0] if inputs else None, JudgeChoice(read_settings(arguments)), True
        )
    print(result.model_dump_json() if arguments.json else result)
    return 1 if isinstance(result, Calibration) and result.failed else 0
