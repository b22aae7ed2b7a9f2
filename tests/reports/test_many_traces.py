"""The search, the list, a problem's samples and the overview."""

import random

import pytest
from playwright.sync_api import expect

import rg_local
from tests.reports.conftest import listed, visit
from tests.statistics.test_groups import chain

pytestmark = pytest.mark.heavy

ALL = ["right", "wrong", "third"]


@pytest.mark.parametrize("query", ["let me start over", '"Let me start over"'])
def test_a_phrase_is_found_shown_and_opened_at(page, stories, query):
    visit(page, stories, view="traces")
    page.get_by_label("Search").fill(query)
    expect(listed(page)).to_have_text(ALL)
    expect(page.locator(".snippet").first).to_contain_text("Wait, let me start over. All the")
    listed(page).first.click()
    expect(page.locator(".text mark")).to_have_text("let me start over")
    expect(page.locator(".text mark")).to_be_in_viewport()


def test_any_column_filters_and_sorts_and_the_list_outlasts_a_reload(page, stories):
    visit(page, stories, view="traces")
    page.get_by_label("Sort by").select_option(label="level")
    expect(listed(page)).to_have_text(["third", "right", "wrong", "other"])
    for column, sign, value, expected in [
        ("Tokens", "<", "10,000", ["third", "right", "wrong", "other"]),
        ("Repeated (%)", "<", "90", ["third", "right", "wrong", "other"]),
        ("Answer changes", ">", "0", ["third", "right", "wrong"]),
        ("subject", "≠", "Law", ["third", "wrong"]),
    ]:
        page.get_by_label("Filter by").select_option(label=column)
        page.get_by_label("Comparison").select_option(sign)
        page.get_by_label("Value").fill(value)
        page.keyboard.press("Enter")
        expect(listed(page)).to_have_text(expected)
    origin = page.locator("td.origin").first
    assert origin.evaluate("cell => cell.scrollWidth <= cell.clientWidth")

    listed(page).first.click()
    page.reload()
    page.get_by_role("link", name="Next").click()
    expect(page.locator("h1")).to_have_text("wrong")
    page.get_by_role("link", name="Traces").click()
    expect(listed(page)).to_have_text(["third", "wrong"])
    page.get_by_role("button", name="subject ≠ Law").click()
    expect(listed(page)).to_have_count(3)


def test_a_problems_samples_are_bars_on_one_scale_right_beside_wrong(page, stories, report):
    visit(page, stories, view="problems")
    listed(page).first.click()
    expect(page.locator("section.right .answer")).to_have_text(["148", "148"])
    expect(page.locator("section.wrong .answer")).to_have_text(["111"])
    page.locator("section.wrong .sample").click()
    expect(page.locator("h1")).to_have_text("wrong")

    visit(page, report, problem="p")
    right, wrong = (bar.bounding_box() for bar in page.locator(".sample .bar").all())
    long, short, *_ = (len(one.reasoning) for one in rg_local.open_run(report.parent))
    assert right["y"] == pytest.approx(wrong["y"], abs=2) and right["x"] < wrong["x"]
    assert wrong["width"] / right["width"] == pytest.approx(short / long, rel=0.02)


def test_the_overview_leads_with_the_groups_the_check_and_the_firmness(page, engine, analyze):
    rng = random.Random(0)
    rows = [
        chain(f"{style}{n}", 2, words + rng.randint(0, 9), problem_id=n, style=style)
        for style, words in (("terse", 5), ("wordy", 50))
        for n in range(12)
    ]
    visit(page, rg_local.report(analyze(rows), by="style"))
    for text in ("How the groups differ", "Traces are longer", "The judge's check"):
        expect(page.get_by_text(text).first).to_be_in_viewport()
    expect(page.locator(".graded li").first).to_contain_text("firm wordy against terse: tokens +")
