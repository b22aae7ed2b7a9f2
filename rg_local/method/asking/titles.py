"""Asks the judge for the titles of a trace's steps."""

from collections.abc import Sequence
from dataclasses import dataclass

from rg_local.engines.prompting.session import Query, Session
from rg_local.engines.prompting.shortening import shorten
from rg_local.method.asking.step_grammars import TITLE_GRAMMAR
from rg_local.util.concurrency import gather


@dataclass(frozen=True)
class ShownStep:
    """A step as a prompt shows it: numbered from 1, and `condensed` if its text was shortened."""

    number: int
    title: str
    text: str
    condensed: bool


async def plan_titles(
    problem: str, texts: Sequence[str], session: Session
) -> list[Query[str, bool]]:
    """Build a prompt for each step. Its content says whether the step was shortened to fit.

    Where it fits, each prompt shows the whole trace as the edge prompts will, so that the engine
    reads the trace once for both. Otherwise each shows its own step alone.
    """
    steps = [ShownStep(i + 1, "", text, condensed=False) for i, text in enumerate(texts)]

    def ask(step: ShownStep, shown: Sequence[ShownStep], budget: int) -> Query[str, bool]:
        values = {"question": problem, "steps": shown, "number": step.number}
        prompt = session.prompts.render("title", **values, text=shorten(step.text, budget))
        return Query(prompt, TITLE_GRAMMAR, len(step.text) > budget)

    async def alone(step: ShownStep) -> Query[str, bool]:
        size = len(step.text)
        [query] = await session.fit(ask(step, [], size), lambda cap: [ask(step, [], cap)], size)
        return query

    if len(steps) > 1:
        in_context = [ask(step, steps, len(step.text)) for step in steps]
        if await session.fits(max(in_context, key=lambda query: len(query.prompt))):
            return in_context
    return await gather(map(alone, steps))
