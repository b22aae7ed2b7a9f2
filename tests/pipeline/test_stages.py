"""One entry in a table is all that a new stage, or a new measure, takes."""

import json
from dataclasses import replace

import pytest

import rg_local
from rg_local.results.measures import MEASURES, Measure
from rg_local.stages.stage import Stage, by_text
from rg_local.stages.table import STAGES
from rg_local.statistics.formats import as_markdown
from rg_local.util.errors import TraceError
from rg_local.util.records import Keyed
from tests.results.test_status import counts
from tests.support.folders import stored
from tests.support.paths import read_rows
from tests.support.scripted import SIZES, kind_of, planted

ROWS = [planted("a"), planted("b")]


class Sizes(Keyed):
    units: list[int]


@pytest.fixture
def tables():
    """Puts both tables back as they were."""
    stages, measures = list(STAGES), list(MEASURES)
    yield
    STAGES[:], MEASURES[:] = stages, measures


@pytest.mark.parametrize("model", ["judge", None])
def test_a_new_stage_is_stored_counted_resumed_and_exported_and_redoes_no_graph(
    engine, analyze, tables, tmp_path, capsys, model
):
    computed, broken = [], {"b"}

    async def compute(task):
        if task.trace.id in broken:
            raise TraceError("no luck")
        computed.append(task.trace.id)
        return Sizes(key=task.steps.edges_key, units=[len(s.units) for s in task.steps.steps])

    before, folder = analyze(ROWS), tmp_path / "run"
    graphs = stored(folder, "steps"), stored(folder, "edges")
    STAGES.append(
        Stage(
            name="sizes",
            record=Sizes,
            compute=compute,
            key=by_text,
            needs_steps=True,
            model=model,
            settings=lambda settings, prompts: {"method": 1},
        )
    )

    run = analyze(ROWS)
    assert engine.starts == 1 + bool(model)
    first, second = read_rows(rg_local.export(run))
    assert first["sizes"] == {"units": SIZES}
    assert second["status"] == "ok" and "sizes" not in second
    assert counts(folder, capsys)["sizes"] == (1, 1, 0)
    broken.clear()
    assert analyze(ROWS).fingerprint() != run.fingerprint()
    assert computed == ["a", "b"] and counts(folder, capsys)["sizes"] == (2, 0, 0)

    STAGES[-1] = replace(STAGES[-1], settings=lambda settings, prompts: {"method": 2})
    analyze(ROWS)
    assert computed == ["a", "b"] * 2 and len(list((folder / "sizes").iterdir())) == 2
    assert (stored(folder, "steps"), stored(folder, "edges")) == graphs
    assert "sizes" not in rg_local.open_run(folder, analysis=before.analysis.id)["a"].stages


def test_the_judges_stages_run_together_for_each_trace(engine, analyze):
    """Otherwise the engine would have dropped a trace from its prefix cache in between."""
    analyze(ROWS, in_flight=1, questions={"doubt": "Does it contradict?"})
    asked = [
        (kind_of(batch[0].regex), " a " in batch[0].prompt.partition("(s0)")[2][:3])
        for batch in engine.batches[1:]
    ]
    kinds = ("starts", "title", "edges", "roles", "question")
    assert asked == [(kind, is_first) for is_first in (True, False) for kind in kinds]


def test_a_new_measure_reaches_every_output(engine, analyze, tables, tmp_path):
    MEASURES.append(Measure("widest", "Widest step", "Its units", lambda r: 5, shown_as="count"))
    run = analyze(ROWS)
    assert run["a"].to_dict()["extra_metrics"]["widest"] == 5
    assert run.to_pandas().widest.tolist() == [5, 5]
    assert ',"widest",' in rg_local.export(run, format="csv").read_text()
    found = rg_local.stats(run)
    assert found.table[0].means["widest"].value == 5 and "Widest step" in as_markdown(found)
    assert "widest" in json.loads(found.model_dump_json())["associations"]
    page = rg_local.report(run, progress=False).read_text()
    assert '"name":"widest","label":"Widest step"' in page and '"widest":5' in page
