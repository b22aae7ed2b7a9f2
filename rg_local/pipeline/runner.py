"""The runner: takes traces through a list of stages, and saves each result as it comes."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self

from rg_local.answers.math_checker import MathChecker
from rg_local.engines.vllm_log import logging_to
from rg_local.judges.base import JudgingFailed
from rg_local.method.step_records import Clustering
from rg_local.stages.probing import ROLLOUTS
from rg_local.stages.records import StageRecords
from rg_local.stages.stage import ModelRole, Stage, StageModels, StageTask
from rg_local.stages.table import STEPS
from rg_local.store.records import Failure
from rg_local.store.store import Store
from rg_local.store.trace_index import TraceIndex
from rg_local.traces.record import Trace
from rg_local.util.concurrency import map_bounded
from rg_local.util.errors import TraceError, one_line
from rg_local.util.progress import progress_bar
from rg_local.util.records import Keyed, Usage
from rg_local.util.workers import Workers, available_cores

log = logging.getLogger(__name__)

SAVED_AT_ONCE = 100
"""For stages with no model, whose results take about as long as a write to disk."""
MOST_MATH_WORKERS = 4

_PROGRESS_LABELS = {
    None: "Grading and labelling",
    "judge": "Judging",
    "grader": "Grading by LLM",
    "target": "Probing",
}

Backlog = list[tuple[TraceIndex, list[Stage[Any]]]]
"""The traces that have work left, each with the stages that it lacks."""


@dataclass(frozen=True)
class Traces:
    """The traces of one call. The text of a stored trace is read only when its turn comes."""

    indexes: list[TraceIndex]
    get: Callable[[str], Trace | None]

    @classmethod
    def stored(cls, store: Store, keys: Iterable[str]) -> Self:
        return cls(list(store.index(keys)), store.traces.get)

    @classmethod
    def in_memory(cls, traces: Iterable[Trace]) -> Self:
        keyed = [trace.keyed() for trace in traces]
        return cls(list(map(TraceIndex.of, keyed)), {trace.key: trace for trace in keyed}.get)


class Observer:
    """Hears what the runner does. Callers override the events that they care about."""

    async def model_loaded(self, versions: dict[str, str]) -> None:
        """A model has started. `versions` are those of its server's software."""

    async def trace_judged(self, trace: TraceIndex) -> None:
        """A trace has been through all stages that need a model."""

    def stage_failed(self, trace: Trace, error: TraceError) -> None:
        log.warning("Trace %s failed: %s", one_line(trace.name), error)


async def run_stages(
    stages: Sequence[Stage[Any]],
    traces: Traces,
    records: StageRecords,
    models: StageModels,
    show_progress: bool,
    observer: Observer | None = None,
) -> int:
    """Compute whatever the traces lack of these stages, and return how many failures there were.

    Neighbouring stages that share a model run together for each trace, while the engine has that
    trace in its prefix cache. A model is loaded only if it has work.
    """
    observer, failures = observer or Observer(), 0
    for role, together in groupby(stages, key=lambda stage: stage.model):
        if backlog := find_backlog(list(together), traces, records):
            if role:
                await observer.model_loaded(await _load(role, models, backlog))
            failures += await _work_through(
                backlog, role, traces, records, models, show_progress, observer
            )
    return failures


def find_backlog(stages: Sequence[Stage[Any]], traces: Traces, records: StageRecords) -> Backlog:
    """Find the work that is left, without reading any trace's text. Shared work counts once."""
    backlog: Backlog = []
    claimed: set[tuple[str, str]] = set()
    for trace in traces.indexes:
        lacking = []
        for stage in stages:
            key = stage.key(trace)
            if key and not records.has(stage, trace) and (stage.name, key) not in claimed:
                claimed.add((stage.name, key))
                lacking.append(stage)
        if lacking:
            backlog.append((trace, lacking))
    return backlog


async def _load(role: ModelRole, models: StageModels, backlog: Backlog) -> dict[str, str]:
    with logging_to(models.log_folder):
        if role == "target":
            assert models.prober is not None
            return await models.prober.target.start()
        if role == "grader":
            assert models.grader is not None
            return await models.grader.start()
        assert models.judge is not None
        will_cluster = any(
            trace.needs_clustering and any(stage.record is Clustering for stage in stages)
            for trace, stages in backlog
        )
        return await models.judge.start(will_cluster)


async def _work_through(
    backlog: Backlog,
    role: ModelRole | None,
    traces: Traces,
    records: StageRecords,
    models: StageModels,
    show_progress: bool,
    observer: Observer,
) -> int:
    """Take many traces at once through the stages of one model."""
    target = models.prober.target if models.prober else None
    model = {"judge": models.judge, "grader": models.grader, "target": target, None: None}[role]
    workers = Workers(min(available_cores(), models.settings.in_flight))
    checker = MathChecker(models.settings.grade_timeout, min(MOST_MATH_WORKERS, available_cores()))
    unsaved: dict[Stage[Any], list[Keyed]] = {}
    failures = 0

    def save() -> None:
        while unsaved:
            stage, finished = unsaved.popitem()
            records.journal(stage).add(finished)

    async def run_stage(stage: Stage[Any], index: TraceIndex, trace: Trace) -> None:
        nonlocal failures
        steps = records.get(STEPS, index) if stage.needs_steps else None
        if (stage.needs_steps and steps is None) or records.has(stage, index):
            return  # Its steps failed, or they came out as ones whose results are stored.
        try:
            record = await stage.compute(
                StageTask(
                    records.key(stage, index), trace, steps, models, workers, checker, progress
                )
            )
        except TraceError as error:
            failures += 1
            observer.stage_failed(trace, error)
            usage = error.usage if isinstance(error, JudgingFailed) else Usage()
            failure = Failure(key=stage.key(index), reason=str(error), usage=usage)
            return records.failures(stage).add([failure])
        if record is not None:
            unsaved.setdefault(stage, []).append(record)
            if model or len(unsaved[stage]) >= SAVED_AT_ONCE:
                save()

    async def run_trace(item: tuple[TraceIndex, list[Stage[Any]]]) -> None:
        index, stages = item
        trace = traces.get(index.key)
        assert trace is not None
        async with (
            models.judge.admitted(trace) if role == "judge" and models.judge else nullcontext()
        ):
            for stage in stages:
                await run_stage(stage, index, trace)
        progress.trace_finished()
        if model:
            await observer.trace_judged(index)
        await asyncio.sleep(0)  # Lets Ctrl-C through, where no stage had to wait.

    label = "Rollouts" if backlog[0][1][0].name == ROLLOUTS else _PROGRESS_LABELS[role]
    in_flight = model.in_flight if model else 2 * workers.processes
    with closing(workers), progress_bar(label, len(backlog), show_progress) as progress:
        try:
            await map_bounded(run_trace, backlog, in_flight)
        finally:
            save()
    return failures
