"""The interface of every judge. Code outside this package never asks which kind it has."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Self, TypeVar

from pydantic import JsonValue

from rg_local.config.settings import Settings
from rg_local.engines.base import ModelIdentity
from rg_local.engines.prompting.prompts import Prompts
from rg_local.engines.prompting.session import LlmClient, Session
from rg_local.method.edge_records import EdgeEstimate
from rg_local.method.step_records import Clustering
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError, TraceError
from rg_local.util.progress import Progress
from rg_local.util.records import Usage

T = TypeVar("T")


@dataclass(frozen=True)
class JudgeSettings:
    """What decides a judge's results, beside its identity. Cache keys hash these values.

    Give each stage a `method` number, and raise it when a change of code changes the results.
    """

    steps: dict[str, JsonValue]
    edges: dict[str, JsonValue]
    sampling: dict[str, JsonValue] = field(default_factory=dict)
    """Empty unless the judge prompts an LLM."""


@dataclass(frozen=True)
class SupportModel:
    """A small model that a judge loads itself, such as a sentence encoder."""

    role: str
    name: str
    revision: str | None = None


MOST_STEPS = 1000
"""Every pair of steps is stored, and so many steps have half a million pairs."""


class JudgingFailed(TraceError):
    """The judge failed on one trace, after requests that still count towards the cost."""

    def __init__(self, reason: str, usage: Usage) -> None:
        super().__init__(reason)
        self.usage = usage


class Judge(ABC):
    """Splits a trace into steps, and estimates the edges between them.

    Opening a judge loads no weights, so a run with nothing left to do never starts one.
    """

    identity: ModelIdentity
    in_flight = 1
    """How many traces it can work on at once."""
    llm: LlmClient | None = None
    """The LLM that it prompts, if any. That LLM also grades the answers that no rule decides."""
    fitted_on: frozenset[str] = frozenset()
    """The text keys of the traces that it was fitted on, on which it scores too well."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.prompts = Prompts(settings.prompts)
        self.check_settings()

    @classmethod
    async def open(cls, settings: Settings) -> Self:
        """Make the judge, connecting to its server if it has one."""
        return cls(settings)

    @classmethod
    def support_models(cls, settings: Settings) -> list[SupportModel]:
        """The models, beside any LLM, that a bundle must hold for this judge."""
        return []

    @property
    def edge_method(self) -> str | None:
        """How it estimates edges, if there is a choice."""
        return None

    @property
    def seeded_stages(self) -> set[str]:
        """Those of `steps` and `edges` whose results depend on the seed."""
        return set()

    def with_settings(self, settings: Settings) -> Self:
        """A judge that shares this one's loaded models, and has another seed, for example."""
        other = copy.copy(self)
        other.settings = settings
        other.check_settings()
        return other

    def check_size(self, trace: Trace) -> None:
        """Fail a trace whose own steps have too many pairs to keep in memory."""
        if (steps := len(trace.step_starts or ())) > MOST_STEPS:
            raise TraceError(
                f"its `step_starts` give {steps} steps, and a graph can have {MOST_STEPS}; join "
                "some of them, or leave the clustering to the judge with --field step_starts="
            )

    def admitted(self, trace: Trace) -> AbstractAsyncContextManager[None]:
        """Wait until the engine's cache has room for a trace, and keep it for all its stages."""
        return nullcontext()

    def check_settings(self) -> None:
        """Raise RgLocalError for settings that this judge cannot follow."""
        if self.settings.edge_method == "direct":
            raise RgLocalError("--edge-method direct needs an LLM judge. Name one with --judge.")
        if self.settings.questions or self.settings.behaviours == "judge":
            what = (
                "Your own questions need" if self.settings.questions else "--behaviours judge needs"
            )
            raise RgLocalError(f"{what} an LLM judge. Name one, as in --judge vllm:Qwen/Qwen3-8B.")

    def cautions(self) -> list[str]:
        """Reasons to distrust its results under these settings."""
        return []

    async def ask(
        self, work: Callable[[Session], Awaitable[T]], trace: Trace, progress: Progress
    ) -> T:
        """Put further questions about a trace to its LLM. `check_settings` ensures there is one."""
        raise NotImplementedError

    @abstractmethod
    def stage_settings(self) -> JudgeSettings:
        """The settings that key its stored results."""

    @abstractmethod
    async def start(self, will_cluster: bool = True) -> dict[str, str]:
        """Load whatever is not yet loaded. Returns the versions of software on other machines.

        Without `will_cluster`, no trace needs its step boundaries found.
        """

    @abstractmethod
    async def close(self) -> None:
        """Free its models and connections. It may never have been started."""

    @abstractmethod
    async def steps(self, trace: Trace, progress: Progress) -> Clustering:
        """Group the units into titled steps, keeping `trace.step_starts` if it has them."""

    @abstractmethod
    async def edges(self, trace: Trace, clustering: Clustering, progress: Progress) -> EdgeEstimate:
        """Estimate the relation of every pair of steps."""
