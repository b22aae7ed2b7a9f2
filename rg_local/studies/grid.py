"""The generation stage: a trace for every target, condition, problem and repeat."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Self

from rg_local.config.models import Condition
from rg_local.engines.prompting.few_shot import write_prompt
from rg_local.engines.prompting.prompts import Prompts
from rg_local.engines.templates import TEMPLATE_DATE
from rg_local.store.journal import Journal
from rg_local.store.records import TraceList
from rg_local.store.store import Store, latest_reasons
from rg_local.store.study_records import (
    Generation,
    Plan,
    PlannedTarget,
    Study,
    TargetRecord,
)
from rg_local.store.study_state import cell_name
from rg_local.studies.config import StudyConfig
from rg_local.studies.generation import Attempt
from rg_local.studies.materials import Materials
from rg_local.studies.targets import TargetModel
from rg_local.traces.problem import Exemplar, Problem
from rg_local.traces.record import Trace
from rg_local.util.errors import one_line
from rg_local.util.secrets import without_secrets
from rg_local.util.versions import library_versions


@dataclass(frozen=True)
class PlannedTrace:
    """One trace that a target is to generate: its condition, problem, repeat and request."""

    condition: Condition
    problem: Problem
    repeat: int
    attempt: Attempt


@dataclass(frozen=True)
class TargetGrid:
    """One target's planned traces.

    Those of one condition are adjacent, and share a prompt prefix.
    """

    target: TargetModel
    exemplars: list[Exemplar]
    planned_traces: list[PlannedTrace]

    @classmethod
    def of(
        cls,
        target: TargetModel,
        exemplars: list[Exemplar],
        problems: Sequence[Problem],
        config: StudyConfig,
        prompts: Prompts,
    ) -> Self:
        """Plan a trace for each of the target's conditions, each problem and each repeat."""
        limit = target.sampling.max_tokens
        planned_traces = [
            PlannedTrace(condition, problem, repeat, Attempt.of(prompt, limit, config.seed, repeat))
            for condition in target.conditions
            for problem in problems
            for prompt in [write_prompt(prompts, problem, condition, exemplars)]
            for repeat in range(config.repeats)
        ]
        return cls(target, exemplars, planned_traces)

    @cached_property
    def attempts(self) -> list[str]:
        """The distinct keys of the attempts, in order."""
        return list(dict.fromkeys(planned.attempt.key for planned in self.planned_traces))

    def in_shard(self, shard: tuple[int, int] | None) -> list[PlannedTrace]:
        """Return a shard's planned traces.

        Attempts are dealt out round-robin, so that all shards get the same mix of long and short
        prompts.
        """
        index, count = shard or (0, 1)
        own = set(self.attempts[index::count])
        return [planned for planned in self.planned_traces if planned.attempt.key in own]

    def traces(
        self, planned_traces: Sequence[PlannedTrace], written: Journal[Generation]
    ) -> Iterator[Trace]:
        """Yield a trace for each planned one whose output has been generated."""
        for planned in planned_traces:
            if generation := written.get(planned.attempt.key):
                yield self.target.trace(
                    planned.problem, planned.condition.name, planned.repeat, generation
                )

    def record(self) -> TargetRecord:
        """Describe the target and its exemplars, for the run folder."""
        return TargetRecord(
            name=self.target.name,
            identity=self.target.identity,
            generations=self.target.key,
            max_tokens=self.target.sampling.max_tokens,
            sampling=self.target.sampling,
            exemplars=self.exemplars,
        )


