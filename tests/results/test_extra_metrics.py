import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rg_local.results.extra_metrics import follow
from tests.method.test_metrics import mirrored


def test_worked_out_on_paper():
    # Step 1 leads only to 2, which leads nowhere, since being contradicted is no support.
    edges = {(0, 1): 1, (1, 2): 1, (2, 3): -1, (0, 3): 1, (3, 4): 1, (0, 4): -1}
    assert follow(mirrored(5, edges), [10, 20, 30, 15, 25]).model_dump() == {
        "depth": 2,
        "abandoned_share": None,
        "dead_end_steps": [1, 2],
        "dead_end_share": 0.5,
        "contradicted_steps": [0, 2],
        "contradicted_share": 0.4,
    }


def test_a_single_step_is_no_dead_end():
    found = follow(mirrored(1, {}), [7])
    assert (found.depth, found.dead_end_share) == (0, 0)


@given(st.dictionaries(st.tuples(st.integers(0, 7), st.integers(0, 7)), st.sampled_from([1, -1])))
def test_it_agrees_with_networkx(edges):
    edges = {pair: sign for pair, sign in edges.items() if pair[0] < pair[1]}
    support = nx.DiGraph(pair for pair, sign in edges.items() if sign > 0)
    support.add_nodes_from(range(8))
    found = follow(mirrored(8, edges), [1] * 8)
    assert found.depth == nx.dag_longest_path_length(support)
    assert set(found.dead_end_steps) == set(range(7)) - nx.ancestors(support, 7)
    assert found.dead_end_share == pytest.approx(len(found.dead_end_steps) / 8)
