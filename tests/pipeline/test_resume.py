import json
import signal
import subprocess
import sys
import time

import pytest

import rg_local
from rg_local import RgLocalError
from rg_local.config.settings import ReadSettings, Settings
from rg_local.util.errors import TraceError
from tests.support.paths import write_rows
from tests.support.scripted import SIZES, kind_of, planted, starts_of

ROWS = [planted(f"t{i}") for i in range(6)]


def export(run):
    return [result.to_dict(details=True) for result in run]


def test_a_finished_run_starts_no_engine(engine, analyze):
    first = export(analyze(ROWS))
    assert export(analyze(ROWS, in_flight=3, timeout=5, name="again")) == first
    assert engine.starts == 1


def test_a_failed_trace_is_recorded_and_a_rerun_does_only_what_is_missing(engine, analyze):
    async def fail_one(requests):
        if " t2 " in requests[0].prompt and kind_of(requests[0].regex) == "edges":
            raise TraceError("a hiccup")

    engine.intercept = fail_one
    assert [(r.id, r.status, r.reason) for r in analyze(ROWS) if r.status != "ok"] == [
        ("t2", "failed", "a hiccup")
    ]
    engine.intercept, engine.batches = None, []
    assert analyze(ROWS).summary().ok == 6
    assert [kind_of(batch[0].regex) for batch in engine.batches] == ["constrained", "edges"]


@pytest.mark.parametrize(
    ("kind", "reply"),
    [("starts", '{"starts":[1,22]}'), ("edges", '{"2":"2+","3":"","4":"","5":""}'), ("title", "{")],
)
def test_an_invalid_reply_is_neither_repaired_nor_asked_again(engine, analyze, kind, reply):
    async def misbehave(requests):
        return reply if kind_of(requests[0].regex) == kind else None

    engine.intercept = misbehave
    run = analyze(ROWS[:1])
    [result] = run
    assert result.status == "failed"
    assert "ignores the output constraint" in result.reason
    assert run.summary().usage.invalid_replies > 0
    requests = [r for batch in engine.batches for r in batch if kind_of(r.regex) != "constrained"]
    assert len(requests) == len(set(requests))


def test_a_dead_engine_stops_the_run_and_fails_no_trace(engine, analyze, tmp_path):
    async def die(requests):
        if " t2 " in requests[0].prompt:
            raise RgLocalError("the engine died")

    engine.intercept = die
    with pytest.raises(RgLocalError, match="died"):
        analyze(ROWS, in_flight=1)
    assert [r.status for r in rg_local.open_run(tmp_path / "run")] == ["ok"] * 2 + ["pending"] * 4


def test_other_settings_make_another_analysis(engine, analyze, tmp_path, caplog):
    engine.noise = 0.2
    first = export(analyze(ROWS, name="first"))
    second = analyze(ROWS, max_samples=5, limit=2)
    assert "edges.max_samples" in caplog.text
    assert [r.graph and r.graph.samples for r in second] == [5, 5]
    assert len(engine.batches_of("starts")) == 6
    assert export(rg_local.open_run(tmp_path / "run")) == export(second)
    assert export(rg_local.open_run(tmp_path / "run", analysis="first")) == first
    with pytest.raises(RgLocalError, match="It has: first, "):
        rg_local.open_run(tmp_path / "run", analysis="third")


def test_every_setting_is_keyed_or_known_to_change_no_graph(engine, analyze):
    stored = analyze(ROWS[:1]).analysis
    keyed = {*stored.sampling, *stored.steps, *stored.edges, *stored.grades}
    keyed = keyed & set(Settings.model_fields) | {"regrade", "edge_method"}
    through_identity = {"judge", "revision", "served_model", "context", "engine_args"}
    through_identity |= {"reply_prefix"}
    through_hashes = {"prompts", "encoder", "tau_pos", "tau_neg"}
    through_traces = set(ReadSettings.model_fields)
    speed = {"in_flight", "concurrency", "timeout", "retries", "encoder_device"}
    own_stages = {"behaviours", "questions"}
    known = keyed | own_stages | through_identity | through_hashes | through_traces | speed
    assert known == set(Settings.model_fields)


def test_new_thresholds_need_no_judge(engine, analyze, tmp_path):
    engine.noise = 0.2
    [loose] = analyze(ROWS[:1])
    [reopened] = rg_local.open_run(tmp_path / "run", tau_pos=0.75)
    [rerun] = analyze(ROWS[:1], tau_pos=0.75)
    assert engine.starts == 1
    expected = [edge for edge in loose.graph.edges if not 0 < edge.weight < 0.75]
    assert reopened.graph.edges == rerun.graph.edges == expected != loose.graph.edges


