"""What the commands print fits one screen, and leads with the findings."""

import random

import pytest

import rg_local
from rg_local.cli.main import main
from rg_local.util.screen import HEIGHT, WIDTH
from tests.statistics.test_groups import chain
from tests.support.paths import EXAMPLES


@pytest.fixture
def grouped(engine, analyze):
    """Larger models write more steps. The input has them in no order."""

    def run(sizes, **fields):
        rng = random.Random(0)
        rows = [
            chain(f"{size}-{n}", 2 + size // 4 + rng.randint(0, 1), rng.randint(5, 30), **fields)
            | {"model": f"Deep-Reasoner-Distill-{size}B", "problem_id": n}
            | {"correct": rng.random() < 0.5}
            for size in sizes
            for n in range(24)
        ]
        return analyze(rows)

    return run


def one_screen(capsys, *command):
    capsys.readouterr()
    assert main(list(map(str, command))) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("Findings") and len(lines) <= HEIGHT
    assert [line for line in lines if len(line) > WIDTH] == []
    return lines


@pytest.mark.parametrize("sizes", [[14, 1], [14, 32, 1, 7, 8, 3], range(20)])
def test_stats_fits_and_writes_one_table_of_the_measures_that_differ(
    grouped, sizes, capsys, monkeypatch
):
    monkeypatch.chdir(grouped(sizes).folder)
    text = "\n".join(one_screen(capsys, "stats", "."))
    assert text.index("Accuracy") < text.index("The table and the figures")
    found = rg_local.stats(".")
    assert [int(cell.model[22:-1]) for cell in found.table] == sorted(sizes)
    assert "steps" in found.differing and "verify_share" not in found.differing
    files = {path.name for path in grouped(sizes).folder.glob("stats/*")}
    figures = {name for name in files if name.startswith("figure-")}
    assert files - figures == {"stats.json", "stats.md", "table1.csv", "table1.tex"}
    assert "figure-measures.pdf" in figures and len(figures) <= 6


def test_a_study_keeps_the_papers_table_and_figures(grouped, tmp_path):
    rg_local.stats(grouped([1, 14], condition="zero-shot"), out=tmp_path)
    assert "Accuracy and structure" in (tmp_path / "table1.tex").read_text()
    assert (tmp_path / "figure-metrics.pdf").exists()


def test_analyze_and_select_fit(grouped, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    one_screen(capsys, "analyze", EXAMPLES, "--out", "examples", "--judge", "encoder")
    one_screen(capsys, "select", "examples", "--cut", "--out", "cut.jsonl")
    lines = one_screen(capsys, "select", grouped([1, 14]).folder, "--by", "steps", "--out", "kept")
    assert any(line.startswith("Random choice") for line in lines)


def test_right_and_wrong_traces_are_not_said_to_differ_in_accuracy(grouped):
    found = rg_local.stats(grouped([1, 3, 7]), by="correct")
    assert found.contrasts[0].differences["accuracy"].p is None
    assert "Accuracy" not in str(found)


def test_a_measure_and_its_mirror_image_are_one_test(engine, analyze):
    rng = random.Random(0)

    def row(model, n):
        before = rng.randint(1, 5) + 5 * (model == "late")
        steps = ["We think on."] * before + ["So the answer is 148."] + ["It holds."] * 5
        response = "<think>" + "\n\n".join(f"(s0) {one}" for one in steps) + r"</think>\boxed{148}"
        return {"response": response, "model": model, "question": f"{n}?", "step_starts": [0, 1]}

    found = rg_local.stats(analyze([row(m, n) for m in ("early", "late") for n in range(12)]))
    tests = found.model_contrasts[0].differences
    assert tests["first_answer_position"] == tests["after_answer_share"].negated()
    assert tests["first_answer_position"].value > 0 and tests["after_answer_share"].significant
    assert "first_answer_position" not in found.differing
    # Holm multiplies the smallest p by the number of tests in its family.
    distinct = [name for name in found.extra_measures if name != "first_answer_position"]
    family = [tests[name] for name in distinct if tests[name].p is not None]
    best = min(family, key=lambda test: test.p)
    assert best.p_holm == pytest.approx(len(family) * best.p)
