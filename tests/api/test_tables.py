"""Python objects into `analyze`, and tables out of a `Run`."""

import gc
import json
import threading

import datasets
import numpy as np
import pandas
import pytest

import rg_local
from rg_local import RgLocalError
from tests.api.test_extending import Chain
from tests.support.paths import read_rows, write_rows

ROWS = [
    {
        "id": 7,
        "problem": "1 + 1?",
        "output": "<think>Add.\n\nIt is 2.</think>\\boxed{2}",
        "answer": 2,
        "level": 0.1,
        "tags": ["sum"],
    },
    {
        "id": 3,
        "problem": "2 + 2?",
        "output": "<think>Add.\n\nWait.\n\nIt is 5.</think>\\boxed{5}",
        "answer": 4,
        "level": None,
        "tags": [],
    },
    {"id": 5, "problem": "3 + 3?", "output": None, "answer": None, "level": 2.5, "tags": []},
]


def analyze(inputs, out=None, **settings):
    return rg_local.analyze(inputs, out, judge=Chain(), progress=False, **settings)


def contents(run):
    return [(r.to_dict(), r.question, r.units, r.gold) for r in run]


def dataset():
    return datasets.Dataset.from_list(ROWS)


FORMS = {
    "list": lambda: ROWS,
    "generator": lambda: iter(ROWS),
    "frame": lambda: pandas.DataFrame(ROWS),
    "indexed frame": lambda: pandas.DataFrame(ROWS).set_index("id"),
    "nullable frame": lambda: pandas.DataFrame(ROWS).convert_dtypes(),
    "float32 frame": lambda: pandas.DataFrame(ROWS).astype({"level": "float32"}),
    "frame of arrays": lambda: dataset().to_pandas(),
    "two frames": lambda: [pandas.DataFrame(ROWS[:1]), pandas.DataFrame(ROWS[1:])],
    "numpy values": lambda: [row | {"id": np.int64(row["id"])} for row in ROWS],
    "dataset": dataset,
    "torch dataset": lambda: dataset().with_format("torch"),
    "streamed dataset": lambda: dataset().to_iterable_dataset(),
    "one split": lambda: datasets.DatasetDict(test=dataset()),
}


@pytest.mark.parametrize("form", FORMS)
def test_objects_are_read_as_a_file_of_the_same_rows_is(form, tmp_path):
    run = analyze(FORMS[form]())
    assert contents(run) == contents(analyze(write_rows(tmp_path / "data.jsonl", ROWS)))
    assert [(r.id, r.gold, r.correct) for r in run] == [
        ("7", "2", True),
        ("3", "4", False),
        ("5", None, None),
    ]


def test_fields_can_be_named_and_a_split_chosen():
    splits = datasets.DatasetDict(train=dataset().select([0]), test=dataset().select([1]))
    with pytest.raises(RgLocalError, match="has the splits train, test"):
        analyze(splits)
    [result] = analyze(splits, split="test", fields={"condition": "problem"}, model="mine")
    assert (result.id, result.condition, result.model) == ("3", "2 + 2?", "mine")


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ("<think>a</think>b", r"rg_local.graph\(text\)"),
        (["x" * 5000], r"rg_local.graph\(text\)"),
        ("missing.jsonl", "There is no file missing.jsonl"),
        ({"response": ["a", "b"], "question": ["c", "d"]}, "could be columns"),
        (pandas.DataFrame([["a", "b"]], columns=["response"] * 2), "two columns named"),
        (pandas.DataFrame({"response": []}), "The DataFrame holds no trace"),
        ([], "at least one"),
        (None, "is no input"),
        ([1, 2], "is no row"),
        (["a.jsonl", {"response": "x"}], "cannot be mixed"),
    ],
)
def test_what_is_no_input_gets_a_message(inputs, message):
    with pytest.raises(RgLocalError, match=message):
        analyze(inputs)


def test_a_broken_row_is_named_and_costs_no_other(caplog):
    run = analyze([ROWS[0], "text", {"response": b"caf\xe9"}, ROWS[1]])
    assert [result.id for result in run] == ["7", "3"]
    assert "position 1: a row must be an object" in caplog.text
    assert "position 2: a field holds bytes that are not UTF-8" in caplog.text
    assert "2 input rows are missing" in run.cautions()[0]


def test_a_cell_that_is_run_again_resumes_and_an_edit_can_replace_the_rows(tmp_path):
    analyze(ROWS, tmp_path / "run")
    judge, edited = Chain(), [ROWS[0], ROWS[1] | {"answer": 5}]
    assert len(rg_local.analyze(ROWS, tmp_path / "run", judge=judge)) == 3
    run = rg_local.analyze(edited, tmp_path / "run", judge=judge, replace=True)
    assert ([result.correct for result in run], judge.seen) == ([True, True], [])


def test_without_out_the_folder_lasts_as_long_as_the_run(tmp_path):
    run = analyze(ROWS)
    folder, result = run.folder, run["7"]
    assert rg_local.report(run, tmp_path / "r.html", progress=False).is_file()
    for write in (rg_local.report, rg_local.export):
        with pytest.raises(RgLocalError, match="Give a path as `out`"):
            write(run)
    del run
    gc.collect()
    assert not folder.exists() and result.to_dict()["metrics"]["steps"] == 2


