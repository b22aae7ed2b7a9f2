"""Chooses what the judge is shown of a trace's steps, for either way of estimating edges."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from rg_local.engines.prompting.session import Query, Session
from rg_local.engines.prompting.shortening import shorten
from rg_local.method.asking import step_windows
from rg_local.method.asking.matrix_grammar import Pairs, Relations, all_pairs, relations_grammar
from rg_local.method.asking.shown_trace import ShownTrace
from rg_local.method.edge_records import StepWindow
from rg_local.method.step_records import Step
from rg_local.traces.record import Trace

T = TypeVar("T")


@dataclass(frozen=True)
class PromptContent:
    """What one edge prompt shows of a trace, and which of its pairs it asks about."""

    shown: ShownTrace
    rows: Pairs
    problem_shortened: bool
    total_steps: int

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The (source, target) pairs that the prompt asks about."""
        return [(source, target) for target, sources in self.rows.items() for source in sources]

    def template_values(self) -> dict[str, object]:
        """Return the variables that the `edges` and `pair` templates share."""
        return vars(self.shown) | {
            "condensed": any(step.condensed for step in self.shown.steps),
            "omitted": len(self.shown.steps) < self.total_steps,
        }

    def record(self) -> StepWindow:
        """Describe, for the run folder, which steps were asked about, condensed or omitted."""
        shown = {step.number - 1: step for step in self.shown.steps}
        return StepWindow(
            asked_steps=step_windows.asked_steps(self.rows),
            condensed_steps=[index for index, step in shown.items() if step.condensed],
            omitted_steps=[index for index in range(self.total_steps) if index not in shown],
            question_shortened=self.problem_shortened,
        )


async def plan(
    trace: Trace,
    steps: Sequence[Step],
    session: Session,
    ask: Callable[[PromptContent], Query[T, PromptContent]],
) -> list[Query[T, PromptContent]]:
    """Build queries that fit the judge's context, and that together cover every pair once."""
    if len(steps) < 2:
        return []
    texts = [trace.text_of(step.units) for step in steps]
    titles = [step.title for step in steps]
    size = len(trace.question) + sum(map(len, texts + titles)) + step_windows.FRAME * len(steps)
    # The longest reply about n steps has about 2n^2 bytes. Give it a quarter of the context.
    most = min(step_windows.MOST_STEPS_AT_ONCE, math.isqrt(session.context // 8))

    def query(shown: ShownTrace, rows: Pairs) -> Query[T, PromptContent]:
        return ask(PromptContent(shown, rows, shown.question != trace.question, len(steps)))

    def split(budget: int) -> list[Query[T, PromptContent]]:
        problem = trace.question if budget >= size else shorten(trace.question, budget // 4)
        planned = step_windows.plan_windows(texts, titles, budget - len(problem), most)
        return [query(ShownTrace(problem, window.steps), window.pairs) for window in planned]

    whole = None
    if len(steps) <= step_windows.MOST_STEPS_AT_ONCE:
        shown = ShownTrace.whole(trace, [step.units for step in steps], titles)
        if await session.fits(cached := query(shown, all_pairs(len(steps)))):
            return [cached]
        whole = query(shown.step_by_step(), all_pairs(len(steps)))
    return await session.fit(whole, split, size)


async def plan_matrices(
    trace: Trace, steps: Sequence[Step], session: Session
) -> list[Query[Relations, PromptContent]]:
    """Build the prompts for the matrix, or for its blocks if the trace does not fit the context."""

    def ask(content: PromptContent) -> Query[Relations, PromptContent]:
        pairs = content.rows
        prompt = session.prompts.render(
            "edges",
            **content.template_values(),
            all_pairs=pairs == all_pairs(content.total_steps),
            rows=[
                {"target": target + 1, "first": sources[0] + 1, "last": sources[-1] + 1}
                for target, sources in pairs.items()
            ],
        )
        return Query(prompt, relations_grammar(pairs), content)

    return await plan(trace, steps, session, ask)
