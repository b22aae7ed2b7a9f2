"""Runs CPU-bound jobs in other processes, on all cores, and so that Ctrl-C stops them."""

import asyncio
import gc
import multiprocessing.resource_tracker
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from functools import partial
from multiprocessing.util import Finalize
from typing import Any, TypeVar

from rg_local.util.errors import RgLocalError

T = TypeVar("T")

SECONDS_BEFORE_PROCESSES = 2.0
"""Starting processes costs about a second, so less work than this stays on one thread."""
LONG_TEXT = 200_000
"""A job on more characters takes seconds, and Ctrl-C could not interrupt it on a thread."""

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_SAFE_PATH = "PYTHONSAFEPATH"
"""Without it, a new process would take a user's own select.py in this directory for Python's."""


class WorkerDied(RgLocalError):
    """A worker process ended in the middle of a job."""

    def __str__(self) -> str:
        return (
            "A worker process was killed, perhaps for lack of memory. Finished work is saved. "
            "Run the same command again. If this recurs, LOKY_MAX_CPU_COUNT=1 limits the workers."
        )


def available_cores() -> int:
    """The cores that this process may use, which under Slurm or in a container are not all."""
    import loky

    return int(loky.cpu_count())


class Processes:
    """A pool of worker processes, which end when this process does, or after `idle_seconds`."""

    def __init__(self, count: int, idle_seconds: float | None = None) -> None:
        # Not multiprocessing's pool, which would run a user's script again in each worker.
        import loky

        _start_resource_trackers()
        prepare, variables = partial(_prepare_worker, os.getpid()), _ONE_THREAD | {_SAFE_PATH: "1"}
        self._pool = loky.ProcessPoolExecutor(
            count, timeout=idle_seconds, initializer=prepare, env=variables
        )
        # Not atexit, which a child of multiprocessing skips, and then waits for our workers.
        self._end = Finalize(
            None, partial(self._pool.shutdown, kill_workers=True), exitpriority=100
        )

    def submit(self, job: Callable[[], T]) -> Future[T]:
        """Queue a job. It and its result must pickle."""
        # A data loader's worker is a daemon, which may have no children lest they be orphaned.
        # Ours follow their parent.
        own = multiprocessing.current_process()
        was_daemon, own.daemon = own.daemon, False
        try:
            future: Future[T] = self._pool.submit(job)
        finally:
            own.daemon = was_daemon
        return future

    async def run(self, job: Callable[[], T]) -> T:
        """Await a job's result. If the wait is cancelled, the job goes on until `close`."""
        try:
            future = asyncio.wrap_future(self.submit(job))
            future.add_done_callback(lambda done: done.cancelled() or done.exception())
            # Shielded, because loky's own thread fails on a future that someone else cancelled.
            return await asyncio.shield(future)
        except BrokenExecutor:
            raise WorkerDied from None

    def close(self) -> None:
        """Kill the processes, with any job that they still have."""
        self._end()


class Workers:
    """One thread, which gives way to processes once there is enough work to pay for their start."""

    def __init__(self, processes: int) -> None:
        self.processes = processes
        self._thread = ThreadPoolExecutor(1)
        self._pool: Processes | None = None
        self._running = 0
        self._seconds = 0.0

    async def run(self, job: Callable[[], T], characters: int) -> T:
        """Await the result of a job on a text of this length."""
        is_busy = self.processes > 1 and self._running and self._seconds >= SECONDS_BEFORE_PROCESSES
        if self._pool is None and (is_busy or characters > LONG_TEXT):
            self._pool = Processes(self.processes)
        self._running += 1
        try:
            if self._pool:
                return await self._pool.run(job)
            return await asyncio.wrap_future(self._thread.submit(self._timed, job))
        except WorkerDied:
            self._pool = None
            raise
        finally:
            self._running -= 1

    def _timed(self, job: Callable[[], T]) -> T:
        start = time.monotonic()
        result = job()
        self._seconds += time.monotonic() - start
        return result

    def close(self) -> None:
        """End the thread and the processes."""
        self._thread.shutdown(cancel_futures=True)
        if self._pool:
            self._pool.close()


def run_in_order(jobs: Iterable[Callable[[], T]], processes: int) -> Iterator[T]:
    """Yield each job's result. The processes work only a few jobs ahead, which bounds memory."""
    pool, ahead = Processes(processes), deque[Future[Any]]()
    try:
        for job in jobs:
            ahead.append(pool.submit(job))
            if len(ahead) > 2 * processes:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)
    except BrokenExecutor:
        raise WorkerDied from None
    finally:
        pool.close()


def _start_resource_trackers() -> None:
    """Start the two processes that clean up after a pool. They take our own environment."""
    from loky.backend import resource_tracker

    before = os.environ.get(_SAFE_PATH, "")  # Python takes an empty value for none.
    os.environ[_SAFE_PATH] = "1"
    try:
        resource_tracker.ensure_running()
        multiprocessing.resource_tracker.ensure_running()
    finally:
        os.environ[_SAFE_PATH] = before


def _prepare_worker(parent: int) -> None:
    # A terminal or Slurm signals every process. The parent alone reacts, and then ends us.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)

    gc.set_threshold(100_000)  # As in `cli/main.py`: records make many objects, and few cycles.

    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
