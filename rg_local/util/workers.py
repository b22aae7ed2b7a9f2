"""Runs CPU-bound jobs beside the event loop, on several cores, and so that Ctrl-C stops them."""

import asyncio
import functools
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from typing import Any, TypeVar

from rg_local.util.errors import RgLocalError

T = TypeVar("T")

Job = Callable[[Callable[[], None]], T]
"""A job takes a function that it must call often, and that raises once the job is cancelled."""

SECONDS_BEFORE_PROCESSES = 2.0
"""Starting processes costs about a second, so less work than this stays on one thread."""

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def available_cores() -> int:
    """The cores that this process may use, which under Slurm or in a container are not all."""
    import loky

    return int(loky.cpu_count())


class Workers:
    """One thread, which gives way to a pool of processes once jobs queue up for long enough."""

    def __init__(self, processes: int) -> None:
        self.processes = processes
        self._thread = ThreadPoolExecutor(1)
        self._pool: Any = None
        self._running = 0
        self._seconds = 0.0

    async def run(self, job: Job[T]) -> T:
        """Await a job's result. With more than one process, the job and its result must pickle."""
        is_worth_it = self._running and self._seconds >= SECONDS_BEFORE_PROCESSES
        if self._pool is None and self.processes > 1 and is_worth_it:
            self._pool = _start_pool(self.processes)
        self._running += 1
        try:
            return await (self._on_thread(job) if self._pool is None else self._in_pool(job))
        finally:
            self._running -= 1

    async def _on_thread(self, job: Job[T]) -> T:
        cancelled = threading.Event()

        def check() -> None:
            if cancelled.is_set():
                raise asyncio.CancelledError

        def timed() -> T:
            start = time.monotonic()
            try:
                return job(check)
            finally:
                self._seconds += time.monotonic() - start

        try:
            return await asyncio.wrap_future(self._thread.submit(timed))
        finally:
            cancelled.set()

    async def _in_pool(self, job: Job[T]) -> T:
        try:
            # Shielded, because loky's own thread fails on a future that someone else cancelled.
            future = asyncio.wrap_future(self._pool.submit(job, _never_cancelled))
            future.add_done_callback(lambda done: done.cancelled() or done.exception())
            result: T = await asyncio.shield(future)
        except BrokenExecutor:
            self._pool = None
            raise RgLocalError(
                "A worker process was killed, perhaps for lack of memory. Finished work is saved. "
                "Run the same command again, with --in-flight 1 if this recurs."
            ) from None
        return result

    def close(self) -> None:
        """End the thread, and kill the processes with any job that they still have."""
        self._thread.shutdown(cancel_futures=True)
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)


def _start_pool(processes: int) -> Any:
    # Not multiprocessing, which would run a user's script again in each worker.
    import loky

    prepare = functools.partial(_prepare_worker, os.getpid())
    return loky.ProcessPoolExecutor(processes, initializer=prepare, env=_ONE_THREAD)


def _never_cancelled() -> None:
    """A worker process is killed instead."""


def _prepare_worker(parent: int) -> None:
    # A terminal or Slurm signals every process. The parent alone reacts, and then ends us.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)

    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
