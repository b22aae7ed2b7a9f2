"""The stages that ask the model which wrote a trace, and which of their results a run shows.

They are no part of an `Analysis`: each model of a run has its own target, and `probe` may be called
on any part of the traces. Each call leaves a `ProbeCall`, and those say what the stages cover.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any, Self

from pydantic import JsonValue

from rg_local.engines.base import ModelIdentity
from rg_local.probes.forcing import force_answers
from rg_local.probes.grading import AnswerGrader
from rg_local.probes.records import Probes, Rollouts
from rg_local.probes.rollouts import RolloutJob
from rg_local.probes.target import Transcript
from rg_local.stages.analysis import Analysis
from rg_local.stages.stage import Stage, StageTask
from rg_local.store.store import Store
from rg_local.store.trace_index import TraceIndex
from rg_local.util.records import Record, digest

METHOD = 1
"""Raise it when a change of code changes a probe or a rollout."""

PROBES, ROLLOUTS, GIVEN_PROBES = "probes", "rollouts", "given_probes"
CUT_PROBES = "cut_probes"


class ProbeCall(Record):
    """One call of `probe`, for the traces of one model."""

    started: datetime
    steps_key: str
    """That of the analysis whose steps it used."""
    model: str
    """The model's name in the run."""
    target: ModelIdentity
    traces: str
    """The name of the list of all traces that it chose, those of other shards included."""
    target_key: str
    """A hash of the target, the prompt and the grading. The next two keys add to it."""
    probes_key: str
    rollouts_key: str | None
    rollouts: int
    settings: dict[str, JsonValue]
    versions: dict[str, str]
    is_withdrawn: bool = False
    """Its target failed the check of the last probes, so the earlier calls with it do not count."""

    def save(self, store: Store) -> None:
        """Record the call, which makes its settings the ones that are read for its model."""
        name = store.writer + "_withdrawn" * self.is_withdrawn  # This sorts after the call itself.
        store.write(f"probe_calls/{name}.json", self.model_dump_json(indent=2))


@dataclass(frozen=True)
class Probing:
    """The traces that are to have probes and rollouts, each with the key of its settings."""

    calls: list[ProbeCall] = field(default_factory=list)
    """Those that have the same target as the latest call for their model. The latest is first."""
    probes: dict[str, str] = field(default_factory=dict)
    rollouts: dict[str, str] = field(default_factory=dict)
    asked: dict[str, set[str]] = field(default_factory=lambda: {PROBES: set(), ROLLOUTS: set()})
    """By stage, the traces that any call has chosen, also with other settings or other steps."""

    @classmethod
    def read(cls, store: Store, analysis: Analysis) -> Self:
        """Work out what the run's calls have asked for."""
        found, withdrawn = cls(), set()
        for call in reversed(store.read_all("probe_calls", ProbeCall)):
            if call.is_withdrawn:
                withdrawn.add((call.model, call.target_key))
            if (call.model, call.target_key) in withdrawn:
                continue
            traces = store.trace_list(call.traces).traces
            found.asked[PROBES].update(traces)
            found.asked[ROLLOUTS].update(traces if call.rollouts else ())
            if call.steps_key == analysis.steps_key:
                found.add_earlier(call, traces)
        return found

    def add_earlier(self, call: ProbeCall, traces: Sequence[str]) -> None:
        """Take in a call, as far as it has the settings of the later calls for its model."""
        own = [*(later for later in self.calls if later.model == call.model), call]
        if call.target_key != own[0].target_key:
            return
        self.calls.append(call)
        if call.probes_key == own[0].probes_key:
            self.probes.update(dict.fromkeys(traces, call.probes_key))
        # Rollouts do not depend on the probes' schedule, and a later call need not ask for any.
        newest = next(filter(None, (other.rollouts_key for other in own)), None)
        if newest and call.rollouts_key == newest:
            for trace in traces:
                self.rollouts.setdefault(trace, f"{newest} {call.rollouts}")

    @property
    def hidden(self) -> dict[str, set[str]]:
        """By stage, the traces whose results are kept under other settings, and not shown."""
        shown = {PROBES: self.probes, ROLLOUTS: self.rollouts}
        return {stage: traces - shown[stage].keys() for stage, traces in self.asked.items()}

    def stages(self) -> list[Stage[Any]]:
        """The stages that need a target. There are none until a call has asked for them."""

        def key(settings: Mapping[str, str], trace: TraceIndex) -> str | None:
            return digest([settings[trace.key], trace.key]) if trace.key in settings else None

        shared: dict[str, Any] = {
            "needs_steps": True,
            "record_key": lambda own, steps: digest([own, steps]),
            "model": "target",
        }
        probes = Stage(
            name=PROBES, record=Probes, compute=_probe, key=partial(key, self.probes), **shared
        )
        rollouts = Stage(
            name=ROLLOUTS,
            record=Rollouts,
            compute=_roll_out,
            # Only the gold can say whether a rollout succeeds.
            key=lambda trace: trace.grade_key and key(self.rollouts, trace),
            **shared,
        )
        return [probes, rollouts] if self.rollouts else [probes] if self.probes else []


