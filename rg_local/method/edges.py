"""Algorithm 2: sample adjacency matrices from the judge until every pair's estimate is precise.

`sample_edges` is the algorithm's loop, whose probabilities are stored. Its last lines, which make
W and A of them, are `weight_matrix` and `adjacency_matrix`. Those run when a graph is read, so
other thresholds need no judge. The prompt is `prompts/edges.jinja`.
"""

import numpy as np
from numpy.typing import NDArray

from rg_local.engines.prompting.session import Query, Session
from rg_local.method import votes
from rg_local.method.asking.matrices import PromptContent, plan_matrices
from rg_local.method.asking.matrix_grammar import Relations
from rg_local.method.edge_records import EdgeEstimate, Pair, StepWindow
from rg_local.method.metrics import forward_pairs
from rg_local.method.step_records import Clustering
from rg_local.traces.record import Trace
from rg_local.util.concurrency import gather

MatrixQuery = Query[Relations, PromptContent]


async def sample_edges(query: MatrixQuery, seed_name: str, session: Session) -> votes.Counts:
    """Algorithm 2. Returns each pair's votes for contradict, independent and support."""
    settings, pairs = session.settings, query.content.pairs
    epsilon, r_min, r_max = settings.epsilon, settings.min_samples, settings.max_samples
    # C_ij(c) = 0, and r = 0
    counts, drawn = np.zeros((len(pairs), 3), dtype=np.int64), 0
    # Repeat until max SE_ij <= epsilon, or r >= R_max. The paper has no R_min, but after one sample
    # every SE is 0. The samples up to the next possible stop are drawn together, as one batch.
    while more := votes.next_batch(counts, epsilon, r_min, r_max):
        # A_r ~ P_LLM
        for matrix in await session.sample(query, seed_name, range(drawn, drawn + more)):
            for row, pair in enumerate(pairs):
                relation = matrix.get(pair, 0)  # c = A_r[i, j], which is -1, 0 or +1
                counts[row, relation + 1] += 1  # C_ij(c) += 1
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
    """Run Algorithm 2 on a trace, or on each window of one that the judge's context cannot hold."""

    async def estimate(index: int, query: MatrixQuery) -> tuple[list[Pair], StepWindow]:
        async with session.slot():
            counts = await sample_edges(query, f"edges/{index}", session)
        shares, tallies = votes.probabilities(counts).tolist(), counts.tolist()
        pairs = [
            Pair(source=source, target=target, probabilities=shares[row], votes=tallies[row])
            for row, (source, target) in enumerate(query.content.pairs)
        ]
        how_it_stopped = {
            "samples": int(counts[0].sum()),
            "max_error": float(votes.standard_errors(counts).max()),
            "converged": votes.converged(counts, session.settings.epsilon),
        }
        return pairs, query.content.record().model_copy(update=how_it_stopped)

    queries = await plan_matrices(trace, clustering.steps, session)
    windows = await gather(estimate(index, query) for index, query in enumerate(queries))
    return EdgeEstimate.of(clustering.edges_key, windows, session.usage)
