"""The user's own questions, and behaviours by an LLM judge."""

import pytest

import rg_local
from rg_local.cli.main import main
from tests.support.paths import write_rows
from tests.support.scripted import kind_of, planted

QUESTIONS = {"doubt": "Does it contradict?", "any": {"ask": "Does any?", "per": "trace"}}


def test_answers_are_stored_with_probabilities_and_become_measures(engine, analyze):
    run = analyze([planted()], questions=QUESTIONS)
    [result] = run
    answers = result.to_dict()["questions"]
    assert [one["answer"] for one in answers["doubt"]] == ["no", "no", "no", "yes", "no"]
    assert answers["any"][0]["probabilities"] == pytest.approx({"yes": 0.8, "no": 0.2})
    assert result.measures["doubt_yes"] == pytest.approx((0.8 + 4 * 0.2) / 5)
    assert run.to_pandas()["any_yes"][0] == pytest.approx(0.8)
    assert "doubt_yes" in rg_local.stats(run).associations


def test_a_question_shares_the_edge_prompts_prefix(engine, analyze):
    analyze([planted()], questions=QUESTIONS, behaviours="judge")
    prefixes = {
        batch[0].prompt.partition("</trace>")[0]
        for kind in ("edges", "question", "behaviours")
        for batch in [engine.batches_of(kind)[0]]
    }
    assert len(prefixes) == 1


def test_a_question_added_to_a_finished_run_judges_nothing_else(engine, analyze):
    analyze([planted()], questions={"doubt": QUESTIONS["doubt"]})
    engine.batches.clear()
    [result] = analyze([planted()], questions=QUESTIONS)
    # The first request checks that the engine obeys a grammar.
    assert [kind_of(one[0].regex) for one in engine.batches] == ["constrained", "question"]
    assert result.own_answers.keys() == QUESTIONS.keys()
    analyze([planted()], questions=QUESTIONS)
    assert len(engine.batches) == 2


def test_another_judges_statistics_leave_the_cached_answers_alone(engine, analyze, monkeypatch):
    monkeypatch.setattr("rg_local.results.row_cache.FEWEST_TRACES", 1)
    asked = analyze([planted()], questions=QUESTIONS)
    [other] = analyze([planted()], judge="encoder").other_judges()
    list(other.rows())
    assert asked.to_pandas()["any_yes"][0] == pytest.approx(0.8)


def test_a_trace_beyond_the_context_still_has_an_answer_for_each_step(engine, analyze):
    engine.set_context(2048)
    [result] = analyze([planted(words=80)], questions=QUESTIONS, behaviours="judge")
    found = result.own_answers
    assert [len(found[name].probabilities) for name in QUESTIONS] == [len(result.graph.steps), 1]
    assert found["doubt"].shortened and len(result.behaviours.starts) >= len(result.units)


def test_the_judge_can_label_the_behaviours(engine, analyze):
    [result] = analyze([planted()], behaviours="judge")
    assert [step.kind for step in result.graph.steps] == ["plan", "plan", "plan", "verify", "plan"]


@pytest.mark.parametrize("flags", [["--question", "hint=Is it used?"], ["--behaviours", "judge"]])
def test_with_no_llm_judge_it_is_a_clear_error(flags, tmp_path, capsys):
    path = write_rows(tmp_path / "in.jsonl", [planted()])
    command = ["analyze", str(path), "--out", str(tmp_path / "run"), "--judge", "encoder"]
    assert main([*command, *flags]) == 2
    assert "LLM judge" in capsys.readouterr().err


def test_a_config_may_write_yes_and_no_bare(engine, analyze, tmp_path):
    (config := tmp_path / "c.yaml").write_text("questions: {a: {ask: Is it, choices: [yes, no]}}")
    [result] = analyze([planted()], config=config)
    assert result.own_answers["a"].choices == ["yes", "no"]
