"""`encoder` and `attention`, on their shipped weights, as users meet them."""

import json
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import networkx as nx
import numpy as np
import psutil
import pytest

import rg_local
from rg_local.cli.main import main
from rg_local.engines.models import find_model
from rg_local.judges.foreign_steps import splice
from rg_local.judges.learned import judge as learned
from tests.support.command import wait_for
from tests.support.folders import export, stored
from tests.support.paths import EXAMPLES, SMALL_JUDGE, read_rows, real_data, write_rows
from tests.support.reading import trace_of


@pytest.fixture(scope="module", params=["encoder", "attention"])
def judge(request):
    with rg_local.load_judge(request.param) as loaded:
        yield loaded


def test_a_correction_is_linked_and_no_sign_or_role_is_claimed(judge, tmp_path):
    """These judges cannot tell a correction from a confirmation, so 0 would be a false claim."""
    text = "So 2x=8 and x=5.\n\nWait, that is wrong: 8/2 is 4, not 5"
    run = rg_local.analyze([{"reasoning": text, "step_starts": [0, 1]}], judge=judge)
    [result] = run
    assert [(e.source, e.target, e.relation) for e in result.graph.edges] == [(0, 1, "support")]
    unknown = ["contradicted_share", "dead_end_share", "abandoned_share"]
    found = result.to_dict()["extra_metrics"]
    assert [found[name] for name in [*unknown, "contradicted_steps", "dead_end_steps"]] == [
        None
    ] * 5
    assert run.to_pandas("steps")[["contradicted", "dead_end", "role"]].isna().all(axis=None)
    network = nx.read_graphml(rg_local.export(run, tmp_path / "a.graphml", ids=result.id))
    assert not {"contradicted", "dead_end", "role"} & network.nodes["0"].keys()
    picture = result.graph._repr_svg_()
    assert "Is built on or corrected" in picture and "Kept" not in picture


def test_a_step_of_another_problem_gets_no_edge(judge):
    traces = [(trace_of(row), None) for row in read_rows(EXAMPLES)]
    for spliced in splice(traces, 4 if judge._judge.name == "encoder" else 1):
        trace = spliced.trace
        row = trace.model_dump(include={"question", "reasoning", "step_starts"})
        [result] = rg_local.analyze([row], judge=judge, progress=False)
        linked = {step for edge in result.graph.edges for step in (edge.source, edge.target)}
        assert linked == set(range(len(trace.step_starts))) - {spliced.foreign}


def test_a_heap_of_paragraphs_has_far_fewer_edges_than_real_reasoning():
    run = rg_local.analyze(real_data("labelled/behaviours.jsonl.gz"), judge="encoder")
    paragraphs, chance = [unit for result in run for unit in result.units], random.Random(0)
    heaps = ["\n\n".join(chance.sample(paragraphs, len(result.units))) for result in run]
    edges = [len(graph.edges) for graph in rg_local.graph(heaps, judge="encoder")]
    assert sum(edges) < sum(len(result.graph.edges) for result in run) / 2


