import itertools
import random
import re
import subprocess
import threading
import time

import pytest

import rg_local
from rg_local import RgLocalError
from rg_local.cli.main import main
from tests.results.test_status import counts
from tests.support import scripted
from tests.support.command import COMMAND, wait_for
from tests.support.folders import export, stored, stored_twice


@pytest.fixture
def whole(config, tmp_path, target):
    rg_local.study(config, tmp_path / "whole", progress=False)
    target.completions.clear()
    return export(tmp_path / "whole")


def test_shards_of_changing_number_add_up_to_the_whole(study, whole, tmp_path, target, capsys):
    part = study(shard=(0, 2))
    assert len(part) == 0 and "until all of it is generated" in part.cautions()[0]
    assert set(counts(tmp_path / "run", capsys).values()) == {(14, 0, 14)}
    for index in (2, 0, 1):
        study(shard=(index, 3))
    assert export(tmp_path / "run") == whole
    assert len(target.completions) == len(stored(tmp_path / "whole", "generations"))
    assert set(counts(tmp_path / "run", capsys).values()) == {(28, 0, 0)}


def test_stage_by_stage(study, whole, tmp_path, target, server, capsys):
    server.chats.clear()
    study(stage="prepare")
    assert set(counts(tmp_path / "run", capsys).values()) == {(0, 0, 28)}
    study(stage="generate", shard=(1, 2))
    with pytest.raises(RgLocalError, match="all of its shards"):
        study(stage="judge")
    study(stage="generate", shard=(0, 2))
    assert not server.chats and counts(tmp_path / "run", capsys)["steps"] == (0, 0, 28)
    assert 0 < study(stage="judge", shard=(0, 3)).summary().pending < 28
    for index in (1, 2):
        study(stage="judge", shard=(index, 3))
    assert export(tmp_path / "run") == whole and not stored_twice(tmp_path / "run")


def test_shards_that_start_together_agree_on_the_exemplars(config, tmp_path, target):
    """Though the target, like one on a GPU, never writes the same thing twice."""
    calls, seen, both = itertools.count(), set(), threading.Event()

    def never_the_same(prompt, seed):
        if prompt in seen:
            both.set()
        seen.add(prompt)
        assert both.wait(120)
        return scripted.solve(prompt, next(calls))

    target.target = never_the_same
    command = [*COMMAND, "study", config, "--out", tmp_path / "run", "--shard"]
    shards = [subprocess.Popen([*command, f"{index}/2"]) for index in range(2)]
    assert [shard.wait() for shard in shards] == [0, 0]
    assert stored_twice(tmp_path / "run")
    shown = {mark for c in target.completions for mark in re.findall(r"sum\d+x\d+", c["prompt"])}
    assert len(shown) == 2
    assert [row["status"] for row in export(tmp_path / "run")] == ["ok"] * 28


def test_a_failed_attempt_does_not_hold_up_the_grid(study, tmp_path, target, capsys):
    def refuse(path, body):
        if path == "/v1/completions" and "2 plus" in target.text_of(body["prompt"]):
            return 400, "no"

    target.fault = refuse
    for index in range(2):
        run = study(shard=(index, 2), styles="zero-shot")
    assert len(run) == 3 and "1 of 4 attempts are missing" in run.cautions()[0]
    assert counts(tmp_path / "run", capsys)["generate"] == (3, 1, 0)
    target.fault = lambda path, body: None
    assert len(study(styles="zero-shot")) == 4


def test_a_dead_target_stops_the_study_and_fails_no_attempt(study, tmp_path, target, capsys):
    target.fault = lambda path, body: (500, "dead") if path == "/v1/completions" else None
    with pytest.raises(RgLocalError, match="simplest request"):
        study(styles="zero-shot")
    assert counts(tmp_path / "run", capsys)["generate"] == (0, 0, 4)


def test_a_slow_shard_cannot_bring_back_a_failure_that_was_made_good(study, target, tmp_path):
    target.fault = lambda path, body: (
        (400, "no")
        if "max_tokens" in (body or {}) and "2 plus" in target.text_of(body["prompt"])
        else None
    )
    assert len(study(styles="zero-shot")) == 3
    stale = [*tmp_path.glob("run/studies/*"), *tmp_path.glob("run/launches/*")]
    target.fault = lambda path, body: None
    study(styles="zero-shot")
    for path in stale:
        path.rename(path.with_stem("9"))  # As if it were written last.
    assert len(rg_local.open_run(tmp_path / "run")) == 4
    assert len(study(styles="zero-shot", stage="judge")) == 4


def test_the_status_of_an_extended_study_counts_what_it_had(study, tmp_path, capsys):
    study(styles="zero-shot")
    study(styles="zero-shot", repeats=2, stage="prepare")
    assert set(counts(tmp_path / "run", capsys).values()) == {(4, 0, 4)}
    study(styles="zero-shot", name="next", repeats=3, stage="prepare")
    assert main(["status", str(tmp_path / "run"), "--analysis", "next"]) == 0


@pytest.mark.slow
def test_seeded_kills_in_every_stage(config, whole, tmp_path, target, server):
    rng, run = random.Random(0), tmp_path / "run"
    command = [*COMMAND, "study", config, "--out", run, "--no-report", "--shard"]
    for _ in range(12):
        wanted, asked = rng.randint(1, 60), itertools.count()
        reached = threading.Event()

        def count(path, body, wanted=wanted, asked=asked, reached=reached):
            if path.endswith("completions") and next(asked) >= wanted:
                reached.set()

        target.fault = server.fault = count
        with subprocess.Popen([*command, f"{rng.randrange(2)}/2"]) as process:
            wait_for(lambda r=reached, p=process: r.is_set() or p.poll() is not None, pause=0.002)
            time.sleep(rng.uniform(0, 0.05))
            process.kill()
    assert main(["study", str(config), "--out", str(run), "--no-report"]) == 0
    assert export(run) == whole and not stored_twice(run)
