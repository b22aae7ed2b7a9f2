"""Secrets and questions stay out of what we write, and inputs are never written over."""

import base64
import gzip
import re
import shutil

import pytest

import rg_local
from rg_local import RgLocalError
from rg_local.util.secrets import without_secrets
from tests.api.test_extending import Chain
from tests.support.paths import fault, read_rows, write_rows

ROWS = read_rows(fault("twenty.jsonl"))[:3]


def everything_in(folder):
    """The names and the text of all files, with what a report holds in packed form."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    text = "\n".join(f"{path.name}\n{path.read_text(errors='replace')}" for path in files)
    packed = (gzip.decompress(base64.b64decode(one)) for one in re.findall(r"H4sI[\w+/=]+", text))
    return text + "".join(one.decode() for one in packed)


def test_no_secret_reaches_a_run_a_report_or_an_export(tmp_path):
    secrets = {
        "api_key": "CANARY1",
        "request": {"headers": {"Authorization": "Bearer CANARY2", "x-api-key": "CANARY3"}},
        "url": "https://me:CANARY4@localhost/v1?key=CANARY5",
        "cell": '{"hfToken": "CANARY6"}',
        "OPENROUTER_KEY": "CANARY11",
        "argv": ["--api-key", "CANARY12", "serve --api-key CANARY13"],
        "eos_token": "KEPT",
    }
    failed = {"question": "q", "response": None, "error": "Bad key sk-CANARY7CANARY7CANARY7"}
    judge = Chain()
    judge.settings |= {"api_key": "CANARY8", "client": {"password": "CANARY9"}}
    rows = [*(row | secrets for row in ROWS), failed, {"token": "CANARY10"}]
    run = rg_local.analyze(rows, tmp_path / "run", judge=judge, progress=False)
    rg_local.report(run)
    rg_local.export(run, format="csv")
    rg_local.select(run, tmp_path / "kept.jsonl", by="tokens")
    written = everything_in(tmp_path)
    assert "CANARY" not in written and "KEPT" in written


def test_what_only_looks_like_a_secret_stays():
    values = {"answer_key": "B", "max_tokens": 9, "logprobs": [{"token": "a", "logprob": -1}]}
    values |= {"code": "password = input()", "cookies": 12}
    assert without_secrets(values) == values
    row = {"response": '<think>Set api_key = "example".</think>Done.'}
    [result] = rg_local.analyze([row], judge=Chain(), progress=False)
    assert result.reasoning == 'Set api_key = "example".'


@pytest.mark.parametrize(
    ("given", "fields"),
    [
        (fault("keyed-by-question.json"), {}),
        ([row | {"id": f"Is CANARYq {row['id']}?"} for row in ROWS], {}),
        (
            [ROWS[0] | {"question": "Add CANARYq"}],
            {"problem_id": "question", "question": "question"},
        ),
        ([ROWS[0] | {"id": "x/the-sum-of-CANARYq", "question": "Find the sum of CANARYq."}], {}),
    ],
)
def test_no_question_passes_as_an_id(given, fields, tmp_path):
    run = rg_local.analyze(given, judge=Chain(), progress=False, fields=fields)
    rg_local.report(run, tmp_path / "report.html", text=False)
    for name, format in (("a.jsonl", None), ("a.csv", None), ("graphs", "graphml")):
        rg_local.export(run, tmp_path / name, format=format, text=False)
    rg_local.export(run, tmp_path / "steps.csv", table="steps", text=False)
    assert "canaryq" not in everything_in(tmp_path).lower()
    ids = [row["id"] for row in read_rows(tmp_path / "a.jsonl")]
    assert len(set(ids)) == len(run) and all(i in (tmp_path / "a.csv").read_text() for i in ids)


@pytest.mark.parametrize(
    "write", [rg_local.export, rg_local.report, lambda *given: rg_local.select(*given, by="tokens")]
)
def test_no_command_overwrites_an_input_or_a_record(write, tmp_path):
    (tmp_path / "d").mkdir()
    inputs = [shutil.copy(fault("aime.jsonl"), tmp_path), tmp_path / "d"]
    in_folder = write_rows(tmp_path / "d/b.jsonl", [{"id": 1, "response": "So."}])
    problems = write_rows(tmp_path / "p.jsonl", [{"id": 1, "question": "Why?"}])
    run = rg_local.analyze(inputs, tmp_path / "run", judge=Chain(), problems=problems)
    (link := tmp_path / "link.jsonl").symlink_to(inputs[0])
    for path in (
        tmp_path / "aime.jsonl",
        in_folder,
        problems,
        link,
        *tmp_path.glob("run/traces/*"),
    ):
        before = path.read_bytes()
        with pytest.raises(RgLocalError, match="another --out"):
            write(run, path)
        assert path.read_bytes() == before
