import contextlib
import csv
import gzip
import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rg_local import RgLocalError
from rg_local.readers.fields import KNOWN_NAMES
from rg_local.readers.files import json_rows
from rg_local.readers.rows import MAX_ROW
from rg_local.traces.record import Trace
from rg_local.util.errors import TraceError
from tests.readers.test_layouts import inspect_sample
from tests.support.paths import real_data, write_rows
from tests.support.reading import convert, read

ROWS = [
    {"id": "a", "response": '<think>É, "x"; y\n\n数\tz</think>4', "gold": "4", "correct": True},
    {
        "id": "b",
        "response": "<think>" + "long " * 40_000 + "\n\nend",
        "gold": "5",
        "correct": False,
    },
]
reusing_a_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def jsonl(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def table(rows, delimiter=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def clean(rows):
    return [trace for row in rows for trace in convert(row)[0]]


FORMS = {
    "jsonl": jsonl,
    "blank-lines.jsonl": lambda rows: "\n  \n" + jsonl(rows).replace("}\n", "}\n\n"),
    "array.json": json.dumps,
    "indented.json": lambda rows: json.dumps(rows, indent=2),
    "objects.jsonl": lambda rows: "\n".join(json.dumps(row, indent=1) for row in rows),
    "wrapped.json": lambda rows: json.dumps({"note": 1, "data": rows}),
    "csv": table,
    "semicolons.csv": lambda rows: table(rows, ";"),
    "titled.csv": lambda rows: "Model;;;\nrun of May;;;\n\n" + table(rows, ";") + ";;;\n\n",
    "upper.csv": lambda rows: table([{k.upper(): v for k, v in row.items()} for row in rows]),
    "tsv": lambda rows: table(rows, "\t"),
    "excel-unicode.txt": lambda rows: table(rows, "\t"),
    "unknown": jsonl,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("encoding", "line_end", "pack"),
    [
        ("utf-8", "\n", bytes),
        ("utf-8-sig", "\r\n", bytes),
        ("utf-16", "\r\n", bytes),
        ("utf-16-be", "\r", gzip.compress),
    ],
)
def test_every_way_of_saving_gives_the_same_traces(tmp_path, form, encoding, line_end, pack):
    path = tmp_path / f"in.{form}"
    path.write_bytes(pack(FORMS[form](ROWS).replace("\n", line_end).encode(encoding)))
    assert read(path, model="file")[:2] == (clean(ROWS), [])


TEXT = st.text(st.sampled_from('ab é数\n",;\t\\{}[]\u2028'), max_size=30).map("x{}x".format)


@reusing_a_folder
@given(
    st.lists(st.fixed_dictionaries({"question": TEXT, "response": TEXT}), min_size=1, max_size=5),
    st.sampled_from(sorted(FORMS)),
    st.integers(1, 200),
)
def test_any_text_survives_any_form(tmp_path, monkeypatch, rows, form, chunk):
    monkeypatch.setattr(json_rows, "CHUNK", chunk)
    path = tmp_path / f"in.{form}"
    path.write_text(FORMS[form](rows))
    assert read(path, model="file")[:2] == (clean(rows), [])


@reusing_a_folder
@given(st.data(), st.integers(1, 200))
def test_a_line_cut_anywhere_costs_that_row_alone(tmp_path, monkeypatch, data, chunk):
    monkeypatch.setattr(json_rows, "CHUNK", chunk)
    lines = jsonl({"id": i, "response": "a\nb", "more": [{"n": 1}]} for i in range(4)).splitlines()
    victim = data.draw(st.integers(0, 3))
    lines[victim] = lines[victim][: data.draw(st.integers(1, len(lines[victim]) - 1))]
    (tmp_path / "in.jsonl").write_text("\n".join(lines) + "\n")
    traces, [broken], _ = read(tmp_path / "in.jsonl")
    assert [trace.id for trace in traces] == [str(i) for i in range(4) if i != victim]
    assert f"in.jsonl, line {victim + 1}: not valid JSON" in broken


@reusing_a_folder
@given(st.sampled_from(sorted(FORMS)), st.integers(0, 200), st.binary(max_size=8), st.booleans())
def test_damaged_bytes_never_crash_the_reader(tmp_path, form, at, noise, packed):
    data = FORMS[form]([ROWS[0]] * 2).encode()
    data = gzip.compress(data, mtime=0) if packed else data
    (tmp_path / f"in.{form}").write_bytes(data[:at] + noise + data[at + 3 :])
    traces, broken, _ = read(tmp_path / f"in.{form}")
    assert traces or broken


NAMES = sorted(KNOWN_NAMES | {"choices", "message", "role", "content", "type", "doc", "resps"})
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1.5, float("nan"), "", "user", "assistant", "[0]", "\ud83d"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES), inner),
    max_leaves=6,
)


