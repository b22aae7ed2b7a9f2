"""Workbooks, encodings, names from paths, and a file of problems."""

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

import rg_local
from rg_local import RgLocalError
from rg_local.cli.main import main
from tests.support.paths import write_rows
from tests.support.reading import read

TAGGED = "<think>Ein Café.\n\nZwei.</think>A"


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_reads_like_the_same_rows_in_jsonl(tmp_path):
    rows = [
        {"id": 7, "response": TAGGED, "gold": 0.5, "correct": True},
        {"id": 8, "response": TAGGED},
    ]
    table = [["Results"], [], ["id", "Response", "gold", "correct"], [*rows[0].values()], []]
    table += [[8, TAGGED.replace("\n", "_x000D_\n")]]
    path = workbook(tmp_path / "m.xlsx", notes=[["Made on Monday"]], data=table)
    assert read(path)[:2] == read(write_rows(tmp_path / "m.jsonl", rows))[:2]


def test_sheets_and_full_cells_are_pointed_out(tmp_path):
    path = workbook(
        tmp_path / "m.xlsx", a=[["response"], ["x" * 32767]], b=[["response"], [TAGGED]]
    )
    assert "Excel's limit" in read(path)[2] and "--field model=sheet" in read(path)[2]
    traces, _, warnings = read(path, fields={"model": "sheet"})
    assert [trace.model for trace in traces] == ["a", "b"] and "several sheets" not in warnings
    path.write_bytes(path.read_bytes()[:-200])
    assert "cannot be read" in read(path)[1][0]


def test_the_named_encoding_wins_and_nothing_is_replaced_in_silence(tmp_path):
    column = pyarrow.table({"response": [TAGGED.encode("cp1252")]})
    pyarrow.parquet.write_table(column, path := tmp_path / "a.parquet")
    [trace], _, warnings = read(path, encoding="cp1252")
    assert (trace.units[0], warnings) == ("Ein Café.", "")
    assert "were replaced" in read(path)[2]
    [result] = rg_local.analyze(column.to_pylist(), judge="encoder", encoding="cp1252")
    assert result.units[0] == "Ein Café."

    (path := tmp_path / "b.txt").write_bytes("一开始".encode("utf-16-le"))
    assert read(path, encoding="utf-16-le")[0][0].reasoning == "一开始"


@pytest.mark.parametrize(
    ("saved", "named"), [("utf-8-sig", "UTF8"), ("utf-16", "utf-16-le"), ("utf-16-be", "utf-16")]
)
def test_a_named_encoding_minds_the_byte_order_mark(tmp_path, saved, named):
    (path := tmp_path / "a.txt").write_text("Café", saved)
    assert read(path, encoding=named)[0][0].reasoning == "Café"


def test_a_pattern_names_the_model_and_the_condition(tmp_path):
    for folder in ("plain/qwq", "hinted/r1"):
        (tmp_path / folder).mkdir(parents=True)
        write_rows(tmp_path / folder / "response.json", [{"response": TAGGED}])
    stray = write_rows(tmp_path / "plain/qwq/scores.json", [{"response": TAGGED}])
    pattern = "{condition}/{model}/resp*.json"
    traces, _, warnings = read(tmp_path, path_pattern=pattern)
    assert [(t.condition, t.model) for t in traces] == [("hinted", "r1"), ("plain", "qwq")]
    assert "does not match" in warnings
    with pytest.raises(RgLocalError, match="does not match"):
        read(stray, path_pattern=pattern)
    with pytest.raises(RgLocalError, match=r"needs \{model\}"):
        rg_local.analyze(tmp_path, judge="encoder", path_pattern="CONDITION/MODEL/response.json")


def test_problems_are_joined_on_by_id_and_a_correction_to_them_takes_effect(tmp_path):
    body = {"choices": [{"message": {"content": "<think>Add.</think>\\boxed{2}"}}]}
    rows = [{"custom_id": name, "response": {"status_code": 200, "body": body}} for name in "12"]
    path, problems = write_rows(tmp_path / "batch.jsonl", rows), tmp_path / "problems.csv"
    for gold, is_right in (("3", False), ("2", True)):
        problems.write_text(f"id,question,answer\n1,1+1?,{gold}\n")
        run = rg_local.analyze(path, tmp_path / "run", judge="encoder", problems=problems)
        assert [(r.question, r.correct) for r in run] == [("1+1?", is_right), ("", None)]
        assert "file of problems" in " ".join(run.cautions())
    own = write_rows(
        tmp_path / "own.jsonl", [{"id": 0, "question_id": 1, "response": "7", "answer": 7}]
    )
    assert read(own, problems=problems)[0][0].gold == "2"
    problems.write_text("id,question\n1,a\n1,b\n")
    with pytest.raises(RgLocalError, match="line 3: another problem has the id"):
        read(path, problems=problems)


def test_preview_takes_several_inputs_and_reports_on_each_file(tmp_path, capsys):
    for folder, row in (("a", {"response": TAGGED}), ("b", {"output": TAGGED})):
        (tmp_path / folder).mkdir()
        write_rows(tmp_path / folder / "traces.jsonl", [row])
    for inputs in ([tmp_path], [tmp_path / "a/traces.jsonl", tmp_path / "b"]):
        assert main(["preview", *map(str, inputs)]) == 0
        first, second = capsys.readouterr().out.split("\n\n")
        assert "model: a/traces" in first and "response <- response\n" in first
        assert "model: b/traces" in second and "response <- output\n" in second
