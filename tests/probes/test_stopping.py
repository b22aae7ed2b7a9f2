import gzip
import json

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rg_local
from rg_local.probes.records import GradedProbe
from rg_local.probes.stopping import RULES, Rule, stop, usable
from rg_local.statistics.formats import as_markdown
from tests.support.believer import row
from tests.support.paths import real_data, write_rows
from tests.support.real_probes import NoEdges


def given_probes(answers, spacing=500, probability=0.6, **fields):
    last = len(answers) - 1
    return [
        {"position": n / last, "tokens": n * spacing, "answer": answer}
        | {"probability": probability, **fields}
        for n, answer in enumerate(answers)
    ]


def with_probes(name, answers, **options):
    return row(name, ["", ""], answers[-1], probes=given_probes(answers, **options))


def graded(answers):
    return [
        GradedProbe(
            **probe, same_as=probe["answer"] and ord(probe["answer"]), is_final=None, correct=None
        )
        for probe in given_probes(answers, decoded=3)
    ]


def figures(found, kind, value):
    [rule] = [rule for rule in found.stopping if (rule.rule, rule.value) == (kind, value)]
    return rule.tokens_saved, rule.accuracy_change


def test_each_rule_stops_where_its_definition_says():
    probes = usable(graded(["a", "a", "b", None, None, "b", "b", "b", "c"]))

    def stopped(*rule):
        probe, decoded = stop(Rule(*rule), probes)
        return probe.tokens, decoded

    # Neither the probe before any thinking nor a missing answer makes an agreement.
    assert stopped("agreement", 2) == (3000, 18) and stopped("agreement", 3) == (3500, 21)
    assert stopped("agreement", 4) == stopped("confidence", 0.6) == (4000, 24)
    assert stopped("confidence", 0.5) == (500, 3)
    assert stopped("budget", 1200) == (1000, 3) and stopped("budget", 100) == (500, 3)


answers = st.lists(st.sampled_from(["a", "b", None]), min_size=2, max_size=9)


