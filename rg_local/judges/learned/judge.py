"""The judges `encoder` and `attention`: one fitted model, with or without attention as evidence."""

import asyncio
import functools
import hashlib
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from threadpoolctl import ThreadpoolController

from rg_local.config.settings import Settings
from rg_local.engines.base import ModelIdentity
from rg_local.engines.gpus import default_device
from rg_local.engines.models import find_model
from rg_local.judges.base import Judge, JudgeSettings, SupportModel
from rg_local.judges.learned import relatedness
from rg_local.judges.learned.arrays import Floats
from rg_local.judges.learned.attention import AttentionReader
from rg_local.judges.learned.predict import Evidence, step_edges, step_starts
from rg_local.judges.learned.titles import title
from rg_local.judges.learned.unit_attention import UnitAttention
from rg_local.judges.learned.weights import Name, load_weights, weights_file
from rg_local.method.edge_records import EdgeEstimate, Pair
from rg_local.method.scoring import step_ranges, target_steps
from rg_local.method.step_records import Clustering, Step
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.progress import Progress
from rg_local.util.records import Usage
from rg_local.util.workers import Workers, available_cores

log = logging.getLogger(__name__)

METHOD = 3
"""Raise it when a change of code changes the results. The weights are hashed apart from it."""

PINNED_MODEL_SHA256 = "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c"
"""Of model.safetensors, at the revision that attention.json names."""

TRACES_AT_ONCE_ON_GPU = 64
_KEPT_EDGES = 256


@dataclass(frozen=True)
class PredictedGraph:
    """All that the model says of one trace."""

    starts: list[int]
    titles: list[str]
    edges: Floats


def predict(
    name: Name,
    question: str,
    units: list[str],
    starts: list[int] | None,
    target: int,
    attention: UnitAttention | None,
) -> PredictedGraph:
    """Predict a trace's steps, unless `starts` gives them, and their titles and edges."""
    weights = load_weights(name)
    # The matrices are small, so BLAS's threads would only wait for each other.
    with _thread_pools().limit(limits=1, user_api="blas"):
        evidence = Evidence(question, units, attention)
        starts = starts or step_starts(evidence, weights, target)
        edges = step_edges(evidence, starts, weights)
    ranges = step_ranges(starts, len(units))
    titles = [title("\n\n".join(units[step.start : step.stop])) for step in ranges]
    return PredictedGraph(starts, titles, edges)


def as_pairs(scores: Floats, steps: int) -> list[Pair]:
    """Turn scores into stored pairs. All of a score goes to support, which is the likelier sign."""
    rows = zip(np.transpose(np.triu_indices(steps, 1)).tolist(), scores.tolist(), strict=True)
    return [
        Pair(source=i, target=j, probabilities=(0, round(1 - p, 4), round(p, 4)), votes=None)
        for (i, j), p in rows
    ]


class EncoderJudge(Judge):
    """Predicts steps and edges from a trace's wording and its reuse of terms. It loads no model."""

    name: ClassVar[Name] = "encoder"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.fitted_on = frozenset(load_weights(self.name).fitted_on)
        self.identity = ModelIdentity(
            engine=self.name,
            model=self.name,
            revision=f"weights-{_weights_hash(self.name)}",
            context=0,
            options={},
        )
        self._workers = Workers(processes=min(available_cores(), settings.in_flight))
        # One more than the processes, so that none idles while a result is being saved.
        self.in_flight = min(self._workers.processes + 1, settings.in_flight)
        self._edges: dict[str, Floats] = {}
        """The edges that were predicted along with some steps, until they are asked for."""

    def cautions(self) -> list[str]:
        if self.settings.encoder is None:
            return []
        return [f"The setting `encoder` has no effect: the {self.name} judge uses no embeddings."]

    def stage_settings(self) -> JudgeSettings:
        steps = self.settings.model_dump(include={"min_target_steps", "max_target_steps"})
        return JudgeSettings(steps=steps | {"method": METHOD}, edges={"method": METHOD})

    async def start(self, will_cluster: bool = True) -> dict[str, str]:
        return {}

    async def close(self) -> None:
        self._workers.close()

    async def steps(self, trace: Trace, progress: Progress) -> Clustering:
        found = await self._predict(trace, trace.step_starts)
        ranges = step_ranges(found.starts, len(trace.units))
        steps = [
            Step(title=text, first_unit=units[0], last_unit=units[-1])
            for text, units in zip(found.titles, ranges, strict=True)
        ]
        clustering = Clustering.of_steps(trace.text_key, steps)
        self._edges[clustering.edges_key] = found.edges
        if len(self._edges) > _KEPT_EDGES:  # Calibration asks for some steps and no edges.
            del self._edges[next(iter(self._edges))]
        return clustering

    async def edges(self, trace: Trace, clustering: Clustering, progress: Progress) -> EdgeEstimate:
        starts = clustering.starts
        edges = self._edges.pop(clustering.edges_key, None)
        if edges is None:
            edges = (await self._predict(trace, starts)).edges
        pairs = as_pairs(edges, len(starts))
        return EdgeEstimate(
            key=clustering.edges_key, pairs=pairs, windows=[], usage=Usage(), signed=False
        )

    async def _predict(self, trace: Trace, starts: list[int] | None) -> PredictedGraph:
        units, settings = trace.units, self.settings
        target = target_steps(len(units), settings.min_target_steps, settings.max_target_steps)
        attention = await self._attention(trace)
        job = functools.partial(
            predict, self.name, trace.question, units, starts, target, attention
        )
        return await self._workers.run(job, len(trace.reasoning))

    async def _attention(self, trace: Trace) -> UnitAttention | None:
        return None


