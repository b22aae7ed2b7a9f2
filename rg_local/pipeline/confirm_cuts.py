"""Has the model that wrote each trace confirm that its cut thinking gives the same answer."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from rg_local.config.probing import ProbeConfig
from rg_local.config.settings import EngineSettings
from rg_local.engines.model_process import in_model_process
from rg_local.engines.models import with_whole_context
from rg_local.pipeline.probe import ProbeRequest
from rg_local.pipeline.probe_cost import ENDING_TOKENS
from rg_local.pipeline.probe_target import TargetJob, call_of, opened_target, sized
from rg_local.pipeline.runner import Traces, find_backlog, run_stages
from rg_local.probes import own_answer
from rg_local.probes.forcing import ANSWER_TOKENS
from rg_local.probes.records import Probes
from rg_local.probes.target import TargetClient
from rg_local.results.run import Run
from rg_local.selection.cuts import Cut
from rg_local.stages.probing import CUT_PROBES, cut_stage
from rg_local.stages.records import StageRecords
from rg_local.store.journal import MemoryJournal
from rg_local.store.store import Store
from rg_local.util.errors import TraceError
from rg_local.util.records import digest

MOST_PLACES = 8
"""How many of a trace's places are tried, from the earliest on."""

Places = Mapping[str, Sequence[int]]
"""By the key of a trace: the numbers of units after which it could be cut."""


async def confirm_cuts(
    run: Run, cuts: Mapping[int, Cut], config: ProbeConfig, show_progress: bool, notes: list[str]
) -> dict[int, Cut]:
    """Move each cut to the first of its places that the target confirms, or else undo it.

    The target's answers are stored in the run, so another call needs no model.
    """
    wanted = {position: cut for position, cut in cuts.items() if cut.places}
    if not wanted:
        return dict(cuts)
    places = {cut.trace_key: cut.places[:MOST_PLACES] for cut in wanted.values()}
    probed: dict[str, Probes] = {}
    for job in ProbeRequest(run, config, show_progress=show_progress).jobs(list(wanted)):
        probed |= await _probe(job, {key: places[key] for key in job.writer.originals})
    repeated, compared = own_answer.count_repeats(p.probes[-1].is_final for p in probed.values())
    if repeated < own_answer.USUAL_RATE * compared:
        notes.append(own_answer.describe_repeats(repeated, compared))
    return {**cuts, **{at: cut.confirmed(probed.get(cut.trace_key)) for at, cut in wanted.items()}}


async def _probe(job: TargetJob, places: Places) -> dict[str, Probes]:
    """The probes of one model's traces, by their keys. One that failed has none."""
    settings = with_whole_context(job.writer.target)
    async with opened_target(job, settings) as (store, target):
        records, traces = _records(job, places, store, target), Traces.stored(store, places)
        backlog, longest = find_backlog(records.stages, traces, records), 0
        for index, _ in backlog if job.writer.target.sizes_its_context else ():
            trace = traces.get(index.key)
            assert trace is not None
            with suppress(TraceError):  # It is reported when the trace is probed.
                longest = max(longest, len((await target.transcript(trace)).prefix(-1)))
        if backlog:
            settings = sized(job, settings, longest + ENDING_TOKENS + ANSWER_TOKENS)
            await in_model_process(settings.spec, _probe_backlog, job, places, settings)
            records = _records(job, places, Store(job.folder), target)
        found = {index.key: records.get(records.stages[0], index) for index in traces.indexes}
    return {key: probes for key, probes in found.items() if probes}


async def _probe_backlog(job: TargetJob, places: Places, settings: EngineSettings) -> None:
    async with opened_target(job, settings) as (store, target):
        records, traces = _records(job, places, store, target), Traces.stored(store, places)
        models = job.models(target, MemoryJournal())
        await run_stages(records.stages, traces, records, models, job.show_progress)


def _records(job: TargetJob, places: Places, store: Store, target: TargetClient) -> StageRecords:
    key = digest([CUT_PROBES, call_of(job, target).target_key, target.lead_in])
    return StageRecords(store, [cut_stage(places)], {CUT_PROBES: key})
