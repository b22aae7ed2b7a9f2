import json
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rg_local
from rg_local.cli.main import main
from rg_local.judges.encoder import judge, model
from tests.support.paths import EXAMPLES, read_rows, real_data, write_rows


@given(st.lists(st.floats(-4, 4), min_size=2, max_size=8), st.floats(-1, 3))
def test_segmenting_finds_the_best_of_all_clusterings(odds, cost):
    units = len(odds) + 1

    def total(starts):
        sizes = np.diff([*starts, units])
        costs = cost + model.EVENNESS * np.log(sizes / (units / 3)) ** 2
        return sum(odds[start - 1] for start in starts[1:]) - costs.sum()

    every = [[0, *rest] for k in range(units) for rest in combinations(range(1, units), k)]
    assert total(model.segment(np.array(odds), 3, cost)) == pytest.approx(max(map(total, every)))


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("Okay, so let me check the second case. It is odd.", "Let me check the second case"),
        ("Hmm.\n\nNow, factor the whole denominator:\n\n\\[ x \\]", "Factor the whole denominator"),
        ("x = 2", "x = 2"),
        ("数" * 100, "数" * 59 + "…"),
    ],
)
def test_titles_come_from_the_text(text, title):
    assert judge.title(text) == title


def test_the_first_command_gives_meaningful_graphs(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("rg_local.judges.auto.first_gpu", lambda: None)
    assert main(["analyze", str(EXAMPLES), "--out", str(tmp_path / "run")]) == 0
    out, err = capsys.readouterr()
    assert "encoder, not the paper's method" in out and "--judge" in err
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
    assert any(edge.relation == "contradict" for edge in edges)


def test_odd_traces_and_answers_that_only_an_llm_could_grade(tmp_path):
    rows = [
        {"reasoning": "one"},
        {"reasoning": "\n\n".join(["same"] * 40)},
        {"reasoning": "先算。\n\n再算。", "step_starts": [0, 1]},
        {"response": "<think>a\n\nb</think>Answer: Lyon", "gold": "Paris"},
    ]
    run = rg_local.analyze(
        write_rows(tmp_path / "in.jsonl", rows), tmp_path / "run", judge="encoder"
    )
    results = list(run)
    assert [result.status for result in results] == ["ok"] * 4
    assert all(np.isfinite(result.graph.weights).all() for result in results)
    assert results[3].grade.verdict == "ungradable"


def test_calibrate_works_at_once_on_the_shipped_labels(capsys):
    assert main(["calibrate", "--judge", "encoder", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["scores"]["edge_f1"]["judge"]["value"] > 0.7
    assert "model-labelled" in found["cautions"][0]
    assert not any("fitted" in caution for caution in found["cautions"])


def test_a_score_on_the_traces_it_was_fitted_on_is_marked(tmp_path):
    rows = read_rows(real_data("labelled/links.jsonl"))[:2]
    result = rg_local.calibrate(write_rows(tmp_path / "labels.jsonl", rows), judge="encoder")
    assert "2 of the traces are ones that this judge was fitted on" in str(result)


def test_a_hundred_calls_load_the_model_once(monkeypatch):
    import sentence_transformers

    loads, load = [], sentence_transformers.SentenceTransformer
    monkeypatch.setattr(
        sentence_transformers,
        "SentenceTransformer",
        lambda *a, **k: loads.append(1) or load(*a, **k),
    )
    with rg_local.load_judge("encoder") as loaded:
        for number in range(100):
            graph = rg_local.graph(f"Take {number}.\n\nDouble it.\n\nCheck it.", judge=loaded)
            assert graph.steps[0].text.startswith(f"Take {number}.")
    assert len(loads) == 1
