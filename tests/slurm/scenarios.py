"""What the tests do inside scripts/local-slurm: python -m tests.slurm.scenarios NAME FOLDER"""

import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import yaml

from tests.support.command import wait_for
from tests.support.folders import stored
from tests.support.mock_server import MockServer
from tests.support.paths import ROOT, SMALL_JUDGE

RG_LOCAL = [sys.executable, "-m", "rg_local"]


def output(*command):
    return subprocess.check_output(command, text=True)


def submit(*arguments):
    """Returns the ids of the jobs."""
    return re.findall(r"job (\d+)", output(*RG_LOCAL, "submit", *arguments))


def wait_for_the_queue():
    wait_for(lambda: not output("squeue", "--noheader"), pause=1)
    Path("jobs.txt").write_text(output("scontrol", "--oneliner", "show", "jobs"))


def task_with_graphs():
    """The first task to have saved a graph, by the shard that its launch names."""
    wait_for(lambda: stored(Path("run"), "edges"), pause=0.02)
    writer = next(Path("run").glob("edges/*/*.jsonl")).stem
    return yaml.safe_load(Path(f"run/launches/{writer}.json").read_text())["shard"][0]


def disturbed(shards, disturb, *flags):
    work = ["traces.jsonl", "--out", "run", "--judge", "encoder", "--shards", str(shards)]
    array, _ = submit("analyze", *work, *flags)
    disturb(f"{array}_{task_with_graphs()}")
    wait_for_the_queue()


def requeued():
    disturbed(3, lambda task: output("scontrol", "requeue", task))


def pre_empted():
    disturbed(1, lambda task: output("sbatch", "-p", "urgent", "-c", "4", "--wrap", "sleep 1"))


def out_of_time():
    def stall(task):
        """So that it needs more than its time on any machine."""
        [work] = [p for p in psutil.process_iter() if "rg_local.cli.main" in " ".join(p.cmdline())]
        work.suspend()

    disturbed(1, stall, "--time", "3")


def study():
    """With a target that refuses one attempt, and a judge that is dead at first."""
    target, judge = MockServer(), MockServer()
    config = yaml.safe_load(Path("study.yaml").read_text())
    config["targets"] = [{"model": target.url, "name": name} for name in ("a", "b")]
    Path("study.yaml").write_text(yaml.safe_dump(config | {"judge": judge.url}))

    def refuse(path, body):
        if path == "/v1/completions" and "2 plus" in target.text_of(body["prompt"]):
            return 400, "no"

    target.fault, judge.fault = refuse, lambda path, body: (401, "no")
    arguments = ["study", "study.yaml", "--out", "run"]
    Path("scripts.txt").write_text(output(*RG_LOCAL, "submit", *arguments, "--dry-run"))
    submit(*arguments)
    wait_for_the_queue()
    Path("stopped.txt").write_text(output(*RG_LOCAL, "status", "run"))
    assert not Path("run/report.html").exists()
    judge.fault = lambda path, body: None
    submit(*arguments, "--shards", "1")
    wait_for_the_queue()
    subprocess.run([*RG_LOCAL, "study", "study.yaml", "--out", "whole", "--no-report"])

    refused = [*RG_LOCAL, "submit", "study", "study.yaml", "--out", "other", "--gpus", "1"]
    done = subprocess.run(refused, capture_output=True, text=True)
    Path("refused.txt").write_text(done.stderr)
    wait_for(lambda: not output("squeue", "--noheader"), seconds=60)
    assert not any(Path("other").glob("slurm/*"))


def serve_on_two_nodes(*arguments):
    Path("job.sh").write_text('#!/bin/sh\nexec "$@"\n')
    job = ["job.sh", ROOT / "serving/serve-nodes", *arguments]
    output("sbatch", "--partition", "both", "--nodes", "2", *job)


def two_nodes():
    config = yaml.safe_load((ROOT / "serving/cpu-test.yaml").read_text())
    # In eager mode, vLLM 0.32 on a CPU skips the warm-up that makes a later stage's buffers.
    del config["enforce-eager"]
    config |= {"model": SMALL_JUDGE, "compilation-config": {"mode": 2, "backend": "eager"}}
    config |= {"pipeline-parallel-size": 2, "max-model-len": 2048, "max-num-batched-tokens": 2048}
    Path("server.yaml").write_text(yaml.safe_dump(config))
    work = [*RG_LOCAL, "analyze", "traces.jsonl", "--out", "run", "--config", "quick.yaml"]
    serve_on_two_nodes("server.yaml", "--", *work)
    wait_for_the_queue()


def first_node_ends():
    serve_on_two_nodes(ROOT / "serving/cpu-test.yaml")
    wait_for(lambda: not output("squeue", "--noheader"), seconds=90, pause=1)


if __name__ == "__main__":
    os.chdir(sys.argv[2])
    globals()[sys.argv[1]]()
