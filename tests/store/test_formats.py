"""Run folders of every released format. The fixtures were written with a scripted judge."""

import shutil

import pytest

import rg_local
from rg_local.pipeline import keys
from rg_local.store.store import FORMAT, Store
from rg_local.store.trace_index import TraceIndex
from rg_local.traces.problem import Rewrite
from tests.results.test_status import counts
from tests.support.paths import EXAMPLES, ROOT, read_rows
from tests.support.scripted import SCRIPTED, planted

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


@pytest.mark.parametrize("analysis", ["llm", "encoder"])
def test_a_folder_with_every_stage_opens_whole(analysis, tmp_path, capsys):
    """Commit 7d62e9d wrote it."""
    fixture = FIXTURES / "format-1-stages"
    folder = shutil.copytree(fixture / "run", tmp_path / "run")
    run = rg_local.open_run(folder, analysis=analysis)
    expected = read_rows(fixture / f"{analysis}.jsonl")
    assert holds([result.to_dict(details=True) for result in run], expected)
    for result, record in zip(run, expected, strict=True):
        assert [key for key in result.to_dict(details=True) if key in record] == list(record)
    assert set(counts(folder, capsys).values()) == {(3, 0, 0), (2, 0, 0)}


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
    assert (
        store.journal("rewrites", rewrites.name, Rewrite).get(changed.rewrite.key)
        == changed.rewrite
    )


def test_a_probed_folder_opens_whole(tmp_path):
    """One trace has probes and rollouts from a scripted target, and one came with its probes."""
    fixture = FIXTURES / "format-1-probes"
    run = rg_local.open_run(shutil.copytree(fixture / "run", tmp_path / "run"))
    assert holds([r.to_dict(details=True) for r in run], read_rows(fixture / "export.jsonl"))
    assert run["lost"].measures["turning_step"] == 1 and run["lost"].rollouts.example.text
    assert [probe.answer for probe in run["given"].probes.probes] == ["7", "23"]


def test_a_released_study_can_be_probed(tmp_path, server):
    """A prompt of another length than the study counted would fail its trace."""
    folder = shutil.copytree(FIXTURES / "format-1-study/run", tmp_path / "run")
    run = rg_local.probe(folder, server.url, force=True, progress=False)
    assert len(run) == 2 and all(result.probes for result in run)


def test_a_released_study_of_two_shards_opens_whole(tmp_path, capsys):
    fixture = FIXTURES / "format-1-shards"
    folder = shutil.copytree(fixture / "run", tmp_path / "run")
    run = rg_local.open_run(folder)
    assert holds([r.to_dict(details=True) for r in run], read_rows(fixture / "export.jsonl"))
    [caution] = run.cautions()
    assert "has no behaviours" in caution and set(counts(folder, capsys).values()) == {(6, 0, 0)}
    store = Store(folder)
    # A resume trusts the stored index fields, so they must still say what the records do.
    for trace in store.traces.history():
        assert list(store.index([trace.key])) == [TraceIndex.of(trace)]
    generations = store.generations(store.studies()[-1].targets[0].generations)
    settled = [path.stem for path in folder.glob("generations/*/settled/*.json")]
    assert settled and all(generations.get_agreed(key) == generations.get(key) for key in settled)


def test_the_last_releases_graphs_stay_beside_those_of_todays_prompts(
    tmp_path, engine, encoder_folder
):
    folder = shutil.copytree(FIXTURES / "format-1-stages/run", tmp_path / "run")
    before = rg_local.open_run(folder, analysis="llm")
    graphs = [before[name].graph.details() for name in "ab"]
    rows = [{"question": result.question, "reasoning": result.reasoning} for result in before][:2]
    settings = {"judge": SCRIPTED, "candidates": 2, "max_samples": 4, "encoder": encoder_folder}

    # Its prompt for edges asks for a form of reply that the grammar does not admit.
    (own := tmp_path / "prompts").mkdir()
    shutil.copy(folder / f"prompts/{before.analysis.edges['prompt']}.jinja", own / "edges.jinja")
    with pytest.raises(rg_local.RgLocalError, match="does not show the form of the reply"):
        rg_local.analyze(rows, folder, name="again", prompts=own, **settings)

    assert rg_local.analyze(rows, folder, name="again", **settings).summary().ok == 2
    assert len(engine.batches_of("starts")) == 2
    kept = rg_local.open_run(folder, analysis="llm")
    assert [kept[name].graph.details() for name in "ab"] == graphs


@pytest.fixture
def first_release(tmp_path):
    """A run of one trace, `planted("a")`, that the first release judged on the mock server."""
    return shutil.copytree(FIXTURES / "format-1-server/run", tmp_path / "run")


def test_a_command_of_the_first_release_judges_anew_and_apart(first_release, server, analyze):
    [before] = rg_local.open_run(first_release)
    [anew] = analyze([planted("a")], judge=server.url, max_samples=4)
    assert anew.status == "ok" and anew.analysis != before.analysis and server.chats
    assert (
        rg_local.open_run(first_release, analysis=before.analysis)["a"].to_dict()
        == before.to_dict()
    )


def test_new_grading_rules_keep_all_the_inputs_of_a_run(engine, analyze, monkeypatch):
    analyze([planted("a", gold="1", response="1")])
    monkeypatch.setattr(keys, "GRADING_METHOD", keys.GRADING_METHOD + 1)
    run = analyze([planted("b")], file="more.jsonl")
    assert [(r.id, r.status, r.correct) for r in run] == [("a", "ok", True), ("b", "ok", None)]


def test_an_analysis_by_the_first_encoder_stays_readable_and_apart(tmp_path):
    fixture = FIXTURES / "format-1-encoder"
    folder = shutil.copytree(fixture / "run", tmp_path / "run")
    [new] = rg_local.analyze(read_rows(EXAMPLES)[:1], folder, judge="encoder", progress=False)
    [old] = rg_local.open_run(folder, analysis="old")
    [expected] = read_rows(fixture / "old.jsonl")
    # That release exported no length for an imported trace.
    assert holds(old.to_dict(details=True), expected | {"tokens": 694})
    assert new.units == old.units and new.analysis != old.analysis
    cautions = rg_local.open_run(folder, analysis="old").cautions()
    assert any("linked unrelated steps" in caution for caution in cautions)
    assert not any(
        "linked unrelated" in caution for caution in rg_local.open_run(folder).cautions()
    )
