"""What the logs of a run's latest submission say."""

import os
import re
from collections import defaultdict
from pathlib import Path

from rg_local.util.errors import one_line

FOLDER = "slurm"
STOPPED = "This task stopped with exit code "
"""Begins the line that a task writes last, if it fails."""
TAIL = 8192


def slurm_notes(run: Path) -> list[str]:
    """Return notes for `status`: where the latest logs are, and why any tasks stopped."""
    latest = max((path for path in (run / FOLDER).glob("*") if path.is_dir()), default=None)
    if latest is None:
        return []
    failed = defaultdict(list)
    for log in sorted(latest.glob("*/[!.]*_log.out")):
        with log.open("rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - TAIL))
            last = file.read().decode(errors="replace").rpartition("Starting with JobEnv")[2]
        if STOPPED in last:
            errors = re.findall(r"^error: (.*)", last, re.M) or re.findall(f"{STOPPED}.*", last)
            failed[one_line(errors[-1])].append(log)
    notes = [f"Slurm's logs are in {latest}"]
    for reason, logs in failed.items():
        notes.append(
            f"Tasks that stopped: {len(logs)}, such as {logs[0].relative_to(latest)}. {reason}"
        )
    if failed:
        notes.append("The stages after them will not start. Once that is mended, submit again.")
    return notes
