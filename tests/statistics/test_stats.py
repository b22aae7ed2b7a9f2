"""`stats` on real run folders."""

import csv
import json
import shutil
import xml.etree.ElementTree as ET
from itertools import combinations

import numpy as np
import pytest

import rg_local
from rg_local.cli.main import main
from rg_local.statistics.figures.draw import CAPTIONS
from rg_local.statistics.formats import markdown_table
from rg_local.statistics.groups import style_and_shots
from rg_local.statistics.observations import STRUCTURE
from rg_local.statistics.tables import Table
from tests.support.paths import ROOT, SMALL_ENCODER
from tests.support.scripted import planted


def answered(name, answer, **fields):
    row = planted(name, gold="7", problem_id=name, **fields)
    return row | {"response": f"<think>{row.pop('reasoning')}</think>{answer}"}


@pytest.fixture
def run(engine, analyze):
    rows = [
        answered("right", r"\boxed{7}"),
        answered("wrong", r"\boxed{8}"),
        answered("silent", ""),
        answered("cut", r"\boxed{7}", finish_reason="length", sizes=[3, 3], edges={}),
        answered("loop", r"\boxed{7}" + " And so it is." * 40),
        {"id": "empty", "gold": "7", "response": r"<think></think>\boxed{7}"},
        planted("ungraded"),
    ]
    return analyze(rows)


def test_what_counts_as_wrong_and_what_is_left_out(run):
    [cell] = rg_local.stats(run).table
    assert (cell.n, cell.ungraded, cell.accuracy.n) == (7, 1, 6)
    assert cell.accuracy.value == pytest.approx(2 / 6)
    assert cell.accuracy_bounds == pytest.approx((2 / 7, 3 / 7))
    assert cell.rates == {
        "cut_off": 1 / 7,
        "looping": 1 / 7,
        "failed": 0,
        "empty": 1 / 7,
        "pending": 0,
    }
    assert (cell.means["steps"].value, cell.means["steps"].n, cell.means["tokens"].n) == (5, 5, 7)
    assert rg_local.stats(run, include_truncated=True).table[0].step_counts == {2: 1, 5: 5}


def test_a_cut_off_trace_with_no_gold_is_not_wrong(engine, analyze):
    [cell] = rg_local.stats(analyze([planted(finish_reason="length")])).table
    assert (cell.accuracy.value, cell.ungraded) == (None, 1)


def test_tokens_come_from_one_named_tokenizer(engine, analyze):
    run = analyze([{"reasoning": "one, two " * 1000}])
    words, own = rg_local.stats(run), rg_local.stats(run, tokenizer=SMALL_ENCODER)
    assert (words.tokenizer, words.table[0].means["tokens"].value) == ("words", 3000)
    # This tokenizer's own file would cut every text at 128 tokens.
    assert (own.tokenizer, own.table[0].means["tokens"].value) == (SMALL_ENCODER, 3000)


