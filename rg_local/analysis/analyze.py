"""`analyze`: from input files to a run folder of graphs."""

import contextlib
import importlib.metadata
import logging
import os
import platform
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rg_local.analysis.grades import grade_by_judge, grade_by_rule
from rg_local.analysis.graphs import find_backlog, judge_all
from rg_local.analysis.ingest import Selection, ingest
from rg_local.config.offline import disable_telemetry
from rg_local.config.settings import Settings, load_settings
from rg_local.engines.models import without_secrets
from rg_local.judges.choose import ChosenJudge
from rg_local.prompting.session import Judges
from rg_local.runs.analysis import Analysis, Grader
from rg_local.runs.run import Run, open_run
from rg_local.runs.store import Launch, Store
from rg_local.traces.read import check_input
from rg_local.util.concurrency import run_blocking
from rg_local.util.errors import RgLocalError

log = logging.getLogger(__name__)

StrPath = str | os.PathLike[str]

LIBRARIES = (
    "rg-local",
    "math-verify",
    "numpy",
    "outlines",
    "outlines-core",
    "pint",
    "sentence-transformers",
    "sympy",
    "tokenizers",
    "torch",
    "transformers",
    "vllm",
)


def analyze(
    inputs: StrPath | Sequence[StrPath],
    out: StrPath,
    *,
    config: StrPath | None = None,
    name: str | None = None,
    limit: int | None = None,
    shard: tuple[int, int] | None = None,
    progress: bool = True,
    **settings: Any,
) -> Run:
    """Make a graph of every trace in `inputs`, in the run folder `out`. Call it again to resume.

    Further keywords are settings, such as `judge="vllm:Qwen/Qwen3-8B"` or `seed=1`, and outrank
    the `config` file. A trace that fails gets the status "failed" and raises nothing.
    """
    job = Job(
        out=Path(out),
        settings=load_settings(Path(config) if config else None, settings),
        name=name,
        limit=limit,
        shard=shard,
        progress=progress,
    )
    return execute([inputs] if isinstance(inputs, str | os.PathLike) else inputs, job).run


@dataclass(frozen=True)
class Job:
    out: Path
    settings: Settings
    name: str | None
    limit: int | None
    shard: tuple[int, int] | None
    progress: bool
    grader: Grader | None = None
    """If there is one, the answers that no rule decides are left for it."""

    def __post_init__(self) -> None:
        if self.limit is not None and self.limit < 1:
            raise RgLocalError("The limit must be 1 or more.")
        check_shard(self.shard)


def check_shard(shard: tuple[int, int] | None) -> None:
    if shard is not None and not 0 <= shard[0] < shard[1]:
        raise RgLocalError("Shards count from 0: of 4 shards, the last is 3/4.")


@dataclass(frozen=True)
class Outcome:
    run: Run
    complete: bool
    """Whether every row was read and every trace of this call succeeded."""


def execute(inputs: Sequence[StrPath], job: Job) -> Outcome:
    if not inputs:
        raise RgLocalError("Give at least one input.")
    sources = [os.fspath(given) for given in inputs]
    for source in sources:
        check_input(source)

    def select(store: Store, analysis: Analysis) -> Selection:
        selection = Selection(job.limit, job.shard)
        ingest(sources, store, job.settings, selection, store.listings(analysis.id, job.name))
        return selection

    disable_telemetry()
    analysis, complete = run_blocking(judge_selected(job, select))
    return Outcome(open_run(job.out, analysis=job.name or analysis.id), complete)


async def judge_selected(
    job: Job, select: Callable[[Store, Analysis], Selection]
) -> tuple[Analysis, bool]:
    """Grades and judges the traces that `select` names. Says whether all of that succeeded."""
    settings = job.settings
    judge = await ChosenJudge.open(settings)
    try:
        analysis = Analysis.of(
            settings, judge.identity, judge.prompts, judge.encoder_source, job.grader
        )
        store = Store.create(job.out.expanduser())
        selection = select(store, analysis)
        stages = store.stages(analysis)
        backlog = find_backlog(store, stages, selection.keys)
        _announce(store, analysis, backlog.finished)

        free_text = await grade_by_rule(
            store,
            selection.keys,
            stages.grades,
            settings,
            has_judge=judge.engine is not None or job.grader is not None,
            shown=job.progress,
        )
        free_text = [] if job.grader else free_text
        versions = await judge.start(backlog.will_cluster) if backlog.keys or free_text else {}
        # Only now, so that a judge that cannot start does not become the latest analysis.
        store.save_launch(_launch(job, analysis, selection, versions), analysis, judge.prompts)

        failed = 0
        if judge.engine:
            graders = Judges(judge.engine, judge.prompts, settings)
            failed += await grade_by_judge(store, free_text, stages.grades, graders, job.progress)
        failed += await judge_all(store, backlog, stages, judge.roles(settings), job.progress)
    finally:
        await judge.close()
    return analysis, not failed and not selection.broken_rows


def _announce(store: Store, analysis: Analysis, finished: int) -> None:
    if store.launches() and (latest := store.analysis()[0]).id != analysis.id:
        log.warning(
            "These settings differ from those of the run's latest analysis (%s), so the results "
            "are kept apart. `--analysis %s` still reads the earlier ones.",
            ", ".join(analysis.differences(latest)),
            latest.id,
        )
    if finished:
        log.info("%d traces are already done.", finished)


def library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for library in LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[library] = importlib.metadata.version(library)
    return versions


def _launch(job: Job, analysis: Analysis, selection: Selection, remote: dict[str, str]) -> Launch:
    settings = job.settings.model_dump(mode="json")
    return Launch(
        started=datetime.now(UTC),
        analysis=analysis.id,
        name=job.name,
        inputs=selection.listings,
        limit=job.limit,
        shard=job.shard,
        settings=settings | {"engine_args": without_secrets(job.settings.engine_args)},
        versions=library_versions() | remote,
        plan=selection.plan,
        missing=selection.missing,
        unlisted=selection.unlisted,
    )
