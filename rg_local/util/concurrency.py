"""Helpers for asyncio: bounded parallel maps, and running coroutines from blocking code."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
Item = TypeVar("Item")

worker_number = ContextVar("worker_number", default=0)
"""The index of the `map_bounded` worker that runs this task, or that started it."""


async def gather(jobs: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Like asyncio.gather, but the first error also cancels the other jobs."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def map_bounded(
    job: Callable[[Item], Awaitable[T]], items: Iterable[Item], workers: int
) -> list[T]:
    """Run the job on each item, at most `workers` at a time, and return the results in order.

    Each worker takes the next item only when it is free. So a slow item holds up no other, and a
    stream is never read ahead.
    """
    waiting = enumerate(items)
    results: dict[int, T] = {}

    async def work(number: int) -> None:
        worker_number.set(number)
        for index, item in waiting:
            results[index] = await job(item)

    await gather(map(work, range(workers)))
    return [results[index] for index in range(len(results))]


def in_threads(job: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
    """Map a job over items in a thread pool, for many short waits in a library that blocks."""
    threads = ThreadPoolExecutor(8)
    try:
        return list(threads.map(job, items))
    finally:
        threads.shutdown(cancel_futures=True)


def run_blocking(job: Coroutine[Any, Any, T]) -> T:
    """Like asyncio.run, but it also works where a loop is already running, as in Jupyter."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with closing(BackgroundLoop()) as loop:
            return loop.run(job)
    return asyncio.run(job)


class BackgroundLoop:
    """An event loop on a thread of its own, for objects that must outlive one blocking call."""

    def __init__(self) -> None:
        from anyio.from_thread import start_blocking_portal

        self._name, self._running = f"rg-local-{id(self)}", ExitStack()
        self._portal = self._running.enter_context(start_blocking_portal(name=self._name))
        self._tasks: set[asyncio.Task[Any]] = set()

    def run(self, job: Coroutine[Any, Any, T]) -> T:
        """Wait for the job's result. Ctrl-C cancels the job and leaves the loop usable."""
        future: Future[T] = self._portal.start_task_soon(self._with_cleanup, job)
        try:
            return future.result()
        finally:
            future.cancel()

    def close(self, last: Coroutine[Any, Any, None] | None = None) -> None:
        """Cancel the jobs that are under way, wait for them, run `last`, and stop the loop."""
        # The garbage collector can call this on the loop's own thread, which cannot wait.
        if threading.current_thread().name == self._name:
            return threading.Thread(target=self.close, args=[last]).start()
        with self._running:
            self._portal.call(_cancel_and_wait, self._tasks)
            if last:
                self.run(last)

    async def _with_cleanup(self, job: Coroutine[Any, Any, T]) -> T:
        """Keep the job from anyio, which would cancel its clean-up too, such as freeing the GPU."""
        import anyio

        task = asyncio.create_task(job)
        self._tasks.add(task)
        try:
            return await asyncio.shield(task)
        finally:
            with anyio.CancelScope(shield=True):
                await _cancel_and_wait([task])
            self._tasks.discard(task)


async def _cancel_and_wait(tasks: Collection[asyncio.Task[Any]]) -> None:
    for task in tasks:
        if not task.cancelling():
            task.cancel()
    if tasks:
        await asyncio.wait(tasks)