@dataclass(eq=False)
class _Waiting:
    trace: Trace
    attention: UnitAttention | None = None


class AttentionJudge(EncoderJudge):
    """Adds as evidence what a small language model attends to, in one pass over the trace."""

    name: ClassVar[Name] = "attention"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        [model] = self.support_models(settings)
        self._source = find_model(model.name, model.revision)
        if settings.judge.name:
            self._check_copy(settings.judge.name)
        # A checked copy goes by the hub's name too, so that a run can move between the two.
        options = {"model": _pinned_model().name, "revision": _pinned_model().revision}
        self.identity = self.identity.model_copy(update={"options": options})
        self._reader: AttentionReader | None = None
        self._model_thread = ThreadPoolExecutor(1)
        self._waiting: list[_Waiting] = []
        self._lock = asyncio.Lock()

    @classmethod
    def support_models(cls, settings: Settings) -> list[SupportModel]:
        if folder := settings.judge.name:
            return [SupportModel("attention", folder)]
        return [_pinned_model()]

    def _check_copy(self, name: str) -> None:
        """Another model's heads mean something else, and its graphs would be silently wrong."""
        weights = self._source.config.with_name("model.safetensors")
        if weights.is_file():
            with weights.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() == PINNED_MODEL_SHA256:
                    return
        pinned = _pinned_model()
        raise RgLocalError(
            f"{name} is not a copy of {pinned.name}, the only model that the attention judge "
            f"was fitted to. Make one with `hf download {pinned.name} --revision "
            f"{pinned.revision} --local-dir FOLDER`."
        )

    async def start(self, will_cluster: bool = True) -> dict[str, str]:
        if self._reader is not None:
            return {}
        source, weights = self._source, load_weights(self.name)
        device = self.settings.encoder_device or default_device()
        log.info("Starting the attention judge, with %s on %s.", source.name, device)
        reader = AttentionReader(source.location, source.commit, device, weights)
        try:
            reader.load()
        except Exception as error:
            raise RgLocalError(
                f"Cannot load {source.name} on {device}: {one_line(error)} "
                "If the GPU is full, add --encoder-device cpu."
            ) from error
        self._reader = reader
        if device == "cpu":
            # torch takes all cores for one trace, and a batch would only delay saving it.
            self.in_flight, self._workers = 1, Workers(processes=1)
        else:
            self.in_flight = TRACES_AT_ONCE_ON_GPU
        return {}

    async def close(self) -> None:
        await super().close()
        self._model_thread.shutdown(cancel_futures=True)
        if self._reader is not None:
            import torch

            self._reader = None
            torch.cuda.empty_cache()  # A study's grader may need the card next.

    async def _attention(self, trace: Trace) -> UnitAttention | None:
        """Read the trace, in one batch with all others that are waiting for the model."""
        self._waiting.append(own := _Waiting(trace))
        try:
            async with self._lock:
                if own.attention is None:
                    await self._read(
                        [waiting for waiting in self._waiting if waiting.attention is None]
                    )
        finally:
            self._waiting.remove(own)
        return own.attention

    async def _read(self, batch: list[_Waiting]) -> None:
        import torch

        assert self._reader is not None
        texts = [(waiting.trace.question, waiting.trace.units) for waiting in batch]
        cancelled = threading.Event()

        def check() -> None:
            if cancelled.is_set():
                raise asyncio.CancelledError

        try:
            reading = self._model_thread.submit(self._reader.read, texts, check)
            found = await asyncio.wrap_future(reading)
        except torch.OutOfMemoryError:
            raise RgLocalError(
                "The GPU has no room for the attention judge. Free it, or add --encoder-device "
                "cpu. The same command then resumes."
            ) from None
        finally:
            cancelled.set()
        for waiting, attention in zip(batch, found, strict=True):
            waiting.attention = attention


def _pinned_model() -> SupportModel:
    pinned = load_weights("attention").language_model
    assert pinned is not None
    return SupportModel("attention", pinned.name, pinned.revision)


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@functools.cache
def _weights_hash(name: Name) -> str:
    # Of the text, so that a checkout with other line ends has the same keys.
    text = "".join(file.read_text("utf-8") for file in (weights_file(name), relatedness.WEIGHTS))
    return hashlib.sha256(text.encode()).hexdigest()[:24]
