"""Takes many traces through the judge at once, and saves each stage as it finishes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from rg_local.judges.base import Judge, JudgingFailed
from rg_local.pipeline.watch import JudgeWatch
from rg_local.store.journal import Journal
from rg_local.store.records import Failure
from rg_local.store.store import Journals, Store
from rg_local.traces.record import Trace
from rg_local.util.concurrency import map_bounded
from rg_local.util.errors import TraceError, one_line
from rg_local.util.progress import Progress, progress_bar
from rg_local.util.records import Usage

log = logging.getLogger(__name__)


@dataclass
class Backlog:
    """What is left for the judge to do."""

    keys: list[str] = field(default_factory=list)
    """One trace for each text that still lacks the result of some stage."""
    finished: int = 0
    will_cluster: bool = False


def find_backlog(store: Store, journals: Journals, keys: Sequence[str]) -> Backlog:
    """Find the unfinished traces among `keys`, without reading any trace's text."""
    backlog, texts = Backlog(), set()
    for key, trace in store.index(keys):
        steps_hash = journals.steps_hash(trace.text_key)
        if all(steps_hash in stage.results for stage in journals.stages.values()):
            backlog.finished += 1
        elif trace.has_units and trace.text_key not in texts:
            texts.add(trace.text_key)
            backlog.keys.append(key)
            if steps_hash is None and trace.needs_clustering:
                backlog.will_cluster = True
    return backlog


async def make_graphs(
    store: Store,
    backlog: Backlog,
    journals: Journals,
    judge: Judge,
    watch: JudgeWatch,
    show_progress: bool,
) -> int:
    """Work through the backlog, and return how many traces failed."""

    async def work(trace: Trace) -> bool:
        async with judge.admitted(trace):
            succeeded = await _run_stages(trace, journals, judge, progress)
        progress.trace_finished()
        await watch.add(trace)
        return succeeded

    with progress_bar("Judging", len(backlog.keys), show_progress) as progress:
        outcomes = await map_bounded(work, store.read_traces(backlog.keys), judge.in_flight)
    watch.check()
    return outcomes.count(False)


async def _run_stages(trace: Trace, journals: Journals, judge: Judge, progress: Progress) -> bool:
    """Find a trace's steps, then its edges and any further results, skipping what is stored."""
    clustering = journals.steps.get(trace.text_key)
    if clustering is None:
        try:
            judge.check_size(trace)
            clustering = await judge.steps(trace, progress)
        except TraceError as error:
            _record_failure(trace, error, journals.graph_failures)
            return False
        journals.steps.add([clustering])

    succeeded = True
    for one in journals.stages.values():
        if clustering.edges_key not in one.results:
            try:
                one.results.add([await one.stage.compute(judge, trace, clustering, progress)])
            except TraceError as error:
                _record_failure(trace, error, one.failures)
                succeeded = False
    return succeeded


def _record_failure(trace: Trace, error: TraceError, failures: Journal[Failure]) -> None:
    log.warning("Trace %s failed: %s", one_line(trace.name), error)
    usage = error.usage if isinstance(error, JudgingFailed) else Usage()
    failures.add([Failure(key=trace.text_key, reason=str(error), usage=usage)])
