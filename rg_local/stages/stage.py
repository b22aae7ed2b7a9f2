"""What a stage is, and what it is given to work with."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Literal, TypeVar

from pydantic import JsonValue

from rg_local.answers.math_checker import MathChecker
from rg_local.config.probing import ProbeSettings
from rg_local.config.settings import Settings
from rg_local.engines.prompting.prompts import Prompts
from rg_local.engines.prompting.session import LlmClient
from rg_local.judges.base import Judge
from rg_local.method.step_records import Clustering
from rg_local.probes.records import Rollout
from rg_local.probes.target import TargetClient
from rg_local.store.journal import Journal
from rg_local.store.trace_index import TraceIndex
from rg_local.traces.record import Trace
from rg_local.util.progress import Progress
from rg_local.util.records import Keyed
from rg_local.util.workers import Workers

R = TypeVar("R", bound=Keyed)

ModelRole = Literal["judge", "grader", "target"]
StageSettings = dict[str, JsonValue]


@dataclass(frozen=True)
class Prober:
    """The model that wrote the traces, with what to ask of it."""

    target: TargetClient
    settings: ProbeSettings
    rollout_texts: Journal[Rollout]
    right_traces: frozenset[str]
    """The keys of those that count as right. Their rollouts look for a rise."""


@dataclass(frozen=True)
class StageModels:
    """The models of one call. The runner loads a model only if some stage has work for it."""

    settings: Settings
    judge: Judge | None = None
    grader: LlmClient | None = None
    """A study's own grader. Otherwise the judge's LLM grades."""
    prober: Prober | None = None
    log_folder: Path | None = None
    """The run folder in which to keep vLLM's messages."""


@dataclass(frozen=True)
class StageTask:
    """All that a stage is given to compute the result of one trace."""

    key: str
    """That of the record to make."""
    trace: Trace
    stored_steps: Clustering | None
    models: StageModels
    workers: Workers
    checker: MathChecker
    progress: Progress

    @property
    def steps(self) -> Clustering:
        """The trace's steps, for a stage that `needs_steps`."""
        assert self.stored_steps is not None
        return self.stored_steps

    @property
    def judge(self) -> Judge:
        """The loaded judge, for a stage whose `model` is "judge"."""
        assert self.models.judge is not None
        return self.models.judge

    @property
    def prober(self) -> Prober:
        """The started target, for a stage whose `model` is "target"."""
        assert self.models.prober is not None
        return self.models.prober


@dataclass(frozen=True, kw_only=True)
class Stage(Generic[R]):
    """One kind of result that is computed for each trace, and stored under its own cache key."""

    name: str
    """Its row in `status`, and its key in `Result.stages`."""
    record: type[R]
    compute: Callable[[StageTask], Awaitable[R | None]]
    """Raises TraceError to fail one trace, which the next call retries. None stores nothing."""
    key: Callable[[TraceIndex], str | None]
    """A trace's key, or None if the stage skips the trace. Equal keys share one result."""
    needs_steps: bool = False
    record_key: Callable[[str, str], str] = lambda own, steps: steps
    """With `needs_steps`: the record's key, from `key` and a hash of the text and the steps."""
    model: ModelRole | None = None
    settings: Callable[[Settings, Prompts], StageSettings | None] = lambda settings, prompts: None
    """All that decides its results, which the cache key hashes. None turns the stage off.

    Grades, steps and edges leave it out: they depend on the judge, and `pipeline/keys.py` has them.
    """
    folder: str | None = None
    """Its folder in the run, if that is not its name."""


def by_trace(trace: TraceIndex) -> str | None:
    """The `key` of a stage that reads any field of a trace, and skips empty reasoning."""
    return trace.key if trace.has_units else None


def by_text(trace: TraceIndex) -> str | None:
    """The `key` of a stage that reads only the question and the reasoning, as a judge does."""
    return trace.text_key if trace.has_units else None
