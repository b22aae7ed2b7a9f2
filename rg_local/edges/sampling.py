"""Algorithm 2: sample adjacency matrices from the judge until the stopping rule holds."""

import math
from collections.abc import Sequence

import numpy as np

from rg_local.edges import votes, windows
from rg_local.edges.grammar import Relations, all_pairs, relations_grammar
from rg_local.edges.record import EdgeEstimate, Pair, StepWindow
from rg_local.judge.fitting import shorten
from rg_local.judge.judge import Judge, Question
from rg_local.steps.record import Clustering, Step
from rg_local.tasks import gather
from rg_local.traces.record import Trace

EdgeQuestion = Question[Relations, tuple[windows.View, bool]]
"""Its note is the view, and whether the problem's text was shortened."""


async def estimate_edges(trace: Trace, clustering: Clustering, judge: Judge) -> EdgeEstimate:
    steps = clustering.steps
    questions = await _plan(trace, steps, judge) if len(steps) > 1 else []
    results = await gather(
        _sample_window(question, f"edges/{index}", len(steps), judge)
        for index, question in enumerate(questions)
    )
    pairs = [pair for window_pairs, _ in results for pair in window_pairs]
    return EdgeEstimate(
        key=clustering.edges_key,
        pairs=sorted(pairs, key=lambda pair: (pair.source, pair.target)),
        windows=[window for _, window in results],
        usage=judge.usage,
    )


async def _sample_window(
    question: EdgeQuestion, name: str, steps: int, judge: Judge
) -> tuple[list[Pair], StepWindow]:
    settings = judge.settings
    view, question_shortened = question.view
    pairs = [(source, target) for target, sources in view.pairs.items() for source in sources]
    counts = np.zeros((len(pairs), 3), dtype=np.int64)
    drawn = 0
    async with judge.slot():
        while more := votes.next_batch(
            counts, settings.epsilon, settings.min_samples, settings.max_samples
        ):
            for relations in await judge.sample(question, name, range(drawn, drawn + more)):
                counts[np.arange(len(pairs)), [relations.get(pair, 0) + 1 for pair in pairs]] += 1
            drawn += more

    estimates = zip(pairs, votes.probabilities(counts).tolist(), counts.tolist(), strict=True)
    window = StepWindow(
        asked_steps=windows.asked_steps(view.pairs),
        condensed_steps=[step.number - 1 for step in view.steps if step.condensed],
        omitted_steps=sorted(set(range(steps)) - {step.number - 1 for step in view.steps}),
        question_shortened=question_shortened,
        samples=drawn,
        max_error=float(votes.standard_errors(counts).max()),
        converged=votes.converged(counts, settings.epsilon),
    )
    return [
        Pair(source=source, target=target, probabilities=shares, votes=tally)
        for (source, target), shares, tally in estimates
    ], window


async def _plan(trace: Trace, steps: Sequence[Step], judge: Judge) -> list[EdgeQuestion]:
    texts = [trace.text_of(range(step.first_unit, step.last_unit + 1)) for step in steps]
    titles = [step.title for step in steps]
    # The longest reply about n steps has about 2n^2 bytes. Give it a quarter of the context.
    most = min(windows.MOST_STEPS_AT_ONCE, math.isqrt(judge.context // 8))

    def ask(problem: str, view: windows.View) -> EdgeQuestion:
        prompt = judge.prompts.render(
            "edges",
            question=problem,
            steps=view.steps,
            condensed=any(step.condensed for step in view.steps),
            omitted=len(view.steps) < len(steps),
            all_pairs=view.pairs == all_pairs(len(steps)),
            rows=[
                {"target": target + 1, "first": sources[0] + 1, "last": sources[-1] + 1}
                for target, sources in view.pairs.items()
            ],
        )
        return Question(prompt, relations_grammar(view.pairs), (view, problem != trace.question))

    def parts(room: int) -> list[EdgeQuestion]:
        problem = trace.question if room >= size else shorten(trace.question, room // 4)
        views = windows.plan_views(texts, titles, room - len(problem), most)
        return [ask(problem, view) for view in views]

    size = len(trace.question) + sum(map(len, texts + titles)) + windows.FRAME * len(steps)
    whole = None
    if len(steps) <= windows.MOST_STEPS_AT_ONCE:
        whole = ask(trace.question, windows.whole_view(texts, titles))
    return await judge.fit(whole, parts, size)
