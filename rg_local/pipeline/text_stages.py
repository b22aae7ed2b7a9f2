"""Runs the stages that need no judge, on all cores, and saves their results."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from rg_local.answers import grader
from rg_local.answers.math_checker import MathChecker
from rg_local.config.settings import Settings
from rg_local.store.store import Journals, Store
from rg_local.traces.record import Trace
from rg_local.util.concurrency import map_bounded
from rg_local.util.progress import progress_bar
from rg_local.util.records import Keyed
from rg_local.util.workers import Workers, available_cores

T = TypeVar("T")

SAVED_AT_ONCE = 100
"""A result takes about as long as a write to disk."""


async def run_text_stages(
    store: Store, keys: Sequence[str], journals: Journals, settings: Settings, show_progress: bool
) -> None:
    """Compute whatever the traces lack of the behaviours, the answers' history and the rest."""
    stages = journals.text_stages.values()
    waiting = [
        key
        for key, trace in store.index(keys)
        if trace.has_units and any(key not in one.results for one in stages)
    ]
    if not waiting:
        return
    helpers = _Helpers(settings)
    unsaved: dict[str, list[Keyed]] = {one.stage.name: [] for one in stages}

    def save() -> None:
        for one in stages:
            one.results.add(unsaved[one.stage.name])
            unsaved[one.stage.name].clear()

    async def work(trace: Trace) -> None:
        for one in stages:
            if trace.key not in one.results:
                record = await one.stage.compute(trace, helpers)
                unsaved[one.stage.name].append(record)
        if max(map(len, unsaved.values())) >= SAVED_AT_ONCE:
            save()
        progress.trace_finished()

    try:
        with progress_bar("Labelling", len(waiting), show_progress) as progress:
            await map_bounded(work, store.read_traces(waiting), 2 * helpers.processes)
    finally:
        save()
        await helpers.close()


class _Helpers:
    def __init__(self, settings: Settings) -> None:
        self.processes = min(available_cores(), settings.in_flight)
        self._workers = Workers(self.processes)
        self._checker = MathChecker(settings.grade_timeout)
        self._checker_lock = asyncio.Lock()
        self._tolerance = settings.tolerance

    async def on_any_core(self, function: Callable[[Trace], T], trace: Trace) -> T:
        return await self._workers.run(partial(_call, function, trace))

    async def same_answer(self, one: str, other: str) -> bool | None:
        async with self._checker_lock:
            verdict, _ = await grader.compare(one, other, self._checker, self._tolerance)
        return {"correct": True, "incorrect": False}.get(verdict)

    async def close(self) -> None:
        self._workers.close()
        await self._checker.close()


def _call(function: Callable[[Trace], T], trace: Trace, check: Callable[[], None]) -> T:
    """One trace takes seconds at most, so it need not look for a cancellation."""
    return function(trace)
