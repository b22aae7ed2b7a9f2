import json
import signal
import subprocess

import pytest

import rg_local
from rg_local.cli.main import main
from rg_local.results.result import without_text
from rg_local.results.status import status
from tests.support.believer import row
from tests.support.command import COMMAND
from tests.support.mock_server import MockServer

LUCKY = ["hold:120@0.3;", "hold:23@0.13;", "hold:22@0.94;", "hold:22.0@0.97;"]
LOST = ["hold:23@0.9;", "", "hold:22@0.8;", ""]


def counts(run):
    return {s.stage: (s.done, s.failed, s.remaining) for s in status(run.folder, None).stages}


def test_probes_give_the_planted_answers_at_the_scheduled_places(probe, target):
    given = row("a", LUCKY)
    [result] = probe([given], every=300)
    thinking = given["response"].partition("</think>")[0].removeprefix("<think>\n")
    ends = [len(thinking) - len(rest) for n in range(8) for rest in thinking.split("\n\n", n)[-1:]]
    ends.append(len(thinking))
    regular = {next(end for end in ends if end >= tokens) for tokens in (300, 600)} | {ends[-1]}
    probes = result.probes.probes
    assert [p.tokens for p in probes] == sorted(regular | set(ends[::2]))
    assert {p.tokens for p in probes if p.scheduled} == regular
    assert (probes[0].position, probes[-1].position) == (0, 1)

    by_step = [p for p in probes if p.tokens in ends[::2]]
    assert [p.answer for p in by_step] == ["0", "120", "23", "22", "22.0"]
    assert [p.probability for p in by_step] == pytest.approx([0.05, 0.3, 0.13, 0.94, 0.97])
    assert [p.correct for p in by_step] == [False, False, True, False, False]
    # The model sees exactly what it wrote, and then the marker with which it closed.
    start = "^user: What is the sum a? assistant:<think>\n"
    ending = "</think>\n\nThe final answer is \\boxed"
    assert target.branches == [start + thinking[: p.tokens] + ending for p in probes]

    exported = result.to_dict()
    assert exported["probes"][0] == {
        "position": 0,
        "tokens": 0,
        "answer": "0",
        "probability": pytest.approx(0.05),
    }
    first_22 = next(p for p in probes if p.answer == "22")
    assert exported["extra_metrics"]["settled_position"] == first_22.position


def test_a_lucky_guess_is_no_answer_that_was_held(probe):
    lucky, lost = probe([row("lucky", LUCKY), row("lost", LOST)])
    names = "probe_answer_changes", "probe_abandoned_right_answer"
    assert [lucky.measures[name] for name in names] == [0, 0]
    assert [lost.measures[name] for name in names] == [1, 1]


@pytest.mark.parametrize(
    ("answer", "gold", "own"),
    [
        (r"\frac{1}{2}", "0.5", "1/2"),
        ("-3", "-3", "-3"),
        (r"\{1, 2\}", r"\{1, 2\}", r"\{1, 2\}"),
        ("北京", "北京", "北京"),
        (r"\text{Zürich}", "Zürich", "Zürich"),
    ],
)
def test_expressions_and_texts_are_read_and_graded(probe, answer, gold, own):
    [result] = probe([row("a", ["", f"hold:{answer}@0.9;"], own, gold=gold)])
    first, *_, last = result.probes.probes
    assert (last.answer, last.correct, last.is_final) == (answer, True, True)
    assert last.probability == pytest.approx(0.9) and last.decoded == len(answer) + 2
    assert not first.correct and first.is_final is False


@pytest.mark.parametrize(
    ("reply", "gold", "repeats"),
    [
        ("So, the profit on the house comes to $1,234,567.", "70000", True),
        ("So, the profit on the house comes to $1,234,568.", "70000", False),
        ("In 3 days the profit on the house comes to $1,234,567.", "70000", None),
        ("I hope that this helps with part 2 of your essay.", None, None),
    ],
)
def test_the_number_of_a_closing_sentence_is_the_models_own_answer(probe, reply, gold, repeats):
    trace = row("a", ["", "hold:1234567@0.9;"], gold=gold)
    trace["response"] = trace["response"].partition("It is")[0] + reply
    [result] = probe([trace])
    assert result.probes.probes[-1].is_final is repeats


def test_an_answer_that_never_closes_its_box_is_none(probe):
    [result] = probe([row("a", ["hold:23@0.9;", f"hold:{'long ' * 20}@0.9;"], "23")])
    last = result.probes.probes[-1]
    assert (last.answer, last.probability, last.correct) == (None, None, False)
    assert result.measures["settled_position"] is result.measures["probe_answer_changes"] is None


