"""Runs a judge on labelled traces, and keeps its work in a run folder if there is one."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rg_local.behaviours.model import label_behaviours
from rg_local.behaviours.records import Behaviours
from rg_local.calibration.labels import Labelled
from rg_local.calibration.measures import Floats
from rg_local.engines.vllm_log import logging_to
from rg_local.judges.base import Judge
from rg_local.method.edge_records import EdgeEstimate
from rg_local.method.scoring import step_ranges
from rg_local.method.step_records import Clustering, Step
from rg_local.results.graph import Graph
from rg_local.stages.table import JUDGED_BEHAVIOURS
from rg_local.store.analysis import Analysis
from rg_local.store.store import Store
from rg_local.traces.record import Trace
from rg_local.util.concurrency import map_bounded
from rg_local.util.errors import RgLocalError, TraceError, one_line
from rg_local.util.progress import Progress, progress_bar

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Judged:
    """What a judge made of one labelled trace."""

    labelled: Labelled
    weights: list[Floats]
    """On the scored steps, for each seed that can change them."""
    starts: list[list[int]]
    """The judge's own, for each seed. Empty if the trace has no labelled boundaries."""
    windowed: bool


async def judge_labelled(
    labelled: Sequence[Labelled], judge: Judge, out: Path | None, show_progress: bool
) -> list[Judged]:
    """Judge the traces under the judge's seed and the next. Those that fail are left out."""
    store = Store.create(out) if out else None
    reseeded = judge.with_settings(
        judge.settings.model_copy(update={"seed": judge.settings.seed + 1})
    )
    first, second = _Resuming(judge, store), _Resuming(reseeded, store)

    def each_seed(stage: str) -> list[_Resuming]:
        return [first, second] if stage in judge.seeded_stages else [first]

    def is_stored(one: Labelled) -> bool:
        steps = first.stored_steps(one.trace.with_steps(one.scored_starts))
        has_edges = steps and all(seed.stored_edges(steps) for seed in each_seed("edges"))
        needs_steps = each_seed("steps") if one.boundaries is not None else []
        return bool(has_edges) and all(seed.stored_steps(one.trace) for seed in needs_steps)

    async def work(one: Labelled) -> Judged:
        # Edges are scored on fixed steps, so that the figures of different judges can be compared.
        even = one.trace.with_steps(one.scored_starts)
        steps = await first.steps(even, progress)
        graphs = [
            Graph(even.units, steps, await seed.edges(even, steps, progress), 1, 1)
            for seed in each_seed("edges")
        ]
        own = []
        if one.boundaries is not None:
            own = [await seed.steps(one.trace, progress) for seed in each_seed("steps")]
        return Judged(
            labelled=one,
            weights=[np.triu(graph.weights) for graph in graphs],
            starts=[[step.first_unit for step in clustering.steps] for clustering in own],
            windowed=graphs[0].windowed,
        )

    async def attempt(one: Labelled) -> Judged | None:
        try:
            async with judge.admitted(one.trace):
                return await work(one)
        except TraceError as error:
            log.warning("Trace %s failed: %s", one_line(one.trace.name), error)
            return None
        finally:
            progress.trace_finished()

    if waiting := [one for one in labelled if not is_stored(one)]:
        with logging_to(out):
            await judge.start(will_cluster=any(one.boundaries is not None for one in waiting))
    with progress_bar("Judging", len(labelled), show_progress) as progress:
        judged = list(filter(None, await map_bounded(attempt, labelled, judge.in_flight)))
    if not judged:
        raise RgLocalError("The judge failed on every trace; the reasons are above.")
    return judged


class _Resuming:
    """A judge that first looks for each result in a run folder, and saves there what it makes."""

    def __init__(self, judge: Judge, store: Store | None) -> None:
        self._judge = judge
        self._journals = store.journals(Analysis.of(judge)) if store else None

    def stored_steps(self, trace: Trace) -> Clustering | None:
        return self._journals.steps.get(trace.text_key) if self._journals else None

    def stored_edges(self, steps: Clustering) -> EdgeEstimate | None:
        return self._journals.edges.get(steps.edges_key) if self._journals else None

    async def steps(self, trace: Trace, progress: Progress) -> Clustering:
        if (found := self.stored_steps(trace)) is None:
            found = await self._judge.steps(trace, progress)
            if self._journals:
                self._journals.steps.add([found])
        return found

    async def edges(self, trace: Trace, steps: Clustering, progress: Progress) -> EdgeEstimate:
        if (found := self.stored_edges(steps)) is None:
            found = await self._judge.edges(trace, steps, progress)
            if self._journals:
                self._journals.edges.add([found])
        return found


async def label_sentences(
    labelled: Sequence[Labelled], judge: Judge, out: Path | None, show_progress: bool
) -> list[tuple[Labelled, Behaviours]]:
    """Label the behaviours as an analysis with this judge would. Failed traces are left out."""
    if judge.settings.behaviours == "fitted":
        return [(one, label_behaviours(one.trace)) for one in labelled]
    stored = Store.create(out).journals(Analysis.of(judge)) if out else None
    journal = stored.stages[JUDGED_BEHAVIOURS.name].results if stored else None

    async def attempt(one: Labelled) -> tuple[Labelled, Behaviours] | None:
        ranges = step_ranges(one.scored_starts, len(one.trace.units))
        untitled = [Step(title="", first_unit=units[0], last_unit=units[-1]) for units in ranges]
        steps = Clustering.of_steps(one.trace.text_key, untitled)
        try:
            if not (found := journal and journal.get(steps.edges_key)):
                async with judge.admitted(one.trace):
                    found = await JUDGED_BEHAVIOURS.compute(judge, one.trace, steps, progress)
                if journal:
                    journal.add([found])
            return one, found
        except TraceError as error:
            log.warning("Trace %s failed: %s", one_line(one.trace.name), error)
            return None
        finally:
            progress.trace_finished()

    with logging_to(out):
        await judge.start(will_cluster=False)
    with progress_bar("Labelling", len(labelled), show_progress) as progress:
        labels = list(filter(None, await map_bounded(attempt, labelled, judge.in_flight)))
    if not labels:
        raise RgLocalError("The judge failed on every trace; the reasons are above.")
    return labels
