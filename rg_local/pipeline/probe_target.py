"""Probes the traces of one model, in that model's own process if it is local."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rg_local.config.probing import ProbeConfig
from rg_local.config.settings import SMALLEST_CONTEXT, EngineSettings, Settings
from rg_local.engines.choose import open_engine
from rg_local.engines.model_process import in_model_process
from rg_local.engines.models import with_whole_context
from rg_local.engines.prompting.prompts import Prompts
from rg_local.pipeline.keys import GRADING_METHOD
from rg_local.pipeline.probe_cost import ProbeCost
from rg_local.pipeline.runner import Observer, Traces, find_backlog, run_stages
from rg_local.pipeline.writers import Exchanges, TraceWriter
from rg_local.probes import own_answer
from rg_local.probes.records import Probes, Rollout
from rg_local.probes.target import TargetClient
from rg_local.stages.analysis import Analysis
from rg_local.stages.probing import METHOD, PROBES, ROLLOUTS, ProbeCall, Probing
from rg_local.stages.records import StageRecords
from rg_local.stages.stage import Prober, Stage, StageModels
from rg_local.stages.table import STEPS
from rg_local.store.journal import Journal
from rg_local.store.records import Shard, TraceList, in_shard
from rg_local.store.store import Store
from rg_local.store.trace_index import TraceIndex
from rg_local.util.concurrency import map_bounded
from rg_local.util.errors import RgLocalError, TraceError, one_line
from rg_local.util.records import digest
from rg_local.util.secrets import without_secrets
from rg_local.util.versions import library_versions

log = logging.getLogger(__name__)

BOX = "\\boxed"
FIRST_TRACES = 16
"""These are probed before all others, so that a wrong target is found out early."""


@dataclass(frozen=True)
class TargetJob:
    """All that a target's process needs. It must be picklable."""

    folder: Path
    analysis: Analysis
    writer: TraceWriter
    right_traces: frozenset[str]
    config: ProbeConfig
    shard: Shard
    show_progress: bool

    def models(self, target: TargetClient, rollout_texts: Journal[Rollout]) -> StageModels:
        """What the job's stages work with. They grade as the run's analysis did."""
        grading = {name: self.analysis.grades[name] for name in ("tolerance", "grade_timeout")}
        prober = Prober(target, self.config, rollout_texts, self.right_traces)
        return StageModels(Settings.model_validate(grading), prober=prober, log_folder=self.folder)


async def describe_job(job: TargetJob) -> str:
    """Say what a job would cost, and show a probe. It writes nothing."""
    async with _opened(job, with_whole_context(job.writer.target)) as work:
        cost = await work.cost()
        return "\n\n".join(filter(None, [work.describe(cost), cost.example]))


async def run_job(job: TargetJob) -> int:
    """Compute what the job's traces lack, and return how many failures there were."""
    settings = with_whole_context(job.writer.target)
    async with _opened(job, settings) as work:
        cost = await work.cost()
        log.info("%s", work.describe(cost))
        if not (cost.traces or cost.rollouts or cost.faults):
            work.check_stored()
            work.record_call({})
            return 0
    return await in_model_process(settings.spec, _probe, job, sized(job, settings, cost.context))


def sized(job: TargetJob, settings: EngineSettings, needed: int) -> EngineSettings:
    """Give a local target only the context that it needs. Its whole one may not fit the card."""
    if not (job.writer.target.sizes_its_context and settings.context):
        return settings
    return replace(settings, context=min(max(needed, SMALLEST_CONTEXT), settings.context))


async def _probe(job: TargetJob, settings: EngineSettings) -> int:
    async with _opened(job, settings) as work:
        return await work.run()


@asynccontextmanager
async def _opened(job: TargetJob, settings: EngineSettings) -> AsyncIterator["_Work"]:
    async with opened_target(job, settings) as (store, target):
        yield _Work(store, job, target)


@asynccontextmanager
async def opened_target(
    job: TargetJob, settings: EngineSettings
) -> AsyncIterator[tuple[Store, TargetClient]]:
    """The job's run folder and its target, which has a tokenizer and no weights until it starts."""
    store, prompts = Store(job.folder), Prompts(job.config.prompts)
    if not (lead_in := prompts.render("probe").rstrip()).endswith(BOX):
        raise RgLocalError(f"probe.jinja must end with {BOX}, after which the model answers.")
    engine = await open_engine(settings)
    try:
        if job.writer.study and not job.config.force:
            job.writer.study.check(engine.identity)
        exchanges = Exchanges(store, job.writer, job.config.prompt)
        yield store, await TargetClient.open(engine, job.writer.target, exchanges, lead_in)
    finally:
        await engine.close()


