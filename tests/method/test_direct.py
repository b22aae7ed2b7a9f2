import pytest

from tests.method.test_algorithms import long_trace
from tests.support.mock_server import completion
from tests.support.scripted import EDGES, edges_of, planted


def test_each_pair_is_one_token_on_a_shared_prefix(engine, analyze):
    [sampled] = analyze([planted()])
    [result] = analyze([planted()], edge_method="direct")
    assert len(engine.batches_of("starts")) == 1
    assert result.analysis != sampled.analysis and result.judge.endswith("direct edges")

    [batch] = engine.batches_of("[CIS]")
    assert [request.max_tokens for request in batch] == [1] * 10
    assert len({request.prompt[:-50] for request in batch}) == 1

    graph = result.graph
    assert edges_of(graph) == EDGES
    assert graph.details()["pairs"][0] == {
        "source": 0,
        "target": 1,
        "probabilities": pytest.approx([0.1, 0.1, 0.8]),
        "votes": None,
    }
    assert (graph.samples, graph.max_error, graph.converged) == (0, None, None)


def test_windows(engine, analyze):
    sizes, edges = long_trace(12, seed=1)
    engine.set_context(4096)
    [result] = analyze([planted(sizes=sizes, edges=edges)], edge_method="direct")
    assert (result.graph.windowed, edges_of(result.graph)) == (True, edges)


def test_a_server_that_gives_no_logprobs_is_not_taken_as_certain(server, analyze):
    server.fault = lambda path, body: body and body.get("logprobs") and (200, completion("S"))
    [result] = analyze([planted()], judge=server.url, edge_method="direct")
    assert result.status == "failed" and "log-probabilities" in result.reason