def cache_keys(analysis: Analysis) -> dict[str, str]:
    """The folder of each of these stages. Within it, a record's own key hashes its settings."""
    grading = [analysis.grades.get(name) for name in ("method", "tolerance")]
    of_steps = {name: digest([name, analysis.steps_key]) for name in (PROBES, ROLLOUTS)}
    return of_steps | {GIVEN_PROBES: digest([GIVEN_PROBES, METHOD, grading])}


def _grader(task: StageTask) -> AnswerGrader:
    return AnswerGrader(task.trace, task.checker, task.models.settings.tolerance)


async def _grade_given(task: StageTask) -> Probes:
    return Probes(key=task.key, probes=await _grader(task).grade_probes(task.trace.probes or []))


async def _probe(task: StageTask) -> Probes:
    transcript = await task.prober.target.transcript(task.trace)
    places = transcript.schedule(task.steps.starts, task.prober.settings.every)
    return await _probe_at(task, transcript, places)


def cut_stage(places: Mapping[str, Sequence[int]]) -> Stage[Probes]:
    """The stage that probes each trace, by its key, after these numbers of units and at its end."""

    async def compute(task: StageTask) -> Probes:
        transcript = await task.prober.target.transcript(task.trace)
        wanted = [*places[task.trace.key], len(task.trace.units)]
        return await _probe_at(task, transcript, dict.fromkeys(wanted, False))

    return Stage(
        name=CUT_PROBES,
        record=Probes,
        compute=compute,
        key=lambda trace: digest([trace.key, places[trace.key]]),
        model="target",
    )


async def _probe_at(task: StageTask, transcript: Transcript, places: Mapping[int, bool]) -> Probes:
    probes, usage = await force_answers(task.prober.target, task.trace, transcript, places)
    task.progress.replied(usage.requests, usage.generated_tokens)
    graded = await _grader(task).grade_probes(probes)
    return Probes(key=task.key, probes=graded, target_usage=usage)


async def _roll_out(task: StageTask) -> Rollouts:
    prober, trace = task.prober, task.trace
    job = RolloutJob(
        target=prober.target,
        trace=trace,
        transcript=await prober.target.transcript(trace),
        step_starts=task.steps.starts,
        seed=prober.settings.seed,
        grader=_grader(task),
        progress=task.progress,
        stored=prober.rollout_texts.get,
        save=lambda rollout: prober.rollout_texts.add([rollout]),
    )
    return await job.run(task.key, prober.settings.rollouts, trace.key in prober.right_traces)


GIVEN = Stage(
    name=GIVEN_PROBES,
    record=Probes,
    compute=_grade_given,
    key=lambda trace: trace.key if trace.has_probes else None,
)
"""Grades the probes that came with the input. It needs no model, so `analyze` runs it."""
