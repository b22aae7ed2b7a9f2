"""Asks the judge for the titles of a trace's steps."""

from collections.abc import Sequence

from rg_local.engines.prompting.session import Query, Session
from rg_local.engines.prompting.shortening import shorten
from rg_local.method.asking.shown_trace import ShownStep, ShownTrace
from rg_local.method.asking.step_grammars import TITLE_GRAMMAR
from rg_local.traces.record import Trace
from rg_local.util.concurrency import gather


async def plan_titles(
    trace: Trace, ranges: Sequence[range], session: Session
) -> list[Query[str, bool]]:
    """Build a prompt for each step. Its content says whether the step was shortened to fit.

    Where it fits, each prompt shows the whole trace, which the engine has cached. Otherwise each
    shows its own step alone.
    """
    whole, nothing = ShownTrace.whole(trace, ranges), ShownTrace(trace.question)

    def ask(step: ShownStep, shown: ShownTrace, budget: int) -> Query[str, bool]:
        text = shorten(step.text, budget)
        prompt = session.prompts.render("title", **vars(shown), number=step.number, text=text)
        return Query(prompt, TITLE_GRAMMAR, len(step.text) > budget)

    async def alone(step: ShownStep) -> Query[str, bool]:
        size = len(step.text)
        in_full = ask(step, nothing, size)
        [query] = await session.fit(in_full, lambda cap: [ask(step, nothing, cap)], size)
        return query

    for shown in (whole, whole.step_by_step()):
        in_context = [ask(step, shown, len(step.text)) for step in whole.steps]
        if await session.fits(max(in_context, key=lambda query: len(query.prompt))):
            return in_context
    return await gather(map(alone, whole.steps))
