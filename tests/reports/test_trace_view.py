"""One trace's header, bar and map, and the state that a link brings back."""

import re
import xml.etree.ElementTree as ET

import pytest
from playwright.sync_api import expect

import rg_local
from tests.reports.conftest import shown_measures, visit

pytestmark = pytest.mark.heavy


def test_the_first_screen_has_the_answers_and_where_the_first_came(page, stories):
    visit(page, stories, trace="right")
    result = rg_local.open_run(stories.parent)["right"]
    position = result.measures["first_answer_position"]
    expect(page.locator(".fact")).to_have_text(["Gold 148", "Answer 148"])
    expect(page.locator(".when")).to_have_text(f"★ first reached {position:.0%} in, in step 3")
    expect(page.locator(".mark")).to_have_text(["◆111 ✗", "★first answer 148 ✓"])
    expect(page.locator(".node.has-answer")).to_have_attribute("data-step", "2")
    bar, mark = (page.locator(one).bounding_box() for one in (".ribbon", ".mark.first i"))
    assert (mark["x"] + 6 - bar["x"]) / bar["width"] == pytest.approx(position, abs=0.01)
    assert page.locator(".repeats path").bounding_box()["width"] > 10
    expect(page.locator(".inspector")).to_contain_text("the judge's opinion")
    page.locator(".when").click()
    expect(page.locator(".sentence.chosen")).to_have_text("So the answer is 148.")
    expect(page.locator(".sentence.chosen")).to_be_in_viewport()


def test_tints_follow_the_sentences_after_an_emoji_and_bold_print(page, stories):
    visit(page, stories, trace="right")
    expect(page.locator(".text b")).to_have_text("37 coins")
    result = rg_local.open_run(stories.parent)["right"]
    expected = [
        [result.reasoning[start:end].replace("**", ""), f"sentence is-{label}"]
        for start, end, label in result.behaviours.sentences
    ]
    sentences = page.locator(".sentence")
    assert sentences.evaluate_all("all => all.map(s => [s.textContent, s.className])") == expected
    expect(sentences.first).to_have_css("background-color", "rgba(0, 0, 0, 0)")
    page.get_by_label("Tint").check()
    expect(sentences.first).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")


def test_an_implied_edge_is_hidden_until_asked_for_and_always_counted(page, stories):
    visit(page, stories, trace="right")
    roles = page.locator(".lanes .dot").evaluate_all("all => all.map(dot => dot.classList[1])")
    assert roles == ["kept", "abandoned", "kept", "check"]
    implied = page.locator("[data-edge='0-3']")
    expect(implied).to_be_hidden()
    assert shown_measures(page)["exploration_density"] == pytest.approx(5 / 12)
    page.get_by_label("Show 1 implied edge").check()
    expect(implied).to_be_visible()
    implied.dispatch_event("click")
    assert page.locator(".node").first.bounding_box()["width"] > 400


def test_the_saved_map_has_the_words_of_pythons(page, stories):
    def words(svg):
        texts = ET.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
        return sorted(text.text.lower() for text in texts)

    visit(page, stories, trace="right")
    with page.expect_download() as saved:
        page.get_by_role("button", name="SVG").click()
    graph = rg_local.open_run(stories.parent)["right"].graph
    assert words(saved.value.path().read_bytes()) == words(graph.draw("svg"))

    page.evaluate("window.print = () => {}")
    page.get_by_role("button", name="PDF").click()
    pdf = page.pdf(prefer_css_page_size=True)
    [(width, height)] = re.findall(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)\]", pdf)
    assert float(height) < 100 < float(width)
    expect(page.locator(".picture")).to_have_count(0)


def test_the_saved_picture_is_the_drawing_that_is_shown(page, stories):
    visit(page, stories, trace="right")
    page.get_by_role("button", name="Arcs").click()
    with page.expect_download() as saved:
        page.get_by_role("button", name="SVG").click()
    paths = ET.parse(saved.value.path()).iter("{http://www.w3.org/2000/svg}path")
    assert sum("A" in path.get("d") for path in paths) == page.locator(".edge").count() == 5


def test_printing_has_all_of_the_text(page, report):
    visit(page, report, trace="long")
    assert len(re.findall(rb"/MediaBox", page.pdf())) > 5


def test_a_links_thresholds_win_and_go_along(page, stories):
    visit(page, stories, trace="right")
    page.locator("[name=support]").fill("0.87")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("h1")).to_have_text("wrong")
    expect(page.locator("output")).to_have_text(["0.87", "0.30"])
    visit(page, stories, trace="right", contradict=0.9)
    expect(page.locator("output")).to_have_text(["0.40", "0.90"])
    page.go_back()
    expect(page.locator("output")).to_have_text(["0.87", "0.30"])
    (reset := page.get_by_role("button", name="Reset")).click()
    expect(page.locator("output")).to_have_text(["0.40", "0.30"])
    expect(reset).to_be_focused()


def test_the_compare_menu_tells_models_apart_and_adds_one_entry_to_the_history(page, stories):
    visit(page, stories, trace="third")
    compare = page.get_by_label("Compare with another trace")
    expect(compare.locator("option").nth(1)).to_have_text("✓ right: …models-8b (right)")
    before = page.evaluate("history.length")
    compare.focus()
    for other in ("right", "wrong"):
        page.keyboard.press("ArrowDown")
        expect(page.locator("h1")).to_have_text(["third", other])
    assert page.evaluate("history.length") == before + 1