def test_a_choice_is_scored_over_its_options_even_if_the_model_would_say_something_else(
    probe, target
):
    options = {"question": "Which?", "options": ["one", "two", "three"], "gold": "A"}
    [result] = probe([row("a", ["", "hold:A@0.27;"], **options)])
    first, *_, last = result.probes.probes
    assert (first.answer, first.probability) == ("B", pytest.approx(2 / 3))
    assert (last.answer, last.probability, last.correct) == ("A", pytest.approx(0.9), True)
    assert "Which?\n\nA. one\nB. two\nC. three assistant:" in target.branches[0]
    assert len(target.branches) == len(result.probes.probes)


def test_the_parts_of_a_problem_are_no_options(probe):
    question = "Do this.\n(a) Add them.\n(b) Double that.\n(c) Give the total."
    [result] = probe([row("a", LOST, question=question)])
    assert result.probes.probes[-1].answer == "22"
    cut_off = row("b", LOST, question=question, gold=None)
    [result] = probe([cut_off | {"response": cut_off["response"].partition("</think>")[0]}])
    assert result.probes.probes[-1].answer == "22"


def test_the_model_gets_the_prompt_that_it_saw(probe, target):
    turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Sum?"}]
    given = row("a", LOST)
    reply = {"role": "assistant", "content": given["response"]}
    seen = []
    target.fault = lambda path, body: seen.append(body and body.get("messages"))
    probe([{"messages": [*turns, reply], "step_starts": [0, 2]}], system="Not this.")
    assert turns in seen
    probe([given], system="Be exact.", prompt="Solve {this}: {question}")
    assert [turn["content"] for turn in list(filter(None, seen))[-1]] == [
        "Be exact.",
        "Solve {this}: What is the sum a?",
    ]


SHAREGPT = [
    {"from": "system", "value": "Be brief."},
    {"from": "human", "value": "One?"},
    {"from": "gpt", "value": "1"},
    {"from": "human", "value": "Sum?"},
]
BLOCKS = [{"role": "user", "content": [{"type": "text", "text": "Reason. Sum?"}]}]
RESPONSE = row("a", LOST)["response"]


@pytest.mark.parametrize(
    ("given", "turns"),
    [
        (
            {"conversations": [*SHAREGPT, {"from": "gpt", "value": RESPONSE}]},
            [("system", "Be brief."), ("user", "One?"), ("assistant", "1"), ("user", "Sum?")],
        ),
        (
            {"problem": "Sum?", "messages": [*BLOCKS, {"role": "assistant", "content": RESPONSE}]},
            [("user", "Reason. Sum?")],
        ),
        (
            {"system": "Be brief.", "question": "Sum?", "response": RESPONSE},
            [("system", "Be brief."), ("user", "Sum?")],
        ),
    ],
)
def test_a_rows_conversation_is_found_in_any_form(probe, target, given, turns):
    seen = []
    target.fault = lambda path, body: seen.append(body and body.get("messages"))
    probe([given | {"step_starts": [0, 2]}])
    assert [(turn["role"], turn["content"]) for turn in list(filter(None, seen))[-1]] == turns


def test_a_prompt_that_is_in_the_template_already_is_not_put_in_again(probe, target):
    target.template = lambda prompt: f"^<u>{prompt}</u><a>\n"
    probe([row("a", LOST, question="<s>Be brief.</s><u>Sum?</u><a>\n")])
    assert target.branches[0].startswith("^<s>Be brief.</s><u>Sum?</u><a>\n<think>\n</think>")


def test_probing_resumes_and_redoes_no_graph(probe, engine, target, tmp_path):
    rows = [row(name, LOST) for name in "abcd"]
    run = probe(rows, limit=2)
    assert [bool(result.probes) for result in run] == [True, True, False, False]
    assert any("Only 2 of 4" in caution for caution in rg_local.stats(run).cautions)
    judged, asked = len(engine.batches), len(target.branches)
    run = probe(rows)
    assert (len(engine.batches), len(target.branches)) == (judged, 2 * asked)
    assert counts(run)["probes"] == (4, 0, 0) and len(run._store.labels()) == 1
    assert run.summary().usage == probe(rows).summary().usage
    assert len(target.branches) == 2 * asked


