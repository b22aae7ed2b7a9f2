"""How far a run has come. It reads only briefs and failures, so it is quick on any run."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from rg_local.runs.analysis import Analysis
from rg_local.runs.store import Listing, Store
from rg_local.runs.study_records import Plan
from rg_local.util.errors import one_line
from rg_local.util.records import Record

PAUSE = 30 * 60
"""Seconds without a result, after which the work is taken to have stopped."""
WINDOW = 60 * 60
"""The pace is that of this many seconds."""


class StageStatus(Record):
    stage: str
    target: str | None = None
    done: int
    failed: int
    remaining: int
    seconds_left: float | None
    """At the latest pace; null if there is none yet."""
    reasons: dict[str, int]


class Status(Record):
    analysis: str | None
    judge: str | None
    stages: list[StageStatus]
    skipped: int
    """Traces with no reasoning, which no stage counts but `read` and `grade`."""
    seconds_idle: float | None
    """Since the latest result."""
    notes: list[str]


def seconds_left(times: Sequence[int], remaining: int) -> float | None:
    """From when the latest results were written, by all shards, and since the last pause."""
    if not remaining:
        return 0
    recent: list[int] = []
    for moment in sorted(times, reverse=True):
        if recent and (recent[-1] - moment > PAUSE or recent[0] - moment > WINDOW):
            break
        recent.append(moment)
    if not recent or recent[0] == recent[-1]:
        return None
    # Those of the first second mark the start: how long they took is unknown.
    return remaining * (recent[0] - recent[-1]) / (len(recent) - recent.count(recent[-1]))


class _Tally:
    def __init__(self, stage: str, times: Sequence[int] = (), target: str | None = None) -> None:
        self.stage, self.times, self.target = stage, times, target
        self.done = self.remaining = 0
        self.reasons: Counter[str] = Counter()

    def count(self, done: bool, reason: str | None = None) -> None:
        if done:
            self.done += 1
        elif reason is None:
            self.remaining += 1
        else:
            self.reasons[reason] += 1

    def status(self) -> StageStatus:
        return StageStatus(
            stage=self.stage,
            target=self.target,
            done=self.done,
            failed=self.reasons.total(),
            remaining=self.remaining,
            seconds_left=seconds_left(self.times, self.remaining),
            reasons=dict(self.reasons.most_common()),
        )


def status(folder: Path, wanted: str | None) -> Status:
    store = Store(folder.expanduser())
    plan, launches = store.plan(), store.launches()
    # A study has no analysis until its judging begins.
    too_early = plan is not None and wanted == plan.name and wanted not in store.labels()
    has_analysis = not too_early if wanted else bool(launches)
    analysis, name = store.analysis(wanted) if has_analysis else (None, None)
    listings = list(store.listings(analysis.id, name).values()) if analysis else []
    of_plan = [launch for launch in launches if plan and launch.plan == plan.id]
    if plan and wanted not in (None, plan.name, *(launch.analysis for launch in of_plan)):
        plan = None
    tallies = list(_generation(store, plan)) if plan else []

    expected = 0
    if plan and store.has_unfinished_plan():
        names = {plan.earlier, *(launch.unlisted for launch in of_plan)}
        listings = [store.listing(name) for name in names if name]
        expected = sum(tally.done + tally.remaining for tally in tallies)
    elif (plan or not wanted) and store.has_unjudged_study():
        listings = [store.listing(name) for name in store.studies()[-1].cells.values()]
    keys = list(dict.fromkeys(key for listing in listings for key in listing.traces))
    if listings and not plan:
        tallies.append(_reading(store, listings, keys))
    judging, skipped = _judging(store, analysis, keys, max(expected, len(keys)))
    tallies += judging

    notes = []
    if not (plan or analysis or keys):
        notes.append("No work is planned yet: a model is loading, or exemplars are being written.")
    if len(labels := store.labels()) > 1:
        notes.append(f"The run has several analyses: {one_line(', '.join(labels))}.")
    latest = max((max(tally.times, default=0) for tally in tallies), default=0)
    return Status(
        analysis=analysis and (name or analysis.id),
        judge=analysis and analysis.label,
        stages=[
            tally.status() for tally in tallies if tally.done or tally.remaining or tally.reasons
        ],
        skipped=skipped,
        seconds_idle=max(0, time.time() - latest) if latest else None,
        notes=notes,
    )


def _generation(store: Store, plan: Plan) -> Iterable[_Tally]:
    for target in plan.targets:
        written, reasons = store.generations(target.generations), store.reasons(target.generations)
        tally = _Tally("generate", written.times, target.name)
        for key in target.attempts:
            tally.count(key in written, reasons.get(key))
        yield tally


def _reading(store: Store, listings: Sequence[Listing], keys: Sequence[str]) -> _Tally:
    tally = _Tally("read")
    for key in keys:
        tally.count(key in store.traces)
    tally.reasons.update(row for listing in listings for row in listing.broken_rows)
    return tally


def _judging(
    store: Store, analysis: Analysis | None, keys: Sequence[str], total: int
) -> tuple[list[_Tally], int]:
    """`total` also counts the traces that the run does not hold yet."""
    if analysis is None:
        waiting = [_Tally(stage) for stage in ("grade", "steps", "edges")]
        for tally in waiting:
            tally.remaining = total
        return waiting, 0
    stages = store.stages(analysis)
    grading, judging = store.reasons(analysis.grades_key), store.reasons(analysis.edges_key)
    grade = _Tally("grade", stages.grades.times)
    steps, edges = _Tally("steps", stages.steps.times), _Tally("edges", stages.edges.times)
    skipped = 0
    for _, trace in store.briefs(keys):
        total -= 1
        if key := trace.wanted_grade(analysis.regrade):
            grade.count(key in stages.grades, grading.get(key))
        if not trace.has_units:
            skipped += 1
            continue
        edges_key, reason = stages.edges_key(trace.text_key), judging.get(trace.text_key)
        steps.count(edges_key is not None, reason)
        if edges_key or reason is None:
            edges.count(edges_key in stages.edges, reason)
    # Whether those will need a grade is a guess from the others.
    for tally in (grade, steps, edges) if grade.done or grade.remaining else (steps, edges):
        tally.remaining += total
    return [grade, steps, edges], skipped
