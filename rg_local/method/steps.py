"""Algorithm 1: sample clusterings from the judge, keep the best, and title its steps."""

import asyncio
from collections.abc import Sequence

from rg_local.engines.prompting.session import Question, Session
from rg_local.engines.prompting.shortening import shorten
from rg_local.method import scoring
from rg_local.method.asking import unit_windows
from rg_local.method.asking.step_grammars import starts_grammar
from rg_local.method.asking.titles import plan_titles
from rg_local.method.encoder import Encoder
from rg_local.method.step_records import Candidate, Clustering, Step, UnitWindow
from rg_local.traces.record import Trace
from rg_local.util.concurrency import gather


async def cluster(trace: Trace, session: Session, encoder: Encoder) -> Clustering:
    """Group a trace's units into steps and title them. A trace's own step starts are kept."""
    candidates: list[Candidate] = []
    seen: list[UnitWindow] = []
    if trace.step_starts is not None:
        starts = trace.step_starts
    elif len(trace.units) == 1:
        starts = [0]
    else:
        candidates, seen = await _sample_candidates(trace, session, encoder)
        starts = scoring.best(candidates).starts

    ranges = scoring.step_ranges(starts, len(trace.units))
    async with session.slot():
        asked = await plan_titles(trace.question, list(map(trace.text_of, ranges)), session)
        titles = await session.most_likely_each(asked)
    return Clustering(
        key=trace.text_key,
        steps=[
            Step(title=title, first_unit=units[0], last_unit=units[-1])
            for units, title in zip(ranges, titles, strict=True)
        ],
        candidates=candidates,
        windows=seen,
        shortened_for_title=[i for i, question in enumerate(asked) if question.content],
        usage=session.usage,
    )


async def _sample_candidates(
    trace: Trace, session: Session, encoder: Encoder
) -> tuple[list[Candidate], list[UnitWindow]]:
    """Sample and score clusterings. Also returns the windows that the judge was shown."""
    settings, units = session.settings, trace.units
    target = scoring.target_steps(len(units), settings.min_target_steps, settings.max_target_steps)
    questions = await plan_clusterings(trace, session, target)

    async def draw(index: int) -> list[list[int]]:
        async with session.slot():
            draws = range(settings.candidates)
            return await session.sample(questions[index], f"steps/{index}", draws)

    # The encoder works while the judge decodes.
    embedding = asyncio.create_task(asyncio.to_thread(encoder.embed, units))
    try:
        by_window = await gather(draw(index) for index in range(len(questions)))
        embeddings = await embedding
    finally:
        embedding.cancel()
    seen = [question.content for question in questions]
    ranges = [range(window.first_unit, window.last_unit + 1) for window in seen]
    candidates = [
        scoring.score(embeddings, unit_windows.stitch(ranges, starts), target, settings.weights)
        for starts in zip(*by_window, strict=True)
    ]
    return candidates, seen


async def plan_clusterings(
    trace: Trace, session: Session, target: int
) -> list[Question[list[int], UnitWindow]]:
    """Build the clustering prompts: one if the trace fits the context, or else one per window."""
    units = trace.units

    def ask(problem: str, shown: Sequence[str], window: range) -> Question[list[int], UnitWindow]:
        # A window may hold as many steps as the whole trace, since steps can bunch up in it.
        max_steps = min(2 * target, len(window))
        prompt = session.prompts.render(
            "steps",
            question=problem,
            units=shown[window.start : window.stop],
            excerpt=len(window) < len(units),
            target=max(1, round(target * len(window) / len(units))),
            max_steps=max_steps,
        )
        content = UnitWindow(
            first_unit=window[0],
            last_unit=window[-1],
            shortened_units=[i for i in window if shown[i] != units[i]],
            question_shortened=problem != trace.question,
        )
        return Question(prompt, starts_grammar(len(window), max_steps), content)

    def split(budget: int) -> list[Question[list[int], UnitWindow]]:
        problem = shorten(trace.question, budget // 4)
        budget -= len(problem)
        shown = unit_windows.shown_units(units, budget)
        return [ask(problem, shown, window) for window in unit_windows.plan_windows(shown, budget)]

    size = len(trace.question) + sum(len(unit) + unit_windows.LABEL for unit in units)
    return await session.fit(ask(trace.question, units, range(len(units))), split, size)
