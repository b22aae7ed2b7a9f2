"""`probe`: asks the models that wrote a run's traces, one model after another."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from rg_local.config.offline import disable_telemetry
from rg_local.config.probing import ProbeConfig, load_probe_config
from rg_local.pipeline.probe_target import TargetJob, describe_job, run_job
from rg_local.pipeline.writers import find_writers, match_targets
from rg_local.probes.own_answer import count_repeats, describe_repeats
from rg_local.results.columns import Columns, filtered
from rg_local.results.row import Row
from rg_local.results.run import Run, as_run
from rg_local.store.records import Shard, check_shard
from rg_local.store.store import Store
from rg_local.util.concurrency import run_blocking
from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.files import StrPath
from rg_local.util.progress import counted

log = logging.getLogger(__name__)


class NothingToProbe(RgLocalError):
    """No trace passes the conditions."""


def probe(
    run: Run | StrPath,
    target: Any = None,
    *,
    rollouts: int | None = None,
    where: str | Sequence[str] = (),
    limit: int | None = None,
    shard: tuple[int, int] | None = None,
    config: StrPath | None = None,
    progress: bool = True,
    **settings: Any,
) -> Run:
    """Ask the model that wrote each trace for its answer along the way. Calling again resumes.

    `target` is a spec such as "vllm:Qwen/Qwen3-8B", a dict with the keys of a study's target, or a
    list of those for a run of several models. A study's run needs none. With `rollouts`, that many
    continuations of each trace look for the step that lost or won its answer.

    Further keywords are settings, such as `every=128` or `system="..."`, and outrank the `config`
    file. Returns the run with its probes. A trace that fails has none, and raises nothing.
    """
    given = {"target": target, "rollouts": rollouts, "where": where or None, "limit": limit}
    overrides = {name: value for name, value in given.items() if value is not None} | settings
    loaded = load_probe_config(None if config is None else Path(config).expanduser(), overrides)
    return run_blocking(ProbeRequest(as_run(run), loaded, shard, progress).carry_out())[0]


@dataclass(frozen=True)
class ProbeRequest:
    """One call of `probe`."""

    run: Run
    config: ProbeConfig
    shard: Shard = None
    show_progress: bool = True
    only_model: str | None = None
    """The one model to probe now, after the traces were chosen from all."""

    async def carry_out(self) -> tuple[Run, int]:
        """Probe what is left. Returns the run as it then is, and the number of failures."""
        failures = 0
        for job in self.jobs():
            failures += await run_job(job)
        run = self.run.reopened()
        for caution in run.cautions_on_probing():
            log.warning("%s", caution)
        return run, failures

    async def describe(self) -> str:
        """The dry run: what each target would cost, and what it would be shown."""
        return "\n\n".join([await describe_job(job) for job in self.jobs()])

    def jobs(self, positions: Sequence[int] | None = None) -> list[TargetJob]:
        """A job for each model that wrote any trace at these positions, or any chosen trace."""
        check_shard(self.shard)
        disable_telemetry()
        store, analysis, markers = Store(self.run.folder), self.run.analysis, self.run.markers
        rows = list(self.run.rows())
        models = list(dict.fromkeys(row.model for row in rows))
        passing = self._passing(rows) if positions is None else [(p, rows[p]) for p in positions]
        candidates = list(dict.fromkeys(row.model for _, row in passing))
        targets = match_targets(models, candidates, self.config.target)
        writers = find_writers(store, targets, self._chosen(passing), self.config, markers)
        right = frozenset(row.trace_key for _, row in passing if row.counted_correct)
        return [
            TargetJob(
                store.folder, analysis, writer, right, self.config, self.shard, self.show_progress
            )
            for writer in writers
            if self.only_model in (None, writer.model)
        ]

    def _passing(self, rows: Sequence[Row]) -> list[tuple[int, Row]]:
        """The position and the row of each trace that passes the conditions and has a graph."""
        passing = list(filtered(rows, self.config.where, Columns(self.run.measures)))
        judged = [(position, row) for position, row in passing if row.status == "ok"]
        if not passing:
            raise NothingToProbe(f"No trace has {one_line(' and '.join(self.config.where))}.")
        if not judged:
            raise RgLocalError(
                "No chosen trace has a graph, and probing needs its steps. Run analyze."
            )
        if waiting := sum(row.status in ("pending", "failed") for _, row in passing):
            log.warning("%d traces have no graph yet, and are left out.", waiting)
        return judged

    def _chosen(self, passing: Sequence[tuple[int, Row]]) -> dict[str, dict[str, tuple[str, int]]]:
        """By model: the chosen traces' keys, each with the place of its input row."""
        run = self.run
        chosen: dict[str, dict[str, tuple[str, int]]] = defaultdict(dict)
        for position, row in islice(passing, self.config.limit):
            chosen[row.model][row.trace_key] = run.original_key(position)
        if self.config.rollouts:
            keys = [key for traces in chosen.values() for key in traces]
            lacking = sum(not trace.grade_key for trace in Store(run.folder).index(keys))
            if lacking == len(keys):
                raise RgLocalError("Rollouts are graded by the gold answer, and no trace has one.")
            if lacking:
                log.warning("%d traces have no gold answer, and get no rollouts.", lacking)
        return dict(chosen)


def summarize(run: Run) -> Iterator[str]:
    """Say what the probes of each model show."""
    by_model = defaultdict(list)
    for row in run.rows():
        if row.probed and not row.probed.is_given:
            by_model[row.model].append((row.probed, row.measures["settled_position"]))
    for model, found in by_model.items():
        yield f"{one_line(model)}: {counted(len(found), 'trace')} probed."
        yield "  " + describe_repeats(*count_repeats(probed.repeats for probed, _ in found))
        if settled := [position for _, position in found if position is not None]:
            mean = sum(settled) / len(settled)
            yield f"  On average, the answer settles {mean:.0%} of the way into the reasoning."
        if searches := [probed.search for probed, _ in found if probed.search]:
            turns = sum(search.position is not None for search in searches)
            yield f"  Rollouts show a turning step in {turns:,} of {len(searches):,} traces."
