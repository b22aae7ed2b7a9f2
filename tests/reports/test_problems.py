"""The list of problems, and one problem's page."""

import pytest
from playwright.sync_api import expect

import rg_local
from tests.reports.conftest import listed, visit
from tests.reports.test_departures import RIGHT, SAMPLES, SLIP, sample

pytestmark = pytest.mark.heavy

OPTIONS = [f"The colour number {n}" for n in range(10)]


@pytest.fixture
def problems(written, tmp_path):
    if "problems" not in written:
        filler = [f"Thought {n} says nothing much." for n in range(60)]
        rows = [
            *SAMPLES,
            sample("long", [*filler, *RIGHT, *filler], 431),
            *(sample(f"easy{n}", RIGHT, 431, question=f"Is {n} easy?") for n in range(60)),
            sample("mc", ["I pick B."], "B", question="Which colour?", options=OPTIONS, gold="A"),
        ]
        run = rg_local.analyze(rows, tmp_path / "run", judge="encoder", progress=False)
        written["problems"] = rg_local.report(run)
    return written["problems"]


def open_first(page, problems):
    visit(page, problems, view="problems")
    listed(page).first.click()
    expect(page.locator("h1")).to_have_text("Problem no. 1")


def test_one_click_opens_a_right_and_a_wrong_sample_where_they_part(page, problems):
    open_first(page, problems)
    first, *others = page.locator(".departure").all()
    expect(first).to_contain_text("2 of 4 wrong samples: the answer rests on 541")
    expect(first).to_be_in_viewport()
    expect(others[0]).to_contain_text("no result was found")
    expect(others[1]).to_contain_text("cut off")
    expect(page.locator(".lineup th.wrong").first).to_have_text("541")
    first.get_by_role("link", name="Read both from here").click()
    for _ in range(2):
        expect(page.locator("h1")).to_have_text(["sound", "slip"])
        expect(page.locator(".sentence.chosen")).to_have_text([RIGHT[1], SLIP[2]])
        for sentence in page.locator(".sentence.chosen").all():
            expect(sentence).to_be_in_viewport()
        page.reload()


def test_problems_are_searched_filtered_and_sorted(page, problems):
    visit(page, problems, view="problems")
    expect(listed(page)).to_have_count(62)
    page.get_by_role("button", name="Mean tokens").click()
    expect(listed(page).last).to_have_text("Which colour?")
    page.get_by_label("Outcomes").select_option("both")
    expect(listed(page)).to_contain_text(["A shop has 14 boxes"])
    expect(listed(page)).to_have_count(1)
    page.get_by_label("Outcomes").select_option("")
    page.get_by_label("Search").fill("colour number 9")
    expect(listed(page)).to_have_text(["Which colour?"])
    listed(page).click()
    question = page.locator(".question")
    expect(question).to_contain_text("J. The colour number 9")
    assert question.evaluate("box => box.scrollHeight <= box.clientHeight")
    expect(page.locator(".departures")).to_contain_text("No sample is right")
    page.get_by_role("link", name="Problems").click()
    expect(page.get_by_label("Search")).to_have_value("colour number 9")


def test_a_star_opens_its_place_and_next_stays_in_the_problem(page, problems):
    open_first(page, problems)
    page.locator(".sample[title=long] .mark.first").click()
    expect(page.locator(".sentence.chosen")).to_contain_text("431")
    expect(page.locator(".sentence.chosen")).to_be_in_viewport()
    seen = ["long"]
    while (link := page.get_by_role("link", name="Next")).count():
        link.click()
        expect(page.locator("h1")).not_to_have_text(seen[-1])
        seen.append(page.locator("h1").inner_text())
    assert sorted(seen) == ["cut", "long", "same slip", "slip", "stops early"]


@pytest.mark.parametrize("address", [{"view": "problems"}, {}])
def test_back_returns_to_the_place_that_was_left(page, problems, address):
    visit(page, problems, **address)
    link = listed(page).last
    link.evaluate("link => link.scrollIntoView()")
    top = page.locator("main").evaluate("main => main.scrollTop")
    link.click()
    expect(page.locator(".problem, .reading")).to_be_visible()
    page.go_back()
    expect(link).to_be_focused()
    assert page.locator("main").evaluate("main => main.scrollTop") == top > 0