def test_a_result_is_found_by_its_id_and_never_by_position():
    run = analyze([*ROWS, ROWS[1] | {"id": 7}])
    assert [run[key].question for key in ("7", 7, "7#2")] == ["1 + 1?", "1 + 1?", "2 + 2?"]
    assert "3" in run and "0" not in run
    for error in (KeyError, RgLocalError):
        with pytest.raises(error, match="The first ids are '7', '3', '5'"):
            run[0]


def test_the_three_tables():
    run = analyze([ROWS[0] | {"steps": "mine"}, *ROWS[1:]])
    traces = run.to_pandas().set_index("id")
    assert traces.loc["3", ["steps", "depth", "exploration_density"]].tolist() == [3, 1, 2 / 6]
    assert traces.loc["7", ["level", "tags", "metadata.steps"]].tolist() == [0.1, ["sum"], "mine"]
    assert traces[traces.correct].index.tolist() == ["7"]
    assert traces.linearity.dtype == "float64" and np.isnan(traces.linearity["5"])
    steps = run.to_pandas("steps")
    assert steps[steps.id == "3"].text.tolist() == ["Add.", "Wait.", "It is 5."]
    edges = run.to_pandas("edges")
    assert edges[edges.relation == "contradict"][["id", "source"]].values.tolist() == [["3", 0]]
    with pytest.raises(RgLocalError, match="traces, steps or edges"):
        run.to_pandas("nodes")


def test_export_from_python(tmp_path):
    run = analyze(ROWS, tmp_path / "run")
    path = rg_local.export(tmp_path / "run")
    assert path == tmp_path / "run/export/traces.jsonl"
    assert read_rows(path) == json.loads(json.dumps([result.to_dict() for result in run]))
    edges = pandas.read_parquet(rg_local.export(run, format="parquet", table="edges", ids="3"))
    assert edges.id.tolist() == ["3", "3"]
    assert [p.name for p in rg_local.export(run, format="dot", ids=np.int64(7)).iterdir()] == [
        "7.dot"
    ]
    with pytest.raises(RgLocalError, match="must be one of"):
        rg_local.export(run, format="xlsx")
    with pytest.raises(RgLocalError, match="not a DataFrame"):
        rg_local.export(run.to_pandas())


def test_names_stay_text_in_jupyter():
    run = analyze([row | {"id": f"<img {n}>", "model": "<b>m"} for n, row in enumerate(ROWS)])
    for html in (run._repr_html_(), rg_local.stats(run)._repr_html_()):
        assert "<table>" in html and "&lt;b&gt;m" in html and "not the paper" in html
        assert "<img" not in html and "<b>" not in html


def test_a_shuffled_and_relabelled_table_can_replace_the_earlier_one(tmp_path, caplog):
    caplog.set_level("INFO", "rg_local")
    frame = pandas.DataFrame({"id": range(700), "reasoning": [f"Text {n}" for n in range(700)]})
    analyze(frame, tmp_path / "run")
    assert len(analyze(frame[::-1].assign(correct=True), tmp_path / "run", replace=True)) == 700
    assert "adds" not in caplog.text.replace(str(tmp_path), "")
    assert len(analyze(ROWS, tmp_path / "run")) == 703
    assert "adds 3 traces to the run" in caplog.text


def test_a_dataset_is_read_as_its_user_sees_it():
    def upper(batch):
        return {"id": batch["id"], "reasoning": [text.upper() for text in batch["problem"]]}

    words = datasets.Dataset.from_list([{"id": 1, "problem": "abc"}]).with_transform(upper)
    assert analyze(words)["1"].units == ["ABC"]
    assert analyze(dataset().with_format(None, columns=["id", "output"]))["7"].gold is None
    uneven = [{"reasoning": "a", "gold": 1}, {"reasoning": "b", "gold": "x", "late": 1}]
    stream = datasets.IterableDataset.from_generator(lambda: iter(uneven))
    assert [result.gold for result in analyze(stream)] == ["1", "x"]


def test_rows_are_taken_on_the_callers_thread_and_no_further_than_the_limit():
    threads = []

    def endless():
        yield {"no": "output"}
        while True:
            threads.append(threading.current_thread())
            yield {"response": rg_local.graph(f"Text {len(threads)}", judge=judge).steps[0].text}

    with rg_local.load_judge(Chain()) as judge:
        assert len(rg_local.analyze(endless(), judge=judge, limit=3)) == 3
    assert threads == [threading.current_thread()] * 3


def test_a_temporary_run_can_be_reopened_with_other_thresholds():
    run = analyze(ROWS)
    run = rg_local.open_run(run.folder, tau_pos=0.95)
    gc.collect()
    assert [len(run[key].graph.edges) for key in ("7", "3")] == [0, 1]


def test_a_measure_may_build_on_the_others():
    measures = {"twice": lambda result: 2 * result.to_dict()["extra_metrics"]["depth"]}
    assert analyze(ROWS[:1]).to_pandas(measures=measures).twice.tolist() == [2]
