"""The transformers engine, on a real model."""

import asyncio
import re
from dataclasses import replace

import pytest

import rg_local
from rg_local.config.settings import Settings
from rg_local.engines import hf
from rg_local.engines.base import Branch, Request
from tests.support.paths import EXAMPLES, SMALL_ENCODER, SMALL_JUDGE, read_rows, write_rows
from tests.support.real_probes import check_real_probes

pytestmark = pytest.mark.heavy

WORDS = Request("Name some animals.", "[A-Za-z, ]{5,40}[.]", 50, temperature=1.0, seed=0)


@pytest.fixture(scope="module")
def engine():
    settings = Settings(judge=f"hf:{SMALL_JUDGE}", engine_args={"device": "cpu"})
    engine = hf.TransformersEngine(settings.engine_settings())
    asyncio.run(engine.start())
    yield engine
    asyncio.run(engine.close())


def generate(engine, requests):
    return asyncio.run(engine.ask_constrained(requests))


def test_the_prompt_goes_through_the_model_once_for_all_rounds(engine):
    lengths = []
    hook = engine._model.register_forward_pre_hook(lambda _, args: lengths.append(args[0].shape[1]))
    requests = [replace(WORDS, prompt="Name a colour.", seed=seed) for seed in range(5)]
    replies = generate(engine, requests[:3]) + generate(engine, requests[3:])
    hook.remove()
    size = asyncio.run(engine.count_tokens("Name a colour."))
    assert [length for length in lengths if length > 1] == [size]
    assert [reply.cached_tokens for reply in replies] == [0] + [size] * 4


def test_a_sample_is_the_same_alone_and_in_a_batch(engine):
    requests = [replace(WORDS, seed=seed, temperature=0.5 + seed / 4) for seed in range(4)]
    batch = generate(engine, requests)
    assert len({reply.generated_tokens for reply in batch}) > 1
    assert all(re.fullmatch(WORDS.regex, r.text) and r.stop_reason == "stop" for r in batch)
    assert [r.text for r in batch] == [generate(engine, [r])[0].text for r in requests]


def test_greedy_decoding_matches_transformers_own(engine):
    import torch

    [reply] = generate(engine, [replace(WORDS, regex="(?s:.)+", temperature=0, max_tokens=12)])
    prompt = torch.tensor([engine._chat.judge_tokens(WORDS.prompt)])
    plain = engine._model.generate(prompt, max_new_tokens=12, do_sample=False)
    assert reply.text == engine._tokenizer.decode(plain[0, prompt.shape[1] :])
    assert reply.stop_reason == "length"


def test_prompts_that_differ_at_the_end_share_the_rest(engine):
    text = "Reply S if the number is small, C if it is large, and I otherwise. The number is "
    requests = [Request(text + n, "[CIS]", 1, 0, 0, logprobs=10) for n in ("2", "9000", "21")]
    together = generate(engine, requests)
    assert [reply.prompt_tokens - reply.cached_tokens < 12 for reply in together] == [
        False,
        True,
        True,
    ]
    for request, reply in zip(requests, together, strict=True):
        [alone] = generate(engine, [request])
        assert dict(reply.logprobs) == pytest.approx(dict(alone.logprobs), abs=1e-3)
        assert dict(reply.logprobs).keys() == set("CIS")


def test_a_trace_becomes_a_graph(tmp_path):
    row = read_rows(EXAMPLES)[0]
    short = {"reasoning": "\n\n".join(row["response"].split("\n\n")[1:9])}
    run = rg_local.analyze(
        write_rows(tmp_path / "one.jsonl", [short]),
        tmp_path / "run",
        judge=f"hf:{SMALL_JUDGE}",
        encoder=SMALL_ENCODER,
        candidates=3,
        max_samples=4,
        questions={"check": "Does this step check a result?"},
    )
    [result] = run
    answers = result.own_answers["check"].probabilities
    assert [sum(row) for row in answers] == pytest.approx([1] * len(result.graph.steps))
    assert result.graph.steps[-1].last_unit == 7 and all(step.role for step in result.graph.steps)
    assert run.summary().usage.invalid_replies == 0
    [analysis] = tmp_path.glob("run/analyses/*")
    assert re.search('"revision": "[0-9a-f]{40}"', analysis.read_text())


def test_probes_read_the_trace_once_and_give_the_models_own_probabilities(engine):
    import torch

    text = "".join(f"Step {n}: we add {n}, and go on.\n\n" for n in range(30))
    tokens, ending = (asyncio.run(engine.encode(t)) for t in (text, "The answer is \\boxed"))
    branches = [Branch(tokens[:end], ending, 3, scored=[7, 9]) for end in (0, 90, 90, len(tokens))]
    lengths = []
    hook = engine._model.register_forward_pre_hook(lambda _, args: lengths.append(args[0].shape[1]))
    replies = asyncio.run(engine.continue_branches(branches))
    hook.remove()
    assert sum(lengths) == len(tokens) + len(branches) * (len(ending) + 2)
    assert sum(r.prompt_tokens - r.cached_tokens for r in replies) == sum(lengths) - 2 * 4

    for branch, reply in zip(branches, replies, strict=True):
        with torch.inference_mode():
            ids = torch.tensor([branch.shared + branch.own + reply.tokens[:-1]])
            plain = engine._model(ids).logits[0, -3:].log_softmax(dim=1)
        assert reply.tokens == plain.argmax(dim=1).tolist()
        for found, true in zip(reply.logprobs, plain, strict=True):
            assert found == pytest.approx({token: float(true[token]) for token in found}, abs=1e-3)


def test_a_real_model_is_probed_and_rolled_out(tmp_path):
    check_real_probes(tmp_path, f"hf:{SMALL_JUDGE}", engine_args={"device": "cpu"})
