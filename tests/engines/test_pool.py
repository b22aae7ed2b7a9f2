import json
import re
import threading
import time

import pytest

from rg_local import RgLocalError
from rg_local.engines.prompting.thinking_check import QUESTION
from tests.support.mock_server import MockServer, completion
from tests.support.scripted import planted

ROWS = [planted(f"t{i}") for i in range(12)]
QUICK = {"candidates": 2, "min_samples": 2, "max_samples": 2, "in_flight": 1, "retries": 1}


@pytest.fixture
def other():
    mock = MockServer()
    yield mock
    mock.stop()


def traces_of(server):
    return set(re.findall(r" (t\d+) ", json.dumps(server.chats)))


def export(run):
    return [result.to_dict(details=True) for result in run]


def test_each_trace_stays_on_one_server_and_the_faster_gets_more(analyze, server, other):
    other.delay = 0.25
    run = analyze(ROWS, judge=[server.url, other.url], **QUICK)
    assert not traces_of(server) & traces_of(other)
    assert len(traces_of(server)) > len(traces_of(other)) > 0
    assert export(run) == export(analyze(ROWS, "alone", judge=server.url, **QUICK))


def test_the_others_take_over_from_a_dead_server(analyze, server, other, caplog):
    other.fault = lambda path, body: (500, "dead") if len(other.chats) > 5 else None
    run = analyze(ROWS, judge=f"{server.url}, {other.url}", **QUICK)
    assert caplog.text.count("take over") == 1
    assert export(run) == export(analyze(ROWS, "alone", judge=server.url, **QUICK))


def test_one_that_is_down_is_passed_over_and_the_last_stops_the_run(analyze, server, other, caplog):
    other.stop()
    server.fault = lambda path, body: (500, "dead") if len(server.chats) > 12 else None
    with pytest.raises(RgLocalError, match=re.escape(server.url)):
        analyze(ROWS, judge=f"{other.url},{server.url}", **QUICK)
    assert "go on without it" in caplog.text


def test_servers_with_different_models_are_refused(analyze, server, other):
    other.models[0]["root"] = "org/another"
    with pytest.raises(RgLocalError, match=r"differ.*org/judge.*org/another"):
        analyze(ROWS, judge=[server.url, other.url])


def test_each_must_enforce_constraints(analyze, server, other):
    other.fault = lambda path, body: (200, completion("Hi")) if "chat" in path else None
    with pytest.raises(RgLocalError, match=re.escape(other.url)):
        analyze(ROWS, judge=[server.url, other.url])
    assert not traces_of(server)


@pytest.mark.parametrize(
    "fault",
    [
        lambda path, body: (500, "no") if "(s0)" in json.dumps(body) else None,
        lambda path, body: (429, "no") if "(s0)" in json.dumps(body) else None,
        lambda path, body: time.sleep(2) if "chat" in path else None,
    ],
    ids=["500", "429", "hangs"],
)
def test_a_server_that_passes_small_tests_and_fails_real_work_loses_no_trace(
    analyze, server, other, fault
):
    other.fault = fault
    run = analyze(ROWS[:4], judge=[server.url, other.url], timeout=1, **QUICK)
    assert run.summary().ok == 4


def test_each_server_has_its_template_tested(analyze, server, other):
    other.free_reply = completion("<think>\nOne word, then.\n</think>\n\nyes")
    with pytest.raises(RgLocalError, match="does not begin with its reply"):
        analyze(ROWS, judge=[server.url, other.url])
    assert not traces_of(server)


def test_a_first_server_that_hangs_does_not_hold_up_the_start(analyze, server, other, monkeypatch):
    monkeypatch.setattr("rg_local.engines.prompting.session.REPLICA_WAIT", 0.5)
    other_has_work, waits = threading.Event(), []

    def hang_on_the_test(path, body):
        if QUESTION in str(body):
            waits.append(other_has_work.wait(20))

    server.fault = hang_on_the_test
    other.fault = lambda path, body: other_has_work.set() if "(s0)" in str(body) else None
    assert analyze(ROWS[:4], judge=[server.url, other.url]).summary().ok == 4
    assert waits == [True]


def test_a_password_in_any_url_is_refused(analyze, server, tmp_path):
    with pytest.raises(RgLocalError, match="never in the URL"):
        analyze(ROWS, judge=[server.url, server.url.replace("//", "//me:secret@")])
    assert not (tmp_path / "run").exists()
