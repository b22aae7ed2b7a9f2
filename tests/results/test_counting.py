"""Each attempt counts once, whichever way its file is given, and a damaged run can be mended."""

import json
import shutil

import pytest

import rg_local
from rg_local import RgLocalError
from rg_local.cli.main import main
from rg_local.results.status import status
from tests.support.paths import write_rows


def row(name, correct=True, **fields):
    return {
        "response": f"<think>Take {name}.\n\nAdd it.</think>\\boxed{{2}}",
        "correct": correct,
    } | fields


@pytest.fixture
def save(tmp_path):
    def write(name, *rows):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        return write_rows(tmp_path / name, rows)

    return write


@pytest.fixture
def add(tmp_path):
    def analyze(*inputs, **settings):
        return rg_local.analyze(
            inputs, tmp_path / "run", judge="encoder", progress=False, **settings
        )

    return analyze


def test_two_files_of_one_name_are_two_models(save, add):
    qwq, r1 = save("qwq/traces.jsonl", row("a")), save("r1/traces.jsonl", row("b", False))
    assert [result.model for result in add(qwq)] == ["traces"]
    assert [result.model for result in add(r1)] == ["traces", "r1/traces"]
    for inputs in ((qwq, r1), (qwq,)):
        assert [result.model for result in add(*inputs)] == ["qwq/traces", "r1/traces"]
    assert {result.model for result in add(qwq, r1, model="one")} == {"one"}


def test_equal_rows_in_different_files_are_different_attempts(save, add, tmp_path):
    empty = {"response": "", "correct": False, "model": "m"}
    files = [save(f"seeds/{seed}.jsonl", row(seed, model="m"), empty) for seed in range(3)]
    for inputs in (files, files[:1], [tmp_path / "seeds"], files):
        run = add(*inputs)
        assert (len({result.id for result in run}), run.summary().right, run.summary().wrong) == (
            6,
            3,
            3,
        )
        assert status(run.folder, None).stages[0].done == 6


def test_a_copy_of_an_input_counts_once(save, add):
    original, copy = (
        save(f"{place}/traces.jsonl", row("a"), row("b")) for place in ("home", "scratch")
    )
    assert [len(add(given)) for given in (original, copy, original, copy)] == [2] * 4


def test_a_file_counts_once_by_itself_and_in_its_folder(save, add, tmp_path):
    save("d/a.jsonl", *map(row, range(200)))
    save("d/sub/b.jsonl", row("b", False))
    assert add(tmp_path / "d").summary().wrong == 1
    corrected = save("d/sub/b.jsonl", row("b"))
    for inputs in ([corrected], [tmp_path / "d"], [corrected.parent], [tmp_path / "d", corrected]):
        summary = add(*inputs).summary()
        assert (summary.right, summary.wrong) == (201, 0)
        assert {result.model for result in rg_local.open_run(tmp_path / "run")} == {"a", "sub/b"}


def test_folders_of_text_files_with_one_name_are_two_models(add, tmp_path):
    for model in "xy":
        (tmp_path / "d" / model / "out").mkdir(parents=True)
        (tmp_path / "d" / model / "out/1.txt").write_text(row(model)["response"])
    for name, inputs in (("apart", ["d/x/out", "d/y/out"]), ("whole", ["d"])):
        run = add(*(tmp_path / given for given in inputs), name=name)
        assert [result.model for result in run] == ["x/out", "y/out"]


def test_a_right_answer_that_loops_is_wrong_in_the_summary_and_the_statistics(save, add):
    looping = row("a", gold="2")
    looping["response"] += " So it is two." * 50
    run = add(save("a.jsonl", looping, row("b")))
    assert (run.summary().right, run.summary().wrong) == (1, 1)
    assert run.summary().right_but_unfinished == 1
    assert "marked or graded correct, but count as wrong" in str(run.summary())
    assert rg_local.stats(run).table[0].accuracy.value == 0.5


def test_other_fields_of_an_untouched_file_raise_no_alarm(save, add, caplog):
    path = save("a.jsonl", row("a", step=1, difficulty="hard"))
    add(path, fields={"condition": "step"})
    assert [result.condition for result in add(path, fields={"condition": "difficulty"})] == [
        "hard"
    ]
    assert "has changed" not in caplog.text
    add(save("a.jsonl", row("b")))
    assert "has changed: 1 of its earlier traces" in caplog.text


def test_signs_of_misreading_stay_with_the_run(save, add):
    path = save("a.jsonl", {"response": "42", "gold": "42"})
    for _ in range(2):
        assert "a word or two" in " ".join(rg_local.stats(add(path)).cautions)


def test_an_answer_is_extracted_with_no_gold_and_beside_the_files_own_verdict(save, add, tmp_path):
    run = add(save("a.jsonl", row("a", None), row("b", gold="2")))
    assert [result.to_dict()["extracted_answer"] for result in run] == ["2", "2"]
    hidden = rg_local.export(run, tmp_path / "out.jsonl", text=False).read_text().splitlines()
    assert [json.loads(line)["extracted_answer"] for line in hidden] == [None, None]


def test_an_export_warns_of_missing_grades(save, add, tmp_path, caplog):
    add(save("a.jsonl", row("a", None, gold="2")))
    shutil.rmtree(tmp_path / "run/grades")
    rg_local.export(tmp_path / "run")
    assert "1 answers are not graded yet" in caplog.text


def test_a_macs_hidden_files_are_passed_over(save, add, tmp_path, caplog):
    path = save("a.jsonl", row("a"))
    before = [result.to_dict() for result in add(path)]
    for file in list((tmp_path / "run").rglob("*.json*")):
        file.with_name(f"._{file.name}").write_bytes(b"\x00\x05\x16\x07\n")
    assert [result.to_dict() for result in add(path)] == before
    assert "damaged" not in caplog.text


@pytest.mark.parametrize("folder", ["inputs", "analyses", "launches"])
def test_an_emptied_record_is_rebuilt_or_the_message_says_what_to_delete(
    save, add, tmp_path, folder
):
    path = save("a.jsonl", row("a"))
    before = [result.to_dict() for result in add(path)]
    for file in (files := list((tmp_path / "run" / folder).iterdir())):
        file.write_text("")
    with pytest.raises(
        RgLocalError, match="delete this" if folder == "launches" else "rebuilds this"
    ):
        rg_local.open_run(tmp_path / "run")
    if folder == "launches":
        files[0].unlink()
    assert [result.to_dict() for result in add(path)] == before


@pytest.mark.parametrize(
    "url", ["http://me:SECRET@127.0.0.1:8000/v1", "http://127.0.0.1:8000/v1?key=SECRET"]
)
def test_a_secret_in_a_url_is_refused_before_anything_is_written(save, tmp_path, capsys, url):
    path, out = str(save("a.jsonl", row("a"))), str(tmp_path / "run")
    for command in (
        ["submit", "analyze", path],
        ["submit", "study", "tiny"],
        ["study", "tiny", "--dry-run"],
    ):
        assert main([*command, "--out", out, "--judge", url]) == 2
        said = "".join(capsys.readouterr())
        assert "VLLM_API_KEY" in said and "SECRET" not in said
    assert not (tmp_path / "run").exists()


def test_a_dry_run_refuses_the_judge_that_the_study_would(capsys):
    assert main(["study", "paper", "--dry-run", "--judge", "encoder"]) == 2
    assert "needs an LLM judge" in capsys.readouterr().err
