import json

import pytest

import rg_local
from rg_local import RgLocalError
from rg_local.calibration.labels import read_labels
from rg_local.cli.main import main
from rg_local.util.errors import TraceError
from tests.support.paths import write_rows
from tests.support.scripted import EDGES, SCRIPTED, planted

RELATION = {1: "support", -1: "contradict"}


def labelled(name, edges=EDGES):
    links = [
        {"source": 5 * i + 2, "target": 5 * j, "relation": RELATION[s]}
        for (i, j), s in edges.items()
    ]
    return planted(name, sizes=[5] * 5, links=links, boundaries=[5, 10, 15])


@pytest.fixture
def calibrate(engine, tmp_path, encoder_folder):
    def run(rows, **settings):
        path = write_rows(tmp_path / "labels.jsonl", rows)
        settings.setdefault("judge", SCRIPTED)
        return rg_local.calibrate(path, encoder=encoder_folder, progress=False, **settings)

    return run


@pytest.mark.parametrize("method", ["sampled", "direct"])
def test_a_perfect_judge(calibrate, method):
    result = calibrate([labelled(f"t{i}") for i in range(5)], edge_method=method)
    values = {name: score.judge.value for name, score in result.scores.items()}
    assert [values[f"{kind}_f1"] for kind in ("edge", "far", "contradiction")] == [1, 1, 1]
    assert (values["linearity_error"], values["boundary_precision"]) == (0, 0.75)
    assert ("edge_f1" in result.seed_agreement) == (method == "sampled")
    assert (result.suggestion.tau_pos, result.suggestion.tau_neg) == (0.4, 0.3)
    assert "finds edges better than" in str(result)


def test_a_noisy_judge_disagrees_with_itself_and_is_called_no_better(engine, calibrate):
    engine.noise = 0.66
    chain = {(i, i + 1): 1 for i in range(4)}
    result = calibrate([labelled(f"t{i}", chain) for i in range(4)], max_samples=4)
    assert result.seed_agreement["edge_f1"].value < 0.9
    assert "NO BETTER" in str(result)


def test_boundary_precision_does_not_count_with_too_few_steps(calibrate):
    row = planted(sizes=[5, 20], edges={}, links=[], boundaries=[5])
    score = calibrate([row]).scores["boundary_precision"]
    assert (score.judge.value, score.verdict) == (1, "not comparable")


def test_a_failed_trace_is_left_out_and_said(engine, calibrate):
    async def fail(requests):
        if " t0 " in requests[0].prompt:
            raise TraceError("a hiccup")

    engine.intercept = fail
    result = calibrate([labelled("t0"), labelled("t1")])
    assert (result.traces, result.failed) == (1, 1)
    assert "1 of the traces failed" in str(result)


def test_links_map_to_steps(tmp_path):
    links = [(0, 1, 1), (0, 3, -1), (1, 4, 1), (4, 6, 1)]
    row = {
        "reasoning": "<think>a\r\n\r\nb\n\n\n\nc\n\nd</think>\n\ne\n\nf",
        "links": [{"source": i, "target": j, "relation": RELATION[s]} for i, j, s in links],
        "boundaries": [3],
    }
    [one] = read_labels(write_rows(tmp_path / "labels.jsonl", [row]))
    assert (one.even_starts, one.boundaries) == ([0, 2, 4], {2})
    assert one.true_edges(one.even_starts).tolist() == [[0, -1, 0], [0, 0, 1], [0, 0, 0]]


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ((0, 2, "support"), "does not exist"),
        ((1, 0, "support"), "forward"),
        ((0, 1, "uses"), "relation"),
    ],
)
def test_bad_labels_name_their_line(tmp_path, link, message):
    row = {
        "reasoning": "a\n\nb",
        "links": [dict(zip(("source", "target", "relation"), link, strict=True))],
    }
    with pytest.raises(RgLocalError, match=f"line 2: .*{message}"):
        read_labels(write_rows(tmp_path / "labels.jsonl", [labelled("a"), row]))


def test_a_repeated_trace_is_refused(tmp_path):
    with pytest.raises(RgLocalError, match="more than once"):
        read_labels(write_rows(tmp_path / "labels.jsonl", [labelled("a")] * 2))


def test_two_runs(engine, analyze, tmp_path, capsys):
    rows = [planted(f"t{i}") for i in range(5)]
    clean = analyze(rows, "clean")
    engine.noise = 0.5
    analyze(rows[:0:-1], "noisy", max_samples=4)
    assert rg_local.compare(clean, clean).agreement["edge_f1"].value == 1

    assert main(["calibrate", str(tmp_path / "clean"), str(tmp_path / "noisy"), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["traces"], found["unmatched"]) == (4, 1)
    assert 0 < found["blind"]["edge_f1"]["value"] < 1
    assert "Two blind judges" in str(rg_local.compare(clean, clean))
    assert 0 < found["agreement"]["edge_f1"]["value"] < 0.9
    with pytest.raises(RgLocalError, match="no trace in common"):
        rg_local.compare(clean, analyze([planted("other")], "other"))


def test_with_out_a_stopped_calibration_resumes(engine, calibrate, tmp_path):
    rows = [labelled(f"t{i}") for i in range(3)]
    calibrate(rows[:2], out=tmp_path / "kept")
    engine.batches.clear()
    resumed = calibrate(rows, out=tmp_path / "kept")
    assert all(" t2 " in batch[0].prompt for batch in engine.batches[1:])
    starts = engine.starts
    assert calibrate(rows, out=tmp_path / "kept") == resumed and engine.starts == starts
    assert resumed == calibrate(rows)
