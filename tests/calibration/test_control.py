"""The control that puts a step of another problem into a trace."""

import json

import pytest

import rg_local
from rg_local.cli.main import main
from rg_local.judges.check_record import FEWEST_TRACES
from rg_local.judges.foreign_steps import splice
from tests.support.paths import EXAMPLES, write_rows
from tests.support.reading import trace_of
from tests.support.scripted import kind_of, planted, steps_in

ROWS = [planted(f"t{i}", question=f"Problem {i}?") for i in range(14)]


def test_the_foreign_step_is_of_another_problem_and_in_the_middle():
    rows = [planted(name, question=name[0]) for name in ("a1", "a2", "a3", "b1")]
    found = splice([(trace_of(row), None) for row in rows], 10)
    assert len(found) == 4
    for spliced in found:
        steps = spliced.clustering.steps
        problems = [spliced.trace.units[step.first_unit].split()[1][0] for step in steps]
        is_own = [problem == spliced.trace.question for problem in problems]
        assert is_own == [True, True, False, True, True, True] and spliced.foreign == 2
    assert not splice([(trace_of(row), None) for row in rows[:3]], 10)


def test_a_problem_with_other_numbers_is_not_foreign():
    question = "Tom has {} apples and buys three bags of eight. How many apples has he now?"
    rows = [planted(f"t{count}", question=question.format(count)) for count in (5, 7)]
    assert not splice([(trace_of(row), None) for row in rows], 10)


def judge_that(engine, links):
    """Each step gets the earlier ones of its own trace, or whichever comes before it."""

    async def reply(requests):
        if kind_of(requests[0].regex) != "edges":
            return None
        names = [text.split()[1] for text in steps_in(requests[0].prompt).values()]
        rows = (
            f"{step + 1}:" + ",".join(str(source + 1) for source in links(names, step))
            for step in range(1, len(names))
        )
        return json.dumps(";".join(rows))

    engine.intercept = reply


def reads(names, step):
    return [source for source in range(step) if names[source] == names[step]][-1:]


def is_blind(names, step):
    return [step - 1]


@pytest.mark.parametrize(("links", "unlinked"), [(reads, 14), (is_blind, 0)])
def test_calibrate_needs_no_labels(links, unlinked, engine, encoder_folder, tmp_path):
    judge_that(engine, links)
    file = write_rows(tmp_path / "traces.jsonl", ROWS)
    settings = {"judge": "hf:scripted", "encoder": encoder_folder, "out": tmp_path / "work"}
    found = rg_local.calibrate(file, **settings)
    control = found.foreign_steps
    assert (control.traces, control.unlinked, control.own_unlinked) == (14, unlinked, 0)
    assert ("WHATEVER THEY SAY" in str(found)) == (links is is_blind) and not found.scores
    engine.batches.clear()
    assert rg_local.calibrate(file, **settings) == found and not engine.batches


@pytest.fixture
def agrees_with_the_encoder(monkeypatch):
    monkeypatch.setattr("rg_local.judges.informative._verdict", lambda *_: ("informative", "yes"))


@pytest.mark.parametrize(
    ("links", "verdict"), [(reads, "informative"), (is_blind, "uninformative")]
)
def test_the_check_of_an_llm_judge_uses_it_once(
    links, verdict, engine, analyze, agrees_with_the_encoder, caplog
):
    judge_that(engine, links)
    rows = [row | planted(row["id"], sizes=[3] * 7, question=row["question"]) for row in ROWS]
    run = analyze(rows, in_flight=1)
    check = run.summary().check
    assert (check.verdict, check.sampled, check.foreign_steps.traces) == (verdict, 14, 12)
    assert ("it linked 12 of 12 steps" in caplog.text) == (links is is_blind)
    assert run.summary().usage.requests == sum(map(len, engine.batches[1:]))
    assert rg_local.calibrate(run) == check

    engine.batches.clear()
    assert analyze([*rows, planted("new")]).summary().check.foreign_steps == check.foreign_steps
    assert len(engine.batches_of("edges")) == 1


def test_a_small_run_pays_for_no_control(engine, analyze):
    run = analyze(ROWS[: FEWEST_TRACES - 1])
    assert run.summary().check.foreign_steps is None
    assert "calibrate TRACES --judge" in str(rg_local.calibrate(run))


def test_a_learned_judge_gets_it_from_a_file_or_a_run(tmp_path, capsys):
    rg_local.analyze(EXAMPLES, tmp_path / "run", judge="encoder", progress=False)
    for arguments in ([EXAMPLES, "--judge", "encoder"], [tmp_path / "run"]):
        assert main(["calibrate", *map(str, arguments)]) == 0
        assert "got no edge in 4 of 4 traces" in capsys.readouterr().out