@given(answers, answers, st.sampled_from(RULES))
def test_no_rule_looks_ahead(start, rest, rule):
    probes = usable(graded(start + rest))
    stopped, _ = stop(rule, probes)
    if stopped is not probes[-1]:
        other = usable(graded([*(start + rest)[: stopped.tokens // 500 + 1], *"zzz"]))
        assert stop(rule, other)[0].tokens == stopped.tokens


def test_tokens_are_pooled_and_pay_for_the_probes(analyze, engine):
    rows = [
        with_probes("short", ["1", "23", "23", "23"], decoded=10),
        with_probes("long", ["1", "7", "7", "5", "5", "23", "23", "23", "23"], decoded=10),
    ]
    found = rg_local.stats(analyze(rows))
    saved, change = figures(found, "agreement", 2)
    assert saved.value == pytest.approx((500 + 3000 - 40) / 5500) and change.value == -0.5
    saved, change = figures(found, "agreement", 4)
    assert saved.value == pytest.approx(-110 / 5500) and change.value == 0
    assert saved.low is None and "takes 20 graded problems" in found.findings[0]
    assert not any("hindsight" in caution for caution in found.cautions)


def test_no_rule_sees_a_probe_at_a_steps_end(probe):
    beliefs = ["hold:7@0.999;", "hold:7@0.999;", "hold:23@0.999;"]
    found = rg_local.stats(probe([row("a", beliefs)], every=5000))
    assert all(r.tokens_saved.value < 0 == r.accuracy_change.value for r in found.stopping)


def test_the_advice_is_chosen_and_scored_on_different_problems(analyze, engine, tmp_path):
    """Two answers in a row are a trap, and the long traces need more than any short budget."""
    rows = [
        with_probes(f"t{n}", ["1", *["8", "9"] * (n % 4), "7", "7", *["23"] * 9]) for n in range(41)
    ]
    found = rg_local.stats(analyze(rows), out=tmp_path / "stats", all_files=True)
    advice = found.probed[0].advice
    assert (advice.best.rule, advice.best.value) == ("agreement", 3)
    assert (advice.chosen_on, advice.scored_on, advice.best.tokens_saved.n) == (20, 21, 21)
    assert (advice.budget.value, advice.budget_was_safe) == (6000, True)
    # That none of 21 answers changed does not show that none ever would.
    change = advice.best.accuracy_change
    assert change.value == 0 and change.low == pytest.approx(-0.161, abs=0.001)
    assert found.findings[0].startswith("Stopping when 3 probes in a row agree saves ")
    assert "while a plain budget, 6,000 tokens, saves" in found.findings[0]
    assert "## Stopping early" in as_markdown(found)
    assert len(pandas.read_csv(tmp_path / "stats/stopping.csv")) == len(found.stopping)
    assert (tmp_path / "stats/figure-stopping.png").exists()

    rg_local.stats(analyze([row("a", ["", ""])], "plain"), out=tmp_path / "stats", all_files=True)
    assert not list((tmp_path / "stats").glob("*stopping*"))


def test_a_rule_whose_gains_and_losses_only_cancel_by_luck_is_not_recommended(analyze, engine):
    """Stopping after two equal answers turns half of the traces right, and the others wrong."""
    turns = [("7", "23"), ("23", "7")] * 20
    rows = [
        with_probes(f"t{n}", ["1", early, early, *[late] * 9], probability=None)
        for n, (early, late) in enumerate(turns)
    ]
    run = analyze(rows)
    assert figures(rg_local.stats(run), "agreement", 2)[1].value == 0
    chosen = [rg_local.stats(run, seed=seed, draws=100).probed[0].advice.best for seed in range(5)]
    assert sum((best.rule, best.value) == ("budget", 1500) for best in chosen) >= 4


@pytest.mark.parametrize(
    ("answers", "own", "reason"),
    [
        ([None] * 4, "23", "no answer that can be graded"),
        (["7"] * 4, "7", "all probed traces are wrong"),
        (["7"] * 4, "23", "differs from the model's own"),
    ],
)
def test_no_rule_is_recommended_where_stopping_could_lose_nothing(
    analyze, engine, answers, own, reason
):
    rows = [row(f"t{n}", ["", ""], own, probes=given_probes(answers)) for n in range(20)]
    found = rg_local.stats(analyze(rows))
    assert found.probed[0].advice is None and reason in found.findings[0]


def test_a_last_probe_that_is_worse_than_the_model_is_a_caution(analyze, engine):
    rows = [
        row(f"t{n}", ["", ""], "23", probes=given_probes(["23" if n else "7"] * 4))
        for n in range(10)
    ]
    found = rg_local.stats(analyze(rows))
    assert "accuracy is 90.0% where the model's own is 100.0%" in " ".join(found.cautions)
    assert found.findings[1].startswith("On 10 traces, stopping when 3 probes in a row agree saves")


def test_probes_that_end_early_give_no_measures_and_no_savings(analyze, engine):
    run = analyze([row("a", ["", ""], probes=given_probes(["7"] * 9)[:3])])
    assert len(run["a"].to_dict()["probes"]) == 3 and run["a"].measures["settled_position"] is None
    found = rg_local.stats(run)
    assert not found.stopping and any("no probe at their end" in text for text in found.cautions)


def test_an_option_and_its_text_are_one_answer(analyze, engine):
    question = {"question": "Which?\nA. stone\nB. apple\nC. iron", "gold": "B"}
    [result] = analyze([with_probes("a", ["A", "apple", "B"]) | question])
    assert result.measures["settled_position"] == 0.5


def test_a_budget_below_the_first_probe_is_left_out(analyze, engine):
    found = rg_local.stats(analyze([with_probes("a", ["1", "23", "23"], spacing=900)]))
    assert [rule.value for rule in found.stopping if rule.rule == "budget"] == [1000, 1500]


def test_where_every_rule_loses_accuracy_none_is_recommended(analyze, engine):
    rows = [with_probes(f"t{n}", ["7"] * 12 + ["23"], probability=1) for n in range(20)]
    [finding, *_] = rg_local.stats(analyze(rows)).findings
    assert finding.startswith("No stopping rule stayed within one point of accuracy, while")
    assert "the largest plain budget" in finding and "-100.0 points" in finding


@pytest.mark.parametrize("lengths", [[300], [300, 300], [100, 300, 900]])
def test_probes_at_fractions_of_the_length_get_a_caution(analyze, engine, lengths):
    rows = [with_probes(f"t{n}", ["23"] * 5, spacing=size) for n, size in enumerate(lengths)]
    assert any("hindsight" in caution for caution in rg_local.stats(analyze(rows)).cautions)


def test_each_group_has_its_own_figures(analyze, engine):
    rows = [
        with_probes("a", ["1", "23", "23", "23", "23"]) | {"model": "quick"},
        with_probes("b", ["1", "2", "3", "4", "23"]) | {"model": "slow"},
        row("c", ["", ""], model="unprobed"),
    ]
    stopping = json.loads(rg_local.stats(analyze(rows)).model_dump_json())["stopping"]
    of_two = [rule for rule in stopping if (rule["rule"], rule["value"]) == ("agreement", 2)]
    assert {r["group"]["model"]: r["tokens_saved"]["value"] for r in of_two} == {
        "quick": 0.5,
        "slow": 0,
    }


def test_a_label_grades_the_probes_of_a_trace_with_no_gold(analyze, engine):
    rows = [with_probes("a", ["1", "2", "2", "23"]) | {"gold": None, "correct": True}]
    run = analyze(rows)
    assert [probe.correct for probe in run["a"].probes.probes] == [False, False, False, True]
    assert figures(rg_local.stats(run), "agreement", 2)[1].value == -1


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_probes_read_the_same_from_a_table(analyze, engine, encoder_folder, tmp_path, kind):
    rows = [with_probes("a", ["1", None, "23"]), row("b", ["", ""])]
    expected = [result.to_dict()["probes"] for result in analyze(rows)]
    assert expected == [rows[0]["probes"], []]
    getattr(pandas.DataFrame(rows), f"to_{kind}")(path := tmp_path / f"t.{kind}", index=False)
    run = rg_local.analyze(path, judge="hf:scripted", encoder=encoder_folder, progress=False)
    assert [result.to_dict()["probes"] for result in run] == expected
    assert all("probes" not in result.metadata for result in run)


def test_a_probes_answer_is_never_taken_for_the_gold(analyze, engine):
    given_row = with_probes("a", ["1", "23"])
    del given_row["gold"]
    assert analyze([given_row])["a"].gold is None


def test_an_unrelated_column_of_that_name_stays_metadata(analyze, engine):
    [result] = analyze([row("a", ["", ""], probes=["linear", "mlp"])])
    assert result.metadata["probes"] == ["linear", "mlp"] and result.probes is None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"position": 50}, "less than or equal to 1"),
        ({"probability": -2.3}, "greater than or equal to 0"),
        ({"tokens": 9000}, "`tokens` falls"),
        ({"position": 1}, "same `position`"),
    ],
)
def test_probes_that_make_no_sense_are_refused(analyze, engine, caplog, change, cause):
    bad = with_probes("bad", ["1", "2", "23"])
    bad["probes"][1] |= change
    assert [result.id for result in analyze([with_probes("a", ["1", "23"]), bad])] == ["a"]
    assert cause in caplog.text and "--field probes=" in caplog.text


@pytest.mark.heavy
def test_the_published_gemma_probes_give_the_known_figures(tmp_path):
    def rows_of(name):
        with gzip.open(real_data(name), "rt") as file:
            return list(map(json.loads, file))

    probes = {r["id"]: r["probes"] for r in rows_of("measured/gemma4-probes.jsonl.gz")}
    rows = [
        r | {"probes": probes[r["id"]], "step_starts": [0]}
        for r in rows_of("traces/mmlu-pro-gemma4-ten-samples.jsonl.gz")
        if r["seed"]
    ]
    run = rg_local.analyze(write_rows(tmp_path / "t.jsonl", rows), judge=NoEdges(), progress=False)
    found = rg_local.stats(run)
    for rule, known in {
        ("agreement", 3): (52, 0.0, -3.1, 3.0),
        ("confidence", 0.99): (33, 0.4, -2.1, 3.0),
        ("budget", 4000): (57, -2.4, -5.6, 1.0),
    }.items():
        saved, change = figures(found, *rule)
        assert (round(100 * saved.value), round(100 * change.value, 1)) == known[:2]
        assert (100 * change.low, 100 * change.high) == pytest.approx(known[2:], abs=0.35)
    assert any("hindsight" in caution for caution in found.cautions)
