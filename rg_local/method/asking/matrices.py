"""Chooses what the judge is shown of a trace's steps, for either way of estimating edges."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from rg_local.engines.prompting.session import Query, Session
from rg_local.engines.prompting.shortening import shorten
from rg_local.method.asking import step_windows
from rg_local.method.asking.matrix_grammar import Relations, all_pairs, relations_grammar
from rg_local.method.edge_records import StepWindow
from rg_local.method.step_records import Step
from rg_local.traces.record import Trace

T = TypeVar("T")


@dataclass(frozen=True)
class PromptContent:
    """What one edge prompt shows: a window of steps, and the problem's text."""

    window: step_windows.Window
    problem: str
    problem_shortened: bool
    total_steps: int

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The (source, target) pairs that the prompt asks about."""
        rows = self.window.pairs.items()
        return [(source, target) for target, sources in rows for source in sources]

    def template_values(self) -> dict[str, object]:
        """Return the variables that the `edges` and `pair` templates share."""
        return {
            "question": self.problem,
            "steps": self.window.steps,
            "condensed": any(step.condensed for step in self.window.steps),
            "omitted": len(self.window.steps) < self.total_steps,
        }

    def record(self) -> StepWindow:
        """Describe, for the run folder, which steps were asked about, condensed or omitted."""
        shown = {step.number - 1: step for step in self.window.steps}
        return StepWindow(
            asked_steps=step_windows.asked_steps(self.window.pairs),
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

    def query(problem: str, window: step_windows.Window) -> Query[T, PromptContent]:
        return ask(PromptContent(window, problem, problem != trace.question, len(steps)))

    def split(budget: int) -> list[Query[T, PromptContent]]:
        problem = trace.question if budget >= size else shorten(trace.question, budget // 4)
        planned = step_windows.plan_windows(texts, titles, budget - len(problem), most)
        return [query(problem, window) for window in planned]

    whole = None
    if len(steps) <= step_windows.MOST_STEPS_AT_ONCE:
        whole = query(trace.question, step_windows.whole_window(texts, titles))
    return await session.fit(whole, split, size)


async def plan_matrices(
    trace: Trace, steps: Sequence[Step], session: Session
) -> list[Query[Relations, PromptContent]]:
    """Build the prompts for the matrix, or for its blocks if the trace does not fit the context."""

    def ask(content: PromptContent) -> Query[Relations, PromptContent]:
        pairs = content.window.pairs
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
