"""Helpers for asyncio: bounded parallel maps, and running coroutines from blocking code."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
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
        return _run_in_thread(job)
    return asyncio.run(job)


def _run_in_thread(job: Coroutine[Any, Any, T]) -> T:
    loop = asyncio.new_event_loop()
    task = loop.create_task(job)
    try:
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(loop.run_until_complete, task).result()
            except KeyboardInterrupt:
                loop.call_soon_threadsafe(task.cancel)
                raise
    finally:
        loop.close()


class BackgroundLoop:
    """An event loop on a thread of its own, for objects that must outlive one blocking call."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._jobs: set[asyncio.Task[Any]] = set()
        # A daemon thread, so that a script that never closes the loop can still exit.
        self._thread = threading.Thread(target=self._serve, name="rg-local", daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        # The runner cancels the remaining tasks and closes the loop once it has stopped.
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.get_loop().run_forever()

    def run(self, job: Coroutine[Any, Any, T]) -> T:
        """Wait for the job's result. Ctrl-C cancels the job and leaves the loop usable."""
        future = asyncio.run_coroutine_threadsafe(self._tracked(job), self._loop)
        try:
            return future.result()
        finally:
            future.cancel()

    async def _tracked(self, job: Coroutine[Any, Any, T]) -> T:
        task = asyncio.create_task(job)
        self._jobs.add(task)
        task.add_done_callback(self._jobs.discard)
        return await task

    def close(self, last: Coroutine[Any, Any, None] | None = None) -> None:
        """Cancel the jobs that are under way, run `last`, and stop the loop."""

        async def finish() -> None:
            for task in self._jobs:
                task.cancel()
            await asyncio.gather(*self._jobs, return_exceptions=True)
            if last:
                await last

        future = asyncio.run_coroutine_threadsafe(finish(), self._loop)
        future.add_done_callback(lambda _: self._loop.call_soon_threadsafe(self._loop.stop))
        # The garbage collector can call this on the loop's own thread, which cannot wait.
        if threading.current_thread() is not self._thread:
            self._thread.join()
            future.result()
