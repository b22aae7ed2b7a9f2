"""Ends vLLM's workers when the process that started them dies.

After kill -9 they would otherwise live on and hold the GPU's memory, and the run could not
resume. vLLM imports this module in each worker, before it loads the model.
"""

import contextlib
import os
import signal
import threading
import time

import psutil


class Lifeline:
    """An empty class, given as `worker_extension_cls` so that vLLM's workers import this module."""


def _follow(owner_pid: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        owner = psutil.Process(owner_pid)
        while owner.is_running() and owner.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    os.kill(os.getpid(), signal.SIGKILL)


if _owner := os.environ.get("RG_LOCAL_OWNER_PID"):
    threading.Thread(target=_follow, args=(int(_owner),), daemon=True).start()
