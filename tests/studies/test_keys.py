"""The keys under which results are stored. If one changes, users redo finished work."""

import pytest

from rg_local.util.records import code_hash
from tests.support.folders import stored
from tests.support.scripted import planted


def keys(run):
    """The folder of each stage, without the code under test."""
    stages = ("generations", "grades", "steps", "edges")
    return {f"{stage}/{path.name}" for stage in stages for path in (run / stage).glob("*")}


def test_the_keys_of_the_encoder_judge(analyze, tmp_path):
    run = analyze([planted(gold="1", response="1")], judge="encoder")
    assert run.summary().analysis == "3bd1dbb5402a"
    assert keys(tmp_path / "run") == {
        "grades/3b31fa305947beb3e343bb36",
        "steps/689208d9cfc03c12dd1dcc17",
        "edges/50936476a36e1eac1974d11f",
    }


@pytest.mark.parametrize(
    ("method", "analysis", "edges"),
    [
        ("sampled", "583f960a2da8", "0fdddf8a118858000755202d"),
        ("direct", "a0c3f005e8c0", "3dd08f1fd049a84998587b19"),
    ],
)
def test_the_keys_of_an_llm_judge(analyze, engine, tmp_path, method, analysis, edges):
    run = analyze([planted(gold="1", response="1")], edge_method=method)
    assert run.summary().analysis == analysis
    assert keys(tmp_path / "run") == {
        "grades/f6f1ba7d0d1d56bcf45f01c9",
        "steps/ff167ced48dd09296202a8e6",
        f"edges/{edges}",
    }


def test_the_keys_of_a_target_and_a_grader(study, server, tmp_path):
    run = study(grader=server.url, styles=["zero-shot", "explanatory"], shots=[1], limit=1)
    assert run.summary().analysis == "6bc32317f85d"
    assert keys(tmp_path / "run") == {
        "generations/3ff491612dc7e86108b7661f",
        "grades/2cd85b6599a97e80d2b16c1e",
        "grades/ece1390d74923c5e9e0cd82b",
        "steps/417303becb8c0a148036bbf9",
        "edges/85104fcd0cf43cef5e5179d2",
    }
    assert "02bc9cf3c5e811f22e5a4bd3" in stored(tmp_path / "run", "generations")
    graphs = {"08fd3b67a2927edfdff2dd5a", "de36a516e752f2312d002881"}
    assert stored(tmp_path / "run", "edges").keys() == graphs


def test_hashing_a_folder_that_has_moved_is_an_error():
    assert code_hash("traces") != code_hash("steps")
    with pytest.raises(FileNotFoundError, match="no_such_folder"):
        code_hash("traces", "no_such_folder")
