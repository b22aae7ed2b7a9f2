import json
import shutil

import pytest

from rg_local.cli.main import main
from rg_local.results.status import seconds_left
from rg_local.util.errors import RgLocalError, TraceError
from tests.support.paths import ROOT
from tests.support.scripted import kind_of, planted


def counts(folder, capsys):
    capsys.readouterr()
    assert main(["status", str(folder), "--json"]) == 0
    stages = json.loads(capsys.readouterr().out)["stages"]
    return {s["stage"]: (s["done"], s["failed"], s["remaining"]) for s in stages}


def test_each_stage_has_its_counts_and_reasons(engine, analyze, tmp_path, capsys):
    async def fail(requests):
        prompt, kind = requests[0].prompt, kind_of(requests[0].regex)
        if " t4 " in prompt:
            raise RgLocalError("dead")
        if (" t1 " in prompt and kind == "starts") or (" t2 " in prompt and kind == "edges"):
            raise TraceError(f"no {kind} \x1b[2J")
        if kind == "verdict":
            raise TraceError("no verdict")

    engine.intercept = fail
    rows = [planted(f"t{i}") for i in range(6)] + [{"reasoning": ""}, {"broken": 1}]
    rows[0] |= {"gold": "blue whale", "response": "The answer is the largest mammal."}
    with pytest.raises(RgLocalError):
        analyze(rows, in_flight=1)
    assert counts(tmp_path / "run", capsys) == {
        **dict.fromkeys(("behaviours", "answers", "wording"), (6, 0, 0)),
        "read": (7, 1, 0),
        "grade": (0, 1, 0),
        "steps": (3, 1, 2),
        "edges": (2, 1, 2),
        "roles": (3, 0, 2),
    }
    main(["status", str(tmp_path / "run")])
    shown = capsys.readouterr().out
    assert "Failed in steps:\n        1  no starts ?[2J" in shown
    assert "no verdict" in shown and "line 8" in shown and "1 traces have no reasoning" in shown

    engine.intercept = None
    analyze(rows)
    assert counts(tmp_path / "run", capsys)["edges"] == (6, 0, 0)


def test_shards_that_have_not_run_count_as_remaining(engine, analyze, tmp_path, capsys):
    done = len(analyze([planted(f"t{i}") for i in range(8)], shard=(0, 2)))
    assert 0 < done < 8
    assert set(counts(tmp_path / "run", capsys).values()) == {(done, 0, 8 - done)}


@pytest.mark.parametrize("fixture", ["format-1", "format-1-study"])
def test_released_folders_have_a_status(fixture, tmp_path, capsys):
    folder = shutil.copytree(ROOT / "tests/fixtures" / fixture / "run", tmp_path / "run")
    assert counts(folder, capsys)["edges"][0] > 0


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([0, 10, 20, 30], 1000),
        ([0, 0, 10, 10, 20, 20], 500),  # Two shards
        ([0, 1, 2, 90_000, 90_010], 1000),  # A night in the queue
        ([*range(0, 7200, 100), *range(7200, 10_801, 10)], 1000),  # More shards began
        ([5, 5], None),
        ([], None),
    ],
)
def test_the_time_left_follows_the_latest_pace(times, expected):
    assert seconds_left(times, 100) == expected
