"""Run folders of every released format. The fixtures were written with a scripted judge."""

import shutil

import pytest

import rg_local
from rg_local.config.settings import Settings
from rg_local.engines.models import ModelSource
from rg_local.judges.llm import LlmJudge
from rg_local.runs.analysis import Analysis
from rg_local.runs.store import FORMAT, Store
from rg_local.runs.trace_index import TraceIndex
from tests.runs.test_status import counts
from tests.support.paths import ROOT, read_rows
from tests.support.scripted import ScriptedEngine

FIXTURES = ROOT / "tests/fixtures"


def holds(actual, expected):
    """Later releases may add keys, and may change none."""
    if isinstance(expected, dict):
        return all(holds(actual[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(holds, actual, expected))
    return actual == expected


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
@pytest.mark.parametrize("analysis", ["first", "second"])
def test_a_released_run_folder_opens_whole(version, analysis, tmp_path):
    fixture = FIXTURES / f"format-{version}"
    run = rg_local.open_run(shutil.copytree(fixture / "run", tmp_path / "run"), analysis=analysis)
    expected = read_rows(fixture / f"{analysis}.jsonl")
    assert holds([result.to_dict(details=True) for result in run], expected)


def test_a_released_study_opens_whole(tmp_path):
    fixture = FIXTURES / "format-1-study"
    folder = shutil.copytree(fixture / "run", tmp_path / "run")
    run = rg_local.open_run(folder)
    assert holds([r.to_dict(details=True) for r in run], read_rows(fixture / "export.jsonl"))
    assert "explanatory-1-shot: 2 of 2 attempts are missing" in " ".join(run.cautions())
    store = Store(folder)
    [study] = store.studies()
    [target], [changed] = study.targets, study.changed_questions
    assert changed.rewrite.question == "What is 3 plus 10?"
    assert len(list(store.generations(target.generations).history())) == 3
    [rewrites] = (folder / "rewrites").iterdir()
    assert store.rewrites(rewrites.name).get(changed.rewrite.key) == changed.rewrite


def test_a_released_study_of_two_shards_opens_whole(tmp_path, capsys):
    fixture = FIXTURES / "format-1-shards"
    folder = shutil.copytree(fixture / "run", tmp_path / "run")
    run = rg_local.open_run(folder)
    assert holds([r.to_dict(details=True) for r in run], read_rows(fixture / "export.jsonl"))
    assert not run.cautions() and set(counts(folder, capsys).values()) == {(6, 0, 0)}
    store = Store(folder)
    # A resume trusts the stored index fields, so they must still say what the records do.
    for trace in store.traces.history():
        assert store.traces.index_fields(trace.key) == TraceIndex.of(trace)
    generations = store.generations(store.studies()[-1].targets[0].generations)
    settled = [path.stem for path in folder.glob("generations/*/settled/*.json")]
    assert settled and all(generations.agreed(key) == generations.get(key) for key in settled)


def test_the_same_settings_still_give_the_same_keys(monkeypatch):
    """Otherwise an upgrade would have every user judge their traces again."""
    stored, _ = Store(FIXTURES / "format-1/run").analysis("first")
    hashes = {"title": stored.steps["title_prompt"], "grade": stored.grades["prompt"]}
    hashes |= {"steps": stored.steps["prompt"], "edges": stored.edges["prompt"]}
    engine = ScriptedEngine()
    engine.set_context(2048)
    encoder = ModelSource("", None, "encoder", stored.steps["encoder_revision"], ROOT)
    monkeypatch.setattr("rg_local.judges.llm.find_model", lambda name: encoder)
    judge = LlmJudge(Settings(candidates=2), engine)
    monkeypatch.setattr(judge.prompts, "hash", hashes.get)
    assert Analysis.of(judge) == stored