@dataclass(frozen=True)
class Grid:
    """A prepared study: every target's planned traces, and the run folder that stores them."""

    store: Store
    config: StudyConfig
    materials: Materials
    prompts: Prompts
    problems: str
    """The hash of the problems as they were read, before any rewriting."""
    target_grids: list[TargetGrid]

    @cached_property
    def plan(self) -> Plan:
        """The record of every target's attempts, by which other processes can follow progress."""
        targets = [
            PlannedTarget(
                name=grid.target.name, generations=grid.target.key, attempts=grid.attempts
            )
            for grid in self.target_grids
        ]
        return Plan(name=self.config.name, targets=targets)

    def save_plan(self) -> None:
        """Store the plan if it changed, with a list of its traces that are already generated."""
        if (saved := self.store.plan()) is None or saved.id != self.plan.id:
            keys = [
                key
                for target_grid in self.target_grids
                for key in self.trace_keys(target_grid, None)
            ]
            earlier = self.store.save_trace_list(TraceList(traces=keys, broken_rows=[]))
            self.store.save_plan(self.plan.model_copy(update={"earlier": earlier}))

    async def generate(
        self, target_grid: TargetGrid, shard: tuple[int, int] | None, show_progress: bool
    ) -> int:
        """Generate a target's shard in one load of the model, and count attempts with no trace."""
        attempts = [planned.attempt for planned in target_grid.in_shard(shard)]
        return len(await target_grid.target.write(self.store, attempts, show_progress))

    def trace_keys(self, target_grid: TargetGrid, shard: tuple[int, int] | None) -> list[str]:
        """Store the traces that a target's shard has generated, and return their keys."""
        written = self.store.generations(target_grid.target.key)
        return self._save(target_grid.traces(target_grid.in_shard(shard), written))

    def collect(self) -> Study | None:
        """Store each cell's trace list and the study's record, or return None if attempts remain.

        It thus falls to the last shard that finishes. A partial grid is never stored, because a
        slower shard could store it after the complete one.
        """
        store, outcomes = self.store, []
        for target_grid in self.target_grids:
            written = store.generations(target_grid.target.key)
            reasons = latest_reasons(store.failures(target_grid.target.key))
            if not all(key in written or key in reasons for key in target_grid.attempts):
                return None
            outcomes.append((target_grid, written, reasons))
        cells = {
            cell_name(target_grid.target.name, condition.name): self._cell(
                target_grid, condition, written, reasons
            )
            for target_grid, written, reasons in outcomes
            for condition in target_grid.target.conditions
        }
        study = Study(
            finished=datetime.now(UTC),
            name=self.config.name,
            config=without_secrets(self.config.model_dump(mode="json")),
            prompt=self.prompts.hash("problem"),
            problems=self.problems,
            targets=[target_grid.record() for target_grid in self.target_grids],
            changed_questions=self.materials.changed,
            cells={name: store.save_trace_list(cell) for name, cell in cells.items()},
            missing=sum(cell.missing for cell in cells.values()),
            versions=library_versions(),
            plan=self.plan.id,
            template_date=TEMPLATE_DATE,
        )
        # A new Store is a new writer, so the grid is dated now and not when this shard began.
        store.save_prompts(self.prompts)
        Store(store.folder).save_study(study)
        return study

    def _cell(
        self,
        target_grid: TargetGrid,
        condition: Condition,
        written: Journal[Generation],
        reasons: Mapping[str, str],
    ) -> TraceList:
        """Store the traces of one target and condition, and list them with notes on any gaps."""
        planned_traces = [
            planned for planned in target_grid.planned_traces if planned.condition == condition
        ]
        notes = list(self.materials.notes)
        if missing := [
            planned.attempt.key for planned in planned_traces if planned.attempt.key not in written
        ]:
            notes.append(
                f"{one_line(target_grid.target.name)}, {condition.name}: "
                f"{len(missing)} of {len(planned_traces)} attempts are missing. "
                f"For the first, {reasons[missing[0]]}."
            )
        if condition.style == "explanatory" and self.materials.borrowed:
            writers = ", ".join(
                dict.fromkeys(exemplar.reasoning_by or "" for exemplar in target_grid.exemplars)
            )
            notes.append(
                f"The explanatory exemplars are borrowed from {one_line(writers)}, "
                "and are not the target's own."
            )
        unmarked = 0

        def counted() -> Iterator[Trace]:
            nonlocal unmarked
            for trace in target_grid.traces(planned_traces, written):
                unmarked += trace.parts == "unmarked" and not trace.truncated
                yield trace

        keys = self._save(counted())
        if unmarked and target_grid.target.thinking:
            notes.append(
                f"{one_line(target_grid.target.name)}, {condition.name}: {unmarked} of {len(keys)} "
                "outputs ended with no marker that closes their reasoning, so all of their text "
                "counts as reasoning. If the model has markers of its own, give `think_end`. "
                "Otherwise it may not have been thinking."
            )
        return TraceList(traces=keys, broken_rows=[], notes=notes, missing=len(missing))

    def _save(self, traces: Iterator[Trace]) -> list[str]:
        """Store new traces, and return the keys of all.

        They are streamed: a cell can be gigabytes.
        """
        keys: list[str] = []

        def noted() -> Iterator[Trace]:
            for trace in traces:
                keys.append(trace.key)
                yield trace

        self.store.add_traces(noted())
        return keys
