"""`analyze --dry-run` against what the run then does."""

import json
import re
from datetime import datetime, timedelta

import pytest

from rg_local.cli.main import main
from tests.support.paths import write_rows
from tests.support.scripted import SCRIPTED, planted

ROWS = [planted(f"t{i}", sizes=[5] * 5, words=40) for i in range(10)]


@pytest.fixture
def dry_run(engine, tmp_path, encoder_folder, capsys):
    def run(*flags, rows=ROWS):
        path = write_rows(tmp_path / "planned.jsonl", rows)
        flags = ["--judge", SCRIPTED, "--encoder", encoder_folder, *map(str, flags)]
        code = main(["analyze", str(path), "--dry-run", *flags])
        captured = capsys.readouterr()
        assert not engine.starts or "--pilot" in flags
        return captured.err if code else captured.out

    return run


def numbers(pattern, text):
    return [float(number.replace(",", "")) for number in re.search(pattern, text).groups()]


def test_the_estimate_holds_the_real_requests_and_one_reading(dry_run, analyze, engine):
    text = dry_run("--rates", 1, 1)
    requests = numbers(r"about (\S+) to (\S+) requests", text)
    computed = numbers(r"computes (\S+) to (\S+) prompt", text)
    generated = numbers(r"generates (\S+) to ([\d,]+)", text)
    hours = numbers(r"takes (\S+) to (\S+) hours", text)
    assert hours[1] == pytest.approx((computed[1] + generated[1]) / 3600, rel=0.1)
    assert requests == [analyze(ROWS).summary().usage.requests, 10 * (8 + 5 + 16 + 1)]
    one_reading = sum(len(row["reasoning"]) for row in ROWS) / 4
    assert one_reading < computed[0] < 2 * one_reading


def test_direct_edges_cost_a_request_for_each_pair(dry_run):
    assert f"about {10 * (8 + 5 + 10 + 1)} requests" in dry_run("--edge-method", "direct")


def test_hours_from_a_pilot(dry_run, analyze, tmp_path):
    analyze(ROWS[:5])
    assert "too little judging" in dry_run("--pilot", tmp_path / "run")
    [path] = tmp_path.glob("run/launches/*")
    launch = json.loads(path.read_text())
    earlier = datetime.fromisoformat(launch["started"]) - timedelta(hours=2)
    path.write_text(json.dumps(launch | {"started": earlier.isoformat()}))
    assert "takes 4 hours" in dry_run("--pilot", tmp_path / "run")
    assert "takes 4 hours" in dry_run("--pilot", tmp_path / "run", "--judge", "encoder")


def test_bad_input_is_named(dry_run):
    assert "above 0" in dry_run("--rates", 0, 10)
    assert "No row has any reasoning" in dry_run(rows=[{"reasoning": ""}])
