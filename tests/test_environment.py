"""scripts/environment.py, with pip replaced by a record of its arguments."""

import runpy

from tests.support.paths import ROOT


def test_a_login_node_leaves_the_vllm_of_a_gpu_node_alone(tmp_path, monkeypatch):
    install = runpy.run_path(str(ROOT / "scripts/environment.py"))["install"]
    install.__globals__["BIN"] = tmp_path / "bin"
    for name in ("bin/pip", "lib/python3.11/site-packages/vllm/__init__.py"):
        (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / "bin/pip").touch()
    calls = []
    monkeypatch.setattr("subprocess.run", lambda command, **options: calls.append(command))
    monkeypatch.setattr("sys.platform", "linux")

    monkeypatch.setattr("shutil.which", lambda name: "/usr/bin/nvidia-smi")
    install()
    (tmp_path / "lib/python3.11/site-packages/vllm/__init__.py").touch()
    monkeypatch.setattr("shutil.which", lambda name: None)
    install()
    assert [command[-1] for command in calls] == [f"{ROOT}[dev,vllm]"]
