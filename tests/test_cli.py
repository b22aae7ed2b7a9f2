import json
import os
import subprocess
import sys
from unittest.mock import ANY

import pytest

from rg_local.cli.main import main
from tests.support.paths import write_rows
from tests.support.scripted import SCRIPTED, planted


@pytest.fixture
def cli(engine, tmp_path, monkeypatch, capsys, encoder_folder):
    monkeypatch.chdir(tmp_path)
    write_rows(tmp_path / "in.jsonl", [planted(correct=True), {"id": "e", "reasoning": ""}])

    def run(command):
        name, *arguments = command.split()
        if name == "analyze":
            arguments[:0] = ["--judge", SCRIPTED, "--encoder", encoder_folder]
        return main([name, *arguments]), *capsys.readouterr()

    return run


def test_analyze_prints_a_summary_and_export_prints_records(cli):
    code, out, err = cli("analyze in.jsonl --out run")
    assert code == 0
    assert "1 done, 1 skipped, 0 failed" in out
    assert "Exploration density  0.300" in out
    assert " computed, " in out
    assert "1/1 traces" in err and " left" in err

    ok, empty = map(json.loads, cli("export run --format jsonl")[1].splitlines())
    assert (ok["id"], ok["status"], ok["correct"], ok["units"]) == ("a", "ok", True, 21)
    assert ok["steps"][1] == {
        "title": "Do s1",
        "first_unit": 4,
        "last_unit": 8,
        "kind": ANY,
        "role": "abandoned",
    }
    assert ok["edges"][0] == {"source": 0, "target": 1, "relation": "support", "weight": 1.0}
    assert ok["metrics"] == {
        "exploration_density": 0.3,
        "branching_ratio": 0.2,
        "convergence_ratio": 0.4,
        "linearity": 0.6,
        "steps": 5,
    }
    assert (empty["status"], empty["correct"], empty["metrics"]) == ("skipped", None, None)
    assert "empty" in empty["reason"]


def test_a_failed_trace_gives_exit_code_1(cli, engine):
    async def garble(requests):
        return "?" if "trace" in requests[0].prompt else None

    engine.intercept = garble
    code, out, err = cli("analyze in.jsonl --out run")
    assert (code, "1 failed" in out, "Trace a failed" in err) == (1, True, True)


def test_a_broken_row_is_reported_and_the_others_go_on(cli, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"reasoning": "cut\n' + json.dumps(planted()) + "\n")
    code, out, err = cli("analyze in.jsonl --out run")
    assert (code, "1 done" in out, "in.jsonl, line 1" in err) == (1, True, True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.yaml", "seed: 3\nmax-samples: 9\nengine_args: {a: 1}"),
        ("c.toml", "\ufeffseed = 3\r\nmax_samples = 9\r\n[engine_args]\r\na = 1"),
    ],
)
def test_flags_outrank_the_config_file(cli, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    flags = "--seed 4 --temperatures 0.1,0.2 --engine-arg b-c=False --engine-arg d=awq"
    assert cli(f"analyze in.jsonl --out run --config {name} {flags}")[0] == 0
    [launch] = tmp_path.glob("run/launches/*")
    settings = json.loads(launch.read_text())["settings"]
    assert [settings[k] for k in ("seed", "max_samples", "temperatures")] == [4, 9, [0.1, 0.2]]
    assert settings["engine_args"] == {"a": 1, "b_c": False, "d": "awq"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("analyze missing.jsonl --out run", "There is no file missing.jsonl"),
        ("analyze in.jsonl --out in.jsonl", "Cannot write"),
        ("analyze in.jsonl --out run --shard 2/2", "count from 0"),
        ("analyze in.jsonl --out run --limit 0", "1 or more"),
        ("analyze in.jsonl --out run --weights 1,1,1", "sum to 1"),
        ("analyze in.jsonl --out run --max-samples 2", "set both"),
        ("analyze in.jsonl --out run --epsilon nan", "epsilon"),
        ("analyze in.jsonl --out run --config typo.yaml", "Did you mean candidates?"),
        ("analyze in.jsonl --out run --config in.jsonl", "Cannot read the config file"),
        ("calibrate .", "or two run folders"),
        ("calibrate in.jsonl", "has neither links nor behaviours, so only a control"),
        ("export nowhere", "not a run folder"),
        ("export run --tau-neg -0.3", "above 0"),
    ],
)
def test_mistakes_get_a_message_and_exit_code_2(cli, tmp_path, command, message):
    (tmp_path / "typo.yaml").write_text("candidate: 3")
    code, out, err = cli(command)
    assert (code, out) == (2, "")
    assert message in err


@pytest.mark.parametrize(
    "arguments", [["export", "run"], ["status", "run"], ["preview", "in.jsonl"]]
)
def test_reading_imports_no_heavy_library(cli, arguments):
    cli("analyze in.jsonl --out run")
    command = [sys.executable, "-X", "importtime", "-m", "rg_local", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    names = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "pydantic" in names
    assert not names & {"torch", "transformers", "vllm", "networkx", "huggingface_hub", "httpx"}


def test_the_closing_report_is_written_again_only_if_it_would_change(cli, tmp_path):
    def written(command):
        cli(command)
        return (tmp_path / "run/report.html").stat().st_mtime_ns

    analyze = "analyze in.jsonl --out run"
    assert written(analyze) == written(analyze) != written("report run --tau-pos 0.9")
    for change in ("", " --include-truncated", " --tau-pos 0.8", " --model other"):
        assert written("status run") != written(analyze + change)


def test_telemetry_is_switched_off(cli, monkeypatch):
    switches = ("VLLM_NO_USAGE_STATS", "DO_NOT_TRACK", "HF_HUB_DISABLE_TELEMETRY")
    for switch in switches:
        monkeypatch.setenv(switch, "0")
    cli("analyze in.jsonl --out run")
    assert [os.environ[switch] for switch in switches] == ["1"] * 3


def test_preview(cli, engine):
    code, out, _ = cli("preview in.jsonl")
    assert code == 0
    assert all(
        part in out for part in ("JSONL", "reasoning <- reasoning", "1 with empty reasoning")
    )
    first, second = map(json.loads, cli("preview in.jsonl --json")[1].splitlines())
    assert first.items() >= {"id": "a", "question": "What?", "units": 21, "answer": None}.items()
    assert second.items() >= {"reasoning": "", "gold": None, "truncated": False}.items()


def test_standard_input_and_control_characters():
    row = json.dumps({"out": {"text": "\x1b[2Jhello"}, "id": "\x1b[31m"})
    command = [sys.executable, "-m", "rg_local", "preview", "-", "--field", "response=out.text"]
    out = subprocess.check_output(command, input=row, text=True)
    assert "hello" in out and "\x1b" not in out


def test_an_id_is_never_a_path(cli, tmp_path):
    write_rows(tmp_path / "in.jsonl", [planted() | {"id": "../../x"}])
    cli("analyze in.jsonl --out deep/run")
    assert json.loads(cli("export deep/run")[1])["id"] == "../../x"
    assert not list(tmp_path.rglob("x*"))