@settings(max_examples=400)
@given(
    st.sampled_from([{}, {"response": "R"}, inspect_sample(), {"doc": {}, "resps": [["R"]]}]),
    st.dictionaries(st.sampled_from([*NAMES, "scores", "error"]), VALUES, max_size=4),
)
def test_any_row_is_a_storable_trace_or_an_explained_error(base, row):
    with contextlib.suppress(TraceError, RgLocalError):
        for trace in convert(base | row)[0]:
            assert Trace.model_validate_json(trace.model_dump_json()) == trace


def test_a_broken_item_of_an_indented_array_costs_that_item_alone(tmp_path):
    text = json.dumps([{"response": t, "m": {"k": {}}} for t in "abc"], indent=2)
    (tmp_path / "in.json").write_text(text.replace('"b"', "b"))
    traces, [broken], _ = read(tmp_path / "in.json")
    assert ([trace.reasoning for trace in traces], "line 8" in broken) == (["a", "c"], True)


def test_an_array_that_was_cut_short_is_reported(tmp_path):
    (tmp_path / "in.json").write_text('[{"response": "a"},')
    traces, [broken], _ = read(tmp_path / "in.json")
    assert (len(traces), "cut short" in broken) == (1, True)


def test_broken_table_rows(tmp_path):
    (tmp_path / "in.csv").write_text('id,response\n1,"a\n\nb"\n2,x,y\n3\n4,ok\n5,"never closed\n')
    traces, broken, _ = read(tmp_path / "in.csv")
    assert [trace.id for trace in traces] == ["1", "4"]
    assert [message.split(", ")[1][:6] for message in broken] == ["line 5", "line 6", "line 8"]


def test_doubtful_table_rows_are_pointed_out(tmp_path):
    (tmp_path / "in.csv").write_text("id;response;gold\n1;cafe\u0301;12.000\nTotal;;5\n")
    traces, _, warnings = read(tmp_path / "in.csv")
    assert traces[0].reasoning == "caf\xe9"
    assert len(traces) == 1 and "the English way" in warnings and "row of totals" in warnings


def test_lists_in_cells(tmp_path):
    rows = [{"generations": ["a\n\nb", "c\n\nd"], "correct": [True, False], "step_starts": [0, 1]}]
    (tmp_path / "in.csv").write_text(table(rows))
    assert read(tmp_path / "in.csv", model="file")[0] == clean(rows)


def test_a_legacy_encoding_is_named_and_never_guessed(tmp_path):
    (tmp_path / "in.csv").write_bytes("id,response\n1,café\n2,tea\n".encode("cp1252"))
    [tea], [broken], _ = read(tmp_path / "in.csv")
    assert (tea.id, "line 2" in broken, "--encoding cp1252" in broken) == ("2", True, True)
    assert read(tmp_path / "in.csv", encoding="cp1252")[0][0].reasoning == "café"


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (lambda: '"' + "x" * MAX_ROW + '"', "larger than"),
        (lambda: "[" * 70 + "]" * 70, "nested more"),
        (lambda: "[" * 100_000, "nested more"),
        (lambda: "9" * 5000, "too many digits"),
    ],
)
def test_rows_past_the_limits_are_refused_and_the_next_is_read(tmp_path, value, message):
    (tmp_path / "in.jsonl").write_text(f'{{"response": "a", "x": {value()}}}\n{{"response": "b"}}')
    [trace], [broken], _ = read(tmp_path / "in.jsonl")
    assert (trace.reasoning, message in broken) == ("b", True)