def test_shards_together_give_the_whole(probe, analyze, target):
    rows = [row(f"t{n}", LUCKY) for n in range(9)]
    run = probe(rows, shard=(0, 2))
    done, _, remaining = counts(run)["probes"]
    assert 0 < done < 9 and done + remaining == 9
    run = probe(rows, shard=(1, 2))
    whole = rg_local.probe(analyze(rows, "other"), target.url, progress=False)
    assert [r.to_dict(details=True) for r in run] == [r.to_dict(details=True) for r in whole]


def test_a_killed_run_resumes_to_the_same_export(analyze, engine, target, tmp_path):
    rows = [row(f"t{n}", [f"rate:0.9; {LOST[0]}", "rate:0.1; hold:22@0.9;"]) for n in range(6)]
    runs = [analyze(rows, name) for name in ("killed", "whole")]
    flags = ["--target", target.url, "--rollouts", "12", "--in-flight", "1", "--no-report"]

    def kill_after(requests, enough):
        def fault(path, body):
            if path == "/v1/completions" and len(requests) >= enough:
                process.kill()
                process.wait()

        target.fault = fault
        process = subprocess.Popen([*COMMAND, "probe", str(runs[0].folder), *flags])
        assert process.wait(120) == -signal.SIGKILL

    kill_after(target.branches, 8)
    assert 0 < counts(runs[0])["probes"][0] < 6
    kill_after(target.completions, 18)
    assert counts(runs[0])["rollouts"] == (1, 0, 5)
    target.fault = lambda path, body: None
    for run in runs:
        assert main(["probe", str(run.folder), *flags]) == 0
    # No more was lost than the batch that was under way.
    assert len(target.completions) <= 2 * 6 * 12 + 8
    killed, whole = ([r.to_dict(details=True) for r in run.reopened()] for run in runs)
    assert killed == whole and all(record["rollouts"] for record in whole)


def test_other_settings_are_never_mixed_and_the_earlier_ones_are_kept(probe, target, caplog):
    rows = [row(name, LOST) for name in "ab"]
    before = [result.probes for result in probe(rows)]
    run = probe(rows, system="Other.", limit=1)
    assert [bool(result.probes) for result in run] == [True, False]
    assert "The probes of 1 trace are kept but not shown" in caplog.text
    asked = len(target.branches)
    assert [result.probes for result in probe(rows)] == before
    assert len(target.branches) == asked


def test_probes_at_another_judges_steps_are_not_shown_and_that_is_said(probe, analyze):
    rows = [row("a", LOST)]
    probe(rows)
    assert next(iter(analyze(rows, tau_pos=0.6))).probes
    other = analyze(rows, seed=5)
    assert next(iter(other)).probes is None
    assert any("another analysis's steps" in caution for caution in other.cautions())


def test_each_model_is_probed_by_its_own_target(probe, target, tmp_path, capsys):
    rows = [row("a", LOST, model="small"), row("b", LOST, model="large")]
    with pytest.raises(rg_local.RgLocalError, match=r"not clear which traces.*small, large"):
        probe(rows, limit=1)
    large = MockServer()
    large.models = [{"id": "x", "root": "org/Large", "max_model_len": 8192}]
    targets = [f"--target=small={target.url}", f"--target=large={large.url}"]
    assert main(["probe", str(tmp_path / "run"), "--no-report", *targets]) == 0
    large.stop()
    assert all("sum a?" in prompt for prompt in target.branches) and target.branches
    assert all("sum b?" in prompt for prompt in large.branches) and large.branches
    assert capsys.readouterr().out.count("repeats the model's own answer in 1 of 1") == 2
    run = rg_local.open_run(tmp_path / "run")
    assert all(result.probes for result in run)
    [caution] = [text for text in run.cautions() if "probed by" in text]
    assert "small were probed by org/traces" in caution


def test_a_target_with_another_models_name_gets_none_of_the_chosen_traces(probe):
    rows = [row("a", LOST, model="small"), row("b", LOST, model="Large")]
    with pytest.raises(rg_local.RgLocalError, match="wrote the traces of small"):
        probe(rows, target="hf:org/large", where="model=small")


def test_a_target_that_does_not_repeat_the_answers_is_stopped_early(probe, target):
    rows = [row(f"t{n}", LOST, final="99") for n in range(33)]
    for _ in range(2):
        with pytest.raises(rg_local.RgLocalError, match=r"only 0 of \d+ .* probably not the one"):
            probe(rows)
        assert len({prompt.partition("?")[0] for prompt in target.branches}) <= 16
    found = rg_local.stats(probe(rows, force=True))
    assert any("own answer in only 0 of 33" in caution for caution in found.cautions)


