"""`rg-local status`"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from rg_local.results.status import PAUSE, StageStatus, Status, status
from rg_local.slurm.logs import slurm_notes
from rg_local.util.errors import one_line

HELP = "Show what is done, failed and remaining in each stage of a run, and the time left."

SHOWN_REASONS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `rg-local status`."""
    add = parser.add_argument
    add("folder", type=Path, metavar="RUN", help="The run folder.")
    add("--analysis", metavar="NAME", help="An analysis's name or id. Default: the latest.")
    add("--json", action="store_true", help="Print one JSON object.")


def run(arguments: argparse.Namespace) -> int:
    """Print the progress of each stage of a run, with notes from any Slurm logs."""
    found = status(arguments.folder, arguments.analysis)
    notes = [*found.notes, *slurm_notes(arguments.folder.expanduser())]
    found = found.model_copy(update={"notes": notes})
    print(found.model_dump_json() if arguments.json else "\n".join(_lines(found)).strip())
    return 0


def _lines(found: Status) -> Iterator[str]:
    if found.judge:
        yield f"Judge: {one_line(found.judge)} (analysis {one_line(found.analysis)})\n"
    if found.stages:
        width = max(len(_name(stage)) for stage in found.stages)
        yield f"{'Stage':<{width}} {'Done':>9} {'Failed':>9} {'Remaining':>9}   Time left"
        for stage in found.stages:
            counts = f"{stage.done:9,} {stage.failed:9,} {stage.remaining:9,}"
            left = "unknown" if stage.seconds_left is None else _duration(stage.seconds_left)
            if not stage.remaining:
                left = ""
            yield f"{_name(stage):<{width}} {counts}   {left}".rstrip()
    for stage in (stage for stage in found.stages if stage.reasons):
        yield f"\nFailed in {_name(stage)}:"
        shown = list(stage.reasons.items())[:SHOWN_REASONS]
        yield from (f"{count:9,}  {one_line(reason)}" for reason, count in shown)
        if others := stage.failed - sum(count for _, count in shown):
            yield f"{others:9,}  for other reasons, which --json lists"
    yield ""
    if found.skipped:
        yield f"{found.skipped:,} traces have no reasoning, and are skipped."
    if found.stages:
        yield _outlook(found)
    yield from found.notes


def _outlook(found: Status) -> str:
    if not any(stage.remaining for stage in found.stages):
        failed = any(stage.failed for stage in found.stages if stage.stage != "read")
        if failed:
            return "Nothing remains. The same command retries what failed."
        return "Nothing remains."
    if found.seconds_idle is None:
        return "There is no recent result from which to tell the pace."
    text = f"The latest result came {_duration(found.seconds_idle)} ago."
    if found.seconds_idle > PAUSE:
        text += " If the run has stopped, the same command resumes it."
    return text


def _name(stage: StageStatus) -> str:
    return f"{stage.stage} {one_line(stage.target, 60)}" if stage.target else stage.stage


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
