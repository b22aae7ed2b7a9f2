import errno
import json

import pytest

from rg_local import RgLocalError
from rg_local.store.journal import Journal
from rg_local.store.records import Failure
from tests.support.scripted import planted


def journal(folder, writer="reader"):
    return Journal(folder, Failure, writer, index_of=lambda record: (len(record.reason),))


def note(key, reason="why"):
    return Failure(key=key, reason=reason)


def test_a_record_cut_at_any_byte_is_whole_or_absent(tmp_path, caplog):
    tricky = note("b", '","brief":["x",1,2],"crc":"00000000"}\n')
    journal(tmp_path, "w").add([note("a"), tricky])
    whole = (tmp_path / "w.jsonl").read_bytes()
    for end in range(whole.index(b"\n") + 1, len(whole) + 1):
        (tmp_path / "w.jsonl").write_bytes(whole[:end])
        found = journal(tmp_path)
        assert found.get("a") == note("a")
        assert found.get("b") == (tricky if end >= len(whole) - 1 else None)
    assert found.index_fields("b") == (len(tricky.reason),)
    assert not caplog.text


def test_a_record_that_fails_its_checksum_is_left_out(tmp_path, caplog):
    journal(tmp_path, "w").add([note("a"), note("b", "other")])
    path = tmp_path / "w.jsonl"
    path.write_text(path.read_text().replace("why", "who"))
    assert [record.key for record in journal(tmp_path).history()] == ["b"]
    assert "Line 1" in caplog.text


def test_nothing_is_appended_to_a_line_that_a_full_disk_cut(tmp_path, monkeypatch):
    writer = journal(tmp_path, "w")

    def full(descriptor):
        path = tmp_path / "w.jsonl"
        path.write_bytes(path.read_bytes()[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(RgLocalError):
        patch.setattr("os.fsync", full)
        writer.add([note("a")])
    assert "a" not in writer
    writer.add([note("b")])
    assert [record.key for record in journal(tmp_path).history()] == ["b"]


@pytest.mark.parametrize("hard_links", [True, False])
def test_an_agreed_record_outlasts_an_older_writers(tmp_path, monkeypatch, hard_links):
    def refuse(source, target):
        raise PermissionError

    if not hard_links:
        monkeypatch.setattr("os.link", refuse)
    older, newer = journal(tmp_path, "1"), journal(tmp_path, "2")
    newer.add([note("a", "quick")])
    assert newer.get_agreed("a").reason == "quick"
    older.add([note("a", "slow")])
    assert journal(tmp_path).get("a").reason == "slow"
    assert older.get_agreed("a").reason == journal(tmp_path).get_agreed("a").reason == "quick"
    assert older.get_agreed("b") is None


def test_a_finished_graph_outranks_an_older_writers_unfinished_steps(engine, analyze, tmp_path):
    [before] = analyze([planted()])
    [file] = tmp_path.glob("run/steps/*/*")
    other = json.loads(file.read_text())
    other["steps"][0]["title"] = "Another title"
    file.with_stem("0").write_text(json.dumps(other) + "\n")
    [after] = analyze([planted()])
    assert after.to_dict() == before.to_dict() and engine.starts == 1


def test_an_input_is_read_again_only_if_it_or_its_settings_changed(
    engine, analyze, monkeypatch, caplog
):
    from rg_local.pipeline import ingest

    reads, read = [], ingest.Reading
    monkeypatch.setattr(ingest, "Reading", lambda *given: reads.append(1) or read(*given))
    rows = [planted("a"), {"broken": 1}, {"id": "empty", "response": ""}]
    analyze(rows)
    caplog.clear()
    assert analyze(rows).summary().broken_rows == 1 and len(reads) == 1
    assert "no field looks like" in caplog.text and "have no output" in caplog.text
    assert [result.id for result in analyze([planted("b"), *rows[1:]])] == ["b", "empty"]
    assert {result.model for result in analyze(rows, model="other", replace=True)} == {"other"}
    assert len(reads) == 3
    # An error at the end may be one that passes.
    analyze(rows[:2])
    analyze(rows[:2])
    assert len(reads) == 5


def test_a_first_call_that_stopped_before_judging_does_not_read_its_input_again(
    engine, analyze, monkeypatch
):
    from rg_local.pipeline import ingest

    async def fail(*given):
        raise RgLocalError("out of memory")

    reads, read = [], ingest.Reading
    monkeypatch.setattr(ingest, "Reading", lambda *given: reads.append(1) or read(*given))
    rows = [planted("a"), planted("b")]
    with monkeypatch.context() as patch, pytest.raises(RgLocalError, match="out of memory"):
        patch.setattr("rg_local.pipeline.analyze.run_analysis", fail)
        analyze(rows)
    assert len(reads) == 1
    assert [result.id for result in analyze(rows)] == ["a", "b"]
    assert len(reads) == 1
