"""`graph` and `load_judge`."""

import asyncio
import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas
import pytest

import rg_local
from rg_local import RgLocalError
from rg_local.util import workers
from tests.support.paths import ROOT, read_rows
from tests.support.scripted import EDGES, SCRIPTED, SIZES, edges_of, planted, starts_of

TEXT = planted()["reasoning"]


@pytest.fixture
def judge(engine, encoder_folder):
    with rg_local.load_judge(SCRIPTED, encoder=encoder_folder, candidates=2) as loaded:
        yield loaded


def test_a_string_gives_its_graph_and_no_file(judge, tmp_path, monkeypatch):
    (empty := tmp_path / "empty").mkdir()
    monkeypatch.chdir(empty)
    monkeypatch.setattr(tempfile, "tempdir", str(empty))
    graph = rg_local.graph(f"<think>{TEXT}</think>The answer.", question="What?", judge=judge)
    assert edges_of(graph) == EDGES
    assert [step.first_unit for step in graph.steps] == starts_of(SIZES)
    assert "\n\n".join(step.text for step in graph.steps) == TEXT
    assert not list(empty.iterdir())


def all_about(graph):
    """Every public attribute, and what every public method that needs no argument gives."""
    names = [name for name in dir(graph) if not name.startswith("_")]
    found = {name: getattr(graph, name) for name in names if not callable(getattr(graph, name))}
    found |= {name: value.tolist() for name, value in found.items() if hasattr(value, "tolist")}
    found |= {name: getattr(graph, name)() for name in ("details", "backbone", "edge_dicts")}
    network = graph.to_networkx()
    return found | {"nodes": list(network.nodes.data()), "picture": graph.draw("png")}


@pytest.mark.parametrize("behaviours", ["fitted", "judge"])
def test_it_is_the_graph_that_analyze_makes(judge, engine, behaviours):
    engine.noise = 0.1
    text = f"<think>{TEXT} So 7 + 5 = 12.\n\n(s4) Yes.</think>The answer is 12."
    settings = {"judge": judge, "behaviours": behaviours, "tau_pos": 0.6, "progress": False}
    [result] = rg_local.analyze([{"question": "What?", "response": text}], **settings)
    graph = rg_local.graph(text, question="What?", **settings)
    assert all_about(graph) == all_about(result.graph)
    assert graph.first_answer_step == len(graph.steps) - 1 and all(
        step.kind for step in graph.steps
    )


def test_our_examples_have_the_same_map_from_graph_and_from_analyze():
    rows = read_rows(ROOT / "examples/smollm3.jsonl")
    run = rg_local.analyze(rows, judge="encoder", progress=False)
    questions, texts = zip(*((row["question"], row["response"]) for row in rows), strict=True)
    graphs = rg_local.graph(texts, question=questions, judge="encoder")
    assert list(map(all_about, graphs)) == [all_about(result.graph) for result in run]
    for graph, result in zip(graphs, run, strict=True):
        first = next(held for held in result.history.candidates if held.is_final)
        sentence = "\n\n".join(result.units)[first.start : first.end]
        assert sentence in graph.steps[graph.first_answer_step].text


def test_many_calls_start_the_engine_once(judge, engine):
    for number in range(100):
        assert len(rg_local.graph(planted(f"n{number}")["reasoning"], judge=judge).steps) == 5
    assert engine.starts == 1


def test_a_list_is_judged_together_and_keeps_its_order(judge, engine, caplog):
    waiting, most = 0, 0

    async def count_open_batches(requests):
        nonlocal waiting, most
        if "starts" in requests[0].regex:
            waiting += 1
            most = max(most, waiting)
            await asyncio.sleep(0.01)
            waiting -= 1
            return "nonsense" if " bad " in requests[0].prompt else None

    engine.intercept = count_open_batches
    texts = [planted(f"n{k}", SIZES[:k], {})["reasoning"] for k in (5, 4, 3, 5)]
    texts += ["", planted("bad")["reasoning"]]
    graphs = rg_local.graph(pandas.Series(texts), question=["?"] * 6, judge=judge)
    assert [graph and len(graph.steps) for graph in graphs] == [5, 4, 3, 5, None, None]
    assert most == 4
    assert "position 4 has no graph: the reasoning is empty" in caplog.text
    with pytest.raises(RgLocalError, match="There is no graph: the engine ignores"):
        rg_local.graph(texts[-1], judge=judge)
    assert rg_local.graph([], judge=judge) == []


def test_a_call_may_change_the_settings_that_need_no_loading(judge, engine):
    graph = rg_local.graph(TEXT, judge=judge, tau_pos=0.9, min_samples=2)
    assert (graph.tau_pos, graph.samples, len(graph.details()["candidates"])) == (0.9, 2, 2)
    assert rg_local.graph(TEXT, judge=judge).samples == 4
    with pytest.raises(RgLocalError, match="`context` cannot change"):
        rg_local.graph(TEXT, judge=judge, context=4096)
    assert engine.starts == 1


