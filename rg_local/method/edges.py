"""Algorithm 2: sample adjacency matrices from the judge until every pair's estimate is precise.

`sample_edges` is the algorithm's loop, whose probabilities are stored. Its last lines, which make
W and A of them, are `weight_matrix` and `adjacency_matrix`. Those run when a graph is read, so
other thresholds need no judge.
"""

import numpy as np
from numpy.typing import NDArray

from rg_local.engines.prompting.session import Question, Session
from rg_local.method import votes
from rg_local.method.asking.matrices import PromptContent, plan_matrices
from rg_local.method.asking.matrix_grammar import Relations
from rg_local.method.edge_records import EdgeEstimate, Pair, StepWindow
from rg_local.method.metrics import forward_pairs
from rg_local.method.step_records import Clustering
from rg_local.traces.record import Trace
from rg_local.util.concurrency import gather

MatrixPrompt = Question[Relations, PromptContent]


async def sample_edges(prompt: MatrixPrompt, seed_name: str, session: Session) -> votes.Counts:
    """Algorithm 2. Returns each pair's votes for contradict, independent and support."""
    settings, pairs = session.settings, prompt.content.pairs
    stopping_rule = settings.epsilon, settings.min_samples, settings.max_samples
    # C_ij(c) = 0, and r = 0
    counts, drawn = np.zeros((len(pairs), 3), dtype=np.int64), 0
    # Repeat until max SE_ij <= epsilon, or r >= R_max.
    while more := votes.next_batch(counts, *stopping_rule):
        # A_r ~ P_LLM
        for matrix in await session.sample(prompt, seed_name, range(drawn, drawn + more)):
            for row, pair in enumerate(pairs):
                # C_ij(c) += 1, where c = A_r[i, j] is -1, 0 or +1
                counts[row, matrix.get(pair, 0) + 1] += 1
        drawn += more
    return counts


def weight_matrix(estimate: EdgeEstimate, steps: int) -> votes.Floats:
    """W: w_ij = p(support) - p(contradict) for i < j, and w_ji = -w_ij."""
    forward = np.zeros((steps, steps))
    for pair in estimate.pairs:
        contradict, _, support = pair.probabilities
        forward[pair.source, pair.target] = support - contradict
    forward = forward.round(12)
    return forward - forward.T


def adjacency_matrix(weights: votes.Floats, tau_pos: float, tau_neg: float) -> NDArray[np.int64]:
    """A: for i < j, +1 if w_ij >= tau_pos, -1 if w_ij <= -tau_neg, or else 0. A_ji = -A_ij."""
    forward = votes.threshold(weights, tau_pos, tau_neg) * forward_pairs(len(weights))
    return forward - forward.T


async def estimate_edges(trace: Trace, clustering: Clustering, session: Session) -> EdgeEstimate:
    """Run Algorithm 2 on a trace, or on each block of one that does not fit the judge's context."""

    async def estimate(index: int, prompt: MatrixPrompt) -> tuple[list[Pair], StepWindow]:
        async with session.slot():
            counts = await sample_edges(prompt, f"edges/{index}", session)
        shares, tallies = votes.probabilities(counts).tolist(), counts.tolist()
        pairs = [
            Pair(source=source, target=target, probabilities=shares[row], votes=tallies[row])
            for row, (source, target) in enumerate(prompt.content.pairs)
        ]
        ending = {
            "samples": int(counts[0].sum()),
            "max_error": float(votes.standard_errors(counts).max()),
            "converged": votes.converged(counts, session.settings.epsilon),
        }
        return pairs, prompt.content.record().model_copy(update=ending)

    prompts = await plan_matrices(trace, clustering.steps, session)
    blocks = await gather(estimate(index, prompt) for index, prompt in enumerate(prompts))
    return EdgeEstimate.of(clustering.edges_key, blocks, session.usage)
