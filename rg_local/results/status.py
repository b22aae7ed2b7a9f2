"""How far a run has come. It reads only index fields and failures, so it is quick on any run."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from rg_local.stages.analysis import Analysis
from rg_local.stages.grades import GRADE
from rg_local.stages.probing import GIVEN_PROBES, Probing
from rg_local.stages.records import StageRecords
from rg_local.stages.table import EDGES, STEPS
from rg_local.store.inputs import counted_keys, inputs_of
from rg_local.store.records import TraceList
from rg_local.store.store import Store, latest_reasons
from rg_local.store.study_records import Plan
from rg_local.store.study_state import StudyState
from rg_local.util.errors import one_line
from rg_local.util.records import Record

PAUSE = 30 * 60
"""Seconds without a result, after which the work is taken to have stopped."""
WINDOW = 60 * 60
"""The pace is that of this many seconds."""


class StageStatus(Record):
    """The counts of one stage, or of one target's generation."""

    stage: str
    target: str | None = None
    done: int
    failed: int
    remaining: int
    seconds_left: float | None
    """At the latest pace; null if there is none yet."""
    reasons: dict[str, int]


class Status(Record):
    """What `rg-local status --json` prints."""

    analysis: str | None
    judge: str | None
    stages: list[StageStatus]
    skipped: int
    """Traces with no reasoning, which no stage counts but `read` and `grade`."""
    seconds_idle: float | None
    """Since the latest result."""
    notes: list[str]


def seconds_left(times: Sequence[int], remaining: int) -> float | None:
    """Estimate the time left from the pace of all shards' results since the last pause."""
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
    """Count the work of the latest analysis, or of the one with the name or id `wanted`."""
    store = Store(folder.expanduser())
    study, labels = StudyState(store), store.labels()
    plan = study.plan_of(wanted)
    # A study has no analysis until its judging begins.
    if wanted is None:
        has_analysis = bool(labels)
    else:
        has_analysis = wanted in labels or plan is None or wanted != plan.name
    analysis, name = Analysis.read(store, wanted) if has_analysis else (None, None)

    inputs = study.upcoming(wanted)
    if inputs is None:
        inputs = list(inputs_of(store, analysis.id, name).values()) if analysis else []
    keys = counted_keys(inputs)
    total = len(keys)
    if plan:
        tallies = list(_generation(store, plan))
        if study.is_generating:
            total = max(total, sum(tally.done + tally.remaining for tally in tallies))
    else:
        tallies = [_reading(store, inputs, keys)]
    judging, skipped = _judging(store, analysis, keys, total)
    tallies += judging

    notes = []
    if not (plan or analysis or keys):
        notes.append("No work is planned yet: a model is loading, or exemplars are being written.")
    if len(labels) > 1:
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
        written = store.generations(target.generations)
        reasons = latest_reasons(store.failures(target.generations))
        tally = _Tally("generate", written.times, target.name)
        for key in target.attempts:
            tally.count(key in written, reasons.get(key))
        yield tally


def _reading(store: Store, inputs: Sequence[TraceList], keys: Sequence[str]) -> _Tally:
    tally = _Tally("read")
    for key in keys:
        tally.count(key in store.traces)
    tally.reasons.update(row for listed in inputs for row in listed.broken_rows)
    return tally


def _judging(
    store: Store, analysis: Analysis | None, keys: Sequence[str], total: int
) -> tuple[list[_Tally], int]:
    """Tally grading and each later stage, and count the traces with no reasoning.

    `total` also counts the traces that the run does not hold yet.
    """
    if analysis is None:
        waiting = [_Tally(name) for name in (GRADE, STEPS.name, EDGES.name)]
        for tally in waiting:
            tally.remaining = total
        return waiting, 0
    records = StageRecords.of(store, analysis, Probing.read(store, analysis))
    traces = list(store.index(keys))
    steps_reasons, tallies = latest_reasons(records.failures(STEPS)), []
    # The graph's stages are listed before those that read only the text.
    for stage in sorted(records.by_name.values(), key=lambda s: s.name in analysis.text_stages):
        tally = _Tally(stage.name, records.journal(stage).times)
        reasons = latest_reasons(records.failures(stage))
        for trace in traces:
            # A trace that failed at its steps counts there alone.
            has_no_steps = trace.text_key in steps_reasons and not records.has(STEPS, trace)
            if (key := stage.key(trace)) and not (stage.needs_steps and has_no_steps):
                tally.count(records.has(stage, trace), reasons.get(key))
        # Whether the traces to come have a gold or probes is a guess from the others.
        is_for_some = stage.name in (GRADE, GIVEN_PROBES)
        if stage.model != "target" and (not is_for_some or tally.done or tally.remaining):
            tally.remaining += total - len(traces)
        tallies.append(tally)
    return tallies, sum(not trace.has_units for trace in traces)
