"""The whole method, with a scripted judge and a planted graph."""

import asyncio
import random

import numpy as np
import pytest

from tests.support.scripted import EDGES, SIZES, edges_of, kind_of, planted, starts_of


def first_units(graph):
    return [step.first_unit for step in graph.steps]


def test_a_noisy_judge_recovers_the_planted_graph(engine, analyze):
    engine.noise = 0.1
    run = analyze([planted(f"t{i}") for i in range(10)])
    assert len(run) == 10
    for result in run:
        graph, details = result.graph, result.graph.details()
        assert first_units(graph) == starts_of(SIZES)
        assert edges_of(graph) == EDGES
        assert (graph.samples, graph.converged) == (16, False)
        assert graph.max_error == max(pair["error"] for pair in details["pairs"]) > 0.05
        assert [sum(pair["votes"]) for pair in details["pairs"]] == [16] * 10
        assert len(details["candidates"]) == 8
    # The noise reached the clusterings too, so the score had something to choose.
    assert any(c["starts"] != starts_of(SIZES) for c in details["candidates"])


def test_a_unanimous_judge_draws_the_minimum_and_converges(engine, analyze):
    [result] = analyze([planted()])
    assert [len(batch) for batch in engine.batches_of("edges")] == [4]
    assert (result.graph.samples, result.graph.converged, result.graph.max_error) == (4, True, 0)


def test_samples_go_out_in_batches_on_one_prompt_with_temperatures_in_turn(engine, analyze):
    engine.noise = 0.1
    analyze([planted()])
    assert [len(batch) for batch in engine.batches_of("edges")] == [4, 12]
    for kind, count in (("starts", 8), ("edges", 16)):
        requests = [request for batch in engine.batches_of(kind) for request in batch]
        assert [r.temperature for r in requests] == ([0.3, 0.5, 0.7] * 6)[:count]
        assert len({r.prompt for r in requests}) == 1
        assert len({r.seed for r in requests}) == count
    assert [len(batch) for batch in engine.batches_of("title")] == [len(SIZES)]


@pytest.mark.parametrize("sizes", [[36], [18, 18], [3] * 12])
def test_the_judge_chooses_the_number_of_steps_up_to_twice_the_target(engine, analyze, sizes):
    [result] = analyze([planted(sizes=sizes, edges={})])
    assert first_units(result.graph) == starts_of(sizes)


def test_the_question_is_context_and_never_a_node(engine, analyze):
    [result] = analyze([planted(question="How many geese?")])
    assert all("geese" in engine.batches_of(kind)[0][0].prompt for kind in ("starts", "edges"))
    assert not any("geese" in text for _, text in result.graph.to_networkx().nodes(data="text"))


def test_matrices_are_antisymmetric_and_edges_run_forward(engine, analyze):
    [result] = analyze([planted()])
    graph = result.graph
    assert np.array_equal(graph.adjacency, -graph.adjacency.T)
    assert np.array_equal(graph.weights, graph.adjacency)
    network = graph.to_networkx()
    assert set(network.edges) == set(EDGES)
    assert network.edges[1, 3] == {"relation": "contradict", "weight": -1}
    assert network.nodes[2]["title"] == "Do s2"
    assert graph.metrics.exploration_density == 0.3


def test_given_steps_skip_the_sampling(engine, analyze):
    [result] = analyze([planted(step_starts=[0, 9])])
    assert not engine.batches_of("starts")
    assert [(s.first_unit, s.last_unit) for s in result.graph.steps] == [(0, 8), (9, 20)]


def test_means_leave_out_the_undefined_and_the_cut_off_and_count_them(engine, analyze):
    cut_off = {"response": "<think>" + planted(sizes=[3, 3], edges={})["reasoning"]}
    run = analyze([planted(), planted("tiny", [1], {}), {"reasoning": " "}, cut_off])
    _, tiny, empty, _ = run
    assert (tiny.graph.metrics.exploration_density, tiny.graph.converged) == (None, None)
    assert (empty.status, empty.graph) == ("skipped", None)
    summary = run.summary()
    assert (summary.ok, summary.skipped, summary.truncated_left_out) == (3, 1, 1)
    assert dict(summary.means["exploration_density"]) == {"value": 0.3, "n": 1, "undefined": 1}
    assert run.summary(include_truncated=True).means["exploration_density"].value == 0.15


