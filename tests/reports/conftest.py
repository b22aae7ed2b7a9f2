import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

import rg_local
from tests.support.command import require
from tests.support.scripted import planted, starts_of

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")

expect.set_options(timeout=20_000)

STORY = [
    "The problem says a jar has four bags of **37 coins** \U0001f600.\n\nI need to find the total.",
    "Maybe one bag is empty? Then 3 * 37 = 111.\n\nSo the answer is 111.",
    "Wait, let me start\nover. All the bags are full.\n\nSo the answer is 148.",
    "Let me double-check. 37 + 37 + 37 + 37 = 148. Yes, that matches.\n\nAll the bags are full.",
]


@pytest.fixture(scope="package")
def browser():
    require(CHROMIUM, "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    """Whatever a test does, the page may neither complain nor ask for anything."""
    context = browser.new_context(viewport={"width": 1280, "height": 720}, offline=True)
    page = context.new_page()
    page.set_default_timeout(30_000)
    faults = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on(
        "request",
        lambda r: r.url.startswith("data:") or r.is_navigation_request() or faults.append(r.url),
    )
    yield page
    assert page.url.startswith("file:")
    context.close()
    assert faults == []


def visit(page, path, **address):
    page.goto(f"{path.as_uri()}#{urlencode(address)}")
    page.wait_for_selector("main > *")


def listed(page):
    return page.locator(".traces tbody a")


def shown_measures(page):
    return dict(
        page.locator(".pane [data-value]").evaluate_all(
            "all => all.map(b => [b.dataset.measure, +b.dataset.value])"
        )
    )


def story(name, reply, **fields):
    """A model-written trace that changes its answer, with planted edges for the scripted judge."""
    edges = {(0, 1): 1, (0, 2): 1, (1, 2): -1, (2, 3): 1, (0, 3): 1}
    evidence = planted(sizes=[1] * 4, edges=edges, words=0)["reasoning"].split("\n\n")
    reasoning = "\n\n".join(f"{a}\n\n{b}" for a, b in zip(STORY, evidence, strict=True))
    return {
        "id": name,
        "question": "How many coins are in the jar?",
        "response": f"<think>{reasoning}</think>\\boxed{{{reply}}}",
        "gold": "148",
        "step_starts": starts_of([3] * 4),
        **fields,
    }


@pytest.fixture(scope="session")
def written():
    """Reports take seconds to write, and no test changes one."""
    return {}


@pytest.fixture
def report(engine, analyze, written):
    if "plain" not in written:
        chain, first = {(0, 1): 1, (1, 2): 1}, {"problem_id": "p", "model": "big"}
        rows = [
            planted("long", words=200, condition="zero-shot", correct=True, **first),
            planted("short", [3] * 3, chain, condition="1-shot", correct=False, **first),
            planted("cut", [3] * 4, {}, problem_id="q", model="small", finish_reason="length"),
            {"id": "empty", "reasoning": "", "model": "small"},
        ]
        rows[0] |= {"response": "Done.", "question": "Long ago " * 50 + "a heron"}
        rows[1] |= {"question": r"What is \(\frac{1}{2}\) of $\sin x^2$?", "gold": r"\sqrt{2}"}
        written["plain"] = rg_local.report(analyze(rows))
    return written["plain"]


@pytest.fixture
def stories(engine, analyze, written):
    if "stories" not in written:
        models = [f"a-very-long-family-of-distilled-models-{size}" for size in ("8b", "70b")]
        rows = [
            story("right", 148, model=models[0], level=10, subject="law"),
            story("wrong", 111, model=models[1], level="9", subject="art"),
            story("third", 148, model=models[1], level=100),
            planted("other", model=models[0], question="Let me know. Over there we start."),
        ]
        written["stories"] = rg_local.report(analyze(rows))
    return written["stories"]
