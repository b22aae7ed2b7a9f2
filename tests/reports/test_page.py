"""The report in a real headless Chromium."""

import base64
import gzip
import random
import re
import xml.etree.ElementTree as ET

import pytest
from playwright.sync_api import expect

import rg_local
from rg_local.cli.main import main
from tests.readers.test_tools import HARMONY
from tests.reports.conftest import listed, shown_measures, visit
from tests.support.hostile import ID, LATEX, MARKUP, TITLE, hostile_run
from tests.support.paths import EXAMPLES, write_rows
from tests.support.scripted import planted, starts_of

pytestmark = pytest.mark.heavy


def test_the_overview_names_the_judge_and_leads_to_what_to_distrust(page, report):
    visit(page, report)
    expect(page.locator("main")).to_contain_text("4 traces of 3 problems. Judge: scripted:judge")
    expect(page.locator("main")).to_contain_text("cannot tell whether structure matters")
    assert all(page.locator("figure img").evaluate_all("all => all.map(i => i.naturalWidth)"))
    assert page.locator("figure img").count() == 2
    page.get_by_role("link", name="1 cut off").click()
    expect(listed(page)).to_have_text(["cut"])


def test_the_list_searches_filters_and_sorts(page, report):
    visit(page, report, view="traces")
    page.get_by_role("button", name="Steps").click()
    expect(listed(page)).to_have_text(["long", "cut", "short", "empty"])
    page.get_by_role("button", name="Steps").click()
    expect(listed(page)).to_have_text(["short", "cut", "long", "empty"])
    page.get_by_label("All models").select_option("big")
    expect(listed(page)).to_have_text(["short", "long"])
    page.get_by_label("Right and wrong").select_option("wrong")
    expect(listed(page)).to_have_text(["short"])
    listed(page).click()
    expect(page.locator("h1")).to_have_text("short")
    page.go_back()
    expect(listed(page)).to_have_text(["short"])
    expect(listed(page)).to_be_focused()

    visit(page, report, view="traces", condition="zero-shot")
    expect(listed(page)).to_have_text(["long"])
    visit(page, report, view="traces")
    expect(listed(page)).to_have_count(4)
    page.keyboard.press("/")
    page.keyboard.type("heron")
    expect(listed(page)).to_have_text(["long"])
    page.get_by_label("Search").fill("TOPIC3")
    expect(listed(page)).to_have_text(["long", "cut"])


def steps_with(page, name):
    return page.locator(f".node.{name}").evaluate_all("all => all.map(n => +n.dataset.step)")


def test_a_step_scrolls_to_its_text_and_lights_up_its_neighbours(page, report):
    visit(page, report, trace="long")
    assert (steps_with(page, "role-abandoned"), steps_with(page, "contradicted")) == ([1], [1])
    expect(page.get_by_text("(s3) long").first).not_to_be_in_viewport()
    page.locator("[data-step='3']").click()
    expect(page.get_by_text("(s3) long").first).to_be_in_viewport()
    assert (steps_with(page, "before"), steps_with(page, "after")) == ([0, 2], [4])
    assert page.locator(".edge.lit").count() == 3
    expect(page.locator("[data-step='3'] .kind")).to_have_text(re.compile(r"[a-z]{4,}"))
    page.reload()
    expect(page.get_by_text("(s3) long").first).to_be_in_viewport()


def test_an_edge_shows_its_votes_and_contradiction_is_dashed(page, report):
    visit(page, report, trace="long")
    page.get_by_role("button", name="Arcs").click()
    line = page.locator("[data-edge='1-3'] .line")
    expect(line).not_to_have_css("stroke-dasharray", "none")
    expect(page.locator("[data-edge='0-1'] .line")).to_have_css("stroke-dasharray", "none")
    middle = line.evaluate(
        "p => p.getPointAtLength(p.getTotalLength() / 2).matrixTransform(p.getScreenCTM())"
        ".x + ' ' + p.getPointAtLength(p.getTotalLength() / 2).matrixTransform(p.getScreenCTM()).y"
    )
    page.mouse.click(*map(float, middle.split()))
    expect(page.locator(".inspector")).to_contain_text("Step 4 contradicts step 2")
    expect(page.locator(".inspector")).to_contain_text(
        "4 votes: 0 support, 0 independent, 4 contradict"
    )
    page.reload()
    expect(page.locator(".inspector")).to_contain_text("Step 4 contradicts step 2")


