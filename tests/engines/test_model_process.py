"""Each local model works in a process of its own, which never outlives its turn."""

import asyncio
import logging
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

import rg_local
from rg_local.config.spec import ModelSpec
from rg_local.engines.model_process import in_model_process
from rg_local.util.errors import RgLocalError
from tests.support.paths import ROOT, SMALL_JUDGE

pytestmark = pytest.mark.heavy

LOCAL = ModelSpec.parse("hf:model")


async def work(kind):
    logging.getLogger("rg_local.test").warning("100%s sure", "%")
    if kind == "refuse":
        raise RgLocalError("No room.")
    if kind == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    worker = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    if kind == "hang":
        print(os.getpid(), worker.pid, flush=True)
        await asyncio.sleep(600)
    return os.getpid(), worker.pid


def assert_ended(pids):
    def alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 30
    while any(map(alive, pids)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_results_and_messages_come_back_and_no_process_stays(caplog):
    pids = asyncio.run(in_model_process(LOCAL, work, "return"))
    assert os.getpid() not in pids and "100% sure" in caplog.text
    assert_ended(pids)


@pytest.mark.parametrize(("kind", "message"), [("refuse", "No room"), ("die", "lack of memory")])
def test_a_failure_is_one_clear_error(kind, message):
    with pytest.raises(RgLocalError, match=message):
        asyncio.run(in_model_process(LOCAL, work, kind))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_the_model_ends_with_its_parent(stop):
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from tests.engines.test_model_process import *\n"
        "asyncio.run(in_model_process(LOCAL, work, 'hang'))"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, stderr=subprocess.PIPE) as run:
        line = next(line for line in run.stderr if line.replace(b" ", b"").strip().isdigit())
        run.send_signal(stop)
        assert_ended([int(pid) for pid in line.split()])


def test_a_real_target_on_transformers_writes_what_plain_generate_does(tmp_path):
    from transformers import pipeline

    target = {"targets": [f"hf:{SMALL_JUDGE}"], "sampling": {"temperature": 0, "max_tokens": 12}}
    keys = {"limit": 1, "styles": "zero-shot", "judge": "encoder", **target}
    [result] = rg_local.study("tiny", tmp_path / "run", progress=False, **keys)
    prompt = (
        "Solve the following problem, and put your final answer in \\boxed{}.\n\n"
        f"Problem: {result.question}"
    )
    [expected] = pipeline("text-generation", SMALL_JUDGE, dtype="float32", device="cpu")(
        [{"role": "user", "content": prompt}], max_new_tokens=12, do_sample=False
    )
    assert "\n\n".join(result.units) == expected["generated_text"][-1]["content"].strip()
    assert (result.tokens, result.truncated, result.correct) == (12, True, False)
