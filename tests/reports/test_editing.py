"""Corrections in the page, and their way into `calibrate`."""

import json

import pytest
from playwright.sync_api import expect

import rg_local
from tests.reports.conftest import shown_measures, visit
from tests.support.paths import EXAMPLES
from tests.support.scripted import SCRIPTED

pytestmark = pytest.mark.heavy


@pytest.fixture
def editing(page, stories):
    visit(page, stories, trace="right")
    page.get_by_label("Edit", exact=True).check()
    return page


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def pick_edge(page, key):
    page.locator(f"[data-edge='{key}']").dispatch_event("click")


def downloaded(page, folder):
    with page.expect_download() as saved:
        press(page, "Download labels (1 trace)")
    saved.value.save_as(folder / "labels.jsonl")
    return folder / "labels.jsonl"


def test_edges_are_edited_and_change_calibrates_score(editing, stories, encoder_folder, tmp_path):
    page = editing
    files = {path: path.stat().st_mtime_ns for path in stories.parent.rglob("*")}
    pick_edge(page, "0-3")
    press(page, "Remove this edge")
    assert shown_measures(page)["exploration_density"] == pytest.approx(4 / 12)
    page.reload()
    expect(page.locator(".head .edited")).to_have_text("1 edit")

    # The judge finds five edges, of which the reader has kept four.
    labels = downloaded(page, tmp_path)
    found = rg_local.calibrate(labels, judge=SCRIPTED, encoder=encoder_folder, progress=False)
    assert found.scores["edge_f1"].judge.value == pytest.approx(2 * 4 / (4 + 5))
    assert "flatters that judge" in " ".join(found.cautions)

    page.get_by_label("Edit", exact=True).check()
    pick_edge(page, "1-2")
    press(page, "Flip to support")
    assert shown_measures(page)["contradicted_share"] == shown_measures(page)["dead_end_share"] == 0
    page.locator("[data-step='3']").click()
    page.get_by_label("The other step").select_option("1")
    press(page, "Add contradiction")
    expect(page.locator(".inspector")).to_contain_text("Step 4 contradicts step 2, by your edit")
    expect(page.locator(".edge.edited")).to_have_count(2)
    links = json.loads(downloaded(page, tmp_path).read_text())["links"]
    assert {"source": 3, "target": 9, "relation": "contradict"} in links and len(links) == 5

    page.keyboard.press("Escape")
    for _ in range(3):
        press(page, "Undo")
    expect(page.get_by_role("button", name="Download labels")).to_be_hidden()
    assert {path: path.stat().st_mtime_ns for path in files} == files


def test_a_boundary_and_a_behaviour_are_edited(editing, tmp_path):
    page, before = editing, shown_measures(editing)
    press(page, "Start step 2 here")
    assert shown_measures(page)["dead_end_share"] > before["dead_end_share"]
    page.get_by_text("I need to find the total.").click()
    page.locator(".inspector").get_by_role("button", name="verify").click()
    expect(page.locator(".sentence.edited.is-verify")).to_have_count(1)
    assert shown_measures(page)["verify_share"] > before["verify_share"]

    path = downloaded(page, tmp_path)
    labels = json.loads(path.read_text())
    second = labels["behaviours"][1]
    assert labels["reasoning"][second["start"] : second["end"]] == "I need to find the total."
    assert (labels["step_starts"], second["label"]) == ([0, 1, 6, 9], "verify")
    score = rg_local.calibrate(path, judge="encoder", progress=False).behaviours
    assert score.accuracy.value == pytest.approx(1 - 1 / score.sentences)


def test_the_labels_are_the_graph_on_the_screen(page, tmp_path):
    run = rg_local.analyze(EXAMPLES, tmp_path / "run", judge="encoder", progress=False)
    report, usual = rg_local.report(run), len(run["ramp"].graph.edges)
    visit(page, report, trace="ramp", support=1, contradict=1, step=1)
    page.get_by_label("Edit", exact=True).check()
    press(page, "One by one")
    page.locator(".inspector").get_by_role("button", name="monitor").click()

    def assert_edges(count):
        expect(page.locator(".edge")).to_have_count(count)
        assert len(json.loads(downloaded(page, tmp_path).read_text())["links"]) == count

    assert_edges(0)
    page.locator("[data-step='0']").click()
    press(page, "Add support")
    assert_edges(1)
    press(page, "Undo")
    press(page, "Reset")
    assert_edges(usual)
    press(page, "Undo")
    assert_edges(0)

    # An edited trace opens at its own thresholds.
    visit(page, report, view="traces")
    visit(page, report, trace="ramp")
    expect(page.locator(".head .edited")).to_have_text("1 edit, at thresholds 1 and 1")
    assert_edges(0)

    # An edge that is removed stays so at thresholds at which the judge has it.
    page.locator("[data-step='0']").click()
    press(page, "Add support")
    press(page, "Remove this edge")
    press(page, "Reset")
    assert run["ramp"].graph.adjacency[0, 1]
    assert_edges(usual - 1)


def test_each_edit_is_undone_and_redone_by_itself(editing):
    page = editing

    def state():
        return page.evaluate("editsOf(run.rows[0])")

    states = [state()]
    for text in ("I need to find the total.", "Maybe one bag is empty?"):
        page.locator(".sentence", has_text=text).click()
        page.locator(".inspector").get_by_role("button", name="verify").click()
        states.append(state())
    for action in (lambda: press(page, "Start step 2 here"), lambda: press(page, "Set all")):
        action()
        states.append(state())
    page.keyboard.press("Escape")
    press(page, "Remove all edits")
    page.reload()
    for expected in reversed(states):
        press(page, "Undo")
        assert state() == expected
    for expected in states[1:]:
        page.keyboard.press("Control+Shift+Z")
        assert state() == expected
    assert len({json.dumps(one) for one in states}) == 5


@pytest.mark.parametrize("name", ["Remove this edge", "Flip to contradiction"])
def test_a_double_click_makes_one_edit(editing, name):
    pick_edge(editing, "0-1")
    editing.get_by_role("button", name=name).dblclick()
    # Whatever now stands under the pointer gets the second click.
    editing.locator(".inspector .editing button").first.dispatch_event("click", {"detail": 2})
    assert editing.evaluate("historyOf(run.rows[0]).undo.length") == 1


def test_two_tabs_cannot_cross_two_boundaries(editing, stories, tmp_path):
    other = editing.context.new_page()
    # This tab hears nothing of the first one, as when it is slow.
    other.add_init_script("addEventListener('storage', (e) => e.stopImmediatePropagation())")
    visit(other, stories, trace="right")
    other.get_by_label("Edit", exact=True).check()
    editing.locator("[name='start 1 5']").click()
    other.wait_for_function("() => isEdited(run.rows[0])")
    other.locator("[name='start 2 4']").click()
    expect(other.locator(".head .edited")).to_have_text("1 edit")
    other.locator("[name='start 2 7']").click()
    expect(editing.locator(".head .edited")).to_have_text("2 edits")
    labels = downloaded(editing, tmp_path)
    assert json.loads(labels.read_text())["step_starts"] == [0, 5, 7, 9]
    assert rg_local.calibrate(labels, judge="encoder", progress=False).traces == 1


def test_a_browser_that_keeps_nothing_says_so(editing):
    editing.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    pick_edge(editing, "0-1")
    press(editing, "Remove this edge")
    expect(editing.locator("nav")).to_contain_text("this browser does not keep them")
    expect(editing.locator("[data-edge='0-1']")).to_have_count(0)
