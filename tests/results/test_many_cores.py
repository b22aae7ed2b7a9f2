"""A large run is read by worker processes, which must change nothing."""

import os

import pytest

import rg_local
from rg_local.results import row_cache
from rg_local.results import run as run_module
from tests.support.scripted import planted

EXPORTS = [
    {"format": "jsonl", "details": True, "with_text": True},
    {"format": "jsonl", "text": False},
    {"format": "csv"},
    {"format": "csv", "table": "steps"},
]


@pytest.fixture
def run(engine, analyze):
    """Its ids repeat, and one of them is a sentence."""
    names = ["a", "b", "a", "What is the sum of these?"] * 3
    rows = [
        planted(f"t{n}", gold="1", response=str(n % 2)) | {"id": i} for n, i in enumerate(names)
    ]
    return analyze([*rows, {"reasoning": ""}], questions={"doubt": "Does it contradict?"})


def spread(monkeypatch):
    monkeypatch.setattr(run_module, "FEWEST_FOR_A_PROCESS", 1)
    monkeypatch.setattr(run_module, "RESULTS_A_BATCH", 2)
    monkeypatch.setattr(run_module, "available_cores", lambda: 2)
    monkeypatch.setattr(row_cache, "FEWEST_TRACES", 1)


def test_exports_and_cached_rows_are_the_same(run, monkeypatch):
    exports = [rg_local.export(run, **options).read_bytes() for options in EXPORTS]
    summary = run.summary()
    spread(monkeypatch)
    assert os.getpid() not in set(run.map(lambda result: os.getpid(), range(len(run))))
    assert [rg_local.export(run, **options).read_bytes() for options in EXPORTS] == exports
    assert any(run.folder.glob("cache/*/*.jsonl")) and run.summary() == summary


def test_a_users_own_measure_runs_in_the_users_process(run, monkeypatch):
    spread(monkeypatch)
    table = run.to_pandas(measures={"process": lambda result: os.getpid()})
    assert set(table.process.dropna()) == {os.getpid()}
