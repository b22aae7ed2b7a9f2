import json
import random
import shutil

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import rg_local
from rg_local.cli.main import main
from tests.api.test_extending import Chain
from tests.support.noise import false_results
from tests.support.paths import ROOT, fault, read_rows
from tests.support.scripted import planted

REASONING = planted(sizes=[1, 1], edges={})["reasoning"]


def sample(problem, number, answer, **fields):
    response = f"<think>\n{REASONING}\n</think>\n\nSo \\boxed{{{answer}}}.  "
    row = {"id": f"{problem}-{number}", "question": "What?", "problem_id": problem}
    return row | {"response": response, "gold": "7", "step_starts": [0, 1], **fields}


@pytest.fixture
def rows():
    """In each of 24 problems, two samples agree on a wrong answer, and the right one is best."""
    return [
        sample(f"p{problem}", number, answer, hint=hint, depth=hint, note={"kept": [1, None]})
        for problem in range(24)
        for number, (answer, hint) in enumerate([(8, 0.1), (7, 0.9), (8, 0.2), (9, 0.3)])
    ]


def test_the_choice_stands_beside_the_other_ways(engine, analyze, rows):
    run = analyze(rows)
    found = rg_local.select(run, by="hint")
    assert found.ids == [f"p{problem}-1" for problem in range(24)]
    accuracy = {name: one.value for name, one in found.accuracy.items()}
    del accuracy["shortest"], accuracy["longest"]  # All are equally long.
    assert accuracy == pytest.approx(
        {"selected": 1, "weighted_vote": 1, "random": 0.25, "majority_vote": 0, "best_possible": 1}
    )
    assert found.auroc["score"].value == 1 and "better than random choice, " in found.findings[0]
    assert found.findings[0].endswith("and majority vote.")
    worst = rg_local.select(run, by="hint", lowest=True)
    assert "worse than random choice" in str(worst) and not worst.gain["majority_vote"].value
    assert len(rg_local.select(run, by="hint", per_problem=2).ids) == 48
    assert rg_local.select(run, by="hint", share=0.25).ids == found.ids
    assert rg_local.select(run, where="hint>0.5").ids == found.ids
    assert "no way can be shown" in str(rg_local.select(run, by="hint", share=0.05))
    assert "Every trace passes" in str(rg_local.select(run, by="hint", where="model!=typo"))
    assert "give metadata.depth" in str(rg_local.select(run, by="depth"))
    assert rg_local.select(run, by="metadata.depth").ids == found.ids
    assert "uses the gold answer" in str(rg_local.select(run, by="correct"))


def test_auroc_is_within_problems_and_a_score_is_fitted_on_other_problems(engine, analyze):
    rng, rows = random.Random(0), []
    for problem in range(40):
        ease = rng.uniform(0.1, 0.9)
        for number in range(6):
            right = rng.random() < ease
            fields = {"ease": ease + rng.gauss(0, 0.01), "hint": right + rng.gauss(0, 0.5)}
            fields |= {f"noise{n}": rng.random() for n in range(30)}
            rows.append(sample(f"p{problem}", number, 8 - right, right=right, **fields))
    run = analyze(rows)
    table = np.array([[row["right"], row["ease"]] for row in rows])
    each = [roc_auc_score(*one.T) for one in table.reshape(40, 6, 2) if 0 < one[:, 0].sum() < 6]
    found = rg_local.select(run, by="ease").auroc["score"]
    assert found.value == pytest.approx(np.mean(each)) and found.low < 0.5 < found.high
    assert roc_auc_score(*table.T) > 0.65
    assert rg_local.select(run, by=["hint", "noise0"]).auroc["score"].low > 0.7
    assert rg_local.select(run, by=[f"noise{n}" for n in range(30)]).auroc["score"].value < 0.6


def test_ties_do_not_follow_the_order_of_the_file(engine, analyze):
    rows = [sample(f"p{p}", n, 7 + n, hint=1) for p in range(40) for n in range(2)]
    assert 0.25 < rg_local.select(analyze(rows), by="hint").accuracy["selected"].value < 0.75


def test_the_three_formats(engine, analyze, rows, tmp_path, capsys):
    command = ["select", str(analyze(rows).folder), "--by", "hint", "--format"]

    def printed(format):
        capsys.readouterr()
        assert main([*command, format]) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    assert printed("original") == rows[1::4]
    prompt = [{"role": "user", "content": "What?"}]
    best, worst = ([{"role": "assistant", "content": rows[n]["response"]}] for n in (1, 0))
    assert printed("messages")[0] == {"id": "p0-1", "messages": prompt + best}
    names = {"chosen_id": "p0-1", "rejected_id": "p0-0"}
    assert printed("pairs")[0] == {"prompt": prompt, "chosen": best, "rejected": worst} | names