def test_threads_and_a_running_event_loop_can_share_a_judge(judge):
    async def in_a_notebook():
        return rg_local.graph(TEXT, judge=judge)

    with ThreadPoolExecutor(4) as threads:
        graphs = list(threads.map(lambda _: asyncio.run(in_a_notebook()), range(8)))
    assert [edges_of(graph) for graph in graphs] == [EDGES] * 8


def test_a_judge_that_is_closed_or_in_another_process_says_so(judge, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(RgLocalError, match="in each process"):
        patch.setattr(os, "getpid", lambda: 1)
        rg_local.graph(TEXT, judge=judge)
    judge.close()
    with pytest.raises(RgLocalError, match="is closed"):
        rg_local.graph(TEXT, judge=judge)


@pytest.mark.parametrize(
    ("text", "question", "message"),
    [
        (None, None, "must be a string"),
        ({"response": "x"}, None, "use analyze"),
        (pandas.DataFrame({"response": ["x"]}), None, "use analyze"),
        (["a", float("nan")], None, "type float"),
        (["a", "b"], ["?"], "2 texts and 1 questions"),
        (" ", None, "the reasoning is empty"),
    ],
)
def test_what_is_no_text_is_refused(judge, text, question, message):
    with pytest.raises(RgLocalError, match=message):
        rg_local.graph(text, question=question, judge=judge)


def test_a_text_that_looks_like_a_list_is_one_text(judge, engine):
    async def answer(requests):
        return '{"title":"List"}' if "title" in requests[0].regex else None

    engine.intercept = answer
    assert [step.text for step in rg_local.graph('["a", "b"]', judge=judge).steps] == ['["a", "b"]']


def test_a_script_that_never_closes_its_judge_still_exits():
    script = """if True:
        import rg_local
        class Own:
            identity = "own"
            def steps(self, question, units): return [0]
            def edges(self, question, steps): return {}
            def close(self): print("closed")
        judge = rg_local.load_judge(Own())
        print(rg_local.graph("One.", judge=judge))
    """
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120
    )
    assert (done.stdout, done.stderr) == ("<Graph: 1 steps, 0 edges>\nclosed\n", "")


def test_closing_a_judge_ends_the_calls_that_use_it(judge, engine):
    asked = threading.Event()

    async def hang(requests):
        asked.set()
        await asyncio.Event().wait()

    engine.intercept = hang
    with ThreadPoolExecutor(1) as thread:
        call = thread.submit(rg_local.graph, TEXT, judge=judge)
        assert asked.wait(60)
        judge.close()
        with pytest.raises(RgLocalError, match="closed while this call"):
            call.result(60)


def test_chat_messages_give_the_graph_of_their_thinking(judge):
    completion = [{"role": "assistant", "reasoning_content": TEXT, "content": "4"}]
    prompt = [{"role": "user", "content": "What?"}]
    [graph] = rg_local.graph([completion], question=[prompt], judge=judge)
    assert edges_of(graph) == EDGES and not graph.truncated


def test_a_text_that_was_cut_off_says_so(judge):
    cut, whole = rg_local.graph([f"<think>{TEXT}", f"<think>{TEXT}</think>4"], judge=judge)
    assert (cut.truncated, whole.truncated) == (True, False)
    assert (cut.extra_metrics.dead_end_share, whole.extra_metrics.dead_end_steps) == (None, [1])


def test_a_daemon_process_can_compare_expressions_and_then_ends_at_once(tmp_path):
    """A data loader's workers are daemons, which multiprocessing allows no children."""
    (script := tmp_path / "script.py").write_text(r"""if True:
        import multiprocessing, rg_local
        from rg_local.answers import math_checker
        math_checker.IDLE_SECONDS = 3600
        def work():
            text = r"<think>The answer is $x + 1$.\n\nThe answer is $1 + x$.</think>\boxed{1 + x}"
            print(rg_local.graph(text.replace(r"\n", "\n"), judge="encoder").first_answer_step)
        child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
        child.start()
        child.join()
        work()
    """)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=300)
    assert (done.stdout, done.stderr) == ("0\n0\n", "")


def _metrics_by_worker_processes(text):
    workers.LONG_TEXT = 0
    return rg_local.graph(text, judge="encoder").extra_metrics


@pytest.mark.heavy
def test_the_learned_judge_can_start_its_processes_inside_a_pool():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        found = pool.apply_async(_metrics_by_worker_processes, [TEXT]).get(120)
    assert found == rg_local.graph(TEXT, judge="encoder").extra_metrics
