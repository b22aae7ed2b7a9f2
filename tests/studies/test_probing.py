import pytest
import yaml

import rg_local
from rg_local.cli.main import main
from rg_local.results.status import status
from tests.support.mock_server import MockServer

FEW = {"styles": ["zero-shot", "explanatory"], "shots": [1], "limit": 2}


def prompts_of(requests):
    return {text.partition(" assistant:")[0] for text in requests}


def test_a_study_probes_each_trace_with_the_prompt_that_it_had(study, target):
    run = study(probe={"every": 64}, **FEW)
    assert len(run) == 4 and all(result.probes for result in run)
    generating = [body["prompt"] for body in target.completions]
    assert len(prompts_of(target.branches)) == 4
    assert prompts_of(target.branches) <= prompts_of(generating)
    asked = len(target.branches)
    study(probe={"every": 64}, **FEW)
    assert len(target.branches) == asked


def test_the_run_of_a_study_needs_no_target_and_keeps_its_sampling(study, target, tmp_path):
    own = {"model": target.url, "system": "Add.", "sampling": {"temperature": 0.6}}
    keys = FEW | {"targets": [own], "sampling": {"temperature": 1.0, "max_tokens": 2000}}
    assert not any(result.probes for result in study(**keys))
    written, seen = len(target.completions), []
    target.fault = lambda path, body: seen.extend((body or {}).get("messages", [])[:1])
    run = rg_local.probe(tmp_path / "run", rollouts=8, limit=1, progress=False)
    assert [bool(result.rollouts) for result in run] == [True, False, False, False]
    assert {body["temperature"] for body in target.completions[written:]} == {0.6}
    assert {turn["content"] for turn in seen} == {"Add."}

    # The config's own probing finds that work done.
    asked = len(target.branches)
    study(probe={"limit": 1}, **keys)
    assert len(target.branches) == asked


def test_targets_probe_their_own_traces_in_stages_and_shards(study, target, config, tmp_path):
    other = MockServer()
    other.models = [{"id": "x", "root": "org/other", "max_model_len": 8192}]
    values = yaml.safe_load(config.read_text()) | FEW
    config.write_text(yaml.safe_dump(values | {"targets": [target.url, other.url], "probe": True}))
    study(stage="generate")
    study(stage="judge")
    assert not target.branches
    command = ["study", str(config), "--out", str(tmp_path / "run"), "--stage", "probe"]
    for shard in ("0/2", "1/2"):
        assert main([*command, "--only-target", "1", "--shard", shard]) == 0
    other.stop()
    assert other.branches and not target.branches
    run = rg_local.open_run(tmp_path / "run")
    assert {result.model for result in run if result.probes} == {"other"}
    [probes] = [stage for stage in status(run.folder, None).stages if stage.stage == "probes"]
    assert (probes.done, probes.remaining) == (4, 0)


def test_another_model_or_template_behind_the_server_is_noticed(study, target, caplog):
    run = study(**FEW)
    target.template = lambda prompt: f"^A new template. user: {prompt} assistant:"
    assert not any(result.probes for result in rg_local.probe(run, progress=False))
    assert "in the study" in caplog.text and not target.branches
    target.models = [{"id": "target", "root": "org/another", "max_model_len": 8192}]
    with pytest.raises(rg_local.RgLocalError, match=r"written by org/adder.*org/another"):
        rg_local.probe(run, progress=False)
