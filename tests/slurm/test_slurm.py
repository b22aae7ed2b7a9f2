"""A real Slurm, which scripts/local-slurm starts."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

import rg_local
from rg_local.engines.models import find_model
from tests.support.command import require
from tests.support.folders import export, stored_twice
from tests.support.paths import EXAMPLES, ROOT, SMALL_ENCODER, SMALL_JUDGE, read_rows, write_rows
from tests.support.problems import sums

pytestmark = pytest.mark.heavy


def play(scenario, folder, **variables):
    """Returns the jobs' logs."""
    require(shutil.which("slurmctld") and os.geteuid() == 0, "Slurm and root")
    from sentence_transformers import SentenceTransformer

    SentenceTransformer(SMALL_ENCODER, revision=find_model(SMALL_ENCODER).commit)  # Downloads it.
    variables |= {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1", "PYTHONPATH": str(ROOT)}
    command = [ROOT / "scripts/local-slurm", sys.executable, "-m", "tests.slurm.scenarios"]
    done = subprocess.run([*command, scenario, folder], env=os.environ | variables, timeout=900)
    logs = "\n".join(path.read_text() for path in sorted(folder.rglob("*.out")))
    assert done.returncode == 0, logs
    return logs


def check_one_restart(scenario, folder, traces, **variables):
    examples = read_rows(EXAMPLES)
    rows = [examples[i % 4] | {"id": f"t{i}", "question": f"Number {i}"} for i in range(traces)]
    write_rows(folder / "traces.jsonl", rows)
    logs = play(scenario, folder, **variables)
    jobs = (folder / "jobs.txt").read_text()
    assert set(re.findall(r"JobState=(\w+)", jobs)) == {"COMPLETED"}, logs
    assert sum(map(int, re.findall(r"Restarts=(\d+)", jobs))) == 1, logs
    # Midway: it found some of its work done, and had more to do.
    resumed = re.search(r"(\d+) traces are already done.*?Judging: 0/(\d+)", logs, re.S)
    assert resumed and "Traceback" not in logs, logs

    rg_local.analyze(folder / "traces.jsonl", folder / "alone", judge="encoder", progress=False)
    assert export(folder / "run") == export(folder / "alone")
    assert not stored_twice(folder / "run")
    assert (folder / "run/report.html").exists()
    return jobs, logs


def test_an_array_of_three_with_one_task_requeued_midway(tmp_path):
    jobs, _ = check_one_restart("requeued", tmp_path, 900)
    assert sorted(re.findall(r"ArrayTaskId=(\d+)", jobs)) == ["0", "1", "2"]


@pytest.mark.slow
@pytest.mark.parametrize("grace", ["0", "600"])
def test_a_pre_empted_task_is_requeued(tmp_path, grace):
    check_one_restart("pre_empted", tmp_path, 1200, GRACE_TIME=grace)


@pytest.mark.slow
def test_a_task_that_runs_out_of_time_is_requeued(tmp_path):
    _, logs = check_one_restart("out_of_time", tmp_path, 600)
    assert "this job is timed-out" in logs


@pytest.mark.slow
def test_a_studys_chain_stops_at_an_error_and_resumes(tmp_path):
    write_rows(tmp_path / "test.jsonl", sums(range(1, 4)))
    config = {
        "dataset": "test.jsonl",
        "styles": "zero-shot",
        "sampling": {"max_tokens": 2000},
        "analysis": {"encoder": SMALL_ENCODER, "candidates": 1, "min_samples": 2, "max_samples": 2},
        "slurm": {"shards": 2, "partition": "main", "time": "0:30:00"},
    }
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(config))
    play("study", tmp_path)

    stopped = (tmp_path / "stopped.txt").read_text()
    assert re.search(r"generate b +2 +1 +0", stopped)
    assert re.search(r"Tasks that stopped: 2, such as judge/.*refused access", stopped)
    assert export(tmp_path / "run") == export(tmp_path / "whole")
    assert len(export(tmp_path / "run")) == 4
    assert (tmp_path / "run/report.html").exists() and (tmp_path / "run/stats/stats.md").exists()
    assert "refused the job `judge`, so nothing" in (tmp_path / "refused.txt").read_text()

    def general(script):
        return re.sub(r"slurm/\w+|afterok:.*", "", script).strip()

    first = min((tmp_path / "run/slurm").iterdir())
    submitted = {general(path.read_text()) for path in first.glob("*/*_submission.sh")}
    printed = re.split(r"(?=#!/bin/bash)", (tmp_path / "scripts.txt").read_text())[1:]
    assert len(printed) == 5 and set(map(general, printed)) == submitted


@pytest.mark.slow
@pytest.mark.vllm
def test_one_model_served_on_two_nodes(tmp_path):
    rows = [{"reasoning": "One and one.\n\nThat is two.\n\nSo two.", "step_starts": [0, 1, 2]}]
    write_rows(tmp_path / "traces.jsonl", rows)
    settings = {"judge": "http://127.0.0.1:8000/v1", "encoder": SMALL_ENCODER, "max_samples": 4}
    (tmp_path / "quick.yaml").write_text(yaml.safe_dump(settings))
    find_model(SMALL_JUDGE)
    logs = play("two_nodes", tmp_path)
    assert "headless multiproc executor" in logs
    assert rg_local.open_run(tmp_path / "run").summary().ok == 1


@pytest.mark.slow
def test_the_other_nodes_are_freed_when_the_first_ones_server_ends(tmp_path):
    (vllm := tmp_path / "vllm").write_text("#!/bin/sh\n[ $SLURM_NODEID = 0 ] || exec sleep 999\n")
    vllm.chmod(0o755)
    logs = play("first_node_ends", tmp_path, PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert "The server ended" in logs and "task 1: running" in logs
