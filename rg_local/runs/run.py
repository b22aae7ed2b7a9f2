"""Reads a run folder back. It needs no judge and writes nothing."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rg_local.graphs.graph import Graph
from rg_local.results.result import Result, Status
from rg_local.results.summary import Summary, summarize
from rg_local.runs.briefs import TraceBrief
from rg_local.runs.store import Store
from rg_local.traces.record import Trace, UniqueNames
from rg_local.util.errors import RgLocalError
from rg_local.util.records import Usage


def open_run(
    folder: str | os.PathLike[str],
    *,
    analysis: str | None = None,
    tau_pos: float | None = None,
    tau_neg: float | None = None,
) -> "Run":
    """A run's latest analysis, or the one with this name or id.

    Thresholds given here are applied to the stored votes in place of the analysis's own.
    """
    for name, value in (("tau_pos", tau_pos), ("tau_neg", tau_neg)):
        if value is not None and not 0 < value <= 1:
            raise RgLocalError(f"{name} must be above 0 and at most 1, not {value}.")
    return Run(Store(Path(folder).expanduser().absolute()), analysis, tau_pos, tau_neg)


class Run:
    """The results of one analysis, in input order. Get one from `analyze` or `open_run`."""

    def __init__(
        self, store: Store, analysis: str | None, tau_pos: float | None, tau_neg: float | None
    ) -> None:
        self._store = store
        # Before anything is read, so that it is never newer than what this object holds.
        self._state = store.state()
        self._analysis, name = store.analysis(analysis)
        self._label = name or self._analysis.id
        self._thresholds = tau_pos or self._analysis.tau_pos, tau_neg or self._analysis.tau_neg
        self._stages = store.stages(self._analysis)
        self._reasons: dict[str, str] = {}
        self._failed_usage = Usage()
        for failure in self._stages.failures.history():
            self._reasons[failure.key] = failure.reason
            self._failed_usage += failure.usage
        self._listings = listings = list(store.listings(self._analysis.id, name).values())
        listed = dict.fromkeys(key for listing in listings for key in listing.traces)
        self._keys = [key for key in listed if key in store.traces]
        self._not_selected = len(listed) - len(self._keys)
        self._broken_rows = sum(len(listing.broken_rows) for listing in listings)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Result]:
        names = UniqueNames()
        for trace, brief in self._read(self._keys):
            yield self._result(trace, brief, names.claim(trace))

    def summary(self, *, include_truncated: bool = False) -> Summary:
        """Counts, mean metrics and cost. The means leave cut-off traces out unless asked."""
        start = Summary(
            analysis=self._analysis.id,
            judge=self._analysis.label,
            not_selected=self._not_selected,
            broken_rows=self._broken_rows,
            usage=self._failed_usage,
        )
        return summarize(self, start, include_truncated)

    def cautions(self) -> list[str]:
        """What someone who takes these results for the whole run should know."""
        notes = list(dict.fromkeys(note for listing in self._listings for note in listing.notes))
        if self._store.has_unfinished_plan():
            notes.append("A study's grid is not in these results until all of it is generated.")
        if self._store.has_unjudged_study():
            notes.append(
                "A newer grid was generated, and is not in these results until it is judged."
            )
        if self._not_selected:
            notes.append(f"{self._not_selected} traces are missing: their shards have not run.")
        if self._broken_rows:
            notes.append(f"{self._broken_rows} input rows are missing: they could not be read.")
        if len(labels := self._store.labels()) > 1:
            notes.append(f"This is {self._label}, one of the analyses {', '.join(labels)}.")
        return notes

    def _missing(self) -> dict[tuple[str, str | None], int]:
        """For each model and condition of a study, the attempts that have no trace."""
        return {
            (trace.model, trace.condition): listing.missing
            for listing in self._listings
            if listing.missing
            for trace in self._store.read_traces(listing.traces[:1])
        }

    def _at(self, ids: Mapping[int, str]) -> Iterator[Result]:
        """The results at some places, given the ids that a full pass found for them."""
        traces = self._read([self._keys[place] for place in ids])
        return (self._result(*one, name) for one, name in zip(traces, ids.values(), strict=True))

    def _read(self, keys: Sequence[str]) -> Iterator[tuple[Trace, TraceBrief]]:
        briefs = (brief for _, brief in self._store.briefs(keys))
        return zip(self._store.read_traces(keys), briefs, strict=True)

    def _result(self, trace: Trace, brief: TraceBrief, name: str) -> Result:
        edges_key = self._stages.edges_key(brief.text_key)
        estimate = self._stages.edges.get(edges_key) if edges_key else None
        clustering = estimate and self._stages.steps.get(brief.text_key)
        graph = None
        status: Status
        if not trace.units:
            status, reason = "skipped", "the reasoning is empty"
        elif clustering and estimate:
            status, reason = "ok", None
            graph = Graph(trace.units, clustering, estimate, *self._thresholds)
        elif brief.text_key in self._reasons:
            status, reason = "failed", self._reasons[brief.text_key]
        else:
            status, reason = "pending", "not analysed yet; run analyze again to resume"
        grade, correct = None, trace.correct
        if grade_key := brief.wanted_grade(self._analysis.regrade):
            grade = self._stages.grades.get(grade_key)
            correct = grade.correct if grade else None
        looping = trace.looping
        # With no gold at all, counting these as wrong would give an accuracy of 0 over them alone.
        spoiled = (trace.truncated or looping) and (correct is not None or trace.gold is not None)
        return Result(
            id=name,
            source_id=trace.id,
            status=status,
            reason=reason,
            graph=graph,
            correct=correct,
            grade=grade,
            split_by=trace.split_by,
            truncated=trace.truncated,
            problem_id=trace.problem_id,
            model=trace.model,
            condition=trace.condition,
            judge=self._analysis.label,
            analysis=self._analysis.id,
            question=trace.question,
            units=trace.units,
            answer=trace.answer,
            gold=trace.gold,
            metadata=trace.metadata,
            counted_correct=False if spoiled else correct,
            looping=looping,
            tokens=trace.tokens,
        )