class _Work(Observer):
    """The stages of one job, on an engine that is open but not yet started."""

    def __init__(self, store: Store, job: TargetJob, target: TargetClient) -> None:
        self._store, self._job, self._target = store, job, target
        self._call, self._is_recorded = call_of(job, target), False
        probing = Probing()
        probing.add_earlier(self._call, list(job.writer.originals))
        self._records = StageRecords.of(store, job.analysis, probing)
        chosen = Traces.stored(store, job.writer.originals)
        own = [trace for trace in chosen.indexes if in_shard(trace.text_key, job.shard)]
        self._traces = replace(chosen, indexes=own)
        self._stages = [stage for stage in self._records.stages if stage.model == "target"]
        self._repeats: dict[str, bool] = {}

    async def cost(self) -> ProbeCost:
        """Tokenize the traces that have work left, and add up that work."""
        cost, config, target = ProbeCost(), self._job.config, self._target

        async def count(item: tuple[TraceIndex, list[Stage[Any]]]) -> None:
            index, lacking = item[0], {stage.name for stage in item[1]}
            trace, steps = self._traces.get(index.key), self._records.get(STEPS, index)
            assert trace and steps
            try:
                transcript = await target.transcript(trace)
                if PROBES in lacking:
                    cost.add_probes(target, trace, transcript, steps.starts, config.every)
                if ROLLOUTS in lacking:
                    cost.add_rollouts(target, transcript, steps.starts, config.rollouts)
            except TraceError as error:
                cost.faults[one_line(error)] += 1

        await map_bounded(count, find_backlog(self._stages, self._traces, self._records), 4)
        return cost

    def describe(self, cost: ProbeCost) -> str:
        label = self._target.engine.identity.label
        return cost.describe(self._job.writer.model, label, self._job.config)

    async def run(self) -> int:
        """Probe the first traces, then the others, and only then spend any rollouts."""
        job, indexes = self._job, self._traces.indexes
        texts = self._store.journal("rollout_texts", self._call.rollouts_key or "none", Rollout)
        models = job.models(self._target, texts)
        self.check_stored()
        probes, *rollouts = self._stages
        first = indexes[:FIRST_TRACES] if len(indexes) > 2 * FIRST_TRACES else indexes
        failures = 0
        for stages, part in (
            ([probes], first),
            ([probes], indexes[len(first) :]),
            (rollouts, indexes),
        ):
            traces = replace(self._traces, indexes=part)
            failures += await run_stages(
                stages, traces, self._records, models, job.show_progress, self
            )
        return failures

    async def model_loaded(self, versions: dict[str, str]) -> None:
        # Only now, so that a target that cannot start hides no earlier results.
        self.record_call(versions)

    def record_call(self, versions: dict[str, str]) -> None:
        """Make this call's settings the ones that are read for its model."""
        if self._is_recorded:
            return
        listed = TraceList(traces=list(self._job.writer.originals), broken_rows=[])
        changes = {
            "traces": self._store.save_trace_list(listed),
            "versions": self._call.versions | versions,
        }
        self._call.model_copy(update=changes).save(self._store)
        self._is_recorded = True

    def check_stored(self) -> None:
        """Apply the check of the last probes to those that earlier calls have made."""
        for index in self._traces.indexes:
            self._count_repeat(index)
        self._check_repeats()

    async def trace_judged(self, trace: TraceIndex) -> None:
        self._count_repeat(trace)
        self._check_repeats()

    def _count_repeat(self, trace: TraceIndex) -> None:
        found = self._records.get(self._records.by_name[PROBES], trace)
        if isinstance(found, Probes) and found.probes[-1].is_final is not None:
            self._repeats[trace.key] = found.probes[-1].is_final

    def _check_repeats(self) -> None:
        repeated, compared = sum(self._repeats.values()), len(self._repeats)
        if not self._job.config.force and own_answer.is_too_rare(repeated, compared):
            # So that the run goes on showing what an earlier, better target gave.
            self._call.model_copy(update={"is_withdrawn": True}).save(self._store)
            raise RgLocalError(
                f"The last probe repeated the model's own answer in only {repeated} of {compared} "
                f"traces of {one_line(self._call.model)}. So the target or the prompt is probably "
                "not the one that wrote them. --dry-run shows what the model is given, and "
                "--system and --prompt change it. --force goes on all the same."
            )


def call_of(job: TargetJob, client: TargetClient) -> ProbeCall:
    """The record of a job, whose keys hash all that can change its results."""
    config, target, identity = job.config, job.writer.target, client.engine.identity
    shown = {"thinking", "system", "template_args", "think_start", "think_end"}
    target_key = digest(
        [
            [METHOD, GRADING_METHOD, job.analysis.grades["tolerance"]],
            # More context changes no probe, so a rerun may raise it for the traces that failed.
            identity.model_dump(exclude={"context"}),
            {name: getattr(target, name) for name in shown & target.model_fields_set},
            config.prompt,
        ]
    )
    if config.rollouts and target.sampling.temperature == 0:
        raise RgLocalError("Rollouts at temperature 0 would all be the same. Give --temperature.")
    sampling = target.sampling.model_dump()
    if "max_tokens" not in target.sampling.model_fields_set:
        sampling["max_tokens"] = None
    settings = config.model_dump(mode="json", exclude={"target", "target_options"})
    settings["target"] = target.model_dump(mode="json") | {"sampling": sampling}
    return ProbeCall(
        started=datetime.now(UTC),
        steps_key=job.analysis.steps_key,
        model=job.writer.model,
        target=identity,
        traces="",
        target_key=target_key,
        probes_key=digest([target_key, client.lead_in, config.every]),
        rollouts_key=digest([target_key, sampling, config.seed]) if config.rollouts else None,
        rollouts=config.rollouts,
        settings=without_secrets(settings),
        versions=library_versions(),
    )