def test_an_older_run_says_what_it_lacks(tmp_path):
    run = shutil.copytree(ROOT / "tests/fixtures/format-1/run", tmp_path / "run")
    with pytest.raises(rg_local.RgLocalError, match="lacks the input rows"):
        rg_local.select(run, tmp_path / "out.jsonl", by="steps")
    assert not (tmp_path / "out.jsonl").exists()
    found = rg_local.select(run, tmp_path / "out.jsonl", by="steps", format="messages")
    assert "are not exact" in str(found) and len(read_rows(tmp_path / "out.jsonl")) == len(
        found.ids
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Name a measure"),
        ({"by": "verify_shar"}, "Did you mean verify_share"),
        ({"by": "steps", "share": 25}, "as in 0.25"),
        ({"by": "score"}, "needs 10"),
        ({"where": "steps~3"}, "Cannot read the condition"),
        ({"where": "steps>99"}, "No trace is left"),
        ({"format": "pairs"}, "or give --cut"),
        ({"cut": True, "format": "original"}, "Give --format messages or pairs"),
        ({"by": "steps", "target": "hf:model"}, "need --cut"),
        ({"cut": True, "keep_checking": -1}, "0 or more"),
        ({"cut": True, "prompt": "Solve it."}, "must hold"),
        ({"format": "messages", "where": "hint<0.5"}, "--include-wrong keeps them"),
    ],
)
def test_bad_arguments_name_the_fix(engine, analyze, rows, arguments, message):
    with pytest.raises(rg_local.RgLocalError, match=message):
        rg_local.select(analyze(rows[:4]), **arguments)


def of_file(given):
    return rg_local.analyze(given, judge=Chain(), progress=False)


def test_a_problem_with_nothing_to_keep_counts_as_wrong_for_every_way():
    found = rg_local.select(of_file(fault("select-cutoff.jsonl")), by="tokens")
    assert found.problems == 4 and {one.value for one in found.accuracy.values()} == {0.5}
    assert "2 problems have no trace that can be kept" in str(found)


def test_it_scores_the_traces_that_it_kept_even_if_they_have_no_grade():
    run = of_file(fault("select-ungraded.jsonl"))
    found = rg_local.select(run, by="reward")
    assert (found.ids, found.accuracy["selected"].value) == (["0a", "1a"], None)
    assert "2 of the kept traces have no grade" in str(found)
    assert rg_local.select(run, by="reward", per_problem=2).accuracy["selected"].value == 1


def test_the_other_ways_may_take_a_trace_that_lacks_the_measure():
    rows = [sample("p", n, 7) for n in range(3)] + [sample("p", 3, 8, hint=1)]
    accuracy = rg_local.select(of_file(rows), by="hint").accuracy
    assert (accuracy["selected"].value, accuracy["majority_vote"].value) == (0, 1)


def test_lots_are_counted_and_do_not_depend_on_the_order_of_the_rows():
    rows = [sample(f"p{p}", 0, 7, hint=p < 5) for p in range(40)]
    found = [rg_local.select(of_file(one), by="hint", share=0.25) for one in (rows, rows[::-1])]
    assert sorted(found[0].ids) == sorted(found[1].ids) and found[0].by_lot == 5
    assert "5 of them tie with others" in str(found[0])


def test_the_longest_trace_is_a_baseline_too(rows):
    longer = [row | {"response": row["response"] + "Done. " * (row["hint"] > 0.5)} for row in rows]
    found = rg_local.select(of_file(longer), by="hint")
    assert (found.accuracy["longest"].value, found.auroc["longest"].value) == (1, 1)
    assert "not shown to differ from the longest trace" in str(found)


def test_a_score_that_is_fitted_to_noise_finds_no_signal():
    counts = false_results(range(40))
    assert max(counts.values()) <= 2


@pytest.mark.parametrize(
    "version", ["3.1", "3.10", "007", "7", "1234567890123456789", "1234567890123456790"]
)
def test_a_filter_tells_apart_texts_that_spell_one_number(version):
    run = of_file(fault("versions.jsonl"))
    assert rg_local.select(run, where=f"version={version}").ids == [version]


def test_long_integers_keep_every_digit():
    run = of_file([sample("p", n, 7, big=2**60 + n) for n in range(2)] + [sample("p", 2, 7)])
    assert rg_local.select(run, where=f"big={2**60 + 1}").ids == ["p-1"]
    assert run.to_pandas()["big"].tolist() == [2**60, 2**60 + 1, None]
