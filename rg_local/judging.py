"""Takes many traces through the judge at once, and saves each stage as it finishes."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rg_local.edges.sampling import estimate_edges
from rg_local.engines.base import Engine
from rg_local.errors import TraceError, one_line
from rg_local.judge.judge import Judge
from rg_local.judge.prompts import Prompts
from rg_local.progress import Progress
from rg_local.runs.store import Failure, Stages, Store
from rg_local.settings import Settings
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
    for trace in filter(None, map(store.traces.get, keys)):
        clustering = stages.steps.get(trace.text_key)
        if clustering and clustering.edges_key in stages.edges:
            backlog.finished += 1
        elif trace.units and trace.text_key not in texts:
            texts.add(trace.text_key)
            backlog.keys.append(trace.key)
            if not clustering and trace.step_starts is None and len(trace.units) > 1:
                backlog.needs_encoder = True
    return backlog


@dataclass(frozen=True)
class Judging:
    engine: Engine
    encoder: Encoder
    prompts: Prompts
    settings: Settings
    stages: Stages
    progress: Progress

    async def run(self, traces: Iterator[Trace]) -> int:
        """Returns how many traces failed."""
        in_flight = min(
            self.settings.in_flight, self.engine.max_in_flight or self.settings.in_flight
        )
        slots = asyncio.Semaphore(in_flight)

        async def work() -> int:
            return sum([not await self._judge(trace, slots) for trace in traces])

        # Each worker takes the next trace when it is free, so a slow one holds up no other.
        return sum(await gather(work() for _ in range(in_flight)))

    async def _judge(self, trace: Trace, slots: asyncio.Semaphore) -> bool:
        def new_judge() -> Judge:
            return Judge(
                self.engine, self.prompts, self.settings, slots, trace.text_key, self.progress
            )

        judge = new_judge()
        try:
            clustering = self.stages.steps.get(trace.text_key)
            if clustering is None:
                clustering = await cluster(trace, judge, self.encoder)
                self.stages.steps.add([clustering])
                judge = new_judge()
            self.stages.edges.add([await estimate_edges(trace, clustering, judge)])
        except TraceError as error:
            log.warning("Trace %s failed: %s", one_line(trace.name), error)
            failure = Failure(key=trace.text_key, reason=str(error), usage=judge.usage)
            self.stages.failures.add([failure])
            succeeded = False
        else:
            succeeded = True
        self.progress.trace_finished()
        return succeeded
