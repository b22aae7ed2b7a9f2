import errno
import json

import pytest

import rg_local
from rg_local import RgLocalError
from rg_local.util.records import digest
from tests.support.scripted import planted


def test_the_hash_behind_every_key_is_fixed():
    # printf '{"a":[1,"\\u00e9"],"b":null}' | sha256sum
    assert digest({"b": None, "a": [1, "é"]}) == "e6ad993c7a569e941cdd65aa"


def test_a_run_records_how_it_was_made(engine, analyze, tmp_path):
    analyze([planted()], seed=7, engine_args={"hf_token": "hush", "dtype": "half"})
    [launch] = [json.loads(path.read_text()) for path in tmp_path.glob("run/launches/*")]
    analysis = json.loads((tmp_path / f"run/analyses/{launch['analysis']}.json").read_text())
    assert {"python", "rg-local", "outlines", "torch"} <= launch["versions"].keys()
    assert launch["settings"]["engine_args"] == {"dtype": "half"}
    assert analysis["sampling"].items() >= {"seed": 7, "top_p": 1, "thinking_tokens": 0}.items()
    assert analysis["steps"]["encoder_revision"].startswith("files-")
    assert (tmp_path / f"run/prompts/{analysis['edges']['prompt']}.jinja").exists()


def test_a_folder_of_other_files_is_left_alone(engine, analyze, tmp_path):
    with pytest.raises(RgLocalError, match="is not a run folder"):
        analyze([planted()], out=".")
    assert not (tmp_path / "rg-local.json").exists()


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "rg-local.json").write_text('{"format": 999}')
    with pytest.raises(RgLocalError, match="Upgrade rg-local"):
        rg_local.open_run(tmp_path)


def test_a_full_disk_gets_a_message(engine, analyze, monkeypatch):
    analyze([planted()])

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(RgLocalError, match="No space left"):
        patch.setattr("os.fsync", full)
        analyze([planted(), planted("b")])
    assert analyze([planted(), planted("b")]).summary().ok == 2
