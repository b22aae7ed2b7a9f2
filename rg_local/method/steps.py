"""Algorithm 1: sample clusterings of a trace's units from the judge, and keep the best.

The prompts are `prompts/steps.jinja` and `prompts/title.jinja`.
"""

import asyncio
from typing import Any

from rg_local.engines.prompting.session import Query, Session
from rg_local.method import scoring
from rg_local.method.asking.clusterings import plan_clusterings
from rg_local.method.asking.titles import plan_titles
from rg_local.method.asking.unit_windows import stitch
from rg_local.method.encoder import Encoder
from rg_local.method.step_records import Candidate, Clustering, Step, UnitWindow
from rg_local.traces.record import Trace
from rg_local.util.concurrency import gather

ClusteringQueries = list[Query[list[int], UnitWindow]]
"""One query, or one for each window of a trace that does not fit the judge's context."""


async def cluster_units(
    units: list[str], queries: ClusteringQueries, target: int, session: Session, encoder: Encoder
) -> tuple[Candidate, list[Candidate]]:
    """Algorithm 1. Returns the best clustering, C*, and all B scored clusterings.

    A clustering is the list of its steps' first units. `target` is the number of steps to aim for.
    """
    # C_b ~ P_LLM at temperature tau_b, for b = 1, ..., B
    clusterings, embeddings = await _sample_and_embed(units, queries, session, encoder)
    # F_b = F(C_b)
    weights = session.settings.weights
    candidates = [scoring.score(embeddings, starts, target, weights) for starts in clusterings]
    # C* = argmax F_b
    return scoring.best(candidates), candidates


async def _sample_and_embed(
    units: list[str], queries: ClusteringQueries, session: Session, encoder: Encoder
) -> tuple[list[list[int]], scoring.Embeddings]:
    """Draw B clusterings as one batch. The encoder embeds the units while the judge decodes."""

    async def sample_window(index: int) -> list[list[int]]:
        async with session.slot():
            draws = range(session.settings.candidates)  # B. A draw's number sets its temperature.
            return await session.sample(queries[index], f"steps/{index}", draws)

    jobs: list[Any] = [*map(sample_window, range(len(queries)))]
    *by_window, embeddings = await gather([*jobs, asyncio.to_thread(encoder.embed, units)])
    windows = [range(query.content.first_unit, query.content.last_unit + 1) for query in queries]
    return [stitch(windows, starts) for starts in zip(*by_window, strict=True)], embeddings


async def find_steps(trace: Trace, session: Session, encoder: Encoder) -> Clustering:
    """Cluster a trace's units, unless it has its own step starts, and give each step a title."""
    settings, units = session.settings, trace.units
    starts = trace.step_starts or [0]
    candidates: list[Candidate] = []
    queries: ClusteringQueries = []
    if trace.step_starts is None and len(units) > 1:
        bounds = settings.min_target_steps, settings.max_target_steps
        target = scoring.target_steps(len(units), *bounds)
        queries = await plan_clusterings(trace, session, target)
        best, candidates = await cluster_units(units, queries, target, session, encoder)
        starts = best.starts

    ranges = scoring.step_ranges(starts, len(units))
    async with session.slot():
        asked = await plan_titles(trace, ranges, session)
        titles = await session.most_likely_each(asked)
    is_shortened = [query.content for query in asked]
    return Clustering(
        key=trace.text_key,
        steps=[
            Step(title=title, first_unit=step[0], last_unit=step[-1])
            for step, title in zip(ranges, titles, strict=True)
        ],
        candidates=candidates,
        windows=[query.content for query in queries],
        shortened_for_title=[step for step in range(len(asked)) if is_shortened[step]],
        usage=session.usage,
    )
