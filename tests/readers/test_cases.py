"""Small model-written inputs in the shapes of public files, each with its right values."""

import gzip
import json
import shutil

import pytest

import rg_local
from tests.support.paths import ROOT, read_rows
from tests.support.reading import read

FOLDER = ROOT / "tests/fixtures/cases"
CASES = {case["file"]: case for case in read_rows(FOLDER / "expected.jsonl")}
GRADED = {"correct", "counted_correct"}


@pytest.mark.parametrize("name", CASES)
def test_a_case_reads_rightly_or_says_why_not(name):
    expected = dict(CASES[name]["expect"])
    traces, broken, warnings = read(FOLDER / name)
    assert len(traces) == expected.pop("traces")
    if not traces:
        assert "git lfs pull" in broken[0]
    elif name == "byte-level-pieces.jsonl":
        assert "never decoded" in warnings
    else:
        found = dict(traces[0]) | {"units": len(traces[0].units)}
        if GRADED & expected.keys():
            result, *_ = rg_local.analyze(FOLDER / name, judge="encoder", progress=False)
            found |= {key: getattr(result, key) for key in GRADED}
        assert {key: found[key] for key in expected} == expected


def as_windows_saves_it(text):
    return ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le")


def indented_with_sorted_keys(text):
    rows = [json.loads(text)] if text.count("\n{") == 0 else map(json.loads, text.splitlines())
    return "\n".join(json.dumps(row, indent=2, sort_keys=True) for row in rows).encode()


@pytest.mark.parametrize(
    "saved", [as_windows_saves_it, indented_with_sorted_keys, lambda t: gzip.compress(t.encode())]
)
def test_cases_that_were_saved_again_read_like_the_originals(saved, tmp_path):
    for name in CASES:
        if name.endswith(".parquet"):
            shutil.copy(FOLDER / name, tmp_path)
        else:
            (tmp_path / name).write_bytes(saved((FOLDER / name).read_text("utf-8")))
        assert read(tmp_path / name)[0] == read(FOLDER / name)[0], name