def test_the_command_writes_tables_and_figures_in_which_names_stay_text(
    engine, analyze, tmp_path, capsys
):
    model = "=1+1 $x^$ <b>|_50%\x1b[2J"
    conditions = {"zero-shot": 4, "minimal-1-shot": 2, "minimal-3-shot": 1}
    rows = [
        planted(f"{condition}{n}", [3] * (right + 1), {}, correct=n < right, problem_id=f"p{n}")
        | {"model": model, "condition": condition}
        for condition, right in conditions.items()
        for n in range(5)
    ]
    analyze(rows)
    folder = tmp_path / "run/stats"
    folder.mkdir()
    (folder / "figure-associations.svg").write_text("from an earlier call")
    assert main(["stats", str(tmp_path / "run"), "--json", "--all"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["correlations"]["steps"]["r"] == pytest.approx(1)
    assert (found["correlations"]["steps"]["n"], found["verdict"]) == (3, "too_little_data")

    figures = {f"figure-{name}" for name in CAPTIONS if name not in ("associations", "stopping")}
    assert {path.stem for path in folder.glob("figure-*")} == figures
    for name in figures:
        ET.parse(folder / f"{name}.svg")
        assert (folder / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    table = list(csv.DictReader((folder / "table1.csv").open(encoding="utf-8-sig")))
    assert [float(row["accuracy"]) for row in table] == [0.8, 0.4, 0.2]
    assert table[0]["model"].startswith("'=1+1")
    assert r"\$x\textasciicircum{}\$ \textless{}b" in (folder / "table1.tex").read_text()
    markdown = (folder / "stats.md").read_text()
    assert r"\<b>\|\_50%" in markdown and "\x1b" not in markdown


def test_names_that_look_like_numbers_are_printed_as_they_are():
    table = Table("", "", ["Model", "n"], [["3.10", "1.50"], ["1e3", "007"]], labels=1)
    assert markdown_table(table).splitlines()[2:6] == [
        "| Model |    n |",
        "|:------|-----:|",
        "| 3.10  | 1.50 |",
        "| 1e3   |  007 |",
    ]


def test_rows_can_be_chosen_and_a_wrong_name_is_an_error(engine, analyze):
    run = analyze([planted("a", model="one"), planted("b", model="two")])
    assert [cell.model for cell in rg_local.stats(run, models=["two"]).table] == ["two"]
    with pytest.raises(rg_local.RgLocalError, match="There are: one, two"):
        rg_local.stats(run, models=["three"])


def test_several_names_mean_any_of_them(engine, analyze):
    rows = [planted(m + c, model=m, condition=c) for m in "abc" for c in "xy"]
    run = analyze(rows)
    found = rg_local.stats(run, models=["a", "c"], conditions=["y"], where="model!=b")
    assert [(cell.model, cell.condition) for cell in found.table] == [("a", "y"), ("c", "y")]
    with pytest.raises(rg_local.RgLocalError, match="the condition 'z'"):
        rg_local.stats(run, conditions=["x", "z"])


def test_a_folder_of_the_first_format_has_statistics(tmp_path):
    run = shutil.copytree(ROOT / "tests/fixtures/format-1/run", tmp_path / "run")
    found = rg_local.stats(run, out=tmp_path)
    assert sum(cell.n for cell in found.table) == 6
    assert r"\begin{tabular}" in (tmp_path / "table1.tex").read_text()


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("Zero shot", ("zero-shot", 0)),
        ("concise-3-shot", ("concise", 3)),
        ("minimal_5", ("minimal", 5)),
        ("12-shot", ("few-shot", 12)),
        ("one-shot", ("few-shot", 1)),
        ("temperature-1", (None, None)),
        (None, (None, None)),
    ],
)
def test_shots_are_read_from_a_conditions_name(condition, expected):
    assert style_and_shots(condition) == expected


def test_an_own_measure_is_tested_and_leaves_the_papers_p_values_alone(engine, analyze):
    random = np.random.default_rng(0)
    rows = []
    for number in range(60):
        edges = {pair: 1 for pair in combinations(range(5), 2) if random.random() < 0.5}
        words, right = int(random.integers(1, 9)), bool(number % 2)
        hint = right + random.normal(0, 0.3)
        row = planted(f"t{number}", edges=edges, words=words, correct=right, hint=hint)
        rows.append(row | {"problem_id": number})
    run = analyze(rows, candidates=1)
    plain = rg_local.stats(run)
    found = rg_local.stats(run, measures={"hint": lambda result: result.metadata["hint"]})
    assert found.extra_measures == [*plain.extra_measures, "hint"]
    assert {"depth", "dead_end_share", "contradicted_share"} < set(plain.extra_measures)
    assert found.associations["hint"].adjusted.significant
    assert any("one SD more hint goes with +" in finding for finding in found.findings)
    assert found.verdict == plain.verdict != "structure_matters"
    papers = [plain.associations[name].adjusted for name in STRUCTURE]
    assert papers == [found.associations[name].adjusted for name in STRUCTURE]
    # Holm multiplies the smallest p by the size of its family, which is these four alone.
    best = min(papers, key=lambda test: test.p)
    assert best.p_holm == pytest.approx(min(1, 4 * best.p)) and best.p_holm < 1
