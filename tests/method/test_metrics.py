import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rg_local.method.metrics import graph_metrics


def mirrored(steps, edges):
    matrix = np.zeros((steps, steps), dtype=int)
    for (source, target), sign in edges.items():
        matrix[source, target], matrix[target, source] = sign, -sign
    return matrix


def test_metrics_worked_out_on_paper():
    # Out-degrees 3 1 1 1 0, in-degrees 0 1 1 2 2, total degrees 3 2 2 3 2.
    edges = {(0, 1): 1, (0, 2): 1, (1, 3): -1, (2, 3): 1, (0, 4): 1, (3, 4): 1}
    assert graph_metrics(mirrored(5, edges)).model_dump() == {
        "exploration_density": 0.3,
        "branching_ratio": 0.2,
        "convergence_ratio": 0.4,
        "linearity": 0.6,
        "steps": 5,
    }


def test_a_chain_is_wholly_linear_with_density_one_over_k():
    metrics = graph_metrics(mirrored(8, {(i, i + 1): 1 for i in range(7)}))
    assert (metrics.linearity, metrics.exploration_density) == (1, 1 / 8)


def test_density_of_one_step_is_undefined():
    assert graph_metrics(mirrored(1, {})).exploration_density is None


@given(st.integers(2, 30), st.integers(0, 10**6))
def test_metrics_agree_with_networkx(steps, seed):
    forward = np.triu(np.random.default_rng(seed).choice([-1, 0, 0, 0, 1], (steps, steps)), 1)
    graph = nx.from_numpy_array(forward, create_using=nx.DiGraph)
    assert list(graph_metrics(forward - forward.T).model_dump().values()) == pytest.approx(
        [
            nx.density(graph),
            sum(degree > 1 for _, degree in graph.out_degree) / steps,
            sum(degree > 1 for _, degree in graph.in_degree) / steps,
            1 - sum(degree > 2 for _, degree in graph.degree) / steps,
            steps,
        ]
    )
