"""Reads each pair's three probabilities from one token, in place of sampling matrices."""

from rg_local.edges.planning import Scene, plan
from rg_local.edges.record import EdgeEstimate, Pair, StepWindow
from rg_local.prompting.grammar import Grammar
from rg_local.prompting.session import Question, Session
from rg_local.steps.record import Clustering
from rg_local.traces.record import Trace
from rg_local.util.concurrency import gather

LETTERS = "CIS"
"""Contradict, independent and support, in the order in which probabilities are stored."""

LETTER_GRAMMAR: Grammar[str] = Grammar(regex=f"[{LETTERS}]", longest=1, read=str)


async def read_edges(trace: Trace, clustering: Clustering, session: Session) -> EdgeEstimate:
    """Estimate each pair's relation probabilities from the log-probabilities of one letter."""

    def prompt(scene: Scene, source: int, target: int) -> str:
        values = scene.template_values()
        return session.prompts.render("pair", **values, source=source + 1, target=target + 1)

    def ask_longest(scene: Scene) -> Question[str, Scene]:
        return Question(prompt(scene, *scene.pairs[-1]), LETTER_GRAMMAR, scene)

    async def read_window(scene: Scene) -> tuple[list[Pair], StepWindow]:
        async with session.slot():
            prompts = [prompt(scene, source, target) for source, target in scene.pairs]
            chances = await session.letter_chances(prompts, LETTERS)
        return [
            Pair(source=source, target=target, probabilities=shares, votes=None)
            for (source, target), shares in zip(scene.pairs, chances, strict=True)
        ], scene.record()

    questions = await plan(trace, clustering.steps, session, ask_longest)
    results = await gather(read_window(question.view) for question in questions)
    return EdgeEstimate.of(clustering.edges_key, results, session.usage)
