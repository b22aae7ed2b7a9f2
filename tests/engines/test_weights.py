import json
import logging
from types import SimpleNamespace

import pytest

from rg_local import RgLocalError
from rg_local.engines.models import ModelSource
from rg_local.engines.weights import INDEX, download_weights

COMMIT = "a" * 40


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A repository of two shards, and the files that were fetched from it."""
    snapshot = tmp_path / "models--org--model/snapshots" / COMMIT
    snapshot.mkdir(parents=True)
    files = {"1.safetensors": "x" * 1000, "2.safetensors": "x" * 2000, "unused.safetensors": "x"}
    files[INDEX] = json.dumps({"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}})
    fetched = []

    def download(name, file, **options):
        (snapshot / file).write_text(files[file])
        fetched.append(file)

    siblings = [SimpleNamespace(rfilename=name, size=len(text)) for name, text in files.items()]
    info = SimpleNamespace(siblings=siblings)
    monkeypatch.setattr("huggingface_hub.HfApi.model_info", lambda *a, **k: info)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    source = ModelSource("org/model", COMMIT, "org/model", COMMIT, snapshot / "config.json")
    return lambda: download_weights(source, {"download_dir": str(tmp_path)}), files, fetched


def test_a_download_is_announced_and_made_once(hub, caplog):
    download, _, fetched = hub
    with caplog.at_level(logging.INFO, "rg_local"):
        download()
        download()
    assert fetched == [INDEX, "1.safetensors", "2.safetensors"]
    assert caplog.messages == ["Downloading the weights of org/model (3.00kB)."]


def test_a_failed_download_says_so(hub):
    download, files, _ = hub
    del files["2.safetensors"]
    with pytest.raises(RgLocalError, match="Cannot download org/model"):
        download()
