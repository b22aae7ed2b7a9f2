"""Runs the math worker, and kills it when an answer takes too long."""

import asyncio
import contextlib
import json
import sys
from pathlib import Path

from rg_local.answers.grade_record import Verdict
from rg_local.util.errors import RgLocalError

WORKER = Path(__file__).with_name("math_worker.py")


class MathChecker:
    """Compares expressions in a worker process, which starts on first use and after a kill."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._process: asyncio.subprocess.Process | None = None

    async def check(self, gold: str, answer: str, relative_error: float = 0) -> Verdict:
        """Return the verdict on two expressions, or "timed_out" if the worker takes too long."""
        process = self._process or await self._start()
        assert process.stdin and process.stdout
        process.stdin.write(
            json.dumps([gold, answer, relative_error, self._timeout]).encode() + b"\n"
        )
        try:
            line = await asyncio.wait_for(process.stdout.readline(), self._timeout)
        except TimeoutError:
            await self.close()
            return "timed_out"
        if not line:
            await self.close()
        verdicts: dict[bytes, Verdict] = {b"true\n": "correct", b"false\n": "incorrect"}
        return verdicts.get(line, "ungradable")

    async def _start(self) -> asyncio.subprocess.Process:
        pipe = asyncio.subprocess.PIPE
        # -P, or our numbers.py beside the worker would hide the standard library's.
        self._process = process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", WORKER, stdin=pipe, stdout=pipe
        )
        assert process.stdout
        if await process.stdout.readline() != b"ready\n":
            raise RgLocalError("math-verify could not start; the cause is above. Reinstall it.")
        return process

    async def close(self) -> None:
        if process := self._process:
            self._process = None
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
