import multiprocessing
import tempfile
from functools import partial

import numpy as np
import pytest

import rg_local
from rg_local.pipeline.measure import TEXT_MEASURES
from tests.support.paths import ROOT, read_rows
from tests.support.real_probes import NoEdges
from tests.support.reward import documented_reward
from tests.support.solutions import CHECKS, DERIVATION, QUESTION, REPLY, output

PROMPT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": QUESTION}]
THINKING = "\n\n".join([*DERIVATION, *CHECKS])


def said(content, **fields):
    return [{"role": "assistant", "content": content, **fields}]


def test_it_gives_what_analyze_gives_and_writes_no_file(tmp_path, monkeypatch):
    rows = read_rows(ROOT / "examples/smollm3.jsonl")
    run = list(rg_local.analyze(rows, judge=NoEdges(), progress=False))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    texts, questions, golds = ([row[n] for row in rows] for n in ("response", "question", "gold"))
    for found, result in zip(
        rg_local.measure(texts, question=questions, gold=golds), run, strict=True
    ):
        assert [found[m.name] for m in TEXT_MEASURES] == [
            result.measures[m.name] for m in TEXT_MEASURES
        ]
        assert (found["correct"], found["tokens"]) == (result.correct, result.tokens)


def test_every_form_in_which_a_trainer_passes_a_completion_reads_alike():
    expected = rg_local.measure(output(), question=QUESTION, gold="183")
    assert expected["correct"] and 0.7 < expected["after_answer_share"] < 0.9
    forms = [
        output(form="{}\n</think>\n\n{}<|im_end|>").replace("\n", "\r\n"),
        output(form="analysis{}assistantfinal{}"),
        said(output()),
        said(REPLY, reasoning_content=THINKING),
        said(REPLY, thinking=THINKING),
        said([{"type": "text", "text": output()}]),
        said(output())[0],
    ]
    for question, gold in [(PROMPT, 183), ([PROMPT] * 7, np.full(7, 183)), (QUESTION, "183")]:
        assert rg_local.measure(forms, question=question, gold=gold) == [expected] * 7
    assert rg_local.measure([PROMPT + said(output())], gold="183") == [expected]
    assert rg_local.measure([]) == [] and rg_local.measure(output())["correct"] is None


UNFINISHED = [
    f"<think>\n{THINKING}\n\n{REPLY}",
    f"{THINKING}\n\n{REPLY}",
    f"{THINKING}\n\n{REPLY}\n</think>",
    said(f"{THINKING}\n\n{REPLY}"),
    said("", reasoning_content=f"{THINKING}\n\n{REPLY}"),
    f"{output()}\n\n<think>\nOr is it?",
    "",
]


@pytest.mark.parametrize("completion", UNFINISHED)
def test_thinking_that_is_never_closed_is_cut_off_whatever_else_is_in_the_batch(completion):
    for batch in ([completion], [completion, output()]):
        found = rg_local.measure(batch, gold="183")[0]
        assert (found["truncated"], found["correct"]) == (True, False)


def test_a_model_that_does_not_think_needs_no_marker():
    for arguments in ({"thinking": False}, {"question": f"{QUESTION}<think>\n\n</think>\n\n"}):
        found = rg_local.measure(REPLY, gold="183", **arguments)
        assert (found["truncated"], found["correct"]) == (False, True)
    assert rg_local.measure(f"<think>{REPLY}", thinking=False)["truncated"]
    assert rg_local.measure(output(form="{}))\n{}"), gold="183", think_end="))")["correct"]


@pytest.mark.parametrize(
    ("completions", "arguments", "message"),
    [
        ([[1, 2, 3]], {}, "Decode token ids first"),
        (PROMPT + said("4"), {}, "Put it in a list"),
        ([PROMPT], {}, "position 0: the conversation has no assistant turn"),
        (["a", "b"], {"gold": ["1"]}, "2 texts and 1 gold answers"),
        (["a"], {"judge": "encoder"}, "no argument 'judge'"),
    ],
)
def test_bad_arguments_name_the_fix(completions, arguments, message):
    with pytest.raises(rg_local.RgLocalError, match=message):
        rg_local.measure(completions, **arguments)


@pytest.mark.heavy
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_it_works_in_a_daemon_worker_even_where_algebra_needs_a_process(method):
    measure = partial(rg_local.measure, gold="2(x + 1)")
    text = output(["So it is 2x + 2."], "\\boxed{2x + 2}")
    expected = measure(text)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(measure, [text]).get(120) == expected and expected["correct"]


def test_the_documented_reward_cannot_be_won_by_nonsense_or_by_never_closing():
    names = documented_reward()

    def reward(completion, tokens=100):
        chat = said(completion) if isinstance(completion, str) else completion
        columns = {"completion_ids": [[0] * tokens], "gold": ["183"], "trainer_state": None}
        return names["reward"](prompts=[PROMPT], completions=[chat], **columns)[0]

    longest = names["MAX_TOKENS"]
    assert reward(output(DERIVATION)) == 1 > reward(output(), 2000) > reward(output(), longest - 1)
    nonsense = [
        output([]),
        output(["Blue lamps argue with the tide."]),
        output(["Wait, so the answer is 183."] * 30),
        output(["banana " * 120 + "183"]),
        output([*["Let me check. Alternatively, wait."] * 30, DERIVATION[1]]),
    ]
    assert 0 < max(reward(text, 10) for text in nonsense) < reward(output(), longest - 1)
    unpaid = [*UNFINISHED, output(reply="\\boxed{184}"), output(reply="\\boxed{183 or 184}")]
    unpaid.append(output(form="{}[/THINK]{}"))
    assert {*map(reward, unpaid), reward(output(), longest)} == {0}
