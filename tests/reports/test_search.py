"""Search finds what is on the screen."""

import pytest
from playwright.sync_api import expect

import rg_local
from tests.reports.conftest import listed, visit
from tests.support.scripted import planted

pytestmark = pytest.mark.heavy

FORMULAS = r"So we get \(\frac{x^2 - 1}{\sqrt{3}} \times \pi\), which is **rather small**, I think."


@pytest.fixture
def searched(engine, analyze, written):
    if "searched" not in written:
        rows = [planted("math", words=200), planted("plain", [3] * 2, {})]
        rows[0]["reasoning"] += f" It has $2,865$ parts. {FORMULAS}"
        rows[1]["reasoning"] += " There are 21 of them, and " + "*" * 80
        written["searched"] = rg_local.report(analyze(rows))
    return written["searched"]


def assert_found(page, searched, query):
    visit(page, searched, view="traces")
    page.get_by_label("Search").fill(query)
    expect(listed(page)).to_have_text(["math"])
    listed(page).click()
    expect(page.locator(".text mark.hit").first).to_be_in_viewport()


@pytest.mark.parametrize(
    "query",
    [
        "we get (x^2 - 1)/√3 * π, which",
        "x²-1",
        r"\frac{x^2 - 1}",
        "is rather small, I think",
        "Do s4",
        "2,865",
    ],
)
def test_a_typed_phrase_finds_formulas_bold_print_and_titles(page, searched, query):
    assert_found(page, searched, query)


@pytest.mark.parametrize(
    "copy",
    ["p => p.textContent", "p => (getSelection().selectAllChildren(p), `${getSelection()}`)"],
)
def test_a_phrase_that_is_copied_from_the_page_finds_itself(page, searched, copy):
    visit(page, searched, trace="math")
    copied = page.locator(".text p:has(math)").evaluate(copy)
    phrase = " ".join(copied[copied.index("we get") :].split())
    assert "\\" not in phrase
    assert_found(page, searched, phrase)


@pytest.mark.parametrize(("query", "expected"), [("21", ["plain"]), ("*" * 40 + "x", [])])
def test_the_layout_of_a_formula_makes_no_false_hits(page, searched, query, expected):
    visit(page, searched, view="traces", q=query)
    expect(page.get_by_role("status")).to_contain_text(f"{len(expected)} of 2")
    expect(listed(page)).to_have_text(expected)


def test_the_arrow_keys_read_on_from_a_hit(page, searched):
    assert_found(page, searched, "rather small")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".text mark.hit")).to_be_in_viewport()
    page.keyboard.press("k")
    expect(page.locator(".subject")).to_contain_text("4. ")


def test_a_filter_goes_by_the_value_that_is_shown(page, stories):
    shares = [one.measures["verify_share"] * 100 for one in rg_local.open_run(stories.parent)]
    shown = round(shares[0])
    assert shown != shares[0]
    for sign in "≥≤":
        visit(page, stories, view="traces", where=f"verify_share\t{sign}\t{shown}")
        expect(listed(page).first).to_have_text("right")
