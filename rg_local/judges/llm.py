"""The paper's judge: an LLM that is prompted for steps and edges."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Self, TypeVar

from pydantic import JsonValue

from rg_local.config.settings import Settings
from rg_local.engines.base import SAMPLING, Engine
from rg_local.engines.choose import open_engine
from rg_local.engines.models import find_model
from rg_local.engines.prompting.session import LlmClient, Session, check_own_replica, check_replicas
from rg_local.judges.base import Judge, JudgeSettings, JudgingFailed, SupportModel
from rg_local.judges.cost import TOKENS_A_ROW, TOKENS_A_START, TOKENS_A_TITLE
from rg_local.method.direct_edges import read_edges
from rg_local.method.edge_records import EdgeEstimate
from rg_local.method.edges import estimate_edges
from rg_local.method.encoder import Encoder
from rg_local.method.scoring import target_steps
from rg_local.method.step_records import Clustering
from rg_local.method.steps import find_steps
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError, TraceError, one_line
from rg_local.util.progress import Progress

log = logging.getLogger(__name__)

T = TypeVar("T")

SCORING_ENCODER = "sentence-transformers/all-mpnet-base-v2"

METHOD = 3
"""Raise it when a change of code changes the results."""

BYTES_A_TOKEN = 3
"""Low for prose, and about right for mathematics."""
INSTRUCTION_TOKENS = 700


class LlmJudge(Judge):
    """Samples clusterings and scores them with a sentence encoder, then asks for the edges."""

    llm: LlmClient

    def __init__(self, settings: Settings, engine: Engine, encoder: Encoder) -> None:
        super().__init__(settings)
        self.identity = engine.identity
        self.llm = LlmClient(engine, settings.engine_settings(), self.prompts, settings)
        self.in_flight = self.llm.in_flight
        self.encoder = encoder
        self._versions: dict[str, str] | None = None

    @property
    def edge_method(self) -> str:
        return self.settings.edge_method

    @property
    def seeded_stages(self) -> set[str]:
        return {"steps", "edges"} if self.edge_method == "sampled" else {"steps"}

    @classmethod
    async def open(cls, settings: Settings) -> Self:
        # The judge comes first, so that a mistake in its name shows before the encoder downloads.
        engine = await open_engine(settings.engine_settings())
        try:
            [model] = cls.support_models(settings)
            return cls(settings, engine, Encoder(find_model(model.name), settings.encoder_device))
        except BaseException:
            await engine.close()
            raise

    @classmethod
    def support_models(cls, settings: Settings) -> list[SupportModel]:
        return [SupportModel("encoder", settings.encoder or SCORING_ENCODER)]

    def with_settings(self, settings: Settings) -> Self:
        other = super().with_settings(settings)
        other.llm = self.llm.with_settings(settings)
        return other

    def admitted(self, trace: Trace) -> AbstractAsyncContextManager[None]:
        # An estimate, since counting would tokenize every trace once more.
        settings = self.settings
        text = len((trace.question + trace.reasoning).encode(errors="replace")) // BYTES_A_TOKEN
        steps = target_steps(len(trace.units), settings.min_target_steps, settings.max_target_steps)
        # The largest batch of replies: the clusterings, the titles, or a round of matrices.
        batches = [(settings.candidates, TOKENS_A_START * steps), (steps, TOKENS_A_TITLE)]
        if self.edge_method == "sampled":
            later = settings.max_samples - settings.min_samples
            batches.append((max(settings.min_samples, later), TOKENS_A_ROW * steps))
        replies = max(count * (size + settings.thinking_tokens) for count, size in batches)
        tokens = text + INSTRUCTION_TOKENS + replies
        if text > self.identity.context:
            tokens = self.llm.windows_at_once * self.identity.context
        return self.llm.reserved(tokens)

    def check_settings(self) -> None:
        if self.edge_method == "sampled":
            self.prompts.check_matrix_example()

    def cautions(self) -> list[str]:
        if self.settings.min_samples == 1 and self.edge_method == "sampled":
            return ["One sample has no spread, so every trace stops as if converged."]
        return []

    def stage_settings(self) -> JudgeSettings:
        def values(*names: str) -> dict[str, JsonValue]:
            return self.settings.model_dump(mode="json", include=set(names))

        steps = values("candidates", "weights", "min_target_steps", "max_target_steps")
        steps |= {
            "encoder": self.encoder.source.name,
            "encoder_revision": self.encoder.source.revision,
            "method": METHOD,
            "prompt": self.prompts.hash("steps"),
            "title_prompt": self.prompts.hash("title"),
        }
        edges: dict[str, JsonValue] = {"method": METHOD}
        if self.edge_method == "direct":
            edges |= {"edge_method": "direct", "prompt": self.prompts.hash("pair")}
        else:
            edges |= values("min_samples", "max_samples", "epsilon")
            edges["prompt"] = self.prompts.hash("edges")
        sampling = values("seed", "temperatures", "thinking_tokens") | SAMPLING
        return JudgeSettings(steps, edges, sampling)

    async def start(self, will_cluster: bool = True) -> dict[str, str]:
        if self._versions is None:
            model, context = self.identity.model, self.identity.context
            log.info("Starting the judge %s, with a context of %d.", model, context)
            self._versions = await self.llm.start()
        # After the engine, which measures the GPU's free memory when it starts.
        if will_cluster:
            self.encoder.load()
        return self._versions

    async def close(self) -> None:
        await self.llm.engine.close()
        self.encoder.close()

    async def steps(self, trace: Trace, progress: Progress) -> Clustering:
        session = Session(self.llm, trace.text_key, progress)
        return await self._guarded(find_steps(trace, session, self.encoder), session)

    async def edges(self, trace: Trace, clustering: Clustering, progress: Progress) -> EdgeEstimate:
        session = Session(self.llm, trace.text_key, progress)
        if self.edge_method == "direct":
            return await self._guarded(read_edges(trace, clustering, session), session)
        return await self._guarded(estimate_edges(trace, clustering, session), session)

    async def ask(
        self, work: Callable[[Session], Awaitable[T]], trace: Trace, progress: Progress
    ) -> T:
        session = Session(self.llm, trace.text_key, progress)
        return await self._guarded(work(session), session)

    async def _guarded(self, work: Awaitable[T], session: Session) -> T:
        """Await the work, and turn a failure of this one trace into JudgingFailed."""
        try:
            return await work
        except TraceError as error:
            raise JudgingFailed(str(error), session.usage) from error
        except (RgLocalError, OSError):
            raise
        except Exception as error:
            # Such as NaN logits. It is this trace's failure only if the engine still works.
            log.debug("The unexpected error:", exc_info=True)
            await check_replicas(self.llm.engine, self.llm.engine_settings, check_own_replica)
            reason = f"unexpected {type(error).__name__}: {one_line(error)}"
            raise JudgingFailed(reason, session.usage) from error
