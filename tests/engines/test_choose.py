import logging
import shutil

import pytest

from rg_local import RgLocalError
from rg_local.config.settings import Settings, load_settings
from rg_local.engines import vllm_local
from rg_local.engines.gpus import GIB, Card
from rg_local.engines.models import find_model
from rg_local.judges import auto


def automatic(monkeypatch, gib, vllm=True):
    monkeypatch.setattr(auto, "find_cards", lambda: [Card("Some card", gib * GIB)] if gib else [])
    monkeypatch.setattr(auto, "vllm_installed", lambda: vllm)
    return str(auto.resolve_auto(Settings()).judge)


@pytest.mark.parametrize(
    ("gib", "model"),
    [(79.1, "32B-FP8"), (47.5, "32B-AWQ"), (22.1, "14B-AWQ"), (15.8, "8B-AWQ"), (7.8, "4B-AWQ")],
)
def test_auto_takes_a_qwen_for_the_card_and_says_which(monkeypatch, caplog, gib, model):
    caplog.set_level(logging.INFO, "rg_local")
    assert automatic(monkeypatch, gib) == f"vllm:Qwen/Qwen3-{model}"
    assert model in caplog.text


def test_auto_without_a_gpu_warns(monkeypatch, caplog):
    assert automatic(monkeypatch, None) == "encoder"
    assert "not the paper's method" in caplog.text


def test_auto_with_a_gpu_that_it_cannot_use(monkeypatch):
    with pytest.raises(RgLocalError, match=r"pip install '\.\[vllm\]'"):
        automatic(monkeypatch, 24, vllm=False)
    with pytest.raises(RgLocalError, match="too small"):
        automatic(monkeypatch, 4)


@pytest.mark.parametrize("spec", ["Qwen/Qwen3-8B", "vllm:", "openai:gpt"])
def test_an_unknown_spec_lists_the_forms(spec):
    with pytest.raises(RgLocalError, match="vllm:MODEL, hf:MODEL"):
        load_settings(None, {"judge": spec})


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "config.json").write_text('{"max_position_embeddings": 131072}')
    (folder / "model.safetensors").write_bytes(b"weights")
    return folder


def test_a_folders_revision_follows_its_files_and_not_its_place(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "elsewhere/model")
    assert find_model(str(copy)).revision == find_model(str(folder)).revision
    (copy / "model.safetensors").write_bytes(b"Weights")
    assert find_model(str(copy)).revision != find_model(str(folder)).revision


def test_only_engine_arguments_that_can_change_results_are_identity(folder, monkeypatch):
    monkeypatch.setattr(vllm_local, "vllm_installed", lambda: True)

    def identity(**arguments):
        settings = Settings(judge=f"vllm:{folder}", engine_args=arguments)
        return vllm_local.VllmEngine(settings.engine_settings()).identity

    assert identity(tensor_parallel_size=4, hf_token="hush") == identity()
    assert identity(quantization="fp8") != identity()
    assert (identity().context, identity(max_model_len=4096).context) == (32768, 4096)
