"""The choice of a file's fields, which is made once and from many rows."""

import json

import pytest

import rg_local
from rg_local import RgLocalError
from rg_local.cli.main import main
from tests.api.test_extending import Chain
from tests.support.paths import fault, real_data, write_rows
from tests.support.reading import read

THOUGHT = "I add the two numbers.\n\nThen I check the sum once more, and it holds."


def output(answer):
    return f"<think>{THOUGHT}</think>So it is \\boxed{{{answer}}}."


def analyze(inputs, **settings):
    return rg_local.analyze(inputs, judge=Chain(), progress=False, **settings)


@pytest.fixture
def reading(tmp_path):
    return lambda rows, **settings: read(write_rows(tmp_path / "in.jsonl", rows), **settings)


@pytest.mark.parametrize(
    ("name", "correct"),
    [
        ("own-answer", [None] * 4),
        ("own-final-answer", [False] * 4),
        ("own-answer-solution", [False]),
    ],
)
def test_the_models_own_answer_grades_nothing(name, correct, caplog):
    caplog.set_level("INFO", "rg_local")
    assert [result.correct for result in analyze(fault(f"{name}.jsonl"))] == correct
    assert "not used as the gold" in caplog.text


def test_one_disagreement_shows_an_answer_to_be_the_gold(reading):
    rows = [{"response": output(n), "answer": n} for n in range(5)]
    assert "--field gold=answer" in reading(rows)[2]
    traces, _, warnings = reading([*rows, {"response": output(41), "answer": 4}])
    assert ([trace.gold for trace in traces], warnings) == (list("012344"), "")


def test_a_folders_one_trace_files_decide_together(tmp_path):
    for n in range(4):
        (tmp_path / f"{n}.json").write_text(json.dumps({"response": output(n), "answer": n}))
    assert {trace.gold for trace in read(tmp_path)[0]} == {None}
    (tmp_path / "4.json").write_text(json.dumps({"response": output(9), "answer": 4}))
    assert [trace.gold for trace in read(tmp_path)[0]] == list("01234")


def test_the_longest_field_does_not_change_from_row_to_row(reading):
    rows = [
        {"llm_thoughts": THOUGHT * size, "llm_final": "It is 4. " * (9 - size), "y_true": 4}
        for size in (1, 8)
    ]
    traces, broken, _ = reading([row | {"llm_reply": row.pop("llm_final")} for row in rows])
    assert [(t.reasoning[:5], t.answer[:7], t.gold) for t in traces] == [
        ("I add", "It is 4", "4")
    ] * 2
    assert not broken


@pytest.mark.parametrize(
    ("fields", "role"),
    [
        ({"output_a": output(1), "output_b": output(2)}, "response"),
        ({"r1_thinking": THOUGHT, "qwq_thinking": THOUGHT[::-1]}, "reasoning"),
        ({"response": output(1), "target": "1", "expected": "2"}, "gold"),
        ({"response": output(1), "answer_correct": True, "model_correct": False}, "correct"),
    ],
)
def test_a_toss_up_stops_before_judging_and_shows_the_candidates(fields, role, tmp_path):
    judge, candidates = Chain(), list(fields)[-2:]
    with pytest.raises(RgLocalError, match="such as") as refusal:
        rg_local.analyze([fields], judge=judge)
    assert all(f"--field {role}={name}" in str(refusal.value) for name in candidates)
    assert not judge.seen and len(analyze([fields], fields={role: candidates[1]})) == 1


@pytest.mark.parametrize(
    "decoy",
    [
        {"actual": "9"},
        {"ref_logps": -12.5},
        {"target_accuracy": 0.9},
        {"standard": "CCSS.3"},
        {"baseline_correct": True},
        {"context_truncated": True, "after_cutoff": True, "config": {"truncation": True}},
        {"thinking_tokens": 512, "max_thinking_tokens": 512},
    ],
)
def test_a_field_about_something_else_changes_no_grade(decoy):
    rows = [{"response": output(9), "answer": gold} | decoy for gold in (9, -9, 8)]
    assert [result.counted_correct for result in analyze(rows)] == [True, False, False]


@pytest.mark.parametrize("name", ["response", "prediction", "final_answer"])
def test_a_reference_solution_is_not_the_reply(name):
    row = {
        "reasoning": THOUGHT,
        name: "9",
        "solution": "We add one, and get \\boxed{10}.",
        "gt": 10,
    }
    assert [(result.answer, result.correct) for result in analyze([row])] == [("9", False)]


