"""Whole studies, with a scripted target and judge behind vLLM's routes."""

import csv
import re
from datetime import date

import pytest

import rg_local
from rg_local import RgLocalError
from rg_local.cli.main import main
from rg_local.studies.paper import beside_the_paper
from tests.api.test_extending import Chain
from tests.support import scripted
from tests.support.mock_server import MockServer
from tests.support.paths import write_rows
from tests.support.problems import gpqa_row, sums, write_table

ZERO = {"styles": ["zero-shot"]}


def numbers(request):
    """The problems in a prompt: its exemplars, then the one that is asked."""
    return [int(n) for n in re.findall(r"Problem: What is (\d+) plus", request["prompt"])]


def test_one_command_goes_from_problems_to_the_table(config, tmp_path, target, server, capsys):
    assert main(["study", str(config), "--out", str(tmp_path / "run")]) == 0
    assert "explanatory-2-shot" in capsys.readouterr().out
    assert (tmp_path / "run/stats/figure-accuracy.pdf").exists()
    found = rg_local.stats(tmp_path / "run")
    styles = ("minimal", "concise", "explanatory")
    conditions = ["zero-shot", *(f"{style}-{n}-shot" for style in styles for n in (1, 2))]
    assert [(c.model, c.condition, c.n, c.accuracy.value) for c in found.table] == [
        ("adder", condition, 4, 0.75) for condition in conditions
    ]
    first, *_ = rg_local.open_run(tmp_path / "run")
    asked = next(request for request in target.completions if numbers(request) == [1])
    assert (found.tokenizer, first.tokens) == (
        "engine",
        len(target.target("1 plus 10", asked["seed"])),
    )
    sampling = {"temperature": 0.6, "top_p": 0.95, "top_k": 0, "repetition_penalty": 1}
    assert asked.items() >= (sampling | {"skip_special_tokens": False}).items()
    # The judge sees the question, and no exemplar.
    assert not any("Problem:" in chat["messages"][0]["content"] for chat in server.chats)


def test_exemplars_are_solved_nested_and_the_same_in_every_style(study, target):
    study(stage="generate")
    prompts = [r for r in target.completions if numbers(r)[-1] == 1 and len(numbers(r)) > 1]
    [one], [two] = (
        {tuple(numbers(r)[:-1]) for r in prompts if len(numbers(r)) == n} for n in (2, 3)
    )
    assert two[:1] == one and all(n >= 100 and n % 3 for n in two)
    kinds = [("Add ten" in r["prompt"], "topic0" in r["prompt"]) for r in prompts]
    assert sorted(kinds) == sorted([(False, False), (True, False), (False, True)] * 2)
    assert all(rf"\boxed{{{one[0] + 10}}}" in r["prompt"] for r in prompts)
    assert not any("think>" in r["prompt"] or "<<" in r["prompt"] for r in prompts)


def test_the_seed_picks_the_exemplars_and_the_order_of_the_file_does_not(study, target, tmp_path):
    def exemplars(**keys):
        target.completions.clear()
        study(stage="generate", styles="minimal", shots=3, **keys)
        return {tuple(numbers(request)[:-1]) for request in target.completions}

    first = exemplars()
    write_rows(tmp_path / "train.jsonl", sums(reversed(range(100, 140))))
    assert exemplars() == set()
    assert len(other := exemplars(seed=1)) == 1 and other != first


def test_a_problem_is_never_its_own_exemplar(study, target):
    study(stage="generate", exemplars=None, styles="concise", shots=3)
    assert [sorted(numbers(request)) for request in target.completions] == [[1, 2, 3, 4]] * 4
    with pytest.raises(RgLocalError, match="the shots need 5, and 4 of"):
        study(exemplars=None, styles="concise", shots=4)


def test_only_new_cells_are_computed(study, target, server):
    before = {result.id: result.to_dict() for result in study()}
    target.completions.clear()
    server.chats.clear()
    assert len(study()) == 28 and not target.completions and not server.chats

    other = {"model": target.url, "name": "other", "sampling": {"top_k": 5}, **ZERO}
    after = {r.id: r.to_dict() for r in study(shots=[1, 2, 3], targets=[target.url, other])}
    assert len(after) == 44 and before.items() <= after.items()
    assert len([r for r in target.completions if numbers(r)[-1] < 100]) == 16
    # The table follows the config, and what it drops is kept for later.
    assert {result.condition for result in study(**ZERO)} == {"zero-shot"}