def test_a_target_that_is_stopped_hides_no_earlier_probes(probe, target):
    rows = [row(f"t{n}", LOST[:1]) for n in range(7)]
    good = [result.probes for result in probe(rows)]
    target.template = lambda prompt: "^ assistant:"
    target.next_characters = lambda text: {"\n": 1.0}
    with pytest.raises(rg_local.RgLocalError, match="probably not the one"):
        probe(rows, system="Wrong.")
    run = probe(rows, limit=1)
    assert [result.probes for result in run] == good and not run.cautions_on_probing()


def test_traces_that_share_their_tokens_ask_a_server_for_no_more_spellings(probe, target):
    def spellings(names):
        asked = []
        target.fault = lambda path, body: asked.append(body) if "detokenize" in path else None
        probe([row(name, LOST) for name in names])
        return sum(len(body["tokens"]) == 1 for body in asked)

    assert spellings(["ab"]) == spellings(["ba", "aba", "bab", "abab"]) > 20


def test_a_few_disagreements_stop_nothing(probe):
    rows = [row(f"t{n}", LOST, final="99" if n % 4 == 0 else None) for n in range(24)]
    [group] = rg_local.stats(probe(rows)).probed
    assert (group.repeated, group.compared) == (18, 24)


def test_a_trace_that_does_not_fit_fails_alone_until_the_context_is_raised(probe):
    rows = [row("short", LOST), row("long", LOST, padding=12)]
    run = probe(rows, context=2048)
    [stage] = [stage for stage in status(run.folder, None).stages if stage.stage == "probes"]
    assert (stage.done, stage.failed) == (1, 1) and "raise --context" in min(stage.reasons)
    assert counts(probe(rows))["probes"] == (2, 0, 0)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda top: {"token_id:123": top["token_id:123"]}, "ignores `logprob_token_ids`"),
        (lambda top: {token: value + 9 for token, value in top.items()}, "logits in place"),
    ],
)
def test_a_server_whose_numbers_mean_something_else_is_refused(probe, target, spoil, message):
    def fault(path, body):
        if body and "logprob_token_ids" in body:
            reply = target.branch(body)
            tops = reply["choices"][0]["logprobs"]["top_logprobs"]
            tops[0] = spoil(tops[0])
            return 200, reply

    target.fault = fault
    with pytest.raises(rg_local.RgLocalError, match=message):
        probe([row("a", LOST)])


def test_a_dry_run_gives_the_cost_and_a_prompt_and_writes_nothing(analyze, engine, target, capsys):
    run = analyze([row("a", LOST), row("b", LOST)])
    files = sorted(run.folder.rglob("*"))
    command = ["probe", str(run.folder), "--target", target.url, "--rollouts", "8", "--no-report"]
    assert main([*command, "--dry-run"]) == 0
    printed = capsys.readouterr().out
    assert sorted(run.folder.rglob("*")) == files and not target.branches + target.completions
    assert "</think>\n\nThe final answer is \\boxed" in printed and "16 rollouts" in printed
    assert main(command) == 0
    assert f"{len(target.branches)} probes of 2 traces" in printed


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": None}, "Name the model that wrote"),
        ({"target": "encoder"}, "write vllm:MODEL"),
        ({"evry": 3}, "Did you mean every"),
        ({"rollouts": 2}, "8 or more"),
        ({"prompt": "Solve it."}, "must hold {question}"),
        ({"where": "correct=true"}, "No trace has correct=true"),
        ({"rollouts": 8, "sampling": {"temperature": 0}}, "temperature 0"),
        ({"shard": (2, 2)}, "count from 0"),
    ],
)
def test_bad_settings_are_refused_with_their_fix(probe, settings, message):
    with pytest.raises(rg_local.RgLocalError, match=message):
        probe([row("a", LOST)], **settings)


def test_without_text_no_answer_and_no_rollout_is_left(probe):
    beliefs = ["rate:0.99;", "rate:0.99; hold:4711@0.9;", "rate:0.01;", "rate:0.01;"]
    [result] = probe([row("a", beliefs)], rollouts=32)
    whole, blank = (json.dumps(r.to_dict(details=True)) for r in (result, without_text(result)))
    assert all(text in whole and text not in blank for text in ('"4711"', "Another way"))
    assert json.loads(blank)["extra_metrics"] == json.loads(whole)["extra_metrics"]