def test_the_questions_own_lettering_outranks_a_field_of_options():
    row = {"prompt": "Which?\nA. neon\nB. argon", "choices": ["argon", "neon"], "gold": 0}
    rows = [row | {"response": output(letter)} for letter in "AB"]
    assert [result.correct for result in analyze(rows)] == [False, True]


def test_numbered_fields_are_several_responses(reading):
    traces, _, _ = reading([{f"r1_solution_{n}": output(n) for n in (1, 2, 10)} | {"id": "a"}])
    assert [(t.id, t.answer[-5:]) for t in traces] == [
        ("a/0", "d{1}."),
        ("a/1", "d{2}."),
        ("a/2", "{10}."),
    ]


def test_a_gold_inside_a_message_and_one_of_an_unknown_name(reading):
    turns = [{"role": "user", "content": "Q", "info": {"reference_answer": "4"}}]
    turns.append({"role": "assistant", "content": output(5)})
    assert reading([{"messages": turns}])[0][0].gold == "4"
    assert (
        "--field gold=cop" in reading([{"response": output("A"), "choices": [5, 6], "cop": 0}])[2]
    )


def test_a_fact_about_the_output_is_not_the_reply(reading):
    [trace], _, _ = reading([{"reasoning": THOUGHT, "answer": "6", "generated_by": "r1"}])
    assert (trace.answer, trace.gold, trace.model) == (None, None, "r1")


def test_joined_files_and_fields_that_come_late_are_read(reading):
    rows = [{"response": output(1)}] * 201 + [{"response": output(1), "gold": "1"}]
    rows.insert(1, {"completion": output(2), "ground_truth": "2"})
    traces, broken, _ = reading(rows)
    assert ([t.gold for t in traces if t.gold], len(traces), broken) == (["2", "1"], 203, [])


def test_analyze_prints_its_choice_and_the_run_keeps_it(tmp_path, capsys):
    path = write_rows(tmp_path / "a.jsonl", [{"predict": output(1), "expected": 1, "answer": 2}])
    line = "response <- predict; gold <- expected; not used as the gold: answer"
    for _ in range(2):
        main(
            [
                "analyze",
                str(path),
                "--out",
                str(tmp_path / "run"),
                "--judge",
                "encoder",
                "--no-report",
            ]
        )
        assert f"a.jsonl: {line}\n" in capsys.readouterr().err
    stored = [json.loads(file.read_text()) for file in tmp_path.glob("run/inputs/*")]
    assert {"; ".join(one["fields"][""]) for one in stored} == {line}


@pytest.mark.parametrize(
    ("golds", "letters"), [([0, 2], "AC"), ([3, 1], "CA"), (["z", "y"], "zy"), (["C", "A"], "CA")]
)
@pytest.mark.parametrize(
    "options", [{"choices": list("xyz")}, dict(zip("ABC", "xyz", strict=True))]
)
def test_options_and_golds_that_point_to_them(reading, options, golds, letters):
    traces, _, warnings = reading([{"response": output(7), "gold": g} | options for g in golds])
    assert ([t.gold for t in traces], traces[0].options, warnings) == ([*letters], [*"xyz"], "")


def test_a_failed_request_is_no_wrong_answer():
    summary = analyze(fault("null-response.jsonl")).summary()
    assert (summary.right, summary.wrong, summary.broken_rows) == (1, 0, 1)


def test_a_harness_is_graded_by_us_and_keeps_its_score():
    run = analyze(fault("lm-eval.jsonl"))
    assert [(r.correct, r.metadata["exact_match"]) for r in run] == [(True, 0.0)] * 3
    assert "Marked wrong, but with the gold answer: 3." in " ".join(run.cautions())
    theirs = analyze(fault("lm-eval.jsonl"), fields={"correct": "exact_match"})
    assert [result.correct for result in theirs] == [False] * 3


def test_labels_that_disagree_with_our_grades_are_a_lasting_caution():
    rows = [{"response": output(n), "gold": 1, "correct": False} for n in (1, 2)]
    run = analyze(rows)
    assert [(result.correct, result.grade) for result in run] == [(False, None)] * 2
    assert "disagree with our grades in 1 of 2 traces" in " ".join(rg_local.stats(run).cautions)


def test_a_trace_in_lines_has_the_same_units_with_a_stray_blank_line():
    without, stray = read(fault("one-blank-line.jsonl"))[0]
    assert without.units == stray.units and len(stray.units) == 40


def test_real_traces_in_lines():
    traces = read(real_data("traces/mmlu-pro-gemma4-ten-samples.jsonl.gz"))[0]
    assert len(next(trace for trace in traces if trace.id == "8286-0").units) > 400
