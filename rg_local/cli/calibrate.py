"""`rg-local calibrate`"""

import argparse
from pathlib import Path

from rg_local.calibration.calibrate import calibrate_with
from rg_local.calibration.check import check_run
from rg_local.calibration.compare import compare
from rg_local.calibration.results import Calibration, Comparison
from rg_local.cli.flags import add_settings, read_settings
from rg_local.config.settings import ReadSettings, Settings
from rg_local.judges.check_record import JudgeCheck
from rg_local.judges.loaded import JudgeChoice
from rg_local.pipeline.keys import GRADE_SETTINGS
from rg_local.results.run import open_run
from rg_local.store.store import MARKER
from rg_local.util.errors import RgLocalError

HELP = "Score a judge against labels, check a run's judge, or compare two runs."

_SETTINGS = [
    name
    for name in Settings.model_fields
    if name not in {*ReadSettings.model_fields, *GRADE_SETTINGS, "regrade", "questions"}
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `rg-local calibrate`."""
    add = parser.add_argument
    add(
        "inputs",
        nargs="*",
        type=Path,
        metavar="LABELS | TRACES | RUN | RUN RUN",
        help="Labelled traces or a clone of ReasoningFlow; traces with no labels, for the "
        "control alone; one run, to check its judge; or two runs to compare. "
        "Default: a small shipped set of labels.",
    )
    add(
        "--out",
        type=Path,
        metavar="FOLDER",
        help="Keep the judge's work there, and resume from it.",
    )
    add("--beside", metavar="JUDGE", help="Also score attention or encoder on the same labels.")
    add("--analysis", metavar="NAME", help="One run's analysis. Default: the latest.")
    add("--analyses", nargs=2, metavar="NAME", help="The two runs' analyses. Default: the latest.")
    add("--json", action="store_true", help="Print one JSON object.")
    add_settings(parser, _SETTINGS)


def run(arguments: argparse.Namespace) -> int:
    """Score a judge against labels, check a run's, or compare two runs'.

    Returns 1 if judging a trace failed.
    """
    inputs = [path.expanduser() for path in arguments.inputs]
    is_run = len(inputs) == 1 and (inputs[0] / MARKER).is_file()
    if len(inputs) > 2:
        raise RgLocalError("Give one file or folder of labelled traces, or one or two run folders.")
    if (arguments.analyses and len(inputs) != 2) or (arguments.analysis and not is_run):
        raise RgLocalError("--analysis is for one run folder, and --analyses for two run folders.")
    has_settings = arguments.config or vars(arguments).keys() & _SETTINGS
    if (is_run or len(inputs) == 2) and (has_settings or arguments.out or arguments.beside):
        raise RgLocalError("A run is taken as it is, so leave the settings out.")
    result: Calibration | Comparison | JudgeCheck
    if len(inputs) == 2:
        names = arguments.analyses or [None, None]
        result = compare(*(open_run(r, analysis=n) for r, n in zip(inputs, names, strict=True)))
    elif is_run:
        result = check_run(open_run(inputs[0], analysis=arguments.analysis))
    else:
        choice, out = JudgeChoice(read_settings(arguments)), arguments.out
        labels = inputs[0] if inputs else None
        result = calibrate_with(labels, choice, True, out and out.expanduser(), arguments.beside)
    print(result.model_dump_json() if arguments.json else result)
    return 1 if isinstance(result, Calibration) and result.failed else 0
