"""No call drops or doubles a trace, unless the user asked for that."""

import io
import json
import random
import shutil
from collections import Counter
from types import SimpleNamespace

import pandas
import pytest

import rg_local
from rg_local import RgLocalError
from rg_local.cli.main import main
from tests.api.test_extending import Chain
from tests.support.paths import fault, read_rows, write_rows

TWENTY = read_rows(fault("twenty.jsonl"))


@pytest.fixture
def call(tmp_path):
    def analyze(inputs, **settings):
        return rg_local.analyze(inputs, tmp_path / "run", judge=Chain(), progress=False, **settings)

    return analyze


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_frames_count_as_their_concatenation_does(call):
    empty = {"question": "q", "response": "", "gold": "2"}
    frames = [pandas.DataFrame([TWENTY[n], empty]) for n in (0, 2)]
    for inputs, name in ((frames, "list"), (pandas.concat(frames), "joined")):
        summary = call(inputs, name=name).summary()
        assert (summary.right, summary.wrong) == (2, 2)
    assert [len(call(frame, name="batches")) for frame in [*frames, *frames]] == [2, 4, 4, 4]
    assert len(call([frames[0], frames[0]], name="twice")) == 4


def test_a_subset_stops_the_call_before_anything_is_written(call, tmp_path):
    frame = pandas.DataFrame(TWENTY)
    call(frame)
    before = contents(tmp_path / "run")
    with pytest.raises(RgLocalError, match=r"1 of those 20 traces.*--replace.*--add"):
        call([frame.head(1).assign(gold="9"), pandas.DataFrame([{"response": "New."}])])
    assert contents(tmp_path / "run") == before
    assert len(call(frame.sample(frac=1, random_state=0))) == 20
    assert [len(call(frame.head(1), add=True)) for _ in range(2)] == [21, 21]
    assert len(call(frame.head(2), replace=True)) == 2


def test_another_model_condition_or_checkpoint_adds_traces(call):
    call(TWENTY, model="A")
    assert Counter(result.model for result in call(TWENTY, model="B")) == {"A": 20, "B": 20}
    assert len(call(TWENTY, model="B", condition="hint")) == 60
    for step, rows in ((100, TWENTY[:12]), (200, TWENTY[4:16])):
        run = call([row | {"checkpoint": step} for row in rows], name="training")
    assert Counter(result.metadata["checkpoint"] for result in run) == {100: 12, 200: 12}


def test_a_corrected_copy_needs_a_flag(tmp_path, capsys):
    def command(name, *flags):
        out = ["--out", str(tmp_path / "run"), "--judge", "encoder", "--no-report"]
        return main(["analyze", str(fault(name)), *out, *flags])

    assert [command("twenty.jsonl"), command("twenty-fixed.jsonl")] == [0, 2]
    assert "--replace" in capsys.readouterr().err
    for flags in (["--replace"], []):
        assert command("twenty-fixed.jsonl", *flags) == 0
        run = rg_local.open_run(tmp_path / "run")
        assert (len(run), run["p0"].gold, run.cautions()) == (20, "7", [])
    assert command("twenty.jsonl", "--add") == 0
    assert "20 traces have the same" in rg_local.open_run(tmp_path / "run").cautions()[0]


def test_a_part_of_a_deleted_file_does_not_replace_it(call, tmp_path):
    call(copy := shutil.copy(fault("twenty.jsonl"), tmp_path))
    (tmp_path / copy).unlink()
    with pytest.raises(RgLocalError, match="--replace"):
        call(fault("one-of-twenty.jsonl"))
    assert len(call(write_rows(tmp_path / "renamed.jsonl", TWENTY))) == 20


def test_a_path_that_is_reused_for_another_model(call, tmp_path):
    call(path := write_rows(tmp_path / "out.jsonl", TWENTY[:5]), model="A")
    write_rows(path, TWENTY[5:8])
    with pytest.raises(RgLocalError, match="another `model`"):
        call(path, model="B")
    assert [len(call(path, model="B", add=True)), len(call(path, model="B"))] == [8, 8]