def test_generation_alone_then_judging_with_the_target_gone(study, target, server):
    with pytest.raises(RgLocalError, match="not a run folder"):
        study(stage="judge")
    assert study(stage="generate", **ZERO) is None and not server.chats
    target.fault = lambda path, body: (400, "gone")
    assert study(stage="judge", **ZERO).summary().ok == 4


def test_judging_alone_and_reading_say_when_the_grid_has_moved_on(study, tmp_path, caplog):
    study(**ZERO)
    study(stage="judge", **ZERO)
    assert "now differs" not in caplog.text
    write_rows(tmp_path / "test.jsonl", sums(range(1, 6)))
    assert len(study(stage="judge", **ZERO)) == 4 and "content of its problems" in caplog.text
    study(stage="generate", **ZERO)
    assert "newer grid" in rg_local.open_run(tmp_path / "run").cautions()[0]


def test_servers_that_report_the_same_path_share_no_traces(study, target):
    study(stage="generate", targets=[{"model": target.url, "name": n} for n in "ab"], **ZERO)
    assert len(target.completions) == 8


@pytest.mark.parametrize("opening", ["", "<think>"])
def test_a_model_that_stops_inside_its_thinking_is_graded_whoever_opened_it(opening, study, target):
    target.target = lambda *given: opening + scripted.solve(*given).replace("</think>", "")
    [cell] = rg_local.stats(study(**ZERO)).table
    assert (cell.accuracy.value, cell.rates["cut_off"], cell.means["steps"].n) == (0.75, 0, 4)


def test_repeats_differ_and_changed_sampling_is_never_mixed(study, target, caplog):
    study(repeats=2, **ZERO)
    assert len({request["seed"] for request in target.completions}) == 8
    run = study(repeats=2, sampling={"temperature": 1, "max_tokens": 2000}, **ZERO)
    assert (len(run), len(target.completions)) == (
        8,
        16,
    ) and "writes its traces anew" in caplog.text


def test_a_prompt_that_does_not_fit_is_reported_and_never_trimmed(config, study, target, tmp_path):
    target.models[0]["max_model_len"] = 3400
    assert main(["study", str(config), "--out", str(tmp_path / "run")]) == 1
    found = rg_local.stats(tmp_path / "run")
    assert "explanatory-2-shot" not in [cell.condition for cell in found.table]
    assert "explanatory-2-shot: 4 of 4 attempts are missing" in found.cautions[0]
    assert all(len(r["prompt"]) + r["max_tokens"] <= 3400 for r in target.completions)

    target.models[0]["max_model_len"] = 8192
    target.completions.clear()
    assert study().cautions() == [] and len(target.completions) == 4


def test_cut_offs_and_loops_are_wrong_and_counted(study, target):
    def write(prompt, seed):
        text = scripted.solve(prompt, seed)
        return text + " So there." * 900 if "is 1 plus" in prompt else text

    target.target = write
    [cell] = rg_local.stats(study(**ZERO)).table
    assert (cell.accuracy.value, cell.rates["cut_off"], cell.rates["looping"]) == (0.5, 0.25, 0.25)


def test_a_failed_attempt_is_missing_not_wrong_and_is_tried_again(study, target):
    def refuse(path, body):
        if path == "/v1/completions" and "is 2 plus" in target.text_of(body["prompt"]):
            return 400, "no"

    target.fault = refuse
    run = study(**ZERO)
    assert len(run) == 3 and "1 of 4 attempts are missing" in run.cautions()[0]
    [cell] = rg_local.stats(run).table
    assert (cell.n, cell.missing, cell.accuracy_bounds) == (3, 1, (0.5, 0.75))
    target.fault = lambda path, body: None
    assert len(study(**ZERO)) == 4
    # One more request, for a single token, made sure that the server was alive.
    assert sorted(body["max_tokens"] for body in target.completions) == [1, *[2000] * 4]


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (lambda prompt: f"^^{prompt}", "doubled BOS"),
        (lambda prompt: "^" + re.sub(r"Solution.*\n", "", prompt), "drops part of the prompt"),
        (lambda prompt: "^" + prompt.replace(" ", ""), "loses spaces"),
    ],
)
def test_a_harmful_chat_template_stops_the_study(template, message, study, target):
    target.template = template
    with pytest.raises(RgLocalError, match=message):
        study(styles="concise")
    assert not target.completions


