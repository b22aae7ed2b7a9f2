"""Follows an analysis as it runs: records the call, and checks an LLM judge's first graphs.

The check comes early, so that a useless judge does not cost a whole run.
"""

import asyncio
import logging
from collections.abc import Iterable, Sequence

from rg_local.judges.base import Judge
from rg_local.judges.check_record import FEWEST_TRACES
from rg_local.judges.foreign_steps import Spliced, count_unlinked, splice
from rg_local.judges.informative import (
    FEWEST_STEPS,
    LARGEST_SAMPLE,
    Compared,
    assess,
    compare_with_encoder,
)
from rg_local.method.edge_records import EdgeEstimate
from rg_local.method.edges import weight_matrix
from rg_local.method.step_records import Clustering
from rg_local.pipeline.runner import Observer
from rg_local.stages.analysis import Analysis
from rg_local.stages.records import StageRecords
from rg_local.stages.table import EDGES, STEPS
from rg_local.store.inputs import counted_keys, inputs_of
from rg_local.store.records import Launch
from rg_local.store.store import Store
from rg_local.store.trace_index import TraceIndex
from rg_local.traces.record import Trace
from rg_local.util.concurrency import gather
from rg_local.util.errors import TraceError
from rg_local.util.progress import progress_bar

log = logging.getLogger(__name__)

SAMPLE_SIZES = (12, 30, LARGEST_SAMPLE)
"""The check is made on reaching each of these, and at the end. The largest sample counts."""
CONTROL_TRACES = 12
"""The control costs the edges of so many graphs, once for an analysis."""


class AnalysisWatch(Observer):
    """Call `begin` before the runner, and `finish` after it."""

    def __init__(
        self, store: Store, analysis: Analysis, records: StageRecords, launch: Launch, judge: Judge
    ) -> None:
        self._store, self._analysis, self._records, self._launch = store, analysis, records, launch
        self._latest = analysis.read_check(store)
        self._wants_more = analysis.llm_judge and self._checked < LARGEST_SAMPLE
        self._taken: set[str] = set()
        self._sample: list[Compared] = []
        self._judge, self._may_run_control = judge, False
        self._control = self._latest.foreign_steps if self._latest else None
        self._graphs: list[tuple[Trace, Clustering]] = []

    @property
    def _checked(self) -> int:
        return self._latest.sampled if self._latest else 0

    async def begin(self, traces: Sequence[TraceIndex]) -> None:
        """Say how this call relates to the earlier ones, and take in the graphs that they made."""
        analysis, records = self._analysis, self._records
        latest = Analysis.read(self._store)[0] if self._has_other_latest() else analysis
        if not analysis.extends(latest):
            log.warning(
                "These settings differ from those of the run's latest analysis (%s), so the "
                "results are kept apart. `--analysis %s` still reads the earlier ones.",
                ", ".join(analysis.differences(latest)),
                latest.id,
            )
        last = [stage for stage in records.stages if stage.needs_steps]
        if done := sum(all(records.has(stage, trace) for stage in last) for trace in traces):
            log.info("%d traces are already done.", done)
        await self._take_all(traces)

    def _has_other_latest(self) -> bool:
        return any(call.analysis != self._analysis.id for call in self._store.launches()[-1:])

    async def model_loaded(self, versions: dict[str, str]) -> None:
        # Only now, so that a judge that cannot start does not become the run's latest analysis.
        self._analysis.record_launch(self._store, self._launch, versions)
        self._may_run_control = True  # It is not worth loading a judge for.
        if self._latest and self._latest.warning:  # Again, before more hours go into this judge.
            log.warning("%s", self._latest.warning)
        self._check()

    async def trace_judged(self, trace: TraceIndex) -> None:
        if await self._take(trace) and len(self._sample) in SAMPLE_SIZES:
            self._check()
            await self._run_control()

    async def finish(self) -> None:
        """Record the call, if no model's start has done so, and make the last check."""
        self._analysis.record_launch(self._store, self._launch, {})
        # Small shards have enough graphs only together.
        if self._launch.shard and self._wants_more:
            self._store = store = Store(self._store.folder)
            self._records = StageRecords.of(store, self._analysis)
            self._latest = self._analysis.read_check(store)
            if self._latest and self._latest.foreign_steps:
                self._control = self._latest.foreign_steps
            inputs = inputs_of(store, self._analysis.id, self._launch.name)
            await self._take_all(store.index(counted_keys(list(inputs.values()))))
        self._check()
        await self._run_control()

    async def _take_all(self, traces: Iterable[TraceIndex]) -> None:
        for trace in traces:
            await self._take(trace)

    async def _take(self, index: TraceIndex) -> bool:
        """Add a trace's graph to the sample, if it has one that can count."""
        if not self._wants_more or index.text_key in self._taken:
            return False
        estimate = self._records.get(EDGES, index)
        steps = estimate and self._records.get(STEPS, index)
        if not (estimate and steps) or len(steps.steps) < FEWEST_STEPS:
            return False
        self._taken.add(index.text_key)
        self._wants_more = len(self._taken) < LARGEST_SAMPLE
        [trace] = self._store.read_traces([index.key])
        self._graphs.append((trace, steps))
        graph = trace.question, trace.units, steps.starts, weight_matrix(estimate, len(steps.steps))
        self._sample.append(await asyncio.to_thread(compare_with_encoder, *graph))
        return True

    async def _run_control(self) -> None:
        """Have the judge place some foreign steps, unless it is already known to be useless."""
        is_needed = self._control is None and self._latest and not self._latest.warning
        spliced = (
            splice(self._graphs, CONTROL_TRACES) if self._may_run_control and is_needed else []
        )
        if len(spliced) < FEWEST_TRACES:
            return
        self._may_run_control = False
        found = zip(spliced, await gather(map(self._edges_of, spliced)), strict=True)
        if judged := [(item, estimate) for item, estimate in found if estimate]:
            self._control = count_unlinked(judged, self._analysis.tau_pos, self._analysis.tau_neg)
            self._check(has_new_control=True)

    async def _edges_of(self, spliced: Spliced) -> EdgeEstimate | None:
        try:
            async with self._judge.admitted(spliced.trace):
                with progress_bar("Control", 1, False) as progress:
                    return await self._judge.edges(spliced.trace, spliced.clustering, progress)
        except TraceError as error:
            log.debug("The control failed on %s: %s", spliced.trace.name, error)
            return None

    def _check(self, has_new_control: bool = False) -> None:
        """Check the sample, if it is larger than the last one that was, and tell of any change."""
        if len(self._sample) <= self._checked and not has_new_control:
            return
        before = self._latest
        self._latest = assess(self._analysis.label, self._sample, self._control)
        self._analysis.save_check(self._store, self._latest)
        if before and before.verdict == self._latest.verdict:
            return
        if warning := self._latest.warning:
            log.warning("%s", warning)
        elif self._latest.verdict == "informative":
            log.info("On %d traces, the judge's edges are informative.", self._latest.traces)
