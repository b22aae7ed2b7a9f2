from rg_local.util.errors import TraceError
from tests.support.scripted import kind_of


def row(gold, answer, **fields):
    return {"gold": gold, "response": f"<think></think>Answer: {answer}", **fields}


def test_a_supplied_label_wins_unless_regrading(engine, analyze):
    rows = [row("4", 4, correct=False), row("4", 5), row(None, 4, correct=True)]
    assert [result.correct for result in analyze(rows)] == [False, False, True]
    run = analyze(rows, regrade=True)
    assert [result.correct for result in run] == [True, False, True]
    assert next(iter(run)).to_dict()["grade"] == {
        "verdict": "correct",
        "extracted": "4",
        "method": "number",
    }
    assert "2 right, 1 wrong, 0 unknown" in str(run.summary())
    assert engine.starts == 0


def test_another_tolerance_grades_anew(engine, analyze):
    [strict], [loose] = (analyze([row("100 m", "103 m")], tolerance=t) for t in (0.01, 0.05))
    assert (strict.correct, loose.correct) == (False, True)


def test_free_text_goes_to_the_judge_once(engine, analyze):
    rows = [row("Paris", "It is Paris, France"), row("Paris", "Lyon"), row("Paris", "paris")]
    for _ in range(2):
        grades = [(result.correct, result.grade.method) for result in analyze(rows)]
        assert grades == [(True, "judge"), (False, "judge"), (True, "text")]
    assert [batch[0].temperature for batch in engine.batches_of("verdict")] == [0, 0]


def test_a_verdict_that_failed_is_unknown_and_a_rerun_asks_again(engine, analyze):
    async def fail(requests):
        if kind_of(requests[0].regex) == "verdict":
            raise TraceError("a hiccup")

    engine.intercept = fail
    assert [result.correct for result in analyze([row("Paris", "Lyon")])] == [None]
    engine.intercept = None
    assert [result.correct for result in analyze([row("Paris", "Lyon")])] == [False]
