import json

import pytest

import rg_local
from rg_local import RgLocalError
from rg_local.calibration.labels import read_labels
from rg_local.cli.main import main
from tests.support.paths import real_data

RESPONSE = "Take 8. Halve it.\n\nThat is 5.\n\n\n\nWait, no: it is 4.\n\nIs it?"
EDGES = [
    ("question", "Take", "reason:restate"),
    ("Take", "Halve", "plan:proceed"),
    ("Halve", "That", "reason:execute"),
    ("That", "Wait", "validate:attack"),
    ("That", "it is 4", "reason:infer"),
    ("it is 4", "Is it", "reflect:uncertain"),
]


@pytest.fixture
def clone(tmp_path):
    """Model-written, in the shape of the published files."""
    starts = ("Take", "Halve", "That", "Wait", "it is 4", "Is it")
    nodes = [{"id": text, "start": RESPONSE.index(text), "source": "response"} for text in starts]
    document = {
        "doc_id": "math_0_model",
        "raw_text": {"question": "Half of 8?", "response": RESPONSE},
        "nodes": [{"id": "question", "start": 0, "source": "question"}, *nodes],
        "edges": [{"source_node_id": a, "dest_node_id": b, "label": kind} for a, b, kind in EDGES],
    }
    (folder := tmp_path / "clone/data/v0_human_D").mkdir(parents=True)
    (folder / "math_0_model.json").write_text(json.dumps(document, indent=2))
    (tmp_path / "clone/package.json").write_text("{}")
    return tmp_path / "clone"


@pytest.mark.parametrize("part", ["", "data/v0_human_D", "data/v0_human_D/math_0_model.json"])
def test_links_join_the_paragraphs_in_which_nodes_begin(clone, part):
    [one] = read_labels(clone / part)
    assert (one.trace.id, one.trace.question) == ("math_0_model", "Half of 8?")
    assert [(k.source, k.target, k.relation) for k in one.links] == [
        (0, 1, "support"),
        (1, 2, "contradict"),
    ]


def test_a_broken_file_is_named(clone):
    (clone / "data/v0_human_D/cut.json").write_text('{"doc_id": "a", "raw')
    with pytest.raises(RgLocalError, match=r"cut\.json is not one of ReasoningFlow's"):
        read_labels(clone)


def test_one_command_sets_a_judge_beside_a_learned_one_and_resumes(clone, tmp_path, capsys):
    command = ["calibrate", str(clone), "--judge", "encoder", "--beside", "encoder", "--json"]
    assert main([*command, "--out", str(tmp_path / "kept")]) == 0
    [group] = json.loads(capsys.readouterr().out)["beside"]["groups"]
    assert (group["fitted_on"], group["ids"]) == (False, ["math_0_model"])
    assert group["judge"] == group["other"] and list(tmp_path.glob("kept/edges/*/*.jsonl"))


def test_the_published_files_give_the_known_links_and_are_marked_as_fitted_on():
    data = real_data("labelled").parent
    known = {one.trace.id: one for one in read_labels(data / "labelled/links.jsonl")}
    for one in read_labels(data / "formats/reasoningflow"):
        assert one.trace.text_key == known[one.trace.id].trace.text_key
        assert sorted(map(str, one.links)) == sorted(map(str, known[one.trace.id].links))
    found = rg_local.calibrate(data / "formats/reasoningflow", judge="encoder", beside="encoder")
    assert [(group.fitted_on, len(group.ids)) for group in found.beside.groups] == [(True, 2)]
    assert "* encoder was fitted on these traces" in str(found)
