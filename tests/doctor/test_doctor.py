import json

import pytest
import yaml

from rg_local.cli.main import main
from rg_local.cluster.doctor.check import ok
from rg_local.cluster.doctor.memory import footprint
from rg_local.config.bundle_manifest import Manifest
from rg_local.engines.gpus import Card
from tests.support.mock_server import MockServer, completion
from tests.support.paths import write_rows
from tests.support.problems import sums

# The shapes of Qwen3-32B and DeepSeek-V3.
DENSE = {
    "num_hidden_layers": 64,
    "num_attention_heads": 64,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "max_position_embeddings": 40960,
}
LATENT = {"num_hidden_layers": 61, "kv_lora_rank": 512, "qk_rope_head_dim": 64}


def model(folder, gigabytes):
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(DENSE))
    with (folder / "model.safetensors").open("wb") as file:
        file.truncate(int(gigabytes * 1e9))  # Sparse, so it takes no room.
    return folder


@pytest.fixture
def doctor(tmp_path, monkeypatch, capsys):
    """Gives the details of the checks by outcome."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rg_local.engines.vllm_local.vllm_installed", lambda: True)
    monkeypatch.setattr("rg_local.cluster.doctor.models.vllm_is_for_cpu", lambda: False)
    monkeypatch.setattr(
        "rg_local.cluster.doctor.machine.find_cards", lambda: ([], ok("GPUs", "None."))
    )
    encoder = str(model(tmp_path / "encoder", 0.1))

    def run(config, *flags):
        own = {"analysis": {"encoder": encoder}} if "targets" in config else {"encoder": encoder}
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(own | config))
        code = main(["doctor", "config.yaml", "--json", *flags])
        found = json.loads(capsys.readouterr().out)
        assert code == (not found["passed"])
        shown = {"ok": "", "warning": "", "failed": ""}
        for check in found["checks"]:
            if "vllm" not in check["detail"]:  # It is not installed beside these tests.
                shown[check["outcome"]] += f"{check['name']}: {check['detail']}\n"
        return shown

    return run


def test_the_cache_is_what_the_architecture_implies():
    assert footprint(DENSE, 0, 1, {}, 1, 1).cache == 256 * 1024
    assert footprint(DENSE, 0, 1, {"kv_cache_dtype": "fp8"}, 2, 2).cache == 32 * 1024
    assert footprint(DENSE, 0, 1, {}, 16, 1).cache == footprint(DENSE, 0, 1, {}, 8, 1).cache
    assert footprint(LATENT, 0, 1, {}, 8, 1).cache == 61 * 576 * 2
    assert footprint(DENSE, 80, 1, {"quantization": "fp8"}, 2, 1).weights == 20


@pytest.mark.parametrize(
    ("settings", "flags", "message"),
    [
        ({}, "--gpu-memory 141", ""),
        ({}, "--gpu-memory 72", "Lower `context` to fit 22,"),
        ({"context": 20_000}, "--gpu-memory 72", ""),
        ({}, "--gpu-memory 40", "Raise tensor_parallel_size"),
        ({"engine_args": {"tensor_parallel_size": 4}}, "--gpu-memory 40", ""),
        ({"engine_args": {"tensor_parallel_size": 4}}, "--gpu-memory 40 --gpus 2", "needs 4 GPU"),
        ({"engine_args": {"tensor_parallel_size": 3}}, "--gpu-memory 80", "divides its 64 heads"),
        ({"context": 50_000}, "--gpu-memory 141", "at most 40,960"),
        ({}, "", "there are 0"),
    ],
)
def test_whether_a_model_and_its_context_fit(doctor, tmp_path, settings, flags, message):
    judge = f"vllm:{model(tmp_path / 'judge', 66)}"
    failed = doctor({"judge": judge, **settings}, *flags.split())["failed"]
    assert message in failed and bool(failed) == bool(message)


def test_a_card_that_someone_else_holds(doctor, tmp_path, monkeypatch):
    found = [Card("A", 80 * 2**30, used=50 * 2**30)], ok("GPUs", "A")
    monkeypatch.setattr("rg_local.cluster.doctor.machine.find_cards", lambda: found)
    assert "Only 30.0 GiB" in doctor({"judge": f"vllm:{model(tmp_path / 'j', 10)}"})["failed"]


def test_a_missing_part_of_the_weights(doctor, tmp_path):
    folder = model(tmp_path / "judge", 1)
    index = {"weight_map": {"a": "model.safetensors", "b": "model-2.safetensors"}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    assert "Weights are missing" in doctor({"judge": f"hf:{folder}"})["failed"]


def test_each_server_is_tried(doctor, server):
    lax, gone = MockServer(), MockServer()
    lax.fault = lambda path, body: (200, completion("Hello!")) if "chat" in path else None
    gone.stop()
    found = doctor({"judge": [server.url, lax.url, gone.url]})
    lax.stop()
    assert f"{server.url} has org/judge with a context of 8,192, and enforces" in found["ok"]
    assert f"The judge at {lax.url} failed a test request: the engine ignores" in found["failed"]
    assert f"No vLLM server answers at {gone.url}" in found["failed"]


def test_a_study(doctor, server, tmp_path):
    write_rows(tmp_path / "sums.jsonl", sums(range(5)))
    config = {"dataset": "sums.jsonl", "targets": server.url, "judge": "encoder"}
    assert "leaves no room" in doctor(config)["failed"]
    config["sampling"] = {"max_tokens": 100}
    found = doctor(config)
    assert "5, which make 20 attempts" in found["ok"] and not found["failed"]
    assert "Too few exemplars" in doctor(config | {"shots": 9})["failed"]
    assert "needs an LLM judge" in doctor(config | {"needs_llm_judge": True})["failed"]
    assert "Free some space" in doctor(config | {"repeats": 10**12})["warning"]
    assert "Cannot write" in doctor(config, "--out", "sums.jsonl/run")["failed"]


def test_versions(doctor, monkeypatch):
    monkeypatch.setattr("importlib.metadata.requires", lambda name: ["numpy<1", "pint; extra=='x'"])
    [line] = doctor({"judge": "encoder"})["failed"].splitlines()
    assert "Run `pip install 'numpy<1'`" in line


def test_the_bundle(doctor, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "0")  # So that it is restored.
    monkeypatch.setenv("RG_LOCAL_BUNDLE", str(tmp_path))
    assert "If the bundle has moved" in doctor({"judge": "encoder"})["failed"]
    manifest = Manifest(complete=True, platform="", python="", vllm=False, sizes={"file": 2})
    (tmp_path / "bundle.json").write_text(manifest.model_dump_json())
    (tmp_path / "SHA256SUMS").write_text(f"{'0' * 64}  file\n")
    assert "such as file" in doctor({"judge": "encoder"})["failed"]
    (tmp_path / "file").write_text("ab")
    assert not doctor({"judge": "encoder"})["failed"]
    assert "such as file" in doctor({"judge": "encoder"}, "--checksums")["failed"]
