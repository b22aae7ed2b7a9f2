"""The checks before a first GPU run, on faked devices."""

import json
import sys
from types import SimpleNamespace

import pytest
import torch

import rg_local
from rg_local import RgLocalError
from rg_local.cli.main import main
from rg_local.cluster.doctor import machine
from rg_local.config.settings import Settings
from rg_local.config.spec import ModelSpec
from rg_local.engines import gpus
from rg_local.engines.gpus import GIB, Card
from rg_local.engines.hf import TransformersEngine
from rg_local.engines.models import find_model
from rg_local.engines.vllm_local import sized_arguments
from rg_local.judges.auto import resolve_auto
from rg_local.judges.learned.attention import AttentionReader
from rg_local.method.encoder import Encoder
from tests.support.paths import EXAMPLES

H100, V100, RTX_5090 = ("H100", 79, 9, 0), ("V100", 32, 7, 0), ("RTX 5090", 31, 12, 0)
CUDA_13 = ("sm_75", "sm_80", "sm_90a", "sm_100", "sm_120", "compute_120")
GB10 = ("GB10", 121.7, 12, 1)


@pytest.fixture
def fake(monkeypatch, tmp_path):
    """Sets up a machine. `cards` are those that torch sees, and `init` is cuInit's answer."""

    def setup(
        cards=(), driver=13000, init=0, torch_cuda="13.0", vllm_cuda=(13, 0), kernels=CUDA_13
    ):
        def get_version(pointer):
            pointer._obj.value = driver

        library = SimpleNamespace(cuInit=lambda flags: init, cuDriverGetVersion=get_version)
        c = gpus.ctypes
        faked = SimpleNamespace(CDLL=lambda name: library, c_int=c.c_int, byref=c.byref)
        monkeypatch.setattr(gpus, "ctypes", faked)
        monkeypatch.setattr(gpus, "_has_device_file", lambda: True)
        monkeypatch.setattr(gpus, "vllm_cuda", lambda: vllm_cuda)
        found = [
            SimpleNamespace(
                name=name,
                total_memory=gib * GIB,
                major=major,
                minor=minor,
                is_integrated=name == "GB10",
            )
            for name, gib, major, minor in cards
        ]
        monkeypatch.setattr(torch.version, "cuda", torch_cuda)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(cards))
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: list(kernels))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
        monkeypatch.setattr(torch.cuda, "get_device_properties", found.__getitem__)
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda i: (found[i].total_memory,) * 2)
        monkeypatch.setattr("rg_local.judges.auto.vllm_installed", lambda: True)

    for name in ("gcc", "Python.h"):
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setattr(gpus, "sysconfig", SimpleNamespace(get_path=lambda *_: str(tmp_path)))
    return setup


def problems():
    return "\n".join(gpus.vllm_problems(gpus.find_cards()))


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"driver": 12040}, "supports CUDA 12.4, and torch is built for 13.0. Update the driver"),
        ({"torch_cuda": None}, "this torch is built for CPUs"),
        ({"init": 803}, "CUDA error 803"),
        ({}, "torch cannot use it"),
    ],
)
def test_an_unusable_gpu_never_gives_way_to_the_encoder(fake, state, message, tmp_path):
    fake(**state)
    with pytest.raises(RgLocalError, match=message):
        rg_local.analyze(EXAMPLES, tmp_path / "run")
    assert not (tmp_path / "run").exists()
    assert resolve_auto(Settings(judge="encoder")).judge.kind == "encoder"


def test_a_gpu_that_is_hidden_from_us_is_no_fault(fake):
    fake(init=100)
    assert resolve_auto(Settings()).judge.kind == "encoder"


@pytest.mark.parametrize(
    ("card", "driver", "vllm_cuda", "message"),
    [
        (H100, 13000, (13, 2), ""),
        (V100, 13000, (13, 0), "V100 has compute capability 7.0, and vLLM needs 7.5"),
        (RTX_5090, 13000, (13, 2), "needs a driver for CUDA 13.2, and yours supports 13.0"),
        (RTX_5090, 13020, (13, 2), ""),
        (RTX_5090, 13000, (13, 0), ""),
    ],
)
def test_which_cards_and_drivers_vllm_runs_on(fake, card, driver, vllm_cuda, message):
    fake([card], driver, vllm_cuda=vllm_cuda)
    assert message in problems() and bool(problems()) == bool(message)


def test_triton_needs_a_compiler_and_headers(fake, tmp_path, monkeypatch):
    fake([H100])
    monkeypatch.setenv("CC", "icc")
    assert "CC names icc" in problems()
    monkeypatch.delenv("CC")
    for name, message in [("gcc", "neither gcc nor clang"), ("Python.h", "python3-dev")]:
        assert message not in problems()
        (tmp_path / name).unlink()
        assert message in problems()


def test_auto_says_how_to_use_several_cards(fake, caplog):
    fake([H100] * 4)
    assert resolve_auto(Settings()).judge.name == "Qwen/Qwen3-32B-FP8"
    assert "CUDA_VISIBLE_DEVICES=I and --shard I/4" in caplog.text


