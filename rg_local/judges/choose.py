"""The two roles of a judge, steps and edges, and the judge that the settings choose for them."""

import logging
from collections.abc import Awaitable
from typing import Protocol, Self, TypeVar

from rg_local.config.settings import Settings
from rg_local.edges.direct import read_edges
from rg_local.edges.record import EdgeEstimate
from rg_local.edges.sampling import sample_edges
from rg_local.engines.base import Engine
from rg_local.engines.choose import open_engine
from rg_local.engines.models import find_model
from rg_local.judges.encoder import judge as encoder_judge
from rg_local.prompting.prompts import Prompts
from rg_local.prompting.session import Judge, Judges, check_constraints
from rg_local.steps.encoder import Encoder
from rg_local.steps.record import Clustering
from rg_local.steps.sampling import cluster
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError, TraceError, one_line
from rg_local.util.progress import Progress
from rg_local.util.records import Usage

log = logging.getLogger(__name__)

T = TypeVar("T")

SCORING_ENCODER = "sentence-transformers/all-mpnet-base-v2"


class Roles(Protocol):
    in_flight: int

    async def steps(self, trace: Trace, progress: Progress) -> Clustering: ...

    async def edges(
        self, trace: Trace, clustering: Clustering, progress: Progress
    ) -> EdgeEstimate: ...


class JudgingFailed(TraceError):
    def __init__(self, reason: str, usage: Usage) -> None:
        super().__init__(reason)
        self.usage = usage


class LlmRoles:
    def __init__(self, judges: Judges, encoder: Encoder) -> None:
        self.in_flight = judges.in_flight
        self._judges = judges
        self._encoder = encoder

    async def steps(self, trace: Trace, progress: Progress) -> Clustering:
        judge = Judge(self._judges, trace.text_key, progress)
        return await self._guarded(cluster(trace, judge, self._encoder), judge)

    async def edges(self, trace: Trace, clustering: Clustering, progress: Progress) -> EdgeEstimate:
        judge = Judge(self._judges, trace.text_key, progress)
        estimate = read_edges if judge.settings.edge_method == "direct" else sample_edges
        return await self._guarded(estimate(trace, clustering, judge), judge)

    async def _guarded(self, work: Awaitable[T], judge: Judge) -> T:
        try:
            return await work
        except TraceError as error:
            raise JudgingFailed(str(error), judge.usage) from error
        except (RgLocalError, OSError):
            raise
        except Exception as error:
            # Such as NaN logits. It is this trace's failure only if the engine still works.
            log.debug("The unexpected error:", exc_info=True)
            await check_constraints(self._judges.engine, judge.settings)
            reason = f"unexpected {type(error).__name__}: {one_line(error)}"
            raise JudgingFailed(reason, judge.usage) from error


class ChosenJudge:
    """Known by its identity as soon as it is opened. It loads no model until it is started."""

    def __init__(self, settings: Settings, engine: Engine | None) -> None:
        self.engine = engine
        """None for the encoder judge."""
        self.identity = engine.identity if engine else encoder_judge.identity()
        self.prompts = Prompts(settings.prompts)
        default = SCORING_ENCODER if engine else encoder_judge.ENCODER
        self.encoder_source = find_model(settings.encoder or default)
        self._encoder = Encoder(self.encoder_source, settings.encoder_device)
        self._settings = settings
        if engine is None and settings.edge_method == "direct":
            raise RgLocalError("--edge-method direct needs an LLM judge. Name one with --judge.")
        self.cautions: list[str] = []
        if engine is None and default.partition("/")[2] not in self.encoder_source.location:
            self.cautions.append(
                f"The encoder judge was fitted with {default}, and suits no other."
            )
        if engine and settings.min_samples == 1 and settings.edge_method == "sampled":
            self.cautions.append("One sample has no spread, so every trace stops as if converged.")
        for caution in self.cautions:
            log.warning("%s", caution)

    @classmethod
    async def open(cls, settings: Settings) -> Self:
        engine = await open_engine(settings)
        try:
            return cls(settings, engine)
        except BaseException:
            if engine:
                await engine.close()
            raise

    async def start(self, will_cluster: bool) -> dict[str, str]:
        """Returns the versions of any software on another machine."""
        versions = {}
        if self.engine:
            model, context = self.identity.model, self.identity.context
            log.info("Starting the judge %s, with a context of %d.", model, context)
            versions = await self.engine.start()
            await check_constraints(self.engine, self._settings)
        # After the engine, which measures the GPU's free memory when it starts.
        if will_cluster or not self.engine:
            self._encoder.load()
        return versions

    def roles(self, settings: Settings) -> Roles:
        if self.engine is None:
            return encoder_judge.EncoderRoles(self._encoder, settings)
        return LlmRoles(Judges(self.engine, self.prompts, settings), self._encoder)

    async def close(self) -> None:
        if self.engine:
            await self.engine.close()
