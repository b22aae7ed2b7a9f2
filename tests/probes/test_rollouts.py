import json

import numpy as np
import pytest

import rg_local
from rg_local.engines.server import ServerEngine
from rg_local.probes.turning import Search
from tests.support.believer import row

FALLS = [f"rate:{rate};" for rate in (0.9, 0.9, 0.9, 0.05, 0.05, 0.05)]
RISES = [f"rate:{rate};" for rate in (0.1, 0.98, 0.98, 0.98)]


def searched(rates, seed, rollouts=64):
    model, search = np.random.default_rng([seed, 1]), Search(len(rates) - 1, seed)
    places = []
    while len(places) < rollouts:
        for place in search.next_places(8):
            search.add(place, None if rates[place] is None else model.random() < rates[place])
            places.append(place)
    return search.fall(), places


def test_the_search_finds_a_planted_fall_and_spends_its_rollouts_there():
    rates = [0.8] * 13 + [0.15] * 8
    found = [searched(rates, seed) for seed in range(10)]
    assert sum(fall is not None and fall.step == 12 for fall, _ in found) >= 8
    near = [place in (12, 13) for _, places in found for place in places]
    assert np.mean(near) > 3 * 2 / len(rates)


@pytest.mark.parametrize("rates", [[0.5] * 11, [0.9] * 11, [0.1] * 5 + [0.9] * 6])
def test_a_curve_that_never_falls_has_no_turn(rates):
    assert sum(searched(rates, seed, 32)[0] is not None for seed in range(20)) <= 1


def test_a_place_whose_rollouts_never_finish_does_not_get_them_all():
    fall, places = searched([None, 0.9, 0.9, 0.1, 0.1], seed=0)
    assert fall.step == 2 and places.count(0) < 64 / 4


def test_rollouts_find_the_step_that_lost_or_won_the_answer(probe, target):
    rows = [row("lost", FALLS, "7"), row("won", RISES), row("flat", ["rate:0.5;"] * 4, "7")]
    run = probe(rows, rollouts=42, force=True)
    lost, won, flat = run
    assert [r.measures["turning_step"] for r in run] == [3, 1, None]
    assert (lost.rollouts.sought, won.rollouts.sought) == ("lost", "won")
    assert lost.rollouts.turn.before > 0.7 and lost.rollouts.turn.after < 0.3
    assert won.rollouts.turn.before < 0.4 and won.rollouts.turn.after > 0.8
    assert (lost.rollouts.example.step, lost.rollouts.example.answer) == (3, "23")
    assert won.rollouts.example.outcome == "wrong" and flat.rollouts.example is None
    for step in lost.to_dict()["rollouts"]["steps"]:
        assert step["low"] <= step["success_rate"] <= step["high"]

    # Each goes on from the model's own text, with a seed of its own, and its text is kept.
    assert len({body["seed"] for body in target.completions}) == len(target.completions) == 126
    outputs = [f"^user: {r['question']} assistant:{r['response']}" for r in rows]
    assert all(any(o.startswith(b["prompt"]) for o in outputs) for b in target.completions)
    [file] = run.folder.glob("rollout_texts/*/*.jsonl")
    texts = [json.loads(line)["text"] for line in file.read_text().splitlines()]
    assert len(texts) == 126 and all(text.startswith("Another way") for text in texts)

    found = rg_local.stats(run)
    of_wrong, of_right = found.probed[0].turns
    assert (of_wrong.traces, of_wrong.rollouts, of_right.traces) == (2, 84, 1)
    assert of_wrong.positions == [pytest.approx(3.5 / 6, abs=0.01)]
    assert of_wrong.behaviours == {lost.graph.steps[3].kind: 1}
    assert any(
        t.startswith(f"84 rollouts wrote {of_wrong.tokens:,} tokens") for t in found.findings
    )


def test_more_rollouts_add_to_the_earlier_ones_and_a_call_without_any_keeps_them(probe, target):
    rows = [row("a", FALLS, "7")]
    probe(rows, rollouts=16)
    [more] = probe(rows, rollouts=32)
    assert len(target.completions) == more.rollouts.target_usage.requests == 32
    [later] = probe(rows, every=100)
    assert later.rollouts == more.rollouts and later.probes != more.probes


def test_cut_off_rollouts_are_counted_apart_and_not_as_wrong(probe, target):
    limit = len(row("a", FALLS)["response"])
    target.target = lambda prompt, seed: "x" * 5000 if "(s2)" in prompt else "</think>\\boxed{23}"
    run = probe([row("a", FALLS, "7")], rollouts=32, sampling={"max_tokens": limit})
    [result] = run
    late = [step for step in result.rollouts.steps if step.step > 2]
    assert late and all(s.cut_off and not s.wrong and s.success_rate is None for s in late)
    assert result.measures["turning_step"] is None
    assert any("cut off or could not be graded" in c for c in rg_local.stats(run).cautions)
    # Every step's rollouts may run to the same length of output.
    assert len({len(body["prompt"]) + body["max_tokens"] for body in target.completions}) == 1


def test_a_rollout_that_stops_inside_its_thinking_is_not_graded_by_its_last_number(probe, target):
    target.target = lambda prompt, seed: "Let me run this:\n\nprint(12)"
    [result] = probe([row("a", FALLS, "7")], rollouts=8)
    assert sum(step.ungraded for step in result.rollouts.steps) == 8


def test_rollouts_that_other_sampling_hides_are_counted(probe):
    rows = [row(name, FALLS[:2], "7") for name in "abc"]
    probe(rows, rollouts=8)
    run = probe(rows, rollouts=8, seed=1, limit=1)
    assert [(bool(r.probes), bool(r.rollouts)) for r in run] == [(True, True), *[(True, False)] * 2]
    assert any("The rollouts of 2 traces are kept but not shown" in text for text in run.cautions())


def test_rollouts_need_a_gold(probe):
    with pytest.raises(rg_local.RgLocalError, match="gold answer"):
        probe([row("a", FALLS, gold=None)], rollouts=8)


def test_progress_counts_a_rollouts_tokens_while_it_is_written(probe, monkeypatch, capsys):
    generate = ServerEngine.generate

    async def reporting(engine, request):
        request.on_tokens(3)
        return await generate(engine, request)

    monkeypatch.setattr(ServerEngine, "generate", reporting)
    monkeypatch.setattr("rg_local.util.progress.LOG_INTERVAL", 0)
    [result] = probe([row("lost", FALLS, "7")], rollouts=8, progress=True)
    lines = [line for line in capsys.readouterr().err.splitlines() if line.startswith("Rollouts:")]
    total = result.rollouts.target_usage.generated_tokens
    assert lines[1].endswith(" 0 replies, 3 tokens generated")
    assert any(line.endswith(f" 8 replies, {total:,} tokens generated") for line in lines)
