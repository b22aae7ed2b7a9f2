import pytest

import rg_local
from tests.support.paths import read_rows
from tests.support.real_probes import NoEdges


@pytest.fixture
def select(tmp_path):
    """Analyses rows and selects from them. Returns what `select` says, and the rows it wrote."""

    def run(rows, reading=None, **arguments):
        analysed = rg_local.analyze(rows, judge=NoEdges(), progress=False, **reading or {})
        found = rg_local.select(analysed, tmp_path / "out.jsonl", progress=False, **arguments)
        return found, read_rows(tmp_path / "out.jsonl")

    return run