def test_the_keyboard_reaches_steps_edges_and_traces(page, report):
    visit(page, report, trace="long")
    for key in ("ArrowDown", "ArrowDown", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".inspector")).to_contain_text("Step 1 supports step 2")
    page.keyboard.press("Escape")
    expect(page.locator(".edge.lit")).to_have_count(0)
    page.keyboard.press("n")
    expect(page.locator("h1")).to_have_text("short")


def test_two_traces_of_a_problem_stand_side_by_side(page, report):
    visit(page, report, trace="long")
    compare = page.get_by_label("Compare with another trace")
    expect(compare.locator("option")).to_have_count(2)
    compare.select_option("short")
    expect(page.locator("h1")).to_have_text(["long", "short"])
    left, right = (pane.bounding_box() for pane in page.locator(".pane").all())
    assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"] + 1
    page.locator("[data-step='2']").last.click()
    page.get_by_role("button", name="Texts").click()
    page.reload()
    expect(page.locator(".pane").last.locator(".subject")).to_have_text("3. Do s2")
    assert all(text.bounding_box()["height"] > 400 for text in page.locator(".text").all())


def test_a_comparison_has_one_scale_and_shows_the_step_to_read(page, report):
    visit(page, report, trace="long", versus="short", edge="1-2")
    long, short, *_ = (len(one.reasoning) for one in rg_local.open_run(report.parent))
    left, right = (bar.bounding_box()["width"] for bar in page.locator(".pane .ribbon").all())
    assert right / left == pytest.approx(short / long, rel=0.02)
    page.get_by_role("button", name="Read step 2").click()
    expect(page.get_by_text("(s1) long").first).to_be_in_viewport()


def test_the_keyboard_reaches_and_scrolls_the_text(page, report):
    visit(page, report, trace="long")
    page.keyboard.press("PageDown")
    assert page.locator(".text").evaluate("text => text.scrollTop") > 100
    for keys in (["Tab", "Enter"], ["Shift+Tab", "t"]):
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator(".text")).to_be_focused()


def test_the_groups_table_is_whole_in_a_narrow_window(page, stories):
    page.set_viewport_size({"width": 960, "height": 720})
    visit(page, stories)
    assert page.locator(".groups-table").evaluate("box => box.scrollWidth <= box.clientWidth")


def test_an_llm_judges_check_leads_the_overview(page, engine, analyze):
    engine.noise = 0.2
    run = analyze([planted(f"t{n}", [3] * 7, {}) for n in range(12)])
    visit(page, rg_local.report(run))
    check = page.locator("section", has=page.get_by_text("The judge's check"))
    expect(check.locator(".chip")).to_have_text(run.check.verdict.replace("_", " "))
    expect(check).to_contain_text(f"{run.check.traces} traces, {run.check.reason}")
    expect(check).to_be_in_viewport()


def test_mathematics_is_typeset_and_its_source_is_at_hand(page, report):
    visit(page, report, trace="short")
    expect(page.locator(".head msqrt")).to_be_visible()
    expect(page.locator("mi:text('sin')")).not_to_have_css("padding-right", "0px")
    above, below = (part.bounding_box() for part in page.locator("mfrac > *").all())
    assert above["y"] < below["y"] and page.locator("msup").count() == 1
    page.get_by_label("Source").check()
    expect(page.locator(".text")).to_contain_text(r"What is \(\frac{1}{2}\) of $\sin x^2$?")
    page.get_by_label("Source").uncheck()
    visit(page, report, view="traces")
    expect(page.locator(".traces mfrac")).to_be_visible()


def test_a_trace_with_no_graph_and_a_wrong_link_say_so(page, report):
    visit(page, report, trace="empty")
    expect(page.locator(".notice")).to_contain_text("the reasoning is empty")
    page.keyboard.press("ArrowDown")
    visit(page, report, trace="nothing")
    expect(page.locator("main")).to_contain_text("not in this report")


