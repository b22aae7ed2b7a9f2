"""`scripts/check-gpu`, which must leave a result for a bug report also when a part fails."""

import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "scripts" / "check-gpu"


def test_a_part_that_fails_leaves_its_error_and_the_other_part_still_runs(tmp_path):
    command = [sys.executable, SCRIPT, "--judge", "encoder"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    result = (tmp_path / "gpu-check.md").read_text("utf-8")
    assert done.returncode == 1 and result in done.stdout
    machine, speed, calibration = result.split("### ")[1:]
    assert "GPUs: " in machine and "torch" in machine
    assert "error: This benchmark needs an LLM judge" in speed and "Traceback" not in speed
    assert "0 traces failed" in calibration and "| edge_f1 | 0." in calibration
