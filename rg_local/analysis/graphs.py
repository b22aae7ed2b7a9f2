"""Takes many traces through the judge at once, and saves each stage as it finishes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from rg_local.judges.choose import JudgingFailed, Roles
from rg_local.runs.store import Failure, Stages, Store
from rg_local.traces.record import Trace
from rg_local.util.concurrency import map_bounded
from rg_local.util.errors import one_line
from rg_local.util.progress import Progress, show_progress

log = logging.getLogger(__name__)


@dataclass
class Backlog:
    keys: list[str] = field(default_factory=list)
    """One trace for each text that has no graph yet."""
    finished: int = 0
    will_cluster: bool = False


def find_backlog(store: Store, stages: Stages, keys: Sequence[str]) -> Backlog:
    backlog, texts = Backlog(), set()
    for key, trace in store.briefs(keys):
        edges_key = stages.edges_key(trace.text_key)
        if edges_key in stages.edges:
            backlog.finished += 1
        elif trace.has_units and trace.text_key not in texts:
            texts.add(trace.text_key)
            backlog.keys.append(key)
            if edges_key is None and trace.needs_clustering:
                backlog.will_cluster = True
    return backlog


async def judge_all(
    store: Store, backlog: Backlog, stages: Stages, roles: Roles, shown: bool
) -> int:
    """Returns how many traces failed."""
    with show_progress("Judging", len(backlog.keys), shown) as progress:
        succeeded = await map_bounded(
            lambda trace: _judge(trace, stages, roles, progress),
            store.read_traces(backlog.keys),
            roles.in_flight,
        )
    return succeeded.count(False)


async def _judge(trace: Trace, stages: Stages, roles: Roles, progress: Progress) -> bool:
    try:
        clustering = stages.steps.get(trace.text_key)
        if clustering is None:
            clustering = await roles.steps(trace, progress)
            stages.steps.add([clustering])
        stages.edges.add([await roles.edges(trace, clustering, progress)])
    except JudgingFailed as error:
        log.warning("Trace %s failed: %s", one_line(trace.name), error)
        stages.failures.add([Failure(key=trace.text_key, reason=str(error), usage=error.usage)])
        succeeded = False
    else:
        succeeded = True
    progress.trace_finished()
    return succeeded
