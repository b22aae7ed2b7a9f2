"""Probes a small real model on any engine, and checks the numbers against plain transformers."""

import pytest

import rg_local
from rg_local.engines.models import find_model
from tests.support.paths import SMALL_JUDGE

ROWS = [
    {
        "id": "number",
        "question": "What is 20 + 3?",
        "response": "We add the two numbers.\n\n" * 30 + "So 20 + 3 = 23. It is \\boxed{23}.",
        "gold": "23",
        "step_starts": [0, 30],
    },
    {
        "id": "choice",
        "question": "Which is a fruit?\nA. stone\nB. iron\nC. apple",
        "response": "A stone is no fruit.\n\nAn apple is a fruit. It is \\boxed{C}.",
        "gold": "C",
        "step_starts": [0, 1],
    },
]


class NoEdges:
    identity = "no edges"

    def steps(self, question, units):
        return [0]

    def edges(self, question, steps):
        return {}


def next_probabilities(row, written):
    """For each start of `written`: every token's probability, by one pass with no cache."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    commit = find_model(SMALL_JUDGE).commit
    tokenizer = AutoTokenizer.from_pretrained(SMALL_JUDGE, revision=commit)
    model = AutoModelForCausalLM.from_pretrained(SMALL_JUDGE, revision=commit, dtype=torch.float32)
    turns = [{"role": "user", "content": row["question"]}]
    prompt = tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_dict=False)
    for text in (row["response"], "\n\nThe final answer is \\boxed"):
        prompt += tokenizer.encode(text)
    tokens = tokenizer.encode(written)
    with torch.inference_mode():
        logits = model(torch.tensor([prompt + tokens]), logits_to_keep=len(tokens) + 1).logits
    return tokenizer, tokens, logits[0].softmax(dim=1)


def check_real_probes(tmp_path, target, **options):
    run = rg_local.analyze(ROWS, tmp_path / "probed", judge=NoEdges(), progress=False)
    sampling = {"max_tokens": 48}
    number, choice = rg_local.probe(
        run, target, every=64, rollouts=8, sampling=sampling, progress=False, **options
    )

    last = number.probes.probes[-1]
    assert (last.answer, last.correct, last.is_final) == ("23", True, True)
    tokenizer, tokens, chances = next_probabilities(ROWS[0], "{23")
    closing = [token for text, token in tokenizer.get_vocab().items() if text.startswith("}")]
    true = chances[range(len(tokens)), tokens].prod() * chances[-1, closing].sum()
    assert last.probability == pytest.approx(float(true), rel=0.01)
    assert len(number.probes.probes) >= 5 and number.probes.target_usage.cached_tokens >= 128

    last = choice.probes.probes[-1]
    tokenizer, _, chances = next_probabilities(ROWS[1], "{")
    letters = chances[-1, tokenizer.convert_tokens_to_ids(["A", "B", "C"])]
    assert last.answer == "ABC"[letters.argmax()]
    assert last.probability == pytest.approx(float(letters.max() / letters.sum()), rel=0.01)
    assert choice.rollouts.target_usage.requests == 8
    assert any(step.success_rate is not None for step in choice.rollouts.steps)


def check_real_cut(tmp_path, target):
    thinking = "We add the two numbers.\n\nSo 20 + 3 = 23.\n\nLet me check that once more."
    row = ROWS[0] | {"response": f"<think>\n{thinking}\n</think>\n\nIt is \\boxed{{23}}."}
    run = rg_local.analyze([row | {"step_starts": [0]}], judge=NoEdges(), progress=False)
    found = rg_local.select(run, tmp_path / "cut.jsonl", cut=True, target=target, progress=False)
    assert (found.cut.traces, found.cut.confirmed) == (1, True)
    assert "= 23.\\n</think>" in (tmp_path / "cut.jsonl").read_text()
