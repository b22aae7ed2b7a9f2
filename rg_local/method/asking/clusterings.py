"""Builds the prompts that ask for a clustering of a trace's units."""

from collections.abc import Sequence

from rg_local.engines.prompting.session import Query, Session
from rg_local.engines.prompting.shortening import shorten
from rg_local.method.asking import unit_windows
from rg_local.method.asking.shown_trace import ShownTrace
from rg_local.method.asking.step_grammars import starts_grammar
from rg_local.method.step_records import UnitWindow
from rg_local.traces.record import Trace


async def plan_clusterings(
    trace: Trace, session: Session, target: int
) -> list[Query[list[int], UnitWindow]]:
    """Build the clustering prompts: one if the trace fits the context, or else one per window."""
    units = trace.units

    def ask(problem: str, shown: Sequence[str], window: range) -> Query[list[int], UnitWindow]:
        # A window may hold as many steps as the whole trace, since steps can bunch up in it.
        max_steps = min(2 * target, len(window))
        prompt = session.prompts.render(
            "steps",
            **vars(ShownTrace(problem, units=shown[window.start : window.stop])),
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
        return Query(prompt, starts_grammar(len(window), max_steps), content)

    def split(budget: int) -> list[Query[list[int], UnitWindow]]:
        problem = shorten(trace.question, budget // 4)
        budget -= len(problem)
        shown = unit_windows.shown_units(units, budget)
        return [ask(problem, shown, window) for window in unit_windows.plan_windows(shown, budget)]

    size = len(trace.question) + sum(len(unit) + unit_windows.LABEL for unit in units)
    return await session.fit(ask(trace.question, units, range(len(units))), split, size)
