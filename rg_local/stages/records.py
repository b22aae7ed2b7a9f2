"""Finds and saves each stage's record of a trace, in a run folder or in memory."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from rg_local.method.step_records import Clustering
from rg_local.stages import probing
from rg_local.stages.analysis import Analysis
from rg_local.stages.probing import Probing
from rg_local.stages.stage import R, Stage
from rg_local.stages.table import EDGES, STEPS, stages_of
from rg_local.store.journal import Journal, MemoryJournal
from rg_local.store.records import Failure
from rg_local.store.store import Store
from rg_local.store.trace_index import TraceIndex
from rg_local.util.records import digest


class StageRecords:
    """The records of some stages. With no store, they last only as long as this object."""

    def __init__(
        self, store: Store | None, stages: Sequence[Stage[Any]], cache_keys: Mapping[str, str]
    ) -> None:
        self.stages = stages
        self.by_name: dict[str, Stage[Any]] = {}
        """Stages of one name fill one journal, and the first says which record a trace has."""
        for stage in stages:
            self.by_name.setdefault(stage.name, stage)
        self._store, self._cache_keys = store, cache_keys
        self._journals: dict[str, Journal[Any]] = {}
        self._failures: dict[str, Journal[Failure]] = {}

    @classmethod
    def of(cls, store: Store | None, analysis: Analysis, probed: Probing | None = None) -> Self:
        """The records of all stages of an analysis, and of any probing that is given."""
        stages = [*stages_of(analysis), *(probed.stages() if probed else [])]
        return cls(store, stages, analysis.stage_keys | probing.cache_keys(analysis))

    def key(self, stage: Stage[Any], trace: TraceIndex) -> str:
        """The key of a trace's record. It is empty if the stage skips it, or awaits its steps."""
        key = stage.key(trace)
        if key and stage.needs_steps:
            # Such a record belongs to particular steps. Their `edges_key` is in the steps' index.
            [steps] = self.journal(STEPS).index_fields(trace.text_key) or [None]
            key = steps and stage.record_key(key, steps)
        return key or ""

    def has(self, stage: Stage[Any], trace: TraceIndex) -> bool:
        return self.key(stage, trace) in self.journal(stage)

    def get(self, stage: Stage[R], trace: TraceIndex) -> R | None:
        return self.journal(stage).get(self.key(stage, trace))

    def journal(self, stage: Stage[R]) -> Journal[R]:
        """All records of one stage. A large folder is scanned only when it is first needed."""
        if stage.name not in self._journals:
            self._journals[stage.name] = self._open(stage)
        return self._journals[stage.name]

    def _open(self, stage: Stage[Any]) -> Journal[Any]:
        options: dict[str, Any] = {}
        if stage.record is Clustering:
            options["index_of"] = lambda steps: (steps.edges_key,)
        if self._store is None:
            return MemoryJournal(**options)
        if stage.record is Clustering:
            # Two processes may cluster one trace differently, and only one of them finish it.
            options["prefer"] = lambda fields: fields[0] in self.journal(EDGES)
        folder, key = stage.folder or stage.name, self._cache_keys[stage.name]
        return self._store.journal(folder, key, stage.record, **options)

    def failures(self, stage: Stage[Any]) -> Journal[Failure]:
        """A stage's failed attempts, by `stage.key`. The steps and the edges share theirs."""
        key = self._cache_keys[EDGES.name if stage is STEPS else stage.name]
        if stage.folder is None and stage.model is None:
            key = digest([stage.name, key])  # These keys hash only settings, which two may share.
        if key not in self._failures:
            self._failures[key] = self._store.failures(key) if self._store else MemoryJournal()
        return self._failures[key]
