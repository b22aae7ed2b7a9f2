"""Worker processes and the background loop."""

import asyncio
import subprocess
import sys
import threading
from contextlib import suppress

from rg_local.util.concurrency import BackgroundLoop


def test_a_users_files_do_not_take_the_place_of_pythons_modules_in_a_worker(tmp_path):
    for name in ("select", "random", "tokenize"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the file of the user ran')")
    code = "from rg_local.util.workers import run_in_order; print(*run_in_order([int], 1))"
    command = [sys.executable, "-P", "-c", code]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.stdout, done.stderr) == ("0\n", "")


def test_closing_waits_for_a_cancelled_job_to_clean_up():
    loop, started, events = BackgroundLoop(), threading.Event(), []

    async def job():
        try:
            started.set()
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.1)
            events.append("cleaned up")

    def wait_for_job():
        with suppress(BaseException):
            loop.run(job())

    async def last():
        events.append("closed")

    caller = threading.Thread(target=wait_for_job)
    caller.start()
    started.wait()
    loop.close(last())
    caller.join()
    assert events == ["cleaned up", "closed"]