def test_light_and_dark(page, report):
    page.emulate_media(color_scheme="dark")
    visit(page, report)
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 24, 29)")
    # An inverted figure would give the behaviours other colours than the bars have.
    expect(page.locator("figure img").first).to_have_css("filter", "none")
    page.get_by_role("button", name="Light / dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_a_cut_off_trace_shows_no_roles(page, report):
    visit(page, report, trace="cut")
    expect(page.locator("[data-measure=abandoned_share]")).to_have_text("\N{EN DASH}")
    assert steps_with(page, "role-abandoned") == [] and page.locator(".node").count() == 4


def test_a_learned_judges_map_claims_no_sign_and_no_role(page, tmp_path):
    run = rg_local.analyze(EXAMPLES, tmp_path / "run", judge="encoder", progress=False)
    visit(page, rg_local.report(run), trace="ramp")
    expect(page.locator(".inspector")).to_contain_text("cannot tell support from contradiction")
    assert not page.locator(".dot.kept, .dot.abandoned, .dot.check, .edge.main").count()
    assert not shown_measures(page).keys() & {"contradicted_share", "dead_end_share", "tool_calls"}
    lanes = page.evaluate(LAYOUT, {"support": 0.4, "contradict": 0.3})["lanes"]
    assert lanes == run["ramp"].graph.backbone().lanes
    page.locator("[data-edge='0-1']").dispatch_event("click")
    expect(page.locator(".inspector")).to_contain_text("Step 2 builds on or corrects step 1")


def test_calls_of_tools_stand_between_the_thoughts_as_text(page, tmp_path):
    rows = [{"id": "a", "response": HARMONY.replace("6 * 7", MARKUP)}]
    run = rg_local.analyze(rows, tmp_path / "run", judge="encoder", progress=False)
    visit(page, rg_local.report(run), trace="a")
    expect(page.locator(".text section:not(.aside) > :is(p, .call) > :first-child")).to_have_text(
        [
            "I need 6 times 7.",
            "Let me compute it.",
            "python failed → NameError: name 'y' is not defined",
            "That failed.",
            "python → 42",
        ]
    )
    page.get_by_text("→ 42").click()
    expect(page.locator(".call[open] pre").first).to_have_text(MARKUP)
    assert shown_measures(page)["tool_calls"] == 2

    visit(page, rg_local.report(run, text=False), trace="a")
    assert page.evaluate("unpack(run.rows[0]).then((trace) => trace.toolCalls)") == []


LAYOUT = """async (thresholds) => {
  const { steps, graph } = corrected(await unpack(run.rows[0]), thresholds);
  const { lanes, routes } = layOut(steps, graph);
  const roles = steps.map((step) => step.role);
  const flat = ({ edge, lane, isBackbone }) => [edge.source, edge.target, lane, isBackbone];
  return { roles, lanes, routes: routes.map(flat), kinds: steps.map((step) => step.kind) };
}"""


def test_the_sliders_give_pythons_graph_and_metrics(page, engine, analyze, tmp_path):
    engine.noise, rng = 0.3, random.Random(0)
    sizes = [rng.randint(1, 6) for _ in range(30)]
    pairs = rng.sample([(i, j) for j in range(30) for i in range(j)], 150)
    edges = {pair: rng.choice([1, 1, 1, -1]) for pair in pairs}
    row = planted("\U0001f600", sizes, edges, step_starts=starts_of(sizes), id="a")
    # With ten samples, many weights lie exactly on a threshold.
    visit(page, rg_local.report(analyze([row], max_samples=10)), trace="a")
    for node in page.locator(".node").all():
        expect(node).to_be_in_viewport(ratio=0.99)
    seen = set()
    for tau_pos, tau_neg in [(0.4, 0.3), (0.05, 0.05), (0.7, 0.1), (0.3, 0.6), (0.9, 0.8), (1, 1)]:
        page.locator("[name=support]").fill(str(tau_pos))
        page.locator("[name=contradict]").fill(str(tau_neg))
        [result] = rg_local.open_run(tmp_path / "run", tau_pos=tau_pos, tau_neg=tau_neg)
        graph, extra = result.graph, result.graph.extra_metrics
        drawn = page.locator(".edge").evaluate_all(
            "all => all.map(e => e.dataset.edge + e.classList[1])"
        )
        assert sorted(drawn) == sorted(f"{e.source}-{e.target}{e.relation}" for e in graph.edges)
        expected = {name: value for name, value in result.measures.items() if value is not None}
        del expected["tool_calls"], expected["failed_tool_calls"]
        assert shown_measures(page) == pytest.approx(expected | {"tokens": result.tokens})
        backbone = graph.backbone()
        routes = [[r.edge.source, r.edge.target, r.lane, r.is_backbone] for r in backbone.routes]
        assert page.evaluate(LAYOUT, {"support": tau_pos, "contradict": tau_neg}) == {
            "roles": graph.roles,
            "lanes": backbone.lanes,
            "routes": routes,
            "kinds": graph.kinds,
        }
        assert page.locator(".edge.implied").count() == len(backbone.implied)
        assert steps_with(page, "contradicted") == extra.contradicted_steps
        seen.add(len(drawn))
    assert len(seen) == 6
    page.reload()
    expect(page.locator("[name=support]")).to_have_value("1")


def test_hostile_text_stays_text(page, engine, analyze):
    path = rg_local.report(hostile_run(engine, analyze))
    visit(page, path)
    expect(page.locator("main")).to_contain_text(f"@{MARKUP}")
    visit(page, path, view="traces", q="</script><img")
    expect(page.locator(".snippet mark")).to_have_text("</script><img")
    listed(page).first.click()
    expect(page.locator("h1")).to_have_text(ID)
    expect(page.locator(".node .title")).to_have_text([TITLE] * 5)
    expect(page.locator(".text")).to_contain_text(f"{MARKUP} {LATEX.split()[0]}")
    assert page.locator(".pane :is(img, script, [href], [onerror]), math [style]").count() == 0
    assert page.locator("math").count() == 2 and page.title().startswith("../=SUM")
    with page.expect_download() as saved:
        page.get_by_role("button", name="SVG").click()
    assert "".join(ET.parse(saved.value.path()).getroot().itertext()).count("</script><b>") == 5


def test_a_large_run_has_linked_files_that_keep_each_problem_together(page, engine, analyze):
    run = analyze([planted(f"t{n}", [2], {}, problem_id=f"p{n % 3}") for n in range(6)])
    path = rg_local.report(run, traces_per_file=5)
    visit(page, path, view="traces")
    expect(listed(page)).to_have_text(["t0", "t1", "t3", "t4"])
    page.get_by_role("link", name="2", exact=True).click()
    expect(listed(page)).to_have_text(["t2", "t5"])
    rg_local.report(run)
    assert [file.name for file in path.parent.glob("*.html")] == ["report.html"]


def test_no_text_keeps_the_graphs_and_none_of_the_words(page, engine, analyze, tmp_path):
    row = planted("secret", id="a", question="secret", gold="secret", subject="secret")
    row["reasoning"] += " So the answer is \\boxed{secret}."
    [result] = analyze([row | {"response": r"\boxed{secret}"}])
    assert result.history.candidates
    assert main(["report", str(tmp_path / "run"), "--no-text"]) == 0
    content = (path := tmp_path / "run/report-no-text.html").read_text()
    [block] = re.findall(r'id="trace-\d+">([^<]*)<', content)
    content += gzip.decompress(base64.b64decode(block)).decode()
    assert "secret" not in content and "Do s" not in content
    visit(page, path, trace="a")
    expect(page.locator(".edge")).to_have_count(6)
    expect(page.locator(".mark.first")).to_be_visible()
    expect(page.get_by_label("Edit", exact=True)).to_have_count(0)


def test_analyze_ends_with_the_report(page, server, encoder_folder, tmp_path, capsys):
    path = write_rows(tmp_path / "in.jsonl", [planted(sizes=[2, 2], edges={}, step_starts=[0, 2])])
    command = ["analyze", str(path), "--judge", server.url, "--encoder", encoder_folder, "--out"]
    assert main([*command, str(tmp_path / "quiet"), "--no-report"]) == 0
    assert main([*command, str(tmp_path / "run")]) == 0
    [report] = tmp_path.glob("*/report.html")
    assert capsys.readouterr().out.endswith(f"{report}\n")
    visit(page, report, trace="a")
    expect(page.locator(".node")).to_have_count(2)


def test_an_own_measure_is_listed_sorted_and_not_passed_off_as_recomputed(page, engine, analyze):
    run = analyze([planted("few", [3, 3], {}), planted("many")])
    path = rg_local.report(run, measures={"question": lambda r: len(r.units)}, text=False)
    visit(page, path, view="traces", sort="question")
    expect(listed(page)).to_have_text(["many", "few"])
    visit(page, path, trace="few")
    tile = page.locator(".more div:has([data-measure=question])")
    expect(tile).to_have_text("6.000question")
    visit(page, path, trace="few", support=0.9)
    expect(tile).to_contain_text("as the run has it")
