"""How far a run's study has come: planned, generated or judged, and with which traces.

A study first saves a plan. Shards then generate its attempts, and the last to finish saves the
grid, a `Study` record with a trace list for each cell. Judging records a launch whose inputs are
those cells. This module alone interprets these records.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from rg_local.store.records import Launch, Shard, StudyFields, TraceList, WorkList, in_shard
from rg_local.store.store import Store
from rg_local.store.study_records import Plan, Study

_CELL = "study:"

GridRecord = TypeVar("GridRecord", Study, Launch)


def cell_name(target: str, condition: str) -> str:
    """The name under which one cell of a grid counts as an input of an analysis."""
    return f"{_CELL}{target}/{condition}"


class StudyState:
    """A snapshot of the study records in a run folder. For a run with no study it is empty."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @cached_property
    def plan(self) -> Plan | None:
        """The plan of the latest study."""
        return self._store.plan()

    @cached_property
    def grids(self) -> list[Study]:
        """The grids whose generation has finished, oldest first."""
        return _without_stale(self._store.studies())

    @cached_property
    def _launches(self) -> list[Launch]:
        return self._store.launches()

    @property
    def is_generating(self) -> bool:
        """Whether the latest plan has attempts that are yet to be made."""
        return self.plan is not None and all(grid.plan != self.plan.id for grid in self.grids)

    @property
    def awaits_judging(self) -> bool:
        """Whether no call has begun to judge the latest finished grid."""
        return bool(self.grids) and all(
            launch.inputs != self.grids[-1].cells for launch in self._launches
        )

    def cautions(self) -> list[str]:
        """Sentences that tell of any traces of the study that no analysis holds yet."""
        notes = []
        if self.is_generating:
            notes.append("A study's grid is not in these results until all of it is generated.")
        if self.awaits_judging:
            notes.append(
                "A newer grid was generated, and is not in these results until it is judged."
            )
        return notes

    def plan_of(self, analysis: str | None) -> Plan | None:
        """The latest plan, unless the analysis with this name or id has nothing to do with it."""
        if self.plan is None:
            return None
        ids = [launch.analysis for launch in self._launches_of_plan()]
        return self.plan if analysis in (None, self.plan.name, *ids) else None

    def upcoming(self, analysis: str | None) -> list[TraceList] | None:
        """The traces that the study has so far and will add to the analysis; None if no more."""
        plan = self.plan_of(analysis)
        names: Iterable[str | None]
        if plan and self.is_generating:
            names = {plan.earlier, *(launch.unlisted for launch in self._launches_of_plan())}
        elif (plan or analysis is None) and self.awaits_judging:
            names = self.grids[-1].cells.values()
        else:
            return None
        return [self._store.trace_list(name) for name in names if name]

    def _launches_of_plan(self) -> list[Launch]:
        return [launch for launch in self._launches if self.plan and launch.plan == self.plan.id]

    def latest_grid(self, name: str | None) -> Study | None:
        """The last grid that was finished under this name, or else under any name."""
        found = [grid for grid in self.grids if grid.name == name] or self.grids
        return found[-1] if found else None

    def select_grid(self, grid: Study, shard: Shard) -> WorkList:
        """One shard's part of a finished grid, for judging."""
        lists = map(self._store.trace_list, grid.cells.values())
        index = self._store.index(key for cell in lists for key in cell.traces)
        keys = [trace.key for trace in index if in_shard(trace.text_key, shard)]
        return _of_grid(grid, keys)

    def select_generated(self, keys: list[str], plan: Plan, grid: Study | None) -> WorkList:
        """The traces that one shard has just generated, for judging.

        `grid` is None while other shards are still generating.
        """
        if grid:
            return _of_grid(grid, keys)
        own = self._store.save_trace_list(TraceList(traces=keys, broken_rows=[]))
        return WorkList(keys, inputs={}, study=StudyFields(plan=plan.id, unlisted=own))


def without_replaced_grids(launches: Sequence[Launch]) -> list[Launch]:
    """Keep one launch of a grid: each names all of its cells, and so replaces the earlier ones."""

    def has_grid(launch: Launch) -> bool:
        return any(source.startswith(_CELL) for source in launch.inputs)

    grids = _without_stale([launch for launch in launches if has_grid(launch)])
    return [launch for launch in launches if not has_grid(launch) or launch is grids[-1]]


def _of_grid(grid: Study, keys: list[str]) -> WorkList:
    fields = StudyFields(plan=grid.plan, missing=grid.missing)
    return WorkList(keys, inputs=dict(grid.cells), study=fields)


def _without_stale(records: Sequence[GridRecord]) -> list[GridRecord]:
    """A slow shard can record a grid as it was before another shard retried a failed attempt."""
    kept: list[GridRecord] = []
    for record in records:
        same_plan = bool(kept) and record.plan is not None and record.plan == kept[-1].plan
        if not (same_plan and record.missing > kept[-1].missing):
            kept.append(record)
    return kept
