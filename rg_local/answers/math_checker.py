"""Compares expressions in a worker process, and kills it when an answer takes too long."""

import asyncio
import os
from collections import defaultdict
from functools import partial

from rg_local.answers import math_worker
from rg_local.answers.grade_record import Verdict
from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.workers import Processes, WorkerDied

IDLE_SECONDS = 60
"""A worker takes seconds to import sympy, so it waits this long for the next call of `graph`."""

_idle_workers: defaultdict[int, list[Processes]] = defaultdict(list)
"""By the process that started them, since a forked child cannot use its parent's."""


class MathChecker:
    """Runs a few comparisons at a time, each within a time limit."""

    def __init__(self, timeout: float, at_once: int = 1) -> None:
        self._timeout = timeout
        self._turns = asyncio.Semaphore(at_once)

    async def check(self, gold: str, answer: str, relative_error: float = 0) -> Verdict:
        """Return the verdict on two expressions, or "timed_out" if the worker takes too long."""
        job = partial(math_worker.compare, gold, answer, relative_error, self._timeout)
        async with self._turns:
            idle = _idle_workers[os.getpid()]
            worker, is_free = idle.pop() if idle else Processes(1, IDLE_SECONDS), False
            try:
                await _prepare(worker)
                equal = await asyncio.wait_for(worker.run(job), self._timeout)
                is_free = True
            except TimeoutError:
                return "timed_out"
            except WorkerDied:
                return "ungradable"
            finally:
                if is_free:
                    idle.append(worker)
                else:
                    worker.close()
        return "ungradable" if equal is None else "correct" if equal else "incorrect"


async def _prepare(worker: Processes) -> None:
    """Have the worker import its libraries, which must not count against an answer's time."""
    try:
        await worker.run(math_worker.prepare)
    except ImportError as error:
        raise RgLocalError(f"math-verify cannot start: {one_line(error)}. Reinstall it.") from None
    except WorkerDied as error:
        raise RgLocalError(str(error)) from None  # No answer's fault, so no grade may come of it.
