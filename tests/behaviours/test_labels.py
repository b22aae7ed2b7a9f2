"""The fitted model of behaviours, and its way into exports and `calibrate`."""

import gzip
import json
import shutil

import pytest

import rg_local
from rg_local.behaviours.model import label_behaviours
from rg_local.behaviours.records import LABELS, Behaviours
from rg_local.cli.main import main
from tests.behaviours.test_repetition import trace_of
from tests.support.paths import ROOT, real_data, write_rows
from tests.support.scripted import planted

QUESTION = "A tank holds 40 litres and loses 3 litres an hour. What is left after 6 hours?"
SENTENCES = [
    ("The problem says a tank holds 40 litres and loses 3 litres an hour.", "read"),
    ("First, I need to find the total loss.", "plan"),
    ("3 * 6 = 18, and 40 - 18 = 22.", "implement"),
    ("Hmm, let me think.", "monitor"),
    ("Alternatively, maybe I could try a table?", "explore"),
    ("Let me double-check that.", "verify"),
]


def labels(sentences):
    found = label_behaviours(trace_of("\n\n".join(sentences), QUESTION))
    return [label for _, _, label in found.sentences]


def test_plain_cases():
    assert labels([text for text, _ in SENTENCES]) == [label for _, label in SENTENCES]


def test_arithmetic_inside_a_check_is_verifying():
    opening = [text for text, _ in SENTENCES[:3]]
    sum_ = "22 + 18 = 40."
    assert labels([*opening[:2], sum_, opening[2]])[2] == "implement"
    checked = ["So the answer is 22.", f"Let me double-check. {sum_} Yes, that matches."]
    assert labels([*opening, *checked])[-2] == "verify"


def test_shares_kinds_and_transitions():
    found = Behaviours(key="k", starts=[0, 12, 44], ends=[10, 42, 54], initials="pvv")
    assert (found.shares["plan"], found.shares["verify"]) == (0.2, 0.8)
    assert found.kinds([0, 15, 54]) == ["plan", "verify"]
    plan, verify = LABELS.index("plan"), LABELS.index("verify")
    assert found.transitions[plan][verify] == found.transitions[verify][verify] == 1
    assert found.switch_rate == 0.5


def test_exported_offsets_are_into_the_reasoning_as_it_was_written(engine, analyze):
    row = planted()
    row["reasoning"] = row["reasoning"].replace("\n\n", "\n \n\n\n")
    [result] = analyze([row])
    record = result.to_dict(details=True)
    spans = record["details"]["behaviours"]
    assert [result.reasoning[one["start"] : one["end"]] for one in spans] == result.units
    assert sum(record["extra_metrics"][f"{label}_share"] for label in LABELS) == pytest.approx(1)
    assert {step["kind"] for step in record["steps"]} <= {one["label"] for one in spans}


def test_a_released_run_gains_the_stages_with_no_judge(tmp_path, capsys):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1/run", tmp_path / "run")
    before = rg_local.open_run(folder)
    assert "has no behaviours" in " ".join(before.cautions())
    graphs = sorted(folder.glob("[se]*/*/*"))
    assert main(["analyze", str(folder), "--no-report"]) == 0
    after = rg_local.open_run(folder)
    assert sorted(folder.glob("[se]*/*/*")) == graphs and len(after) == len(before)
    for old, new in zip(before, after, strict=True):
        assert new.correct == old.correct and bool(new.behaviours) == bool(old.units)
        assert not old.graph or (new.graph.edges, old.behaviours) == (old.graph.edges, None)
    assert "has no behaviours" not in " ".join(after.cautions())


def test_calibrate_gives_a_confusion_matrix_and_baselines(tmp_path):
    reasoning = " ".join(text for text, _ in SENTENCES)
    spans = [
        {"start": (at := reasoning.index(text)), "end": at + len(text), "label": label}
        for text, label in SENTENCES
    ]
    spans[0]["label"] = "analyze"
    row = {"question": QUESTION, "reasoning": reasoning, "behaviours": spans}
    found = rg_local.calibrate(write_rows(tmp_path / "l.jsonl", [row]), judge="encoder")
    score = found.behaviours
    assert score.accuracy.value == pytest.approx(5 / 6) and score.confusion["analyze"]["read"] == 1
    assert score.baselines["commonest label"].value == pytest.approx(1 / 6)
    assert "keywords" in str(found)


def test_a_score_on_the_fitted_traces_is_marked(tmp_path):
    with gzip.open(real_data("labelled/behaviours.jsonl.gz")) as file:
        rows = [json.loads(line) for line in file]
    found = rg_local.calibrate(write_rows(tmp_path / "l.jsonl", rows), judge="encoder")
    assert found.behaviours.sentences == 2058
    assert found.behaviours.accuracy.value > found.behaviours.baselines["keywords"].value + 0.1
    assert "flatters its accuracy" in " ".join(found.cautions)
