"""vLLM's own scheduler, in a process that sleeps while it waits for the model.

On a CPU, vLLM polls its worker in a busy loop. `scripts/benchmark-host` would count that as the
scheduler's work, although it only measures how slow the model is. vLLM imports this module in the
scheduler's process, as its `scheduler_cls`.
"""

import math

from vllm.distributed.device_communicators.shm_broadcast import SpinCondition
from vllm.v1.core.sched.scheduler import Scheduler

__all__ = ["Scheduler"]

_wait = SpinCondition.wait


def _sleep(condition, timeout_ms=None):
    condition.last_read = -math.inf
    _wait(condition, 50)  # vLLM can miss its notice that the worker is done, so look again soon.


SpinCondition.wait = _sleep
