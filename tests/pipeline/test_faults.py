"""Real processes, files, signals and sockets. The judge is scripted, except where it says."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest

import rg_local
from tests.support.command import COMMAND, require, wait_for
from tests.support.folders import export, stored, stored_twice
from tests.support.mock_server import MockServer, completion
from tests.support.paths import EXAMPLES, read_rows, write_rows
from tests.support.scripted import planted

pytestmark = pytest.mark.heavy


class Case:
    def __init__(self, folder, command, rows):
        self.folder, self.run, self.count = folder, folder / "run", len(rows)
        traces = write_rows(folder / "traces.jsonl", rows)
        self.command = [*command[:3], "analyze", traces, "--no-report", *command[3:]]

    def start(self, *flags, out="run"):
        command = [*self.command, "--out", self.folder / out, *flags]
        return subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )

    def finish(self, *flags, out="run"):
        with self.start(*flags, out=out) as process:
            messages = process.communicate()[1]
        assert "Traceback" not in messages
        return process.returncode, messages

    def check_rerun(self):
        assert self.finish()[0] == self.finish(out="undisturbed")[0] == 0
        found = export(self.run)
        assert [row["id"] for row in found] == [f"t{i}" for i in range(self.count)]
        assert {row["status"] for row in found} == {"ok"}
        assert found == export(self.folder / "undisturbed")


@pytest.fixture
def make_case(tmp_path, server, encoder_folder):
    def make(count):
        rows = [planted(f"t{i}", gold="1", response=f"It is {i % 2}.") for i in range(count)]
        flags = ["--judge", server.url, "--encoder", encoder_folder, "--in-flight", "2"]
        quick = ["--candidates", "2", "--min-samples", "2", "--max-samples", "2"]
        return Case(tmp_path, [*COMMAND, *flags, *quick], rows)

    return make


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*.json*"))


def kill_repeatedly(case, times, longest_wait):
    """Each kill comes a seeded time after a write, under a seeded number of shards.

    In the first half that is any write, and in the second it is a graph's.
    """
    rng, before = random.Random(0), set()
    for watched in [case.run] * (times // 2) + [case.run / "edges"] * (times // 2):
        count, size = rng.choice([1, 2, 3]), size_of(watched)
        with case.start("--shard", f"{rng.randrange(count)}/{count}") as process:
            wait_for(lambda size=size, at=watched: size_of(at) > size, process, pause=0.002)
            time.sleep(rng.uniform(0, longest_wait))
            process.kill()
        assert process.returncode == -signal.SIGKILL
        assert before <= (before := set(stored(case.run, "edges")))
    assert 0 < len(before) < case.count


@pytest.mark.parametrize("times", [12, pytest.param(50, marks=pytest.mark.slow)])
def test_seeded_kills_lose_nothing_and_duplicate_nothing(make_case, server, times):
    case = make_case(30 + 4 * times)
    # However fast this machine is, each shard then still has work when its kill comes.
    server.delay = 0.04
    kill_repeatedly(case, times, 0.3)
    server.delay = 0
    case.check_rerun()
    assert not stored_twice(case.run)


@pytest.mark.slow
def test_fifty_seeded_kills_of_the_real_encoder_judge(tmp_path):
    examples = read_rows(EXAMPLES)
    rows = [examples[i % 4] | {"id": f"t{i}", "question": f"Number {i}"} for i in range(5000)]
    command = [sys.executable, "-m", "rg_local", "--judge", "encoder"]
    kill_repeatedly(case := Case(tmp_path, command, rows), 50, 1.5)
    case.check_rerun()
    assert not stored_twice(case.run)


def test_the_same_shard_started_twice(make_case, server):
    case, both = make_case(12), threading.Barrier(2)

    def start_together(path, body):
        if "Say hello" in json.dumps(body):
            both.wait(120)

    server.fault = start_together
    with case.start("--shard", "0/2") as one, case.start("--shard", "0/2") as twin:
        assert one.wait() == twin.wait() == 0
    server.fault = lambda path, body: None
    twice = stored_twice(case.run)
    assert twice
    case.check_rerun()
    assert sorted(stored_twice(case.run)) == sorted(twice)


def test_a_full_disk(make_case, tmp_path):
    """A real one: a file system of 320 kB."""
    unshare = ["unshare", "--mount"] + ["--map-root-user"] * (os.geteuid() != 0)
    require(shutil.which("unshare") and subprocess.call([*unshare, "true"]) == 0, "namespaces")
    case = make_case(40)
    (disk := tmp_path / "disk").mkdir()
    script = """
        mount -t tmpfs -o size=320k tmpfs disk
        "$@" --out disk/run 2>first; echo $? >>first
        "$@" --out disk/run 2>second; echo $? >>second
        cp -r disk/run run
    """
    command = [*unshare, "sh", "-c", script, "sh", *case.command]
    subprocess.run(command, cwd=disk.parent, check=True)
    for name in ("first", "second"):
        messages = (tmp_path / name).read_text()
        assert re.search(r"error: Cannot write .*No space left.*resumes.\n2\n\Z", messages), (
            messages
        )
        assert "Traceback" not in messages
    assert 0 < len(stored(case.run, "edges")) < 40
    case.check_rerun()
    assert not stored_twice(case.run)


def fail_from_trace(server, number, fault):
    """Like vLLM with a dead engine: the other routes still answer."""
    broken = threading.Event()

    def respond(path, body):
        if f" t{number} " in json.dumps(body):
            broken.set()
        return fault() if broken.is_set() and path.endswith("completions") else None

    server.fault = respond


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: (500, "EngineDeadError"), "fails even the simplest request.*HTTP 500"),
        (lambda: (429, "slow down"), "keeps turning requests away: HTTP 429"),
        (lambda: time.sleep(5), "fails even the simplest request.*no reply within 2 s"),
        (lambda: (200, "<html>Welcome</html>"), "fails even the simplest request.*not JSON"),
        (lambda: (200, {"choices": []}), "fails even the simplest request.*not vLLM's"),
        (lambda: (200, completion("banana")), "failed a test request.*banana"),
    ],
    ids=["500", "429", "hangs", "html", "wrong-json", "nonsense"],
)
def test_a_broken_server_stops_the_run_with_one_message(make_case, server, fault, message):
    case = make_case(10)
    fail_from_trace(server, 5, fault)
    code, messages = case.finish("--retries", "1", "--timeout", "2")
    [error] = re.findall("^error: .*", messages, re.M)
    assert code == 2 and re.search(message, error)
    summary = rg_local.open_run(case.run).summary()
    assert summary.failed == 0 and summary.ok >= 3 and summary.pending >= 5
    server.fault = lambda path, body: None
    case.check_rerun()
    assert not stored_twice(case.run)


@pytest.mark.parametrize("retries", ["12", "1"], ids=["in time", "too late"])
def test_a_server_that_dies_and_comes_back(make_case, server, retries):
    case, reached = make_case(10), threading.Event()

    def drop_the_connection(path, body):
        if " t5 " in json.dumps(body) or reached.is_set():
            reached.set()
            raise ConnectionResetError

    server.fault = drop_the_connection
    with case.start("--retries", retries) as process:
        wait_for(reached.is_set, process, pause=0.01)
        server.stop()
        if retries == "1":
            assert process.wait() == 2
            assert rg_local.open_run(case.run).summary().failed == 0
        again = MockServer(server.server_port)
        assert process.wait() == (2 if retries == "1" else 0)
    case.check_rerun()
    again.stop()
    assert not stored_twice(case.run)