def test_a_files_name_is_no_evidence_of_another_model(call):
    call(fault("twenty.jsonl"))
    with pytest.raises(RgLocalError, match="may be another version"):
        call([row | {"model": "r1"} for row in TWENTY])


def test_a_limit_neither_drops_nor_doubles(call, tmp_path):
    assert [len(call(TWENTY, limit=limit)) for limit in (3, 5, None, 2)] == [3, 5, 20, 20]
    call(path := write_rows(tmp_path / "a.jsonl", TWENTY), name="file")
    write_rows(path, [*TWENTY[::-1][:5], {"response": "New."}])
    with pytest.raises(RgLocalError, match="6 traces would take the place of 20"):
        call(path, name="file", limit=6)


def test_replacing_one_file_of_a_folder_keeps_the_others(call, tmp_path):
    (tmp_path / "d").mkdir()
    write_rows(tmp_path / "d/a.jsonl", TWENTY[:5])
    write_rows(tmp_path / "d/b.jsonl", TWENTY[5:])
    call(tmp_path / "d")
    assert len(call(TWENTY[:2], replace=True)) == 17


class Rule:
    """The rule of docs/run-folder.md, on inputs that are lists of (text, gold, model)."""

    def __init__(self):
        self.inputs = {}

    def call(self, path, rows, flag):
        """Apply one call, and return whether it went through."""
        inputs, name = dict(self.inputs), path or tuple(sorted(rows))
        before = inputs.pop(name, None)
        if before is None:
            for other, held in inputs.items():
                if sorted(held) == sorted(rows) and (flag != "add" or not isinstance(other, str)):
                    before = inputs.pop(other)
                    break
        elif before[0][2] != rows[0][2] and {r[0] for r in before} - {r[0] for r in rows}:
            if flag is None:
                return False
            if flag == "add":
                inputs[("kept", *before)], before = before, None
        new = {(text, model) for text, _, model in rows if text not in {r[0] for r in before or []}}
        overlapped = [k for k, held in inputs.items() if new & {(r[0], r[2]) for r in held}]
        if overlapped and flag is None:
            return False
        dropped = overlapped if flag == "replace" else []
        self.inputs = {k: held for k, held in inputs.items() if k not in dropped} | {name: rows}
        return True


@pytest.mark.parametrize("seed", range(12))
def test_random_calls_follow_the_rule(seed, tmp_path, monkeypatch):
    rng, rule, history = random.Random(seed), Rule(), [[(0, "1"), (1, "1")]]
    with rg_local.load_judge(Chain()) as judge:
        for _ in range(14):
            chosen = list(rng.choice(history))
            change = rng.choice(["same", "edit", "subset", "shuffle", "other", "other"])
            if change == "edit":
                chosen[0] = chosen[0][0], "2"
            elif change == "other":
                chosen = [(text, "1") for text in rng.sample(range(14), 3)]
            elif change != "same":
                chosen = rng.sample(chosen, len(chosen) if change == "shuffle" else 1)
            history.append(chosen)
            model, flag = rng.choice("AAB"), rng.choice([None, None, None, "add", "replace"])
            rows = [{"response": f"<think>Take {t}.</think>1", "gold": g} for t, g in chosen]
            form = rng.choice(["a.jsonl", "b.jsonl", "c.jsonl", "frame", "list", "pipe"])
            given = {"frame": pandas.DataFrame(rows), "list": rows, "pipe": "-"}.get(form)
            piped = io.BytesIO("\n".join(map(json.dumps, rows)).encode())
            monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=piped))
            path = form if given is None else None
            given = write_rows(tmp_path / form, rows) if path else given
            settings = {"judge": judge, "model": model} | ({flag: True} if flag else {})

            if rule.call(path, [(*pair, model) for pair in chosen], flag):
                rg_local.analyze(given, tmp_path / "run", progress=False, **settings)
            else:
                with pytest.raises(RgLocalError, match="Nothing was changed"):
                    rg_local.analyze(given, tmp_path / "run", progress=False, **settings)
            run = rg_local.open_run(tmp_path / "run")
            held = Counter((int(r.reasoning[5:-1]), r.gold, r.model) for r in run)
            assert held == Counter(row for rows in rule.inputs.values() for row in rows)
