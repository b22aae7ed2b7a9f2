"""The keys under which results are stored. If one changes, users redo finished work."""

import json

import pytest

from rg_local.config.settings import Settings
from rg_local.engines.models import is_mistral
from rg_local.util.records import code_hash
from tests.support.folders import stored
from tests.support.scripted import planted


def keys(run):
    """The folder of each stage, without the code under test."""
    stages = ("generations", "grades", "steps", "edges")
    return {f"{stage}/{path.name}" for stage in stages for path in (run / stage).glob("*")}


def test_the_keys_of_the_encoder_judge(analyze, tmp_path):
    run = analyze([planted(gold="1", response="1")], judge="encoder")
    assert run.summary().analysis == "ef1eb5f91305"
    assert keys(tmp_path / "run") == {
        "grades/312318407818cef0c21272ed",
        "steps/2d8fd686b10e005db36c2685",
        "edges/a9ae3932f609f725144e6144",
    }


@pytest.mark.parametrize(
    ("method", "analysis", "edges"),
    [
        ("sampled", "6f031da1bc0d", "b48d69ab8261a704354e1148"),
        ("direct", "e123a849ff3c", "5eafaac5c2013aeefa32dd31"),
    ],
)
def test_the_keys_of_an_llm_judge(analyze, engine, tmp_path, method, analysis, edges):
    run = analyze([planted(gold="1", response="1")], edge_method=method)
    assert run.summary().analysis == analysis
    assert keys(tmp_path / "run") == {
        "grades/df267eaf142bbf96423ce43a",
        "steps/1b5a13fe8f3a5ad28c4cd985",
        f"edges/{edges}",
    }


def test_the_keys_of_a_target_and_a_grader(study, server, tmp_path):
    run = study(grader=server.url, styles=["zero-shot", "explanatory"], shots=[1], limit=1)
    assert run.summary().analysis == "f7207e7bcc03"
    assert keys(tmp_path / "run") == {
        "generations/3ff491612dc7e86108b7661f",
        "grades/e3bb10a458efb7615b50785b",
        "grades/7ff769d2e24be13236dad77a",
        "steps/da5765c2d0857b27a905d324",
        "edges/50aa39ab8b0fd2fc432944ba",
    }
    assert "02bc9cf3c5e811f22e5a4bd3" in stored(tmp_path / "run", "generations")
    graphs = {"08fd3b67a2927edfdff2dd5a", "de36a516e752f2312d002881"}
    assert stored(tmp_path / "run", "edges").keys() == graphs


def test_hashing_a_folder_that_has_moved_is_an_error():
    assert code_hash("traces") != code_hash("method")
    with pytest.raises(FileNotFoundError, match="no_such_folder"):
        code_hash("traces", "no_such_folder")


@pytest.mark.parametrize(
    ("kind", "expected"), [("ministral3", True), ("mistral", True), ("qwen3", False)]
)
def test_only_a_mistral_target_is_kept_apart_from_its_earlier_outputs(tmp_path, kind, expected):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": kind}))
    assert is_mistral(Settings(judge=f"hf:{tmp_path}").engine_settings()) == expected
