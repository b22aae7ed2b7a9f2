"""SIGTERM ends a command in order, wherever it finds the work."""

import asyncio
import gc
import signal

import pytest

from rg_local.cli import status
from rg_local.cli.main import main
from rg_local.util.concurrency import gather, run_blocking


@pytest.fixture(params=[signal.default_int_handler, signal.SIG_IGN], ids=["terminal", "background"])
def ctrl_c(request):
    previous = signal.signal(signal.SIGINT, request.param)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("times", [1, 2])
def test_sigterm_lets_the_work_clean_up(ctrl_c, times, monkeypatch, caplog, capsys):
    events = []

    async def one_trace():
        for _ in range(times):
            signal.raise_signal(signal.SIGTERM)
        events.append("record written")
        await asyncio.sleep(60)

    async def work():
        try:
            await gather([one_trace()])
        finally:
            await asyncio.sleep(0)
            events.append("engine closed")

    monkeypatch.setattr(status, "run", lambda arguments: run_blocking(work()))
    assert main(["status", "run"]) == 130
    gc.collect()  # asyncio logs a task's lost exception when the task is collected.
    assert events == ["record written", "engine closed"]
    assert capsys.readouterr().err.startswith("Stopped.") and not caplog.records


def test_sigterm_stops_work_that_has_no_event_loop(ctrl_c, monkeypatch):
    monkeypatch.setattr(status, "run", lambda arguments: signal.raise_signal(signal.SIGTERM) or 0)
    assert main(["status", "run"]) == 130