@pytest.mark.parametrize(
    ("state", "message"), [({"cards": [V100]}, "compute capability"), ({"driver": 12040}, "12.4")]
)
def test_doctor_makes_the_same_checks(fake, state, message, tmp_path, monkeypatch, capsys):
    fake(**state)
    monkeypatch.setattr("rg_local.cluster.doctor.doctor.vllm_installed", lambda: True)
    monkeypatch.setattr(machine, "vllm_is_for_cpu", lambda: False)
    monkeypatch.setattr("rg_local.cluster.doctor.doctor._check_use", lambda *_: [])
    monkeypatch.setattr("rg_local.cluster.doctor.doctor._check_support_model", lambda _: [])
    assert main(["doctor", "--json", "--out", str(tmp_path)]) == 1
    checks = json.loads(capsys.readouterr().out)["checks"]
    assert any(message in c["detail"] and c["outcome"] == "failed" for c in checks)


def test_doctor_warns_of_flashinfers_cubins_alone(monkeypatch):
    installed = {"flashinfer-python": "0.7"}
    monkeypatch.setattr(machine, "_version", installed.get)
    assert not list(machine.check_kernels())
    installed["flashinfer-cubin"] = "0.7"
    assert "or neither" in next(machine.check_kernels()).detail
    installed["flashinfer-jit-cache"] = "0.7"
    assert not list(machine.check_kernels())


@pytest.mark.parametrize(
    ("gib", "sequences", "fraction"), [(7.6, 64, 0.85), (39.4, 64, 0.92), (79, 256, 0.95)]
)
def test_only_a_judge_leaves_memory_for_the_encoder(gib, sequences, fraction):
    cards, settings = [Card("A", gib * GIB)], Settings(judge="vllm:judge")
    judge, target = settings.engine_settings(), settings.engine_settings(ModelSpec.parse("vllm:t"))
    expected = {"max_num_seqs": sequences}
    assert sized_arguments(cards, target.beside_encoder) == expected
    assert sized_arguments(cards, judge.beside_encoder) == expected | {
        "gpu_memory_utilization": fraction
    }


@pytest.mark.parametrize("beside_encoder", [True, False])
def test_half_of_a_unified_memory_is_left_to_the_host(fake, beside_encoder):
    fake([GB10])
    found = sized_arguments(gpus.find_cards(), beside_encoder)
    assert found == {"max_num_seqs": 64, "gpu_memory_utilization": 0.5}


@pytest.mark.parametrize(("gib", "judge"), [(121.7, "32B-FP8"), (61, "14B-AWQ"), (30, "8B-AWQ")])
def test_auto_takes_a_judge_that_fits_that_half(fake, gib, judge):
    fake([("GB10", gib, 12, 1)])
    assert resolve_auto(Settings()).judge.name == f"Qwen/Qwen3-{judge}"


@pytest.mark.parametrize(
    ("card", "kernels", "device"),
    [
        (V100, CUDA_13, "cpu"),
        (V100, ("sm_50", "sm_70", "sm_90"), "cuda"),
        (H100, CUDA_13, "cuda"),
        (GB10, CUDA_13, "cuda"),
        (V100, ("gfx90a",), "cuda"),
    ],
)
def test_the_default_device_is_one_that_torch_has_kernels_for(fake, card, kernels, device, caplog):
    fake([card], kernels=kernels)
    assert gpus.default_device() == device
    assert ("no kernels for the V100" in caplog.text) == (device == "cpu")


def test_every_model_avoids_a_card_with_no_kernels(fake, tiny_model, kept, monkeypatch):
    import sentence_transformers

    reader, encoder = (
        AttentionReader(tiny_model, None, None, kept),
        Encoder(find_model(tiny_model), None),
    )
    monkeypatch.setattr(sentence_transformers, "SentenceTransformer", lambda *_, **given: given)
    reader.load()  # Before the card is faked, since transformers looks at it on import.
    reader._model = None
    fake([V100])
    reader.load()
    encoder.load()
    engine = TransformersEngine(Settings(judge=f"hf:{tiny_model}").engine_settings())
    assert [reader._model.device.type, encoder._model["device"], engine._device] == ["cpu"] * 3


@pytest.mark.parametrize(
    ("version", "variable", "cuda"),
    [
        ("0.36.0", "", (13, 2)),
        ("0.36.0+cu129", "", (12, 9)),
        ("0.36.1.dev4+g770a0d5.cu130", "", (13, 0)),
        ("0.36.0+cu129", "12.8", (12, 8)),
    ],
)
def test_vllms_cuda_version_is_that_of_its_build(monkeypatch, version, variable, cuda):
    envs = SimpleNamespace(VLLM_MAIN_CUDA_VERSION=variable or "13.2")
    monkeypatch.setitem(sys.modules, "vllm", SimpleNamespace(__version__=version, envs=envs))
    monkeypatch.setenv("VLLM_MAIN_CUDA_VERSION", variable)
    assert gpus.vllm_cuda() == cuda