@pytest.mark.parametrize(
    ("usage", "message"),
    [({"prompt_tokens": 3}, "neither trim"), ({"completion_tokens": 16}, "below max_tokens")],
)
def test_a_server_that_changes_a_request_stops_the_study(usage, message, study, target):
    def change(path, body):
        if path == "/v1/completions":
            reply = target.complete(body | {"max_tokens": 16})
            return 200, reply | {"usage": reply["usage"] | usage}

    target.fault = change
    with pytest.raises(RgLocalError, match=message):
        study(**ZERO)


def test_another_model_on_the_targets_port_is_not_taken_for_it(study, target):
    keys = {"targets": [{"model": target.url, "name": "mine"}], **ZERO}
    study(stage="generate", **keys)
    target.models[0]["root"] = "org/judge"
    with pytest.raises(RgLocalError, match="its server now has org/judge"):
        study(**keys)


def test_too_few_own_exemplars_is_an_error_and_borrowed_ones_are_marked(study, target, tmp_path):
    target.target = lambda prompt, seed: r"Hm.</think>\boxed{0}"
    with pytest.raises(RgLocalError, match="adder solved 0 of the 12 problems tried"):
        study(exemplar_attempts=12)

    rows = [
        row | {"model": "big", "response": scripted.solve(row["question"], 0)}
        for row in sums([1, 2, 51, 52, 53, 54])
    ]
    target.completions.clear()
    run = study(exemplars=None, borrowed_traces=write_rows(tmp_path / "big.jsonl", rows))
    assert {n for request in target.completions for n in numbers(request)[:-1]} == {52, 53}
    assert run.cautions() == [
        "The explanatory exemplars are borrowed from big, and are not the target's own."
    ]


@pytest.fixture
def gpqa(tmp_path):
    diamond = [
        gpqa_row("fine", "What is 1 plus 10?", 11),
        gpqa_row("pointing", "Which of the following is 2 plus 10?", 12),
        gpqa_row("hopeless", "Which statement on 4 plus 10 is false?", "It is odd."),
    ]
    main = [
        gpqa_row("fine", "What is 1 plus 10, in an earlier wording?", 11),
        gpqa_row("talks", "What is 101 plus 10?", 111, "Option B is wrong."),
        gpqa_row("usable", "What is 103 plus 10?", 113),
    ]
    return {
        "dataset": write_table(tmp_path / "diamond.csv", diamond),
        "exemplars": write_table(tmp_path / "main.csv", main),
        "styles": "concise",
        "shots": 1,
    }


def listed(tmp_path):
    rows = csv.DictReader((tmp_path / "run/questions.csv").open(encoding="utf-8-sig"))
    return {row["id"]: row["verdict"] for row in rows}


def test_gpqa_is_made_open_ended_once(gpqa, study, target, server, tmp_path):
    run = study(**gpqa)
    assert [result.question for result in run] == ["What is 1 plus 10?", "What is 2 plus 10?"]
    assert sorted(map(numbers, target.completions)) == [[103, 1], [103, 2]]
    assert not any("wrong option" in request["prompt"] for request in target.completions)
    assert listed(tmp_path) == {"pointing": "rewritten", "hopeless": "left_out"}
    assert "1 were rewritten and 1 left out" in run.cautions()[0]

    server.models[0]["root"] = "org/another-judge"
    server.chats.clear()
    assert study(**gpqa).summary().judge == "server:org/another-judge"
    assert not any("right_option" in str(chat) for chat in server.chats)
    assert len(target.completions) == 2


