"""The package works outside the checkout, prompts included."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.paths import ROOT, write_rows
from tests.support.scripted import SIZES, planted, starts_of

pytestmark = pytest.mark.heavy


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_analyses_a_trace(way, server, tmp_path, encoder_folder):
    pip = [sys.executable, "-m", "pip", "-q"]
    if way == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, ROOT], check=True)
        [source] = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        source = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this copy is not a git checkout")
    site = tmp_path / "site"
    subprocess.run([*pip, "install", "--no-deps", "--target", site, source], check=True)

    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert str(site) in run(sys.executable, "-c", "import rg_local; print(rg_local.__file__)")
    assert (site / "rg_local/calibration/labelled.jsonl").exists()
    for name in ("encoder", "attention"):
        assert (site / f"rg_local/judges/learned/{name}.json").exists()
    # As `bundle` does where there is no checkout: a wheel of the installed files.
    repack = "from rg_local.cluster.bundles.project import *; print(own_wheel(Path()), SERVING)"
    again, serving = run(sys.executable, "-c", repack).split()
    assert os.access(f"{serving}/serve", os.X_OK)
    shutil.rmtree(site)
    subprocess.run([*pip, "install", "--no-deps", "--target", site, tmp_path / again], check=True)
    write_rows(tmp_path / "in.jsonl", [planted(step_starts=starts_of(SIZES))])
    flags = ["--out", "run", "--judge", server.url, "--encoder", encoder_folder]
    assert "1 done" in run(site / "bin/rg-local", "analyze", "in.jsonl", *flags)
