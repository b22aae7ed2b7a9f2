import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from rg_local.cli.main import main
from rg_local.cluster.bundles.hub import needed_files
from rg_local.config.bundle_manifest import Bundle
from rg_local.config.settings import load_settings
from rg_local.engines.models import find_model
from rg_local.studies.loading import load_config
from rg_local.studies.materials import gather_materials
from tests.bundles.conftest import wheel
from tests.support.paths import SMALL_JUDGE, write_rows
from tests.support.problems import sums

pytestmark = pytest.mark.heavy

HERE = ("--platform", f"{platform.machine()}-manylinux_2_17", "--input", "in.jsonl")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="a bundle installs on Linux")


def wheels():
    return sorted(path.name for path in Path("bundle/wheels").glob("*.whl"))


def install(*arguments, folder="bundle"):
    command = [sys.executable, f"{folder}/install.py", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done.returncode, done.stdout + done.stderr


def test_the_wheels_are_for_the_cluster_and_not_for_this_machine(bundle):
    assert (
        bundle(*HERE, "--platform", "aarch64-manylinux_2_34", "--python", "3.13", "--vllm")[0] == 0
    )
    assert [name.partition("-")[0] for name in wheels()] == [
        "armonly",
        "engine",
        "kernel",
        "rg_local",
        "uv",
    ]
    assert "kernel-1.0-cp313-cp313-manylinux_2_17_aarch64.whl" in wheels()
    assert bundle(*HERE, "--platform", "x86_64-manylinux_2_28", "--no-vllm")[0] == 0
    assert wheels()[0] == "kernel-1.0-cp313-cp313-manylinux_2_17_x86_64.whl" and len(wheels()) == 3


def test_the_real_dependencies_resolve_for_a_cluster_with_gpus(tmp_path, capsys):
    flags = ["--platform", "x86_64-manylinux_2_31", "--python", "3.12", "--dry-run"]
    assert main(["bundle", "tiny", "--out", str(tmp_path / "bundle"), *flags]) == 0
    # With CUDA's libraries, which this machine need not have.
    assert "GB  Wheels" in capsys.readouterr().out
    assert not (tmp_path / "bundle").exists()


def test_it_shows_the_size_and_resumes_within_a_file_at_the_same_versions(bundle, index):
    index.spoil = lambda name, data: data[:10_000] if name.startswith("uv") else data
    code, shown = bundle(*HERE)
    assert code == 2 and shown.index("Still to fetch") < shown.index("The same command resumes")
    assert "unfinished" in install()[1]

    wheel(index.folder, "uv", version="2.0")
    index.spoil, index.downloads = lambda name, data: data, []
    assert bundle(*HERE)[0] == 0
    assert index.downloads == [("uv-1.0-py3-none-any.whl", 40_000)]
    subprocess.run(["shasum", "-a", "256", "--quiet", "-c", "SHA256SUMS"], cwd="bundle", check=True)


def test_a_download_with_the_wrong_checksum_is_not_kept(bundle, index):
    index.spoil = lambda name, data: data.replace(b"###", b"#!#")
    code, shown = bundle()
    assert (
        code == 2 and "arrived damaged" in shown and wheels() == ["rg_local-1.0-py3-none-any.whl"]
    )


@on_linux
def test_a_copy_installs_and_a_damaged_one_does_not(bundle, real_uv, tmp_path):
    bundle(*HERE)
    moved = shutil.move("bundle", tmp_path / "it's elsewhere")
    (moved / "serving/serve").chmod(0o644)
    assert install(folder=moved) == install(folder=moved)
    assert (moved / "venv/rg-local-bundle").read_text() == str(moved)
    subprocess.run([moved / "venv/bin/python", "-c", "import kernel"], check=True)
    assert os.access(moved / "serving/serve", os.X_OK)
    assert "holds other files" in install("--venv", tmp_path, folder=moved)[1]

    (moved / "analyze-files/in.jsonl").write_text('{"reasoning": "no"}\n')
    code, shown = install("--check", folder=moved)
    assert code == 1 and "analyze-files/in.jsonl" in shown


@on_linux
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"python": "3.99"}, "Run install.py with python3.99"),
        ({"platform": "riscv-manylinux_2_17"}, f"--platform {platform.machine()}-manylinux_2_"),
        ({"platform": f"{platform.machine()}-manylinux_2_99"}, "cannot run"),
    ],
)
def test_the_install_script_checks_python_and_platform(bundle, changes, message):
    bundle(*HERE)
    manifest = Path("bundle/bundle.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes))
    code, shown = install()
    assert code == 1 and message in shown and not Path("bundle/venv").exists()


def test_a_study_finds_its_files_and_dataset_in_a_moved_bundle(
    bundle, tmp_path, encoder_folder, monkeypatch
):
    (source := tmp_path / "source/data").mkdir(parents=True)
    write_rows(source / "test.jsonl", sums(range(3)))
    write_rows(tmp_path / "source/train.jsonl", sums(range(10, 20)))
    config = {
        "dataset": {"source": f"hf:{source}", "split": "test"},
        "exemplars": "train.jsonl",
        "targets": [{"model": f"hf:{encoder_folder}", "engine_args": {"token": "hush"}}],
        "sampling": {"max_tokens": 9},
        "judge": "encoder",
        "analysis": {"encoder": encoder_folder},
        "slurm": {"time": "4:00:00"},
    }
    (tmp_path / "source/mine.yaml").write_text(yaml.safe_dump(config))
    before = gather_materials(load_config("source/mine.yaml", {}))
    assert bundle("source/mine.yaml")[0] == 0
    shutil.rmtree("source")
    moved = shutil.move("bundle", tmp_path / "moved")
    monkeypatch.setenv("RG_LOCAL_BUNDLE", str(moved))

    after = load_config(moved / "mine.yaml", {})
    assert gather_materials(after) == before
    assert after.sampling_of(after.targets[0]).max_tokens == 9
    assert after.targets[0].model.text == f"hf:{moved}/mine-files/encoder"
    assert find_model(after.analysis["encoder"]).revision == find_model(encoder_folder).revision
    text = (moved / "mine.yaml").read_text()
    assert "hush" not in text and "4:00:00" in text


def test_a_hub_model_keeps_its_identity_and_needs_no_cache(bundle, tmp_path):
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts/title.jinja").write_text("{{ text }}")
    (tmp_path / "mine.yaml").write_text("judge: attention\nprompts: prompts\n")
    assert bundle("mine.yaml")[0] == 0
    assert (
        load_settings(tmp_path / "bundle/mine.yaml", {}).prompts
        == tmp_path / "bundle/mine-files/prompts"
    )

    def rg_local(*arguments):
        variables = {"RG_LOCAL_BUNDLE": "bundle", "HF_HUB_CACHE": str(tmp_path / "empty")}
        command = [sys.executable, "-m", "rg_local", "analyze", "in.jsonl", "--out", "run"]
        return subprocess.run(
            [*command, *arguments], env=os.environ | variables, capture_output=True, text=True
        )

    assert "1 done" in rg_local("--judge", "attention").stdout
    [analysis] = tmp_path.glob("run/analyses/*")
    judge = json.loads(analysis.read_text())["judge"]
    [model] = Bundle.open(tmp_path / "bundle").manifest.models
    assert judge["options"] == {"model": SMALL_JUDGE, "revision": model.commit}
    missing = rg_local("--judge", "hf:org/absent")
    assert missing.returncode == 2 and "lacks it" in missing.stderr
    assert "`rg-local bundle --model org/absent --out BUNDLE`" in missing.stderr
    assert not (tmp_path / "empty").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tiny --judge auto", "not the cluster's"),
        ("--judge qwen", "write vllm:MODEL"),
        ("--dry-run", "Say what to bundle"),
        ("--limit 3", "is for a study"),
        ("--input nowhere.jsonl", "no file nowhere.jsonl"),
        ("--input .", "would hold itself"),
        ("--input in.jsonl --platform linux", "ldd --version"),
        ("--input in.jsonl --python 3.9", "3.11, 3.12, 3.13"),
        ("--input in.jsonl --requirement absent", "No set of wheels"),
    ],
)
def test_mistakes_get_a_message_and_leave_nothing(bundle, arguments, message):
    code, shown = bundle(*arguments.split())
    assert code == 2 and message in shown and not Path("bundle").exists()


def test_one_copy_of_the_weights_is_taken():
    kept = ["config.json", "model-1.safetensors", "2_Dense/pytorch_model.bin", "modeling.py"]
    others = ["pytorch_model.bin", "onnx/model.onnx", "consolidated.safetensors", "original/a.pth"]
    assert needed_files(kept + others) == kept
    assert needed_files(["pytorch_model.bin", "tf_model.h5"]) == ["pytorch_model.bin"]