def test_with_no_llm_such_questions_are_left_out(gpqa, study, tmp_path):
    study(stage="generate", judge="encoder", **gpqa)
    assert listed(tmp_path) == {"pointing": "left_out", "hopeless": "left_out"}


def test_a_grader_of_its_own_decides_what_no_rule_can(study, target, server, tmp_path):
    rows = [{"question": "Name 1 plus 1.", "answer": "a small even number"}]
    keys = {"dataset": write_rows(tmp_path / "words.jsonl", rows), **ZERO}
    target.target = lambda prompt, seed: r"(s0) Hm.</think>\boxed{\text{just a small even number}}"
    grader = MockServer()
    try:
        grader.models[0]["root"] = "org/grader"
        [result] = study(grader=grader.url, **keys)
    finally:
        grader.stop()
    assert (result.correct, result.grade.method) == (True, "judge")
    assert ["<reference>" in str(mock.chats) for mock in (grader, server)] == [True, False]
    [again] = study(**keys)
    assert again.analysis != result.analysis and "<reference>" in str(server.chats)


def test_a_dry_run_shows_the_grid_and_a_prompt_of_each_style(config, target, tmp_path, capsys):
    assert main(["study", str(config), "--out", str(tmp_path / "run"), "--dry-run"]) == 0
    text = capsys.readouterr().out
    assert text.count("## A prompt of adder") == text.count("^user: ") == 4
    assert "28 attempts" in text and "at most 56,000 generated" in text
    assert not target.completions and not (tmp_path / "run").exists()


def test_the_papers_values_stand_beside_the_measured_ones(study, target):
    run = study(targets=[{"model": target.url, "name": "Qwen3-32B-FP8"}], styles="concise", shots=3)
    lines = beside_the_paper(rg_local.stats(run)).splitlines()
    assert "75.0 / 53.7" in next(line for line in lines if "Qwen3-32B-FP8" in line)
    assert "/ 0.680" in next(line for line in lines if "over 1 / 9 rows" in line)


def test_a_study_takes_an_own_judge_and_refuses_a_loaded_one(study):
    run = study(judge=Chain(), styles="zero-shot")
    assert (run.summary().ok, run.summary().judge) == (4, "custom:chain-1")
    with rg_local.load_judge(Chain()) as judge, pytest.raises(RgLocalError, match="Give its spec"):
        study(judge=judge)


@pytest.mark.parametrize("thinking", [True, False])
def test_a_thinking_target_whose_outputs_have_no_markers_gets_a_caution(study, target, thinking):
    target.target = lambda prompt, seed: "It is 3."
    run = study(
        styles="zero-shot", judge="encoder", targets={"model": target.url, "thinking": thinking}
    )
    assert ("4 of 4 outputs ended with no marker" in " ".join(run.cautions())) == thinking


def test_a_target_takes_a_system_prompt_and_template_options(study, target, tmp_path):
    sent, keys = [], {"styles": ["zero-shot"], "limit": 1}
    target.fault = lambda path, body: sent.append(body) if path == "/tokenize" else None
    target.template = lambda prompt: f"^{date.today():%d %B %Y} user: {prompt} assistant:"
    study(**keys)
    own = {"model": target.url, "system": "Think.", "template_args": {"reasoning_effort": "low"}}
    study(targets=[own], **keys)
    last_chat = [body for body in sent if "messages" in body][-1]
    assert last_chat["messages"][0] == {"role": "system", "content": "Think."}
    assert last_chat["chat_template_kwargs"]["reasoning_effort"] == "low"
    assert [body["prompt"][:16] for body in target.completions] == ["^01 January 2026"] * 2
    assert '"template_date": "2026-01-01"' in next(tmp_path.glob("run/studies/*")).read_text()


def test_a_dry_run_estimates_the_judges_work(config, server, capsys):
    assert main(["study", str(config), "--dry-run", "--rates", "1000", "100"]) == 0
    judging = capsys.readouterr().out.partition("## Judging")[2]
    assert "28 traces to judge" in judging and "At the rates given" in judging
    assert not server.chats
