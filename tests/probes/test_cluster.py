"""Probing as `submit`, `doctor` and `bundle` see it."""

import json
import pickle
import re

import pytest
import yaml

import rg_local
from rg_local.cli.main import main
from rg_local.cluster.bundles.contents import Contents
from rg_local.cluster.workload import Workload
from rg_local.slurm.submission import Submission
from tests.support.believer import row

ROWS = [row(name, ["hold:23@0.9;", ""]) for name in "abcd"]


def test_submit_asks_for_the_targets_gpus(analyze, engine, capsys):
    flags = ["--target", "vllm:a/b", "--engine-arg", "tensor_parallel_size=4", "--shards", "3"]
    assert main(["submit", "probe", str(analyze(ROWS).folder), *flags, "--dry-run"]) == 0
    array, report = capsys.readouterr().out.split("#!/bin/bash")[1:]
    assert "--gres=gpu:4" in array and "--array=0-2" in array
    assert "afterok:PROBE" in report and "--gres" not in report


def test_the_submitted_tasks_do_what_the_command_would(analyze, engine, target, monkeypatch):
    queued = []

    class Queue:
        def submit_array(self, tasks):
            queued.extend(pickle.loads(pickle.dumps(tasks)))
            return [type("Job", (), {"job_id": "1_0"})]

    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr(Submission, "_executor", lambda *_: Queue())
    folder = str(analyze(ROWS).folder)
    flags = ["--target", target.url, "--system", "Add.", "--limit", "3", "--rollouts", "8"]
    flags += ["--temperature", "0.9", "--no-report"]
    assert main(["submit", "probe", folder, *flags, "--shards", "2"]) == 0
    assert [main(command) for task in queued for command in task.commands] == [0, 0]
    assert [bool(result.rollouts) for result in rg_local.open_run(folder)] == [True] * 3 + [False]
    asked = len(target.branches), len(target.completions)
    assert main(["probe", folder, *flags]) == 0
    assert (len(target.branches), len(target.completions)) == asked


@pytest.mark.parametrize("scores_tokens", [True, False])
def test_doctor_tries_a_probe(target, capsys, scores_tokens):
    def fault(path, body):
        if body and "logprob_token_ids" in body and not scores_tokens:
            return 200, target.branch(body | {"logprob_token_ids": []})

    target.fault = fault
    main(["doctor", "--target", target.url, "--json"])
    checks = {c["name"]: c for c in json.loads(capsys.readouterr().out)["checks"]}
    assert checks["Target 0"]["outcome"] == ("ok" if scores_tokens else "failed")
    assert re.search("writes and probes|ignores `logprob_token_ids`", checks["Target 0"]["detail"])
    assert "Judge" not in checks


def test_a_bundle_takes_the_targets_and_a_config_that_finds_them(tmp_path):
    (tmp_path / "weights").mkdir()
    config = {"target": ["vllm:./weights", {"model": "hf:a/b", "revision": "v1"}], "system": "Add."}
    (path := tmp_path / "probe.yaml").write_text(yaml.safe_dump(config))
    contents = Contents("probe")
    contents.add_workload(Workload.load(str(path), {}))
    assert contents.models == [("a/b", "v1")] and list(contents.files) == [tmp_path / "weights"]

    (moved := tmp_path / "bundle").mkdir()
    (moved / "probe.yaml").write_text(yaml.safe_dump(contents.config))
    first, second = Workload.load(str(moved / "probe.yaml"), {}).uses()
    assert first.model == str(moved / "probe-files/weights") and second.settings.system == "Add."