def test_seeds_follow_the_trace_and_not_its_place(engine, analyze):
    engine.noise = 0.3
    rows = [planted(name) for name in "abc"]

    def votes(rows, out, **settings):
        run = analyze(rows, out, f"{out}.jsonl", **settings)
        return {result.id: result.graph.details() for result in run}

    first = votes(rows, "first")
    assert votes(rows[::-1], "reversed", in_flight=1) == first
    used = {request.seed for batch in engine.batches_of("edges") for request in batch}
    engine.batches.clear()
    assert votes(rows, "next", seed=1) != first
    assert not used & {request.seed for batch in engine.batches_of("edges") for request in batch}


def test_a_slow_trace_holds_up_no_other(engine, analyze):
    async def hold_the_slow_one(requests):
        if " slow " in requests[0].prompt:
            async with asyncio.timeout(60):
                while len(engine.batches_of("edges")) < 9:
                    await asyncio.sleep(0.01)

    engine.intercept = hold_the_slow_one
    engine.set_context(2048)
    rows = [planted("slow", words=60), *(planted(f"t{i}") for i in range(9))]
    assert analyze(rows, in_flight=2).summary().ok == 10
    assert kind_of(engine.batches[-1][0].regex) == "roles"
    assert " slow " in engine.batches[-1][0].prompt


def long_trace(steps, seed):
    rng = random.Random(seed)
    sizes = [rng.randint(10, 50) for _ in range(steps)]
    edges = {(rng.randrange(j), j): rng.choice([1, 1, -1]) for j in list(range(1, steps)) * 2}
    return sizes, edges | {(0, steps - 1): -1}


@pytest.mark.parametrize(("steps", "context"), [(30, 8192), (22, 6000), (12, 4096)])
def test_windowed_and_whole_runs_give_the_same_graph(engine, analyze, steps, context):
    sizes, edges = long_trace(steps, seed=context)
    row = planted(sizes=sizes, edges=edges)
    [whole] = analyze([row])
    engine.set_context(context)
    [windowed] = analyze([row])

    assert (whole.graph.windowed, windowed.graph.windowed) == (False, True)
    assert edges_of(whole.graph) == edges
    assert first_units(whole.graph) == starts_of(sizes)
    for part in ("steps", "edges", "metrics"):
        assert windowed.to_dict()[part] == whole.to_dict()[part]
    details = windowed.graph.details()
    assert len(details["clustering_windows"]) > 1
    for window in details["edge_windows"]:
        assert window["condensed_steps"]
        assert not set(window["condensed_steps"]) & set(window["asked_steps"])
        assert not window["omitted_steps"]


def test_whatever_cannot_fit_is_recorded(engine, analyze):
    row = planted(question="Why? " * 5000)
    row["reasoning"] += " and on" * 5000
    engine.set_context(4096)
    [result] = analyze([row])
    details = result.graph.details()
    assert details["clustering_windows"][-1]["shortened_units"] == [20]
    assert details["clustering_windows"][0]["question_shortened"]
    assert details["shortened_for_title"] == [4]
    assert all(4 in w["condensed_steps"] for w in details["edge_windows"])
    assert all(w["question_shortened"] for w in details["edge_windows"])


@pytest.mark.parametrize(("context", "omitted"), [(100_000, False), (4096, True)])
def test_very_many_given_steps_are_asked_in_blocks(engine, analyze, context, omitted):
    edges = {(0, 129): 1, (64, 65): -1}
    engine.set_context(context)
    [result] = analyze([planted(sizes=[1] * 130, edges=edges, step_starts=list(range(130)))])
    details = result.graph.details()
    assert edges_of(result.graph) == edges
    assert len(details["pairs"]) == 130 * 129 // 2
    assert all(bool(window["omitted_steps"]) == omitted for window in details["edge_windows"])


def test_a_context_with_no_room_fails_the_trace_with_the_fix(engine, analyze):
    engine.set_context(2048)
    [result] = analyze([planted()], thinking_tokens=1900)
    assert result.status == "failed"
    assert "raise --context" in result.reason


def test_analyze_works_inside_a_running_event_loop(engine, analyze):
    async def notebook_cell():
        return analyze([planted()])

    assert asyncio.run(notebook_cell()).summary().ok == 1
