"""Reads each pair's three probabilities from one token, in place of sampling matrices."""

from collections.abc import Sequence

from rg_local.engines.prompting.grammar import Grammar
from rg_local.engines.prompting.session import Query, Session
from rg_local.method.asking.matrices import PromptContent, plan
from rg_local.method.edge_records import EdgeEstimate, Pair, StepWindow
from rg_local.method.step_records import Clustering, Step
from rg_local.traces.record import Trace
from rg_local.util.concurrency import gather

LETTERS = "CIS"
"""Contradict, independent and support, in the order in which probabilities are stored."""

LETTER_GRAMMAR: Grammar[str] = Grammar(regex=f"[{LETTERS}]", longest=1, read=str)


async def read_edges(trace: Trace, clustering: Clustering, session: Session) -> EdgeEstimate:
    """Estimate each pair's relation probabilities from the log-probabilities of one letter."""

    async def read_window(content: PromptContent) -> tuple[list[Pair], StepWindow]:
        async with session.slot():
            prompts = [_prompt(session, content, *pair) for pair in content.pairs]
            by_pair = await session.letter_probabilities(prompts, LETTERS)
        return [
            Pair(source=source, target=target, probabilities=probabilities, votes=None)
            for (source, target), probabilities in zip(content.pairs, by_pair, strict=True)
        ], content.record()

    queries = await plan_pairs(trace, clustering.steps, session)
    results = await gather(read_window(query.content) for query in queries)
    return EdgeEstimate.of(clustering.edges_key, results, session.usage)


async def plan_pairs(
    trace: Trace, steps: Sequence[Step], session: Session
) -> list[Query[str, PromptContent]]:
    """Return the longest prompt of each window. The window's others differ only in their pair."""

    def ask_longest(content: PromptContent) -> Query[str, PromptContent]:
        return Query(_prompt(session, content, *content.pairs[-1]), LETTER_GRAMMAR, content)

    return await plan(trace, steps, session, ask_longest)


def _prompt(session: Session, content: PromptContent, source: int, target: int) -> str:
    values = content.template_values()
    return session.prompts.render("pair", **values, source=source + 1, target=target + 1)
