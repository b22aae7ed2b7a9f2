"""What is asked of Slurm. None is needed."""

import re
import shlex

import pytest

from rg_local.cli.main import main
from tests.support.paths import write_rows
from tests.support.problems import gpqa_row, sums, write_table


@pytest.fixture
def submit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_rows(tmp_path / "sums.jsonl", sums(range(20)))

    def run(command):
        code = main(["submit", *shlex.split(command), "--out", "run", "--dry-run"])
        out, err = capsys.readouterr()
        assert not (tmp_path / "run").exists()
        scripts = [
            dict(re.findall(r"^#SBATCH --([\w-]+)=?(.*)", one, re.M)) | {"text": one}
            for one in out.split("#!/bin/bash")[1:]
        ]
        return (
            {one["job-name"].removeprefix("rg-local-"): one for one in scripts}
            if code == 0
            else err
        )

    return run


def test_each_stage_of_the_paper_asks_for_its_own_gpus(submit, tmp_path):
    write_table(
        tmp_path / "q.csv", [gpqa_row(f"r{n}", f"What is {n} plus 1?", n + 1) for n in range(20)]
    )
    jobs = submit("study paper --dataset q.csv --shards 4 --partition gpu --cpu-partition cpu")
    gpus = ["gpu:8", "gpu:1", "gpu:1", "gpu:2", "gpu:1", "gpu:8", None]
    assert [job.get("gres") for job in jobs.values()] == gpus
    assert [job.get("array") for job in jobs.values()] == [None, *["0-3%4"] * 5, None]
    assert [job["partition"] for job in jobs.values()] == ["gpu"] * 6 + ["cpu"]
    assert jobs["generate-2"]["dependency"] == "afterok:PREPARE"
    assert jobs["judge"]["dependency"] == "afterok:GENERATE-0:GENERATE-1:GENERATE-2:GENERATE-3"
    assert jobs["report"]["dependency"] == "afterok:JUDGE"
    assert all("requeue" in job for job in jobs.values())


def test_flags_outrank_the_configs_section(submit, tmp_path):
    section = "{time: 4:00:00, account: 123, gpus: 1, sbatch: {qos: long}, setup: module load x}"
    (tmp_path / "c.yaml").write_text(f"judge: encoder\nslurm: {section}")
    job = submit("analyze sums.jsonl --config c.yaml --gpus 2 --gpu-type a --sbatch exclusive")[
        "analyze"
    ]
    wanted = {"time": "240", "account": "123", "gres": "gpu:a:2", "qos": "long", "exclusive": ""}
    assert job.items() >= wanted.items() and "\nmodule load x\n" in job["text"]


def test_a_list_with_nothing_left_in_it_is_empty(submit, tmp_path):
    (tmp_path / "c.yaml").write_text("slurm:\n  setup:\n  # - module load x\n  sbatch:\n")
    job = submit("analyze sums.jsonl --judge encoder --config c.yaml --sbatch qos=long")["analyze"]
    assert job["qos"] == "long" and "module" not in job["text"]


def test_a_users_text_is_never_run_by_the_shell(submit):
    jobs = submit("analyze sums.jsonl --judge encoder --name 'a\ntouch gotcha $(b)' --limit 3")
    lines = [line for job in jobs.values() for line in job["text"].splitlines() if "gotcha" in line]
    assert len(lines) == 2 and all(line.startswith("# Runs") for line in lines)
    assert "--limit=3" in lines[0]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("analyze sums.jsonl", "not the cluster's"),
        ("analyze - --judge encoder", "cannot read a pipe"),
        ("analyze absent.jsonl --judge encoder", "no file"),
        ("study tiny --time 4h", "H:MM:SS"),
        ("study tiny --time 1", "3 minutes or more"),
        ("study tiny --shards 0", "shards"),
        ("study tiny --sbatch array=1-3", "set by submit itself"),
        ("study tiny --partition 'a\nb'", "partition"),
        ("study paper --dataset sums.jsonl --gpus 2", "call for 8 GPUs"),
    ],
)
def test_mistakes_get_a_message(submit, command, message):
    assert message in submit(command)


def test_a_missing_vllm_shows_before_the_queue(submit, monkeypatch, capsys):
    monkeypatch.setattr("rg_local.slurm.submission.vllm_installed", lambda: False)
    monkeypatch.setattr("rg_local.slurm.submission.find_model", lambda *_: None)
    monkeypatch.setattr("shutil.which", lambda name: name)
    assert main(["submit", "analyze", "sums.jsonl", "--out", "run", "--judge", "vllm:a/b"]) == 2
    assert "The judge needs vLLM" in capsys.readouterr().err


def test_a_study_that_probes_gives_each_target_its_gpus_again(submit, tmp_path):
    targets = "[vllm:a/b, {model: vllm:a/c, engine_args: {tensor_parallel_size: 2}}]"
    config = f"dataset: sums.jsonl\ntargets: {targets}\njudge: encoder\nstyles: [zero-shot]\n"
    (tmp_path / "s.yaml").write_text(config + "probe: true")
    jobs = submit("study s.yaml --shards 2")
    assert [jobs[f"probe-{place}"]["gres"] for place in (0, 1)] == ["gpu:1", "gpu:2"]
    assert jobs["probe-1"]["dependency"] == "afterok:JUDGE"
    assert "--stage=probe --only-target=1 --shard=I/2" in jobs["probe-1"]["text"]
    assert jobs["report"]["dependency"] == "afterok:PROBE-0:PROBE-1"
