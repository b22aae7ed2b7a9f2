"""The encoder judge."""

import asyncio
import functools
import re
import textwrap
from pathlib import Path

import numpy as np

from rg_local.config.settings import Settings
from rg_local.edges.record import EdgeEstimate, Pair
from rg_local.engines.base import ModelIdentity
from rg_local.engines.models import find_model
from rg_local.judges.base import Judge, StageSettings, SupportModel
from rg_local.judges.encoder import model
from rg_local.judges.encoder.features import Evidence
from rg_local.steps import scoring
from rg_local.steps.encoder import Encoder
from rg_local.steps.grammar import TITLE_CHARACTERS
from rg_local.steps.record import Clustering, Step
from rg_local.traces.record import Trace
from rg_local.util.progress import Progress
from rg_local.util.records import Usage, digest

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
WEIGHTS_FILE = Path(__file__).with_name("weights.json")

METHOD = 1
"""Raise it when a change of code changes the results."""

_FILLER = re.compile(r"\A\W*((okay|ok|alright|so|now|well|hmm+|and|then|but)\b[\s,.:]*)+", re.I)


@functools.cache
def load_weights() -> model.Weights:
    """Read the shipped coefficients."""
    return model.Weights.model_validate_json(WEIGHTS_FILE.read_bytes())


class EncoderJudge(Judge):
    """Predicts steps and edges from sentence embeddings and wording, with fitted weights."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._weights = load_weights()
        self.fitted_on = frozenset(self._weights.fitted_on)
        revision = f"weights-{digest(self._weights.model_dump())}"
        self.identity = ModelIdentity(
            engine="encoder", model="encoder", revision=revision, context=0, options={}
        )
        [encoder] = self.support_models(settings)
        self._source = find_model(encoder.name)
        self._encoder = Encoder(self._source, settings.encoder_device)
        self._last: tuple[list[str], Evidence] | None = None

    @classmethod
    def support_models(cls, settings: Settings) -> list[SupportModel]:
        return [SupportModel("encoder", settings.encoder or ENCODER)]

    def cautions(self) -> list[str]:
        if ENCODER.partition("/")[2] in self._source.location:
            return []
        return [f"The encoder judge was fitted with {ENCODER}, and suits no other."]

    def stage_settings(self) -> StageSettings:
        steps = self.settings.model_dump(include={"min_target_steps", "max_target_steps"})
        steps |= {"encoder": self._source.name, "encoder_revision": self._source.revision}
        return StageSettings(steps | {"method": METHOD}, {"method": METHOD})

    async def start(self, will_cluster: bool = True) -> dict[str, str]:
        self._encoder.load()
        return {}

    async def close(self) -> None:
        self._encoder.close()

    async def _evidence(self, trace: Trace) -> Evidence:
        """Kept from a trace's steps to its edges, so that each unit is embedded once."""
        if self._last is None or self._last[0] != trace.units:
            embeddings = await asyncio.to_thread(self._encoder.embed, trace.units)
            self._last = trace.units, Evidence(trace.units, embeddings)
        return self._last[1]

    async def steps(self, trace: Trace, progress: Progress) -> Clustering:
        units, settings = len(trace.units), self.settings
        starts = trace.step_starts or [0]
        if trace.step_starts is None and units > 1:
            evidence = await self._evidence(trace)
            odds = model.log_odds(evidence.boundaries(), self._weights.boundary)
            target = scoring.target_steps(
                units, settings.min_target_steps, settings.max_target_steps
            )
            starts = model.segment(odds, target, self._weights.step_cost)
        steps = [
            Step(title=title(trace.text_of(step)), first_unit=step[0], last_unit=step[-1])
            for step in scoring.step_ranges(starts, units)
        ]
        return Clustering.of_steps(trace.text_key, steps)

    async def edges(self, trace: Trace, clustering: Clustering, progress: Progress) -> EdgeEstimate:
        steps = [step.units for step in clustering.steps]
        pairs, weights = [], self._weights
        if len(steps) > 1:
            evidence = await self._evidence(trace)
            columns = model.step_pairs(evidence, steps, weights.link, weights.link_contradicts)
            chances = model.relations(columns, weights).round(4).tolist()
            indexes = np.transpose(np.triu_indices(len(steps), 1)).tolist()
            pairs = [
                Pair(source=source, target=target, probabilities=probabilities, votes=None)
                for (source, target), probabilities in zip(indexes, chances, strict=True)
            ]
        return EdgeEstimate(key=clustering.edges_key, pairs=pairs, windows=[], usage=Usage())


def title(text: str) -> str:
    """A step's first sentence of substance, which usually says what it sets out to do."""
    pieces = re.split(r"(?<=[.!?:])\s+|\n|(?<=[\u3002\uff01\uff1f])", text[:1000])
    sentences = [" ".join(_FILLER.sub("", piece).split()).rstrip(".:") for piece in pieces]
    worded = (s for s in sentences if len(re.findall(r"[^\W\d_]", s)) >= 12 and s[0] != "\\")
    chosen = next(worded, None) or " ".join(text[:1000].split())
    if len(chosen) > TITLE_CHARACTERS:
        chosen = textwrap.wrap(chosen, TITLE_CHARACTERS - 1)[0] + "…"
    return chosen[0].upper() + chosen[1:] if re.match(r"[a-z]{2,} ", chosen) else chosen
