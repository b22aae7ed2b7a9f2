"""Takes many traces through the judge at once, and saves each stage as it finishes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from rg_local.edges.sampling import estimate_edges
from rg_local.errors import RgLocalError, TraceError, one_line
from rg_local.judge.judge import Judges, check_constraints
from rg_local.progress import Progress, show_progress
from rg_local.runs.store import Failure, Stages, Store
from rg_local.steps.encoder import Encoder
from rg_local.steps.sampling import cluster
from rg_local.tasks import gather
from rg_local.traces.record import Trace

log = logging.getLogger(__name__)


@dataclass
class Backlog:
    keys: list[str] = field(default_factory=list)
    """One trace for each text that has no graph yet."""
    finished: int = 0
    needs_encoder: bool = False


def find_backlog(store: Store, stages: Stages, keys: Sequence[str]) -> Backlog:
    backlog, texts = Backlog(), set()
    for trace in store.read_traces(keys):
        clustering = stages.steps.get(trace.text_key)
        if clustering and clustering.edges_key in stages.edges:
            backlog.finished += 1
        elif trace.units and trace.text_key not in texts:
            texts.add(trace.text_key)
            backlog.keys.append(trace.key)
            if not clustering and trace.step_starts is None and len(trace.units) > 1:
                backlog.needs_encoder = True
    return backlog


async def judge_all(
    store: Store, backlog: Backlog, stages: Stages, judges: Judges, encoder: Encoder, shown: bool
) -> int:
    """Returns how many traces failed."""
    traces = store.read_traces(backlog.keys)

    async def work() -> int:
        return sum([not await _judge(trace, stages, judges, encoder, progress) for trace in traces])

    with show_progress("Judging", len(backlog.keys), shown) as progress:
        # Each worker takes the next trace when it is free, so a slow one holds up no other.
        return sum(await gather(work() for _ in range(judges.in_flight)))


async def _judge(
    trace: Trace, stages: Stages, judges: Judges, encoder: Encoder, progress: Progress
) -> bool:
    judge = judges.new(trace.text_key, progress)
    try:
        clustering = stages.steps.get(trace.text_key)
        if clustering is None:
            clustering = await cluster(trace, judge, encoder)
            stages.steps.add([clustering])
            judge = judges.new(trace.text_key, progress)
        stages.edges.add([await estimate_edges(trace, clustering, judge)])
    except (RgLocalError, OSError):
        raise
    except Exception as error:
        reason = str(error)
        if not isinstance(error, TraceError):
            # Such as NaN logits. It is this trace's failure only if the engine still works.
            log.debug("The unexpected error:", exc_info=True)
            await check_constraints(judges.engine, judges.settings)
            reason = f"unexpected {type(error).__name__}: {one_line(error)}"
        log.warning("Trace %s failed: %s", one_line(trace.name), reason)
        stages.failures.add([Failure(key=trace.text_key, reason=reason, usage=judge.usage)])
        succeeded = False
    else:
        succeeded = True
    progress.trace_finished()
    return succeeded
