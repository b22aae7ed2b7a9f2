"""What `--dry-run` says of the judge: its requests, its tokens and its hours."""

import heapq
import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Self

from rg_local.config.settings import Settings
from rg_local.judges.base import Judge
from rg_local.judges.cost import Cost, cost_of
from rg_local.pipeline.watch import CONTROL_TRACES
from rg_local.readers.in_memory import Input
from rg_local.readers.read import read_traces
from rg_local.readers.read_log import ReadLog
from rg_local.stages.analysis import Analysis
from rg_local.stages.records import StageRecords
from rg_local.stages.table import EDGES
from rg_local.store.inputs import counted_keys, inputs_of
from rg_local.store.store import Store
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError, TraceError, one_line
from rg_local.util.progress import progress_bar

log = logging.getLogger(__name__)

SAMPLE = 60
"""Prompts are built for this many traces, and the result is scaled to all."""


@dataclass(frozen=True)
class TraceSample:
    """The size of some traces, with a random sample of them."""

    traces: int
    characters: int
    sample: list[Trace]

    @classmethod
    def of(cls, traces: Iterable[Trace]) -> Self:
        """Count the traces that have reasoning. Those with one text are judged, and count, once."""
        sizes: dict[str, int] = {}

        def distinct() -> Iterator[Trace]:
            for trace in traces:
                if trace.units and trace.text_key not in sizes:
                    sizes[trace.text_key] = len(trace.reasoning)
                    yield trace

        sample = heapq.nsmallest(SAMPLE, distinct(), key=lambda trace: trace.text_key)
        return cls(len(sizes), sum(sizes.values()), sample)

    @classmethod
    def of_inputs(cls, inputs: Sequence[Input], settings: Settings, limit: int | None) -> Self:
        """Read the inputs as `analyze` would, and store nothing."""
        read_log = ReadLog()
        rows = (row for given in inputs for row in read_traces(given, settings, read_log, limit))
        found = cls.of(islice((row for row in rows if isinstance(row, Trace)), limit))
        for warning in read_log.warnings():
            log.warning("%s", warning)
        if not found.traces:
            raise RgLocalError(
                "No row has any reasoning. `rg-local preview` shows how they are read."
            )
        return found

    def repeated_to(self, traces: int) -> Self:
        """As many traces like these."""
        return replace(self, traces=traces, characters=self.characters * traces // self.traces)


@dataclass(frozen=True)
class Pilot:
    """The traces that a run has judged, and how long that took."""

    judge: str
    workload: TraceSample
    seconds: float

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Time the latest analysis, from the start of each call to its last result."""
        store = Store(folder.expanduser())
        analysis, name = Analysis.read(store)
        records = StageRecords.of(store, analysis)
        times = records.journal(EDGES).times
        started = [launch.started.timestamp() for launch in store.launches()]
        seconds = sum(
            # A result's time is rounded down to a second.
            max((t + 0.5 for t in times if int(start) <= t < end), default=start) - start
            for start, end in pairwise([*started, math.inf])
        )
        keys = counted_keys(list(inputs_of(store, analysis.id, name).values()))
        done = [trace.key for trace in store.index(keys) if records.has(EDGES, trace)]
        if not done or seconds < 5:
            raise RgLocalError(
                f"{folder} has too little judging to time. Make a pilot of 50 traces or more, "
                "with `rg-local analyze --limit 50`."
            )
        return cls(analysis.label, TraceSample.of(store.read_traces(done)), seconds)


@dataclass(frozen=True)
class Speed:
    """Where the hours come from: a pilot run, or tokens a second for prefill and for decoding."""

    pilot: Pilot | None = None
    rates: Sequence[float] | None = None


async def describe_judging(workload: TraceSample, speed: Speed, judge: Judge) -> str:
    """Say what judging these traces would take. It loads no weights."""
    label = one_line(judge.identity.label)
    lines = [f"{workload.traces:,} traces to judge, of {workload.characters:,} characters in all."]
    costs = await _costs(workload, judge)
    if costs is None:
        lines.append(f"The judge {label} makes no requests to an LLM.")
    else:
        lines += [
            f"The judge {label} gets about {_span(c.requests for c in costs)} requests, computes "
            f"{_span(c.computed for c in costs)} prompt tokens beside the cached ones, and "
            f"generates {_span(c.generated for c in costs)}. Grading comes on top, and so "
            f"does the judge's control, which costs the edges of up to {CONTROL_TRACES} graphs."
        ]
        if costs[0] != costs[1]:
            lines.append(
                "The lower figures hold if its samples agree, so that sampling stops early."
            )
    return " ".join([*lines, await _hours(workload, costs, speed, judge)])


async def _costs(workload: TraceSample, judge: Judge) -> tuple[Cost, Cost] | None:
    if judge.llm is None:
        return None
    least = most = Cost()
    with progress_bar("Estimating", 0, visible=False) as progress:
        for trace in workload.sample:
            with suppress(TraceError):  # It would fail in the real run too, and cost nothing.
                fewest, all_samples = await cost_of(trace, judge.llm, progress)
                least, most = least + fewest, most + all_samples
    by_count = workload.traces / len(workload.sample)
    by_length = workload.characters / sum(len(trace.reasoning) for trace in workload.sample)

    def scaled(cost: Cost) -> Cost:
        return replace(cost * by_count, computed=cost.computed * by_length)

    return scaled(least), scaled(most)


async def _hours(
    workload: TraceSample, costs: tuple[Cost, Cost] | None, speed: Speed, judge: Judge
) -> str:
    if pilot := speed.pilot:
        ratio = workload.characters / pilot.workload.characters
        if costs and (own := await _costs(pilot.workload, judge)) and own[1].requests:
            ratio = (costs[1].computed + costs[1].generated) / (own[1].computed + own[1].generated)
        if not pilot.judge.startswith(judge.identity.label):
            log.warning("The pilot had another judge, %s.", one_line(pilot.judge))
        return (
            f"At the pace of the pilot ({pilot.workload.traces:,} traces in {pilot.seconds:,.0f} "
            f"s), that takes {_rounded(pilot.seconds * ratio / 3600)} hours."
        )
    if speed.rates and costs:
        prefill, decoding = speed.rates
        hours = ((c.computed / prefill + c.generated / decoding) / 3600 for c in costs)
        return f"At the rates given, that takes {_span(hours)} hours."
    return "For the hours, add --pilot RUN" + (" or --rates PREFILL DECODE." if costs else ".")


def _span(values: Iterable[float]) -> str:
    return " to ".join(dict.fromkeys(map(_rounded, values)))


def _rounded(value: float) -> str:
    """Two significant digits, which is all that an estimate has."""
    rounded = float(f"{value:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:g}"
