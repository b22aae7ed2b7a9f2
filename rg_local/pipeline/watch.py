"""Checks an LLM judge while it works, so that a useless one does not cost a whole run."""

import asyncio
import logging
from collections.abc import Iterable

from rg_local.calibration.check import LARGEST_SAMPLE, compared
from rg_local.judges.informative import FEWEST_STEPS, Compared, assess
from rg_local.results.graph import Graph
from rg_local.store.analysis import Analysis
from rg_local.store.store import Journals, Store
from rg_local.traces.record import Trace

log = logging.getLogger(__name__)

SAMPLE_SIZES = (12, 30, LARGEST_SAMPLE)
"""The check is made on reaching each of these, and at the end. The largest sample counts."""


class JudgeWatch:
    """Gathers the first graphs of an analysis, and stores a check of them as they grow."""

    def __init__(self, store: Store, analysis: Analysis, journals: Journals) -> None:
        self._store, self._analysis, self._journals = store, analysis, journals
        self._latest = store.check(analysis)
        self.wants_more = analysis.llm_judge and self._checked < LARGEST_SAMPLE
        self._taken: set[str] = set()
        self._sample: list[Compared] = []

    @property
    def _checked(self) -> int:
        return self._latest.sampled if self._latest else 0

    def repeat_warning(self) -> None:
        """Say again what an earlier call found, before more hours go into this judge."""
        if self._latest and self._latest.warning:
            log.warning("%s", self._latest.warning)

    async def add_finished(self, keys: Iterable[str]) -> None:
        """Take in the graphs that earlier calls made."""
        for key, index in self._store.index(keys):
            if not self.wants_more:
                break
            if self._journals.steps_hash(index.text_key) in self._journals.edges:
                await self._take(*self._store.read_traces([key]))
        self.check()

    async def add(self, trace: Trace) -> None:
        """Take in a trace that has just been judged."""
        if await self._take(trace) and len(self._sample) in SAMPLE_SIZES:
            self.check()

    async def _take(self, trace: Trace) -> bool:
        if not self.wants_more or trace.text_key in self._taken:
            return False
        clustering = self._journals.steps.get(trace.text_key)
        estimate = clustering and self._journals.edges.get(clustering.edges_key)
        if not clustering or not estimate or len(clustering.steps) < FEWEST_STEPS:
            return False
        self._taken.add(trace.text_key)
        self.wants_more = len(self._taken) < LARGEST_SAMPLE
        graph = Graph(trace.units, clustering, estimate, 1, 1)
        self._sample.append(await asyncio.to_thread(compared, trace.question, trace.units, graph))
        return True

    def check(self) -> None:
        """Check the sample, if it is larger than the last one that was, and tell of any change."""
        if len(self._sample) <= self._checked:
            return
        before, self._latest = self._latest, assess(self._analysis.label, self._sample)
        self._store.save_check(self._analysis, self._latest)
        if before and before.verdict == self._latest.verdict:
            return
        if warning := self._latest.warning:
            log.warning("%s", warning)
        elif self._latest.verdict == "informative":
            log.info("On %d traces, the judge's edges are informative.", self._latest.traces)
