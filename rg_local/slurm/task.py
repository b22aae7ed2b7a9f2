"""One task of a job, on its node.

Before a time-out, and during a pre-emption's grace time, Slurm sends SIGUSR2, on which submitit
requeues the task. The work runs in a child process, which resumes as any rerun does.
"""

import os
import shlex
import signal
import subprocess
import sys
from dataclasses import dataclass

from rg_local.slurm.logs import STOPPED

GRACE = 20
"""Seconds that the child has for an orderly end."""
INTERRUPTED = 130

# Exit code 1 means that some traces failed, which must not hold up the later stages. Python also
# gives 1 for an uncaught error, which must.
_CHILD = (
    "import sys; from rg_local.cli.main import main; "
    "code = main(); sys.exit(0 if code == 1 else code)"
)


@dataclass(frozen=True)
class Task:
    """The rg-local commands that one Slurm task runs in order. submitit pickles and calls it."""

    commands: list[list[str]]

    def checkpoint(self) -> object:
        """Have submitit requeue this task unchanged, since all its state is in the run folder.

        submitit requeues only callables that have this method.
        """
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)

    def __call__(self) -> None:
        for command in self.commands:
            print(f"rg-local {shlex.join(command)}", flush=True)
            if code := _run(command):
                if code in (INTERRUPTED, -signal.SIGTERM):
                    _requeue_if_wanted()
                else:
                    print(f"{STOPPED}{code}.", flush=True)
                sys.exit(code)


def _run(command: list[str]) -> int:
    child = subprocess.Popen(
        [sys.executable, "-P", "-c", _CHILD, *command],
        # Slurm signals every process of a task, and this one is meant for submitit alone.
        preexec_fn=lambda: signal.signal(signal.SIGUSR2, signal.SIG_IGN),
    )
    try:
        return child.wait()
    finally:
        child.terminate()
        try:
            child.wait(GRACE)
        except subprocess.TimeoutExpired:
            child.kill()


def _requeue_if_wanted() -> None:
    """Requeue after a SIGTERM if the job is still running, and so was warned but not cancelled."""
    from submitit import JobEnvironment

    question = ["squeue", "--noheader", "--format=%T", "--jobs", JobEnvironment().job_id]
    if subprocess.run(question, capture_output=True, text=True).stdout.strip() == "RUNNING":
        os.kill(os.getpid(), signal.SIGUSR2)
