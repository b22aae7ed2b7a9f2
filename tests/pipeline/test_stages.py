"""One entry in a table is all that a new stage, or a new measure, takes."""

import json
from dataclasses import replace

import pytest

import rg_local
from rg_local.results.measures import MEASURES, Measure
from rg_local.stages.table import STAGES, Stage
from rg_local.util.errors import TraceError
from rg_local.util.records import Keyed
from tests.results.test_status import counts
from tests.support.folders import stored
from tests.support.scripted import SIZES, planted

ROWS = [planted("a"), planted("b")]


class Sizes(Keyed):
    units: list[int]


@pytest.fixture
def tables():
    """Puts both tables back as they were."""
    stages, measures = list(STAGES), list(MEASURES)
    yield
    STAGES[:], MEASURES[:] = stages, measures


def test_a_new_stage_is_stored_counted_and_resumed_and_redoes_no_graph(
    engine, analyze, tables, tmp_path, capsys
):
    computed, broken = [], {"b"}

    async def compute(judge, trace, clustering, progress):
        if trace.id in broken:
            raise TraceError("no luck")
        computed.append(trace.id)
        return Sizes(key=clustering.edges_key, units=[len(s.units) for s in clustering.steps])

    before, folder = analyze(ROWS), tmp_path / "run"
    graphs = stored(folder, "steps"), stored(folder, "edges")
    STAGES.append(Stage("sizes", Sizes, lambda judge: {"method": 1}, compute))

    run = analyze(ROWS)
    assert run["a"].stages["sizes"].units == SIZES
    assert run["b"].status == "ok" and "sizes" not in run["b"].stages
    assert counts(folder, capsys)["sizes"] == (1, 1, 0)
    broken.clear()
    assert analyze(ROWS).fingerprint() != run.fingerprint()
    assert computed == ["a", "b"] and counts(folder, capsys)["sizes"] == (2, 0, 0)

    STAGES[-1] = replace(STAGES[-1], settings=lambda judge: {"method": 2})
    analyze(ROWS)
    assert computed == ["a", "b"] * 2 and len(list((folder / "sizes").iterdir())) == 2
    assert (stored(folder, "steps"), stored(folder, "edges")) == graphs
    assert "sizes" not in rg_local.open_run(folder, analysis=before.analysis.id)["a"].stages


def test_a_new_measure_reaches_every_output(engine, analyze, tables, tmp_path):
    MEASURES.append(Measure("widest", "Widest step", "Its units", lambda r: 5, shown_as="count"))
    run = analyze(ROWS)
    assert run["a"].to_dict()["extra_metrics"]["widest"] == 5
    assert run.to_pandas().widest.tolist() == [5, 5]
    assert ',"widest",' in rg_local.export(run, format="csv").read_text()
    found = rg_local.stats(run)
    assert found.table[0].means["widest"].value == 5 and "Widest step" in str(found)
    assert "widest" in json.loads(found.model_dump_json())["associations"]
    page = rg_local.report(run, progress=False).read_text()
    assert '"name":"widest","label":"Widest step"' in page and '"widest":5' in page
