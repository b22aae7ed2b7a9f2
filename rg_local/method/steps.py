"""Algorithm 1: sample clusterings of a trace's units from the judge, and keep the best."""

import asyncio
from typing import Any

from rg_local.engines.prompting.session import Question, Session
from rg_local.method import scoring
from rg_local.method.asking.clusterings import plan_clusterings
from rg_local.method.asking.titles import plan_titles
from rg_local.method.asking.unit_windows import stitch
from rg_local.method.encoder import Encoder
from rg_local.method.step_records import Candidate, Clustering, Step, UnitWindow
from rg_local.traces.record import Trace
from rg_local.util.concurrency import gather

ClusteringPrompts = list[Question[list[int], UnitWindow]]
"""One prompt, or one for each window of a trace that does not fit the judge's context."""


async def cluster_units(
    units: list[str], prompts: ClusteringPrompts, target: int, session: Session, encoder: Encoder
) -> tuple[Candidate, list[Candidate]]:
    """Algorithm 1. Returns the best clustering, C*, and all B scored clusterings."""
    # C_b ~ P_LLM for b = 1, ..., B. The encoder works while the judge decodes.
    jobs: list[Any] = [
        _sample_clusterings(prompts, session),
        asyncio.to_thread(encoder.embed, units),
    ]
    clusterings, embeddings = await gather(jobs)
    # F_b = F(C_b)
    weights = session.settings.weights
    candidates = [scoring.score(embeddings, starts, target, weights) for starts in clusterings]
    # C* = argmax F_b
    return scoring.best(candidates), candidates


async def _sample_clusterings(prompts: ClusteringPrompts, session: Session) -> list[list[int]]:
    """Draw B clusterings, each as the first unit of every step. They are one batch."""

    async def draw(index: int) -> list[list[int]]:
        async with session.slot():
            draws = range(session.settings.candidates)
            return await session.sample(prompts[index], f"steps/{index}", draws)

    by_window = await gather(draw(index) for index in range(len(prompts)))
    windows = [range(p.content.first_unit, p.content.last_unit + 1) for p in prompts]
    return [stitch(windows, starts) for starts in zip(*by_window, strict=True)]


async def find_steps(trace: Trace, session: Session, encoder: Encoder) -> Clustering:
    """Cluster a trace's units, unless it has its own step starts, and give each step a title."""
    settings, units = session.settings, trace.units
    starts, candidates, prompts = trace.step_starts or [0], list[Candidate](), ClusteringPrompts()
    if trace.step_starts is None and len(units) > 1:
        bounds = settings.min_target_steps, settings.max_target_steps
        target = scoring.target_steps(len(units), *bounds)
        prompts = await plan_clusterings(trace, session, target)
        best, candidates = await cluster_units(units, prompts, target, session, encoder)
        starts = best.starts

    ranges = scoring.step_ranges(starts, len(units))
    async with session.slot():
        asked = await plan_titles(trace.question, list(map(trace.text_of, ranges)), session)
        titles = await session.most_likely_each(asked)
    return Clustering(
        key=trace.text_key,
        steps=[
            Step(title=title, first_unit=step[0], last_unit=step[-1])
            for step, title in zip(ranges, titles, strict=True)
        ],
        candidates=candidates,
        windows=[prompt.content for prompt in prompts],
        shortened_for_title=[i for i, question in enumerate(asked) if question.content],
        usage=session.usage,
    )
