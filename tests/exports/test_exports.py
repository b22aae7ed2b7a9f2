import csv
import io
import json
import shutil
import subprocess
import xml.etree.ElementTree as ET

import networkx as nx
import pyarrow.parquet
import pytest

import rg_local
from rg_local.cli.main import main
from rg_local.exports.files import file_name
from rg_local.exports.networks import _quoted
from tests.support.hostile import ID, MARKUP, TITLE, hostile_run
from tests.support.scripted import planted

needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


@pytest.fixture
def run(engine, analyze):
    return hostile_run(engine, analyze)


@pytest.fixture
def export(tmp_path, capsys):
    def call(*flags, code=0):
        capsys.readouterr()
        assert main(["export", str(tmp_path / "run"), *map(str, flags)]) == code
        return capsys.readouterr()[code != 0]

    return call


@pytest.fixture
def record(run, export):
    return json.loads(export().splitlines()[0])


def edges_in(rows, weight="weight"):
    return sorted(
        (int(e["source"]), int(e["target"]), e["relation"], float(e[weight])) for e in rows
    )


def test_csv_has_the_jsonls_numbers_and_no_formula(record, export):
    text = export("--format", "csv")
    first, empty = csv.DictReader(io.StringIO(text))
    for name, value in (record["metrics"] | record["extra_metrics"]).items():
        assert type(value) is not int or first[name] == str(value)
        assert isinstance(value, list) or (float(first[name]) if first[name] else None) == value
    assert (first["model"], first["condition"]) == (f"'@{MARKUP}", "'-2?[2J")
    assert (empty["status"], empty["steps"], empty["edges"]) == ("skipped", "", "")
    steps, edges = (
        list(csv.DictReader(io.StringIO(export("--format", "csv", "--table", table))))
        for table in ("steps", "edges")
    )
    assert {step["title"] for step in steps} == {f"'{TITLE}"}
    assert [step["contradicted"] for step in steps] == ["False", "True", "False", "False", "False"]
    assert edges_in(edges) == edges_in(record["edges"])


def test_parquet_keeps_types_and_exact_text(record, export):
    first, empty = pyarrow.parquet.read_table(export("--format", "parquet").strip()).to_pylist()
    assert (first["id"], first["steps"], first["converged"], empty["steps"]) == (ID, 5, True, None)
    assert json.loads(first["metadata"]) == {"note": "=A1"}
    edges = pyarrow.parquet.read_table(export("--format", "parquet", "--table", "edges").strip())
    assert edges_in(edges.to_pylist()) == edges_in(record["edges"])


def test_graphml_loads_in_networkx_with_the_same_edges(record, export, tmp_path):
    export("--format", "graphml")
    [path] = (tmp_path / "run/export/graphml").iterdir()
    network = nx.read_graphml(path, node_type=int)
    edges = [{"source": a, "target": b, **data} for a, b, data in network.edges(data=True)]
    assert edges_in(edges) == edges_in(record["edges"])
    assert (network.graph["trace"], network.nodes[0]["title"]) == (ID, TITLE)
    assert MARKUP in network.nodes[4]["text"]


def graphviz(text, kind):
    return subprocess.run(
        ["dot", f"-T{kind}"], input=text, text=True, capture_output=True, check=True
    )


@needs_graphviz
def test_dot_renders_in_graphviz_with_the_same_edges(record, export):
    done = graphviz(export("--format", "dot", "--out", "-"), "json")
    drawn = json.loads(done.stdout)
    names = [node["name"] for node in drawn["objects"]]
    edges = [e | {"source": names[e["tail"]], "target": names[e["head"]]} for e in drawn["edges"]]
    assert edges_in(edges, "signed_weight") == edges_in(record["edges"]) and not done.stderr


@needs_graphviz
@pytest.mark.parametrize("text", ['a"]; b [URL="x', r"\N \l ends in \ ".strip(), "&amp; <b>x</b>"])
def test_a_dot_label_shows_as_it_was_written(text):
    picture = ET.fromstring(graphviz(f"digraph {{ 0 [label={_quoted(text)}] }}", "svg").stdout)
    assert [node.text for node in picture.iter("{http://www.w3.org/2000/svg}text")] == [text]


def test_a_graph_draws_itself_and_saves(run, export, tmp_path):
    graph = next(iter(run)).graph
    picture = ET.fromstring(graph._repr_svg_())
    assert [node.text for node in picture.findall(".//{*}text")].count(TITLE) == 5
    assert graph._repr_svg_().count("stroke-dasharray") == 2  # One edge, and the legend.
    graph.save(tmp_path / "graph.PDF")
    export("--id", ID, "--out", tmp_path / "graph.png")
    assert (tmp_path / "graph.PDF").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "graph.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(rg_local.RgLocalError, match="ends in"):
        graph.save(tmp_path / "graph.gif")


@pytest.mark.parametrize("flags", ["jsonl --details", "csv", "csv --table steps", "graphml", "dot"])
def test_no_text_leaves_all_text_out_and_all_numbers_in(flags, engine, analyze, export):
    row = planted("secret", id="a", question="secret", gold="secret", subject="secret")
    analyze([row | {"response": r"\boxed{secret}"}])
    text = export("--no-text", "--out", "-", "--format", *flags.split())
    assert "secret" not in text and "Do s" not in text
    whole, bare = (json.loads(export(*extra)) for extra in ([], ["--no-text"]))
    assert all(whole[key] == bare[key] for key in ("metrics", "extra_metrics", "edges", "correct"))


def test_mistakes_are_errors(engine, analyze, export):
    analyze([planted("a"), planted("b")])
    assert "holds one graph" in export("--format", "dot", "--out", "-", code=2)
    assert "No trace has the id c" in export("--id", "c", code=2)
    assert "ends in .pdf" in export("--format", "svg", "--out", "a.pdf", code=2)
    assert "--table is for" in export("--table", "edges", code=2)


def test_file_names_are_safe_and_distinct():
    names = [file_name(name) for name in ("a", "A", "a/", "../a", "", "é", "-a", "x" * 400)]
    assert names[0] == "a" and len({name.lower() for name in names}) == len(names)
    assert all("/" not in name and name[0].isalnum() and len(name) < 120 for name in names)


def test_a_cut_off_trace_has_no_dead_ends_in_any_output(engine, analyze, tmp_path):
    rows = [planted("whole", edges={}), planted("cut", edges={}, finish_reason="length")]
    run = analyze(rows)
    whole, cut = (result.to_dict()["extra_metrics"] for result in run)
    assert whole["dead_end_steps"] == [0, 1, 2, 3]
    assert (cut["dead_end_steps"], cut["dead_end_share"], cut["depth"]) == (None, None, 0)
    assert run.to_pandas("steps").dead_end.isna().tolist() == [False] * 5 + [True] * 5
    network = nx.read_graphml(rg_local.export(run, tmp_path / "a.graphml", ids="cut", text=False))
    assert "dead_end" not in network.nodes["0"]
    assert "gray88" not in rg_local.export(run, tmp_path / "a.dot", ids="cut").read_text()
    means = rg_local.stats(run, include_truncated=True).table[0].means
    assert (means["steps"].n, means["dead_end_share"].n) == (2, 1)
