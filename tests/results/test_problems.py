"""Which traces belong to one problem."""

import pytest

import rg_local
from tests.api.test_extending import Chain
from tests.support.paths import fault

QUESTIONS = ["How many legs have nine spiders?", "What is the tenth prime?", "Who wrote Emma?"]


def analyze(inputs, out=None):
    return rg_local.analyze(inputs, out, judge=Chain(), progress=False)


def test_two_data_sets_that_number_from_zero_share_no_problem(tmp_path):
    analyze(fault("aime.jsonl"), tmp_path / "run")
    run = analyze(fault("gsm.jsonl"), tmp_path / "run")
    assert len(rg_local.select(run, by="tokens").ids) == 6
    assert "3 problem ids each stand for different questions" in " ".join(run.cautions())
    [contrast] = rg_local.stats(analyze(fault("collide.jsonl"))).model_contrasts
    assert not contrast.paired and contrast.differences["tokens"].problems == 24


@pytest.mark.parametrize(
    "variants",
    [
        [("{} Think briefly.", {"condition": "a"}), ("Reworded wholly: {n}", {"condition": "b"})],
        [("<|im_start|>user {}<|im_end|>", {"model": "a"}), ("[INST] {} [/INST]", {"model": "b"})],
        [("Be brief. {}", {"style": "a"}), ("Take your time. {}", {"style": "b"})],
        [("{}", {"gold": "1"}), ("{}", {"gold": "2"})],
        [("{}", {"gold": "3"}), ("{} Be brief.", {"gold": "3.0"})],
        [
            ("{}", {"gold": "A", "options": ["x", "y"]}),
            ("{}", {"gold": "B", "options": ["y", "x"]}),
        ],
        [("{}", {}), ("", {})],
    ],
)
def test_one_problem_may_have_several_prompts(variants):
    rows = [
        {"problem_id": n, "question": form.format(question, n=n), "response": "So."} | fields
        for n, question in enumerate(QUESTIONS)
        for form, fields in variants
    ]
    assert [result.problem_id for result in analyze(rows)] == list("001122")


def test_one_stem_with_other_options_is_another_problem():
    row = {"question": "Which is true?", "response": "So."}
    rows = [row | {"options": list(options)} for options in ("xy", "yx", "uv")]
    first, shuffled, other = (result.problem_id for result in analyze(rows))
    assert first == shuffled != other
