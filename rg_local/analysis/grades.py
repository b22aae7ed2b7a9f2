"""Grades a run's traces and saves the grades."""

import asyncio
import logging
import os
from collections.abc import Sequence

from rg_local.config.settings import Settings
from rg_local.grading import grader
from rg_local.grading.math_checker import MathChecker
from rg_local.grading.record import Grade
from rg_local.prompting.session import Judge, Judges
from rg_local.runs.journal import Journal
from rg_local.runs.store import Failure, Store
from rg_local.util.concurrency import gather, map_bounded
from rg_local.util.errors import TraceError, one_line
from rg_local.util.progress import show_progress

log = logging.getLogger(__name__)

SAVED_AT_ONCE = 100
"""Most grades take far less time than a write to disk."""

Open = list[tuple[str, Grade]]
"""The keys of the traces that wait for the judge, each with its grade so far."""


async def grade_by_rule(
    store: Store,
    keys: Sequence[str],
    grades: Journal[Grade],
    settings: Settings,
    *,
    has_judge: bool,
    shown: bool,
) -> Open:
    wanted = {brief.wanted_grade(settings.regrade): key for key, brief in store.briefs(keys)}
    waiting = [trace for grade, trace in wanted.items() if grade and grade not in grades]
    traces, finished = store.read_traces(waiting), []
    for_judge: Open = []

    async def work() -> None:
        checker = MathChecker(settings.grade_timeout)
        try:
            for trace in traces:
                found = await grader.grade(trace, checker, settings.tolerance)
                if has_judge and grader.is_for_judge(found):
                    for_judge.append((trace.key, found))
                else:
                    finished.append(found)
                if len(finished) >= SAVED_AT_ONCE:
                    grades.add(finished)
                    finished.clear()
                progress.trace_finished()
                await asyncio.sleep(0)  # Lets Ctrl-C through.
        finally:
            await checker.close()

    with show_progress("Grading", len(waiting), shown) as progress:
        await gather(work() for _ in range(min(4, os.cpu_count() or 1)))
    grades.add(finished)
    return for_judge


async def grade_by_judge(
    store: Store,
    waiting: Open,
    grades: Journal[Grade],
    judges: Judges,
    shown: bool,
) -> int:
    """Returns how many could not be graded. They get no grade, so a rerun tries again."""
    failures = store.failures(grades.folder.name)

    async def ask(item: tuple[str, Grade]) -> bool:
        key, found = item
        [trace] = store.read_traces([key])
        try:
            grades.add([await grader.ask_judge(trace, found, Judge(judges, found.key, progress))])
        except TraceError as error:
            log.warning("Grading trace %s failed: %s", one_line(trace.name), error)
            failures.add([Failure(key=found.key, reason=str(error))])
            succeeded = False
        else:
            succeeded = True
        progress.trace_finished()
        return succeeded

    with show_progress("Grading by judge", len(waiting), shown) as progress:
        return (await map_bounded(ask, waiting, judges.in_flight)).count(False)
