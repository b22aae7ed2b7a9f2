"""Grouping by any column, and what the findings say of the groups."""

import json
import random

import pytest

import rg_local
from rg_local.cli.main import main
from rg_local.statistics.formats import as_latex, as_markdown
from rg_local.statistics.groups import in_natural_order
from rg_local.statistics.main_table import main_table
from tests.support.scripted import planted, starts_of


def chain(name, steps, words, **fields):
    sizes, edges = [1] * steps, {(n, n + 1): 1 for n in range(steps - 1)}
    return planted(name, sizes, edges, words, step_starts=starts_of(sizes), **fields)


@pytest.fixture
def checkpoints(engine, analyze):
    rng = random.Random(0)
    return analyze(
        [
            chain(f"c{at}p{n}", 2, 10 * rank + rng.randint(5, 12), problem_id=n, checkpoint=at)
            for at, rank in {100: 1, 200: 2, 1000: 3, 50: 0}.items()
            for n in range(12)
        ]
    )


def test_a_numeric_column_is_sorted_and_tested_for_a_trend(checkpoints):
    found = rg_local.stats(checkpoints, by="checkpoint")
    assert [cell.group["checkpoint"] for cell in found.table] == ["50", "100", "200", "1000"]
    assert found.trends[0].differences["tokens"].value == pytest.approx(60, abs=4)
    assert found.findings[0].startswith("checkpoint from 50 to 1000, on the same problems (12).")
    assert "Traces get longer" in found.findings[0]
    assert found.findings[-1].startswith("Nothing is tested against correctness")
    assert found.analysis not in as_latex(found, [main_table(found)]).partition("caption")[2]


@pytest.mark.parametrize(
    "order",
    [
        ["smol-135M", "smol-1.7B", "smol-14B"],
        ["low", "medium", "high"],
        ["lr-1e-5", "lr-3e-5", "lr-1e-4"],
        ["v1.2", "v1.9", "v1.10"],
        ["zero-shot", "concise-3-shot", "concise-10-shot"],
        ["v2-easy", "v2-hard", "v10-easy"],
    ],
)
def test_groups_come_in_a_natural_order(order):
    assert in_natural_order(reversed(order)) == order


def test_other_names_keep_the_order_of_the_input():
    assert in_natural_order(["sft", "base", None, "rl"]) == ["sft", "base", None, "rl"]


def test_the_baseline_and_a_filter(checkpoints, capsys):
    command = ["stats", str(checkpoints.folder), "--by", "checkpoint", "--json"]
    flags = ["--baseline", "200", "--where", "checkpoint>50", "--measure", "verify_share"]
    assert main([*command, *flags]) == 0
    pairs = json.loads(capsys.readouterr().out)["contrasts"]
    assert [(one["group"]["checkpoint"], one["baseline"]) for one in pairs] == [
        ("100", "200"),
        ("1000", "200"),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": "checkpont"}, "Did you mean checkpoint"),
        ({"by": "checkpoint", "baseline": 7}, "There are: 50, 100, 200, 1000"),
        ({"measures": ["model"]}, "To group by it"),
    ],
)
def test_a_wrong_name_gets_the_right_ones(checkpoints, arguments, message):
    with pytest.raises(rg_local.RgLocalError, match=message):
        rg_local.stats(checkpoints, **arguments)


@pytest.mark.parametrize("paired", [True, False])
def test_models_are_compared_and_a_missing_test_has_its_reason(engine, analyze, paired):
    rng = random.Random(0)
    rows = [
        chain(f"{model}{n}", steps + rng.randint(0, 1), 8, model=model)
        | {"problem_id": n if paired else f"{model}{n}"}
        for model, steps in (("brief", 2), ("long", 8))
        for n in range(14)
    ]
    found = rg_local.stats(analyze(rows))
    [pair], finding = found.model_contrasts, found.findings[0]
    assert pair.paired == paired and ("--field problem_id" in as_markdown(found)) != paired
    assert "Traces are longer" in finding and "They differ in structure" in finding
    assert "There is no test of that at the same length: " in finding


def test_no_means_are_quoted_that_the_paired_test_did_not_use(engine, analyze):
    rows = [chain(f"a{n}", 2, 5 if n < 12 else 90, model="a", problem_id=n) for n in range(24)]
    rows += [chain(f"b{n}", 2, 20 + n % 3, model="b", problem_id=n) for n in range(12)]
    assert "Traces are longer: +32 tokens." in rg_local.stats(analyze(rows)).findings[0]


def test_one_count_of_length_is_in_exports_and_statistics(checkpoints):
    [cell] = rg_local.stats(checkpoints).table
    assert checkpoints.to_pandas()["tokens"].mean() == pytest.approx(cell.means["tokens"].value)


def test_a_large_runs_cache_changes_no_number_and_sees_new_results(
    checkpoints, analyze, monkeypatch
):
    plain = rg_local.stats(checkpoints, by="checkpoint")
    monkeypatch.setattr("rg_local.results.row_cache.FEWEST_TRACES", 1)
    assert rg_local.stats(checkpoints.folder, by="checkpoint") == plain
    with monkeypatch.context() as patched:
        patched.setattr("rg_local.results.reading.ResultReader.read", None)
        assert rg_local.stats(checkpoints.folder, by="checkpoint") == plain
    strict = rg_local.open_run(checkpoints.folder, tau_pos=0.9)
    assert rg_local.stats(strict).tau_pos == 0.9
    larger = analyze([chain("new", 9, 1)], file="more.jsonl")
    assert list(larger.to_pandas()["steps"]) == [2] * 48 + [9]
