"""What serving/serve hands to `vllm`, which here only prints it."""

import os
import subprocess
from urllib.parse import urlparse

import pytest

from tests.support.paths import ROOT


@pytest.mark.parametrize(
    ("config", "arguments", "key", "host"),
    [
        ("model: m", "", "", "127.0.0.1"),
        ("host: '0.0.0.0'  # all\r", "", "", None),
        ("host: 0.0.0.0", "--host localhost", "", "localhost"),
        ("host: 127.0.0.1", "--host=::", "", None),
        ("host: 127.0.0.1", "--host 127.example.org", "", None),
        ("host: 127.0.0.1", "--hos 0.0.0.0", "", "127.0.0.1"),
        ("host: 127.0.0.1", "--host 0.0.0.0", "secret", "0.0.0.0"),
    ],
)
def test_a_server_leaves_loopback_only_with_a_key(tmp_path, config, arguments, key, host):
    (tmp_path / "vllm").write_text('#!/bin/sh\necho "$@"\n')
    (tmp_path / "vllm").chmod(0o755)
    (tmp_path / "c.yaml").write_text(config + "\n")
    variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "VLLM_API_KEY": key}
    command = [ROOT / "serving/serve", tmp_path / "c.yaml", *arguments.split()]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.stdout.split()[-2:] == (["--host", host] if host else [])
    assert ("VLLM_API_KEY" in done.stderr) == (host is None) and "secret" not in done.stdout


def test_a_job_refuses_a_port_that_another_server_has(server):
    variables = {"PATH": os.environ["PATH"], "SLURM_JOB_ID": "1"}
    variables["PORT"] = str(urlparse(server.url).port)
    command = [ROOT / "serving/serve-nodes", ROOT / "serving/cpu-test.yaml", "--", "echo", "ran"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "") and "another PORT" in done.stderr
