"""Algorithm 2: sample adjacency matrices from the judge until the stopping rule holds."""

from collections.abc import Sequence

import numpy as np

from rg_local.engines.prompting.session import Question, Session
from rg_local.method import votes
from rg_local.method.asking.matrices import PromptContent, plan
from rg_local.method.asking.matrix_grammar import Relations, all_pairs, relations_grammar
from rg_local.method.edge_records import EdgeEstimate, Pair, StepWindow
from rg_local.method.step_records import Clustering, Step
from rg_local.traces.record import Trace
from rg_local.util.concurrency import gather


async def sample_edges(
    trace: Trace, clustering: Clustering, session: Session, ascending: bool = False
) -> EdgeEstimate:
    """Estimate each pair's relation probabilities from the votes of sampled adjacency matrices."""
    questions = await plan_matrices(trace, clustering.steps, session, ascending)
    results = await gather(
        _sample_window(question, f"edges/{index}", session)
        for index, question in enumerate(questions)
    )
    return EdgeEstimate.of(clustering.edges_key, results, session.usage)


async def plan_matrices(
    trace: Trace, steps: Sequence[Step], session: Session, ascending: bool = False
) -> list[Question[Relations, PromptContent]]:
    """Build the prompts for the matrix, or for its blocks if the trace does not fit the context."""

    def ask(content: PromptContent) -> Question[Relations, PromptContent]:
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
        return Question(prompt, relations_grammar(pairs, ascending), content)

    return await plan(trace, steps, session, ask)


async def _sample_window(
    question: Question[Relations, PromptContent], name: str, session: Session
) -> tuple[list[Pair], StepWindow]:
    """Sample one window's matrix until its standard errors are small, or the cap is reached."""
    settings, pairs = session.settings, question.content.pairs
    counts = np.zeros((len(pairs), 3), dtype=np.int64)
    drawn = 0
    async with session.slot():
        while more := votes.next_batch(
            counts, settings.epsilon, settings.min_samples, settings.max_samples
        ):
            for relations in await session.sample(question, name, range(drawn, drawn + more)):
                counts[np.arange(len(pairs)), [relations.get(pair, 0) + 1 for pair in pairs]] += 1
            drawn += more

    estimates = zip(pairs, votes.probabilities(counts).tolist(), counts.tolist(), strict=True)
    ending = {
        "samples": drawn,
        "max_error": float(votes.standard_errors(counts).max()),
        "converged": votes.converged(counts, settings.epsilon),
    }
    return [
        Pair(source=source, target=target, probabilities=probabilities, votes=tally)
        for (source, target), probabilities, tally in estimates
    ], question.content.record().model_copy(update=ending)