def test_the_first_command_gives_meaningful_graphs(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("rg_local.judges.auto.find_cards", list)
    assert main(["analyze", str(EXAMPLES), "--out", str(tmp_path / "run")]) == 0
    out, err = capsys.readouterr()
    assert "encoder, not the paper's method" in out and "--judge attention" in err
    results = list(rg_local.open_run(tmp_path / "run"))
    for result in results:
        steps, record = result.graph.steps, result.to_dict(details=True)
        assert 3 <= len(steps) <= 10
        assert all(a.last_unit + 1 == b.first_unit for a, b in pairwise(steps))
        assert len(result.graph.edges) >= len(steps) - 2
        assert (record["judge"], record["samples"], record["converged"]) == ("encoder", 0, None)
        assert all(
            sum(p["probabilities"]) == pytest.approx(1, abs=2e-4)
            for p in record["details"]["pairs"]
        )
    edges = [edge for result in results for edge in result.graph.edges]
    assert any(edge.target - edge.source > 1 for edge in edges)


def test_odd_traces_and_answers_that_only_an_llm_could_grade(judge, tmp_path):
    rows = [
        {"reasoning": "one"},
        {"reasoning": "\n\n".join(["same"] * 40)},
        {"reasoning": "先算。\n\n再算。", "step_starts": [0, 1]},
        {"response": "<think>a\n\nb</think>Answer: Lyon", "gold": "Paris"},
    ]
    run = rg_local.analyze(write_rows(tmp_path / "in.jsonl", rows), tmp_path / "run", judge=judge)
    assert "not the paper's method" in str(run.summary()) and not rg_local.stats(run).llm_judge
    results = list(run)
    assert [result.status for result in results] == ["ok"] * 4
    assert all(np.isfinite(result.graph.weights).all() for result in results)
    assert results[3].grade.verdict == "ungradable"


@pytest.mark.parametrize("name", ["encoder", pytest.param("attention", marks=pytest.mark.slow)])
def test_calibrate_works_at_once_on_the_shipped_labels(name, capsys):
    assert main(["calibrate", "--judge", name, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["scores"]["edge_f1"]["judge"]["value"] > 0.7
    assert "model-labelled" in found["cautions"][0] and "not the paper" in found["cautions"][-1]
    assert not any("fitted" in caution for caution in found["cautions"])


def test_a_score_on_the_traces_it_was_fitted_on_is_marked(tmp_path):
    rows = read_rows(real_data("labelled/links.jsonl"))[:2]
    result = rg_local.calibrate(write_rows(tmp_path / "labels.jsonl", rows), judge="encoder")
    assert "2 of the traces are ones that this judge was fitted on" in str(result)


@pytest.mark.parametrize(("name", "models"), [("encoder", 0), ("attention", 1)])
@pytest.mark.heavy
def test_a_hundred_calls_load_the_weights_once(name, models, monkeypatch):
    from transformers import AutoModel

    loads, load = [], AutoModel.from_pretrained
    monkeypatch.setattr(
        AutoModel, "from_pretrained", lambda *a, **k: loads.append(1) or load(*a, **k)
    )
    learned.load_weights.cache_clear()
    with rg_local.load_judge(name) as loaded:
        for number in range(100):
            graph = rg_local.graph(f"Take {number}.\n\nDouble it.", judge=loaded)
            assert graph.steps[0].text.startswith(f"Take {number}.")
    assert (len(loads), learned.load_weights.cache_info().misses) == (models, 1)


@pytest.mark.heavy
def test_traces_that_wait_for_the_model_are_read_as_one_batch(monkeypatch):
    batches, read = [], learned.AttentionReader.read

    def counting(reader, traces, check):
        batches.append(len(traces))
        return read(reader, traces, check)

    monkeypatch.setattr(learned.AttentionReader, "read", counting)
    texts = ["\n\n".join(row["response"].split("\n\n")[1:7]) for row in read_rows(EXAMPLES)]
    with rg_local.load_judge("attention") as loaded, ThreadPoolExecutor(4) as threads:
        together = list(threads.map(lambda text: rg_local.graph(text, judge=loaded), texts))
        assert sum(batches) == 4 and max(batches) > 1
        for text, graph in zip(texts, together, strict=True):
            assert graph.weights == pytest.approx(
                rg_local.graph(text, judge=loaded).weights, abs=2e-3
            )


def test_attention_is_pinned_and_takes_a_folder_too(tmp_path):
    rows = [{"reasoning": "Take 3.\n\nDouble it: 6.\n\nSo the answer is 6."}]
    pinned = rg_local.analyze(rows, judge="attention", progress=False)
    options = pinned.analysis.judge.options
    assert options["model"] == SMALL_JUDGE and len(options["revision"]) == 40
    folder = find_model(SMALL_JUDGE, options["revision"]).config.parent
    copied = rg_local.analyze(rows, judge=f"attention:{folder}", progress=False)
    assert next(iter(copied)).graph.details() == next(iter(pinned)).graph.details()
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(rg_local.RgLocalError, match="is not a copy of"):
        rg_local.analyze(rows, judge=f"attention:{tmp_path}")


def test_edges_on_stored_steps_are_those_of_one_pass(tmp_path):
    whole = export(rg_local.analyze(EXAMPLES, tmp_path / "run", judge="encoder").folder)
    for path in tmp_path.glob("run/edges/*/*"):
        path.unlink()
    assert export(rg_local.analyze(EXAMPLES, tmp_path / "run", judge="encoder").folder) == whole


def test_worker_processes_give_the_same_graphs(monkeypatch):
    monkeypatch.setattr("rg_local.util.workers.SECONDS_BEFORE_PROCESSES", 0)
    monkeypatch.setattr(learned, "available_cores", lambda: 2)
    texts, me = [row["response"] for row in read_rows(EXAMPLES)], psutil.Process()
    before = set(me.children())
    with rg_local.load_judge("encoder") as loaded:
        spread = rg_local.graph(texts, judge=loaded)
        workers = [
            child for child in set(me.children()) - before if "tracker" not in str(child.cmdline())
        ]
    assert len(workers) == 2 and not psutil.wait_procs(workers, timeout=30)[1]
    alone = rg_local.graph(texts, judge="encoder", in_flight=1)
    assert [graph.details() for graph in spread] == [graph.details() for graph in alone]


@pytest.mark.parametrize(
    ("stop", "judging"), [(signal.SIGTERM, True), (signal.SIGKILL, True), (signal.SIGTERM, False)]
)
@pytest.mark.heavy
def test_a_stop_amid_huge_traces_ends_every_process(tmp_path, stop, judging):
    paragraphs = [
        unit for row in read_rows(EXAMPLES) for unit in row["response"].split("\n\n")[1:-4]
    ]
    huge = "\n\n".join(f"{paragraphs[n % len(paragraphs)]} {n}" for n in range(20_000))
    rows = [
        {"reasoning": "One.\n\nTwo."},
        *({"question": str(n), "reasoning": huge} for n in range(3)),
    ]
    script = (
        "import sys; from rg_local.cli.main import main; from rg_local.util import workers\n"
        "from rg_local.judges.learned import judge; judge.available_cores = lambda: 2\n"
        "from rg_local.pipeline import runner; runner.available_cores = lambda: 2\n"
        "from rg_local.stages.table import STAGES\n"
        f"STAGES[:] = [stage for stage in STAGES if stage.model or not {judging}]\n"
        "workers.SECONDS_BEFORE_PROCESSES = 1e-9; sys.exit(main())"
    )
    command = ["analyze", write_rows(tmp_path / "in.jsonl", rows), "--judge", "encoder"]
    with subprocess.Popen(
        [sys.executable, "-c", script, *command, "--out", tmp_path / "run"], stderr=subprocess.PIPE
    ) as process:
        wait_for(lambda: len(psutil.Process(process.pid).children()) >= 3, process)
        if judging:  # The workers can start before the short trace's steps are saved.
            wait_for(lambda: stored(tmp_path / "run", "steps"), process)
        children = psutil.Process(process.pid).children()
        process.send_signal(stop)
        errors = process.communicate(timeout=120)[1].decode()
    alive = psutil.wait_procs(children, timeout=60)[1]
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
    # Had it waited for the traces that were under way, their steps would be stored.
    assert len(stored(tmp_path / "run", "steps")) == judging
    if stop == signal.SIGTERM:
        assert process.returncode == 130 and "Traceback" not in errors
