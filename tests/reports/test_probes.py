import pytest
from playwright.sync_api import expect

import rg_local
from tests.reports.conftest import visit
from tests.support import believer

MARKUP = "<img src=x onerror=alert(1)>"
BELIEFS = ["rate:0.95; hold:23@0.2;", "hold:23@0.9;", f"rate:0.02; hold:{MARKUP}@0.8;", ""]


@pytest.fixture
def probed(analyze, engine, server, written):
    if "probed" not in written:
        server.target = lambda prompt, seed: MARKUP + believer.roll_out(prompt, seed)
        problem = {"problem_id": "p", "question": "What is the sum? rate:1;"}
        rows = [
            believer.row("lost", BELIEFS, **problem),
            believer.row("sure", ["hold:23@0.9;", ""], **problem),
        ]
        run = rg_local.probe(analyze(rows), server.url, rollouts=32, progress=False)
        written["probed"] = run, rg_local.report(run), rg_local.report(run, text=False)
    return written["probed"]


def test_a_trace_shows_its_answers_and_the_step_that_lost_it(page, probed):
    run, report, _ = probed
    visit(page, report, trace="lost")
    probes = run["lost"].probes.probes
    expect(page.locator(".track.probes .probe")).to_have_count(len(probes))
    expect(page.locator(".track.probes .guess")).to_have_count(sum(not p.is_held for p in probes))
    expect(page.locator(".track.probes .probe.right:not(.guess)").first).to_have_text("23 ✓")
    expect(page.locator(".track.probes .probe > span").last).to_have_text(f"{MARKUP} ✗")

    page.get_by_role("button", name="Step 3 lost the answer").click()
    expect(page.locator(".text section.chosen h2")).to_contain_text("3. ")
    page.locator(".text section.chosen summary").click()
    expect(page.locator(".rollout p")).to_contain_text(f"{MARKUP}Another way")
    visit(page, report, trace="sure")
    expect(page.locator(".track.rollouts")).to_contain_text("no step that won the answer")


def test_the_overview_has_the_curve_and_a_problem_marks_its_samples(page, probed):
    run, report, _ = probed
    visit(page, report)
    expect(page.locator("figure.stopping img")).to_be_visible()
    expect(page.get_by_text("found the step that lost the answer in 1 of 1")).to_be_visible()
    visit(page, report, problem="p")
    expect(page.locator(".mark.settles")).to_have_count(2)
    expect(page.locator(".wrong .sample")).to_contain_text("lost in step 3")
    left = page.locator(".wrong .mark.settles").evaluate("mark => parseFloat(mark.style.left)")
    assert left == pytest.approx(100 * run["lost"].measures["settled_position"], abs=0.01)
    expect(page.locator(".mark.turns")).to_have_count(1)
    expect(page.locator(".departure")).to_contain_text("by its rollouts, step 3 lost the answer")
    page.get_by_role("link", name="Read both from here").click()
    expect(page.locator(".pane").last.locator("section.chosen h2")).to_contain_text("3. ")


def test_a_report_without_text_keeps_the_curves_and_no_answer(page, probed):
    visit(page, probed[2], trace="lost")
    expect(page.locator(".track")).to_have_count(2)
    assert "onerror" not in page.content() and not page.locator(".rollout, .probe > span").count()