def test_parquet(tmp_path):
    import pyarrow
    import pyarrow.parquet

    path = tmp_path / "file-00000-of-00002.parquet"
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), path)
    assert read(path)[:2] == (clean(ROWS), [])
    columns = {"response": [b"a\n\nb"], "gold": pyarrow.array([0.1], "float32")}
    pyarrow.parquet.write_table(pyarrow.table(columns), path)
    assert [(t.units, t.gold) for t in read(path)[0]] == [(["a", "b"], "0.1")]
    path.write_bytes(path.read_bytes()[:-9])
    assert "damaged" in read(path)[1][0]


def test_datasets_saved_and_by_name(tmp_path):
    import datasets

    splits = {name: datasets.Dataset.from_list([row]) for name, row in zip("xy", ROWS, strict=True)}
    datasets.DatasetDict(splits).save_to_disk(tmp_path / "file")
    with pytest.raises(RgLocalError, match="splits x, y"):
        read(tmp_path / "file")
    assert read(tmp_path / "file", split="y")[0] == clean(ROWS[1:])

    # A folder laid out like a hub repository goes through the same loader as a name.
    (tmp_path / "repository").mkdir()
    write_rows(tmp_path / "repository/train.jsonl", ROWS)
    assert read(f"hf:{tmp_path}/repository", model="file")[0] == clean(ROWS)
    with pytest.raises(RgLocalError, match="write hf:some-lab/traces"):
        read("some-lab/traces")


def test_inspect_logs_as_json_and_as_a_zstd_archive(tmp_path):
    from backports.zstd import zipfile

    header = {"version": 2, "status": "success", "eval": {"model": "vllm/m"}}
    samples = [inspect_sample(id=number, score=float("nan")) for number in (2, 10)]
    (tmp_path / "log.json").write_text(json.dumps(header | {"samples": samples, "more": 1}))
    with zipfile.ZipFile(tmp_path / "log.eval", "w", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("header.json", json.dumps(header))
        for sample in reversed(samples):
            archive.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))
    traces, broken, _ = read(tmp_path / "log.eval")
    assert [(t.id, t.model, t.reasoning) for t in traces] == [
        (n, "vllm/m", "R") for n in ("2", "10")
    ]
    assert read(tmp_path / "log.json")[:2] == (traces, broken)


@pytest.mark.parametrize(
    "text",
    ["<think>So:\n\n| Input | Output |\n| 1 | 2 |\n</think>2", '{"a": 1} is the input.\n\nSo 1.'],
)
def test_a_text_file_is_one_trace_whatever_it_draws(tmp_path, text):
    (tmp_path / "trace.txt").write_text(text)
    [trace], broken, _ = read(tmp_path / "trace.txt")
    assert (len(trace.units), broken) == (2, [])


def test_a_folder(tmp_path):
    for name in ("llama", "qwen", ".git"):
        (tmp_path / name).mkdir()
        write_rows(tmp_path / name / "out.jsonl", ROWS[:1])
    (tmp_path / "qwen/p7.txt").write_text("[THINK]Well, so, A[/THINK]B")
    (tmp_path / "qwen/loop").symlink_to(tmp_path)
    (tmp_path / "README.md").write_text("About these files")
    traces, broken, warnings = read(tmp_path)
    assert [(t.id, t.model) for t in traces] == [
        ("a", "llama/out"),
        ("a", "qwen/out"),
        ("qwen/p7", "qwen"),
    ]
    assert (broken, "README.md" in warnings) == ([], True)


@pytest.mark.parametrize(
    ("name", "count", "truncated"),
    [
        ("traces/aime-deepseek-r1.jsonl", 30, [f"aime2024-{n}" for n in (7, 17, 18, 20)]),
        ("traces/gsm8k-qwq.json", 582, []),
        ("traces/gsm8k-r1-distill-qwen-32b.json", 582, []),
        ("traces/math-right-and-wrong.jsonl", 40, []),
        ("formats/inspect.eval", 1, []),
        ("formats/inspect.json", 1, []),
        ("formats/lm-eval-samples.jsonl", 10, []),
    ],
)
def test_real_files_read_with_no_flags(name, count, truncated):
    traces, broken, _ = read(real_data(name))
    assert (len(traces), broken) == (count, [])
    assert all(trace.question and trace.units and trace.gold for trace in traces)
    assert [trace.id for trace in traces if trace.truncated] == truncated
