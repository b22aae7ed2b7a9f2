"""The check of a judge with no labels."""

import json

import numpy as np
import pytest

import rg_local
from rg_local.cli.main import main
from rg_local.judges.informative import Compared, assess
from tests.support.paths import EXAMPLES, read_rows
from tests.support.scripted import kind_of, planted

STEPS = 10
SOURCE, TARGET = np.indices((STEPS, STEPS))
NEAR = np.triu(1 / np.maximum(TARGET - SOURCE, 1), 1)


def check(judge, traces):
    """The reference likes near pairs, the first step and long ones, and follows the truth."""
    random, sample = np.random.default_rng(0), []
    for _ in range(traces):
        truth, noise = random.normal(size=(2, STEPS, STEPS))
        size = random.integers(1, 9, STEPS) * 1.0
        long = np.log(size)[SOURCE] - 1
        reference = NEAR + 0.5 * (SOURCE == 0) + 0.2 * long + 0.1 * truth
        weights = np.triu(1.0 * judge(truth, noise, long), 1)
        sample.append(Compared(weights, reference, size, 80 * size))
    return assess("judge", sample)


@pytest.mark.parametrize(
    ("judge", "verdict"),
    [
        (lambda truth, noise, long: NEAR + truth / 3 + noise / 3 > 0.5, "informative"),
        (lambda truth, noise, long: -1.0 * (NEAR + truth / 3 > 0.5), "uninformative"),
        (lambda truth, noise, long: NEAR + long / 2 + noise / 4 > 0.5, "uninformative"),
        (lambda truth, noise, long: NEAR + noise / 3 > 0.5, "uninformative"),
        (lambda truth, noise, long: NEAR + (SOURCE == 0) + noise / 3 > 0.5, "uninformative"),
        (lambda truth, noise, long: NEAR, "uninformative"),
    ],
)
def test_only_agreement_beyond_distance_position_and_size_counts(judge, verdict):
    assert check(judge, 12).verdict == verdict
    assert check(judge, 5).verdict == "too_little_data"


@pytest.mark.parametrize(
    ("matrix", "kind"),
    [(SOURCE == 0, "repeated down"), (SOURCE < 0, "no edge"), (SOURCE >= 0, "every pair")],
)
def test_degenerate_graphs_are_named(matrix, kind):
    found = check(lambda truth, noise, long: matrix * 1.0, 12)
    assert found.verdict == "uninformative" and kind in found.reason
    assert list(found.degenerate.values()) == [12]


def test_a_run_warns_early_and_every_output_names_the_judge(engine, analyze, caplog, capsys):
    warned = []

    async def always_the_first_step(requests):
        if kind_of(requests[0].regex) == "edges":
            warned.append("uninformative" in caplog.text)
            return json.dumps(";".join(f"{step}:1" for step in range(2, 8)))

    engine.intercept = always_the_first_step
    rows = [planted(f"t{i}", sizes=[3] * 7, edges={}) for i in range(20)]
    run = analyze(rows, in_flight=1)
    assert warned == [False] * 12 + [True] * 8
    assert run.summary().check.sampled == 20
    for output in (run.summary(), rg_local.stats(run), rg_local.report(run).read_text()):
        assert "scripted:judge is uninformative" in str(output)

    assert main(["calibrate", str(run.folder), "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["verdict"], printed["traces"]) == ("uninformative", 20)
    assert rg_local.calibrate(run.folder) == rg_local.calibrate(run) == run.summary().check


def test_a_resumed_run_checks_its_earlier_graphs_too(engine, analyze):
    rows = [planted(f"t{i}") for i in range(14)]
    assert analyze(rows[:7]).summary().check.verdict == "too_little_data"
    run = analyze(rows)
    assert run.summary().check.sampled == 14
    stored = sorted(run.folder.glob("checks/*/*"))
    assert sorted(analyze(rows).folder.glob("checks/*/*")) == stored


def test_a_learned_judge_is_informative_by_construction_and_says_so():
    texts = [row["response"].split("\n\n") for row in read_rows(EXAMPLES)]
    rows = [{"reasoning": "\n\n".join(units[skip:])} for units in texts for skip in range(1, 5)]
    run = rg_local.analyze(rows, judge="encoder", min_target_steps=7, progress=False)
    found = rg_local.calibrate(run)
    assert run.summary().check is None
    assert found.verdict == "informative" and "agreement says little" in str(found)


def test_short_chains_are_too_little_data(engine, analyze):
    chain = {(i, i + 1): 1 for i in range(3)}
    run = analyze([planted(f"t{i}", sizes=[3] * 4, edges=chain) for i in range(12)])
    assert run.summary().check.verdict == "too_little_data" and not run.cautions()


def test_shards_pool_their_graphs(engine, analyze):
    rows = [planted(f"t{i}") for i in range(10)]
    runs = [analyze(rows, shard=(part, 3)) for part in range(3)]
    assert runs[-1].summary().check.sampled == 10
