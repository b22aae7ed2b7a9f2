"""A measure and a judge from outside the package, through public names alone."""

import asyncio
import csv
import pickle

import pytest

import rg_local
from rg_local import RgLocalError
from tests.support.paths import read_rows

ROWS = [
    {"id": "a", "response": "<think>Try 5.\n\nSo x = 5.\n\nWait, no.\n\nIt is 4.</think>4"},
    {"id": "b", "response": "<think>One.\n\nTwo.</think>2"},
    {"id": "empty", "response": ""},
]


def waits(result):
    return sum(step.text.count("Wait") for step in result.graph.steps)


class Chain:
    """Each paragraph is a step, which supports the next unless that one begins with "Wait"."""

    identity = "chain-1"

    def __init__(self, weight=0.9):
        self.settings = {"weight": weight}
        self.seen = []

    def steps(self, question, units):
        self.seen.append(units[0])
        return range(len(units))

    def edges(self, question, steps):
        weight = self.settings["weight"]
        signs = [-1 if text.startswith("Wait") else 1 for text in steps[1:]]
        return {(i, i + 1): sign * weight for i, sign in enumerate(signs)}


def analyze(judge, out=None):
    return rg_local.analyze(ROWS, out, judge=judge, progress=False)


def test_an_own_judge_and_measure_reach_the_exports_and_the_table(tmp_path):
    run, measures = analyze(Chain()), {"waits": waits}
    first, second, empty = read_rows(rg_local.export(run, tmp_path / "a.jsonl", measures=measures))
    assert first["judge"] == "custom:chain-1"
    assert [(e["source"], e["target"], e["relation"], e["weight"]) for e in first["edges"]] == [
        (0, 1, "support", 0.9),
        (1, 2, "contradict", -0.9),
        (2, 3, "support", 0.9),
    ]
    assert (first["extra_metrics"]["waits"], second["extra_metrics"]["waits"]) == (1, 0)
    assert empty["extra_metrics"] is None

    table = rg_local.export(run, tmp_path / "a.csv", measures=measures, text=False)
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert [row["waits"] for row in rows] == ["1.0", "0.0", ""]
    assert run.to_pandas(measures=measures)["waits"].fillna(-1).tolist() == [1, 0, -1]
    assert "waits" not in run.to_pandas()
    assert "custom:chain-1, not the paper's method" in str(run.summary())


def test_resuming_is_keyed_by_the_identity_and_the_settings(tmp_path):
    first, again, reweighted, renamed = Chain(), Chain(), Chain(0.2), Chain()
    renamed.identity = "chain-2"
    runs = [analyze(judge, tmp_path / "run") for judge in (first, again, reweighted, renamed)]
    assert [len(judge.seen) for judge in (first, again, reweighted, renamed)] == [2, 0, 2, 2]
    assert [len(run["a"].graph.edges) for run in runs] == [3, 3, 0, 3]
    assert rg_local.open_run(tmp_path / "run")["a"].judge == "custom:chain-2"


def test_start_and_close_are_called_once_and_only_if_there_is_work(tmp_path):
    calls = []

    class Managed(Chain):
        def start(self):
            calls.append("start")

        async def close(self):
            calls.append("close")

    analyze(Managed(), tmp_path / "run")
    analyze(Managed(), tmp_path / "run")
    assert calls == ["start", "close"]
    with rg_local.load_judge(own := Managed()) as judge:
        analyze(judge)
        assert len(rg_local.graph(ROWS[0]["response"], judge=judge).edges) == 3
        own.settings["weight"] = 0.1
        with pytest.raises(RgLocalError, match="changed after load_judge"):
            analyze(judge)
    assert calls == ["start", "close"] * 2


def test_steps_may_come_with_titles_and_a_rows_own_steps_are_kept():
    class Titled(Chain):
        def steps(self, question, units):
            return asyncio.run(asyncio.sleep(0, {0: "Begin", 1: None}))

    steps = rg_local.graph("One.\n\nTwo.\n\nThree.", judge=Titled()).steps
    assert [(s.title, s.text) for s in steps] == [
        ("Begin", "One."),
        ("Two. Three.", "Two.\n\nThree."),
    ]
    row = {"reasoning": "a\n\nb\n\nc", "step_starts": [0, 2]}
    [result] = rg_local.analyze([row], judge=Titled(), progress=False)
    assert [step.first_unit for step in result.graph.steps] == [0, 2]


@pytest.mark.parametrize(
    ("method", "answer", "reason"),
    [
        ("steps", lambda: [1, 2], "rising from 0"),
        ("steps", lambda: [0, 9], "rising from 0"),
        ("steps", lambda: [0, 0.5], "rising from 0"),
        ("steps", lambda: None, "rising from 0"),
        ("steps", lambda: 1 / 0, "ZeroDivisionError: division by zero (test_extending.py, line"),
        ("edges", lambda: [(0, 1)], "{(source, target): weight}"),
        ("edges", lambda: {(1, 0): 1}, "source < target"),
        ("edges", lambda: {(0, 9): 1}, "source < target"),
        ("edges", lambda: {(0, 1): 2}, "from -1 to 1"),
        ("edges", lambda: {(0, 1): float("nan")}, "from -1 to 1"),
    ],
)
def test_a_wrong_answer_fails_its_trace_and_is_retried(tmp_path, method, answer, reason):
    judge = Chain()
    setattr(judge, method, lambda question, texts: answer())
    result = analyze(judge, tmp_path / "run")["a"]
    assert result.status == "failed" and reason in result.reason
    assert analyze(Chain(), tmp_path / "run").summary().ok == 2


@pytest.mark.parametrize(
    ("judge", "message"),
    [
        (Chain, r"Chain\(\)"),
        (len, "string `identity`"),
        (None, "cannot be"),
        (Chain(object()), "JSON"),
    ],
)
def test_what_is_no_judge_is_refused(judge, message):
    with pytest.raises(RgLocalError, match=message):
        analyze(judge)


def test_an_own_judge_can_be_calibrated():
    found = rg_local.calibrate(judge=Chain(), progress=False)
    score = found.scores["edge_f1"]
    assert found.judge == "custom:chain-1"
    assert score.judge.value == score.baselines["next 1"].value


@pytest.mark.parametrize(
    ("measures", "message"),
    [
        ({"linearity": waits}, "one of ours"),
        ({"tokens": waits}, "one of ours"),
        ({"<b>": waits}, "cannot be named"),
        ([waits], '{"name": function}'),
        ({"x": lambda result: "3"}, "must return a number"),
        ({"x": lambda result: result.metadata["level"]}, "raised KeyError on trace a"),
    ],
)
def test_a_faulty_measure_gets_a_message(measures, message):
    with pytest.raises(RgLocalError, match=message):
        analyze(Chain()).to_pandas(measures=measures)


def test_an_undefined_measure_is_null_and_results_still_pickle(tmp_path):
    run = analyze(Chain())
    path = rg_local.export(run, tmp_path / "a.jsonl", measures={"x": lambda _: float("nan")})
    assert read_rows(path)[0]["extra_metrics"]["x"] is None
    assert pickle.loads(pickle.dumps(run["a"])).to_dict() == run["a"].to_dict()


def test_a_trace_with_too_many_steps_fails_alone():
    huge = {"id": "huge", "response": "\n\n".join(map(str, range(4000)))}
    run = rg_local.analyze([huge | {"step_starts": [*range(4000)]}, ROWS[0]], judge="encoder")
    assert [result.status for result in run] == ["failed", "ok"]
    assert "4000 steps" in run["huge"].reason
