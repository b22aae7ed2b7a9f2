"""Grades a run's traces and saves the grades."""

import asyncio
import logging
import os
from collections.abc import Sequence

from rg_local.answers import grader
from rg_local.answers.grade_record import Grade
from rg_local.answers.math_checker import MathChecker
from rg_local.config.settings import Settings
from rg_local.engines.prompting.session import LlmClient, Session
from rg_local.store.journal import Journal
from rg_local.store.records import Failure
from rg_local.store.store import Store
from rg_local.util.concurrency import gather, map_bounded
from rg_local.util.errors import TraceError, one_line
from rg_local.util.progress import progress_bar

log = logging.getLogger(__name__)

SAVED_AT_ONCE = 100
"""Most grades take far less time than a write to disk."""

OpenAnswers = list[tuple[str, Grade]]
"""The keys of the traces that wait for the judge, each with its grade so far."""


async def grade_by_rule(
    store: Store,
    keys: Sequence[str],
    grades: Journal[Grade],
    settings: Settings,
    *,
    has_llm: bool,
    show_progress: bool,
) -> OpenAnswers:
    """Save the grades that rules can decide, and return the answers that are left for an LLM.

    A trace whose own label counts is graded too, by rules alone, to check that label.
    """
    index = dict(store.index(keys))
    counting = {trace.wanted_grade(settings.regrade) for trace in index.values()}
    wanted = {trace.grade_key: key for key, trace in index.items()}
    waiting = [trace for grade, trace in wanted.items() if grade and grade not in grades]
    traces, finished = store.read_traces(waiting), []
    for_judge: OpenAnswers = []

    async def work() -> None:
        checker = MathChecker(settings.grade_timeout)
        try:
            for trace in traces:
                found = await grader.grade(trace, checker, settings.tolerance)
                if not (has_llm and grader.is_for_judge(found)):
                    finished.append(found)
                elif found.key in counting:
                    for_judge.append((trace.key, found))
                if len(finished) >= SAVED_AT_ONCE:
                    grades.add(finished)
                    finished.clear()
                progress.trace_finished()
                await asyncio.sleep(0)  # Lets Ctrl-C through.
        finally:
            await checker.close()

    with progress_bar("Grading", len(waiting), show_progress) as progress:
        await gather(work() for _ in range(min(4, os.cpu_count() or 1)))
    grades.add(finished)
    return for_judge


async def grade_by_llm(
    store: Store,
    waiting: OpenAnswers,
    grades: Journal[Grade],
    llm: LlmClient,
    show_progress: bool,
) -> int:
    """Have an LLM grade the answers, and return how many failed. A rerun tries those again."""
    failures = store.failures(grades.folder.name)

    async def ask(item: tuple[str, Grade]) -> bool:
        key, found = item
        [trace] = store.read_traces([key])
        try:
            grades.add([await grader.ask_judge(trace, found, Session(llm, found.key, progress))])
        except TraceError as error:
            log.warning("Grading trace %s failed: %s", one_line(trace.name), error)
            failures.add([Failure(key=found.key, reason=str(error))])
            succeeded = False
        else:
            succeeded = True
        progress.trace_finished()
        return succeeded

    with progress_bar("Grading by judge", len(waiting), show_progress) as progress:
        return (await map_bounded(ask, waiting, llm.in_flight)).count(False)