def test_limits_and_shards_add_up_to_the_whole_run(engine, analyze):
    engine.noise = 0.2
    whole = export(analyze(ROWS, "whole"))
    engine.batches.clear()
    assert export(analyze(ROWS, limit=2)) == whole[:2]
    assert analyze(ROWS, shard=(0, 2)).summary().not_selected > 0
    for index in (2, 0, 1):
        run = analyze(ROWS, shard=(index, 3))
    assert export(run) == export(analyze(ROWS, limit=1)) == whole
    assert len(engine.batches_of("starts")) == 6


def test_the_run_follows_an_edited_file_without_judging_again(engine, analyze, caplog):
    analyze(ROWS[:3])
    run = analyze([ROWS[2], ROWS[0] | {"correct": False}])
    assert [(r.id, r.correct, r.status) for r in run] == [("t2", None, "ok"), ("t0", False, "ok")]
    assert "has changed: 1 of its earlier traces" in caplog.text
    assert [r.id for r in analyze(ROWS[:1], file="copy.jsonl", add=True)] == ["t2", "t0", "t0#2"]
    assert engine.starts == 1


def test_a_moved_input_replaces_its_earlier_self(engine, analyze, tmp_path):
    analyze(ROWS[:3])
    analyze(ROWS[3:], file="others.jsonl")
    (tmp_path / "traces.jsonl").unlink()
    (tmp_path / "others.jsonl").unlink()
    run = analyze(ROWS[:3], file="moved.jsonl")
    assert [(r.id, r.model) for r in run] == [
        *((f"t{i}", "others") for i in (3, 4, 5)),
        *((f"t{i}", "moved") for i in (0, 1, 2)),
    ]


def test_a_named_analysis_keeps_its_traces_whatever_is_run_later(engine, analyze, tmp_path):
    paper = export(analyze(ROWS[:3], name="paper"))
    assert len(analyze(ROWS[3:], file="more.jsonl", name="pilot")) == 3
    analyze(ROWS[:1], condition="x")
    analyze(ROWS[1:2], seed=1)
    run = rg_local.open_run(tmp_path / "run", analysis="paper")
    assert export(run) == paper
    assert not run.cautions()
    assert "reads the others: paper, pilot" in rg_local.open_run(tmp_path / "run").cautions()[0]


def test_an_unexpected_error_fails_its_trace_unless_the_engine_is_dead(engine, analyze):
    async def fail(requests):
        if " t1 " in requests[0].prompt or (dies and len(engine.batches) > 1):
            raise RuntimeError("probability tensor contains nan")

    engine.intercept, dies = fail, True
    with pytest.raises(RgLocalError, match="contains nan"):
        analyze(ROWS[:3])
    dies = False
    assert [result.status for result in analyze(ROWS[:3])] == ["ok", "failed", "ok"]


def test_identical_rows_both_count_and_are_judged_once(engine, analyze):
    run = analyze([ROWS[0], ROWS[0], ROWS[1] | {"id": "t0#2"}])
    assert [result.id for result in run] == ["t0", "t0#2", "t0#2#2"]
    assert run.summary().usage.requests == 2 * (8 + len(SIZES) + 4 + 1)


@pytest.mark.parametrize("stage", ["traces", "steps", "edges"])
@pytest.mark.parametrize("damage", [lambda data: data[:-20], lambda data: b"\0" * 9 + data[9:]])
def test_a_damaged_record_is_made_again(engine, analyze, tmp_path, stage, damage):
    before = export(analyze(ROWS))
    [file] = (tmp_path / "run" / stage).rglob("*.jsonl")
    file.write_bytes(damage(file.read_bytes()))
    assert rg_local.open_run(tmp_path / "run").summary().ok == 5
    assert export(analyze(ROWS)) == before


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
@pytest.mark.heavy
def test_the_same_command_resumes_after_a_signal(server, tmp_path, encoder_folder, sent):
    rows = [planted(f"t{i}", step_starts=starts_of(SIZES)) for i in range(8)]
    traces = write_rows(tmp_path / "traces.jsonl", rows)
    command = [sys.executable, "-m", "rg_local", "analyze", traces, "--judge", server.url]
    command += ["--encoder", encoder_folder, "--in-flight", "2", "--out"]

    def stall_late_traces(path, body):
        while stalled and any(f" t{i} " in json.dumps(body) for i in (4, 5)):
            time.sleep(0.01)

    stalled, server.fault = True, stall_late_traces
    # A test run started in the background would hand down an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([*command, tmp_path / "run"], stderr=subprocess.PIPE) as process:
        deadline = time.monotonic() + 120
        while sum(f.read_text().count("\n") for f in tmp_path.glob("run/roles/*/*")) < 4:
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.02)
        process.send_signal(sent)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode in (-signal.SIGKILL, 130)

    stalled = False
    server.chats.clear()
    subprocess.run([*command, tmp_path / "run"], check=True)
    assert not any(f" t{i} " in json.dumps(server.chats) for i in range(4))
    subprocess.run([*command, tmp_path / "undisturbed"], check=True)
    resumed, undisturbed = (rg_local.open_run(tmp_path / n) for n in ("run", "undisturbed"))
    assert export(resumed) == export(undisturbed)
