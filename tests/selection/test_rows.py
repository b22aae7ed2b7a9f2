"""Which traces become rows, and what a chat template makes of them."""

import csv
import importlib.util
import json
from pathlib import Path

import pytest

import rg_local
from tests.support.paths import fault
from tests.support.solutions import CHECKS, DERIVATION, QUESTION, REPLY, output, row

WRONG = output(["The answer is 7."], "It is \\boxed{7}.")
CUT = "\n\n".join(DERIVATION)


def test_only_right_traces_become_messages_unless_the_user_says_otherwise(select):
    given = [row("right"), row("wrong", WRONG), row("ungraded", gold=None)]

    def ids(rows=given, **arguments):
        return [one["id"] for one in select(rows, format="messages", **arguments)[1]]

    assert ids() == ids(by="tokens", lowest=True) == ["right"]
    assert ids(by="tokens", lowest=True, include_wrong=True) == ["wrong"]
    assert ids(where="correct!=false") == ["right", "ungraded"]
    assert ids([one | {"gold": None} for one in given]) == ["right", "wrong", "ungraded"]
    found, _ = select(given, format="messages")
    assert "leaves out 1 wrong and 1 ungraded" in str(found) and not found.accuracy


def test_no_pair_prefers_a_wrong_answer(select):
    def pairs(grades, **arguments):
        given = [
            row(str(n), output([*DERIVATION, f"Try {n}."]), hint=-n, correct=grade, gold=None)
            for n, grade in enumerate(grades)
        ]
        _, rows = select(given, by="hint", format="pairs", **arguments)
        return [one["chosen_id"] + one["rejected_id"] for one in rows]

    assert pairs([False, True, True]) == ["12"]
    assert pairs([False, True, False]) == ["12"]
    assert pairs([True, False, True, False, True], per_problem=3) == ["04", "23"]
    assert pairs([False, True, True], include_wrong=True) == ["02"]
    with pytest.raises(rg_local.RgLocalError, match="no other trace of their problem is worse"):
        pairs([False, True])


def test_a_prompt_has_all_that_the_model_was_given(select):
    given = row(options=["170", "183", "190"], gold="B", system="Be brief.", correct=True)
    _, [found] = select([given], prompt="Solve: {question}")
    assert found["messages"][:2] == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": f"Solve: {QUESTION}\n\nA. 170\nB. 183\nC. 190"},
    ]


def test_a_trace_that_would_teach_the_wrong_thing_gives_no_row(select):
    call = {"function": {"name": "python", "arguments": "14 * 12"}}
    turns = [
        {"role": "assistant", "reasoning": "I will compute it.", "tool_calls": [call]},
        {"role": "tool", "content": "168"},
        {"role": "assistant", "reasoning": DERIVATION[1], "content": REPLY},
    ]
    given = [row(), row("tools", turns), row("silent", output(reply=""), correct=True)]
    found, rows = select(given, format="messages")
    assert [one["id"] for one in rows] == ["a"]
    assert "1 of 3 traces call tools" in str(found) and "1 of 3 traces have no reply" in str(found)
    # Neither takes the place of the trace that can be used.
    assert select(given, format="messages", by="tokens", lowest=True)[1] == rows


def test_rows_over_the_trainers_default_length_are_counted(select):
    long = output([*DERIVATION, *(f"Crate {n} has its twelve bottles." for n in range(200))])
    found, _ = select([row(), row("long", long)], format="messages")
    assert (found.rows.too_long, found.rows.count) == (1, 2) and found.rows.longest > 1400
    assert "max_length=None" in str(found)


def several(number):
    return {
        "id": f"p{number}",
        "question": QUESTION,
        "gold": "183",
        "generations": [WRONG, output()],
        "finish_reasons": ["stop", "stop"],
        "tags": ["sums", "crates", "bottles"][: 2 + number],
    }


def test_an_input_row_loses_the_responses_that_were_not_kept(select, tmp_path):
    given = [several(0), several(1)]
    kept = {"generations": [output()], "finish_reasons": ["stop"]}
    found, rows = select(given, where="correct=true")
    assert rows == [one | kept for one in given]
    assert "finish_reasons, generations." in " ".join(found.cautions)
    assert select(given, where="tokens>0")[1] == given
    [written] = select(fault("multi.jsonl"), where="correct=true")[1]
    assert len(written["generations"]) == 1 and "77" not in written["generations"][0]

    reply = {"choices": [{"message": {"content": text}} for text in (WRONG, output())]}
    [written] = select([row(response=reply)], where="correct=true")[1]
    assert written["response"]["choices"] == reply["choices"][1:]

    with (tmp_path / "table.csv").open("w", newline="") as file:
        cells = [QUESTION, "183", json.dumps([WRONG, output()])]
        csv.writer(file).writerows([["question", "gold", "generations"], cells])
    [written] = select(tmp_path / "table.csv", where="correct=true")[1]
    assert json.loads(written["generations"]) == [output()]


def test_responses_in_fields_of_their_own_are_not_written_together(select):
    given = {"question": QUESTION, "gold": "183", "one": WRONG, "two": output()}
    with pytest.raises(rg_local.RgLocalError, match="Give --format messages"):
        select([given], {"fields": {"response": "one,two"}}, where="correct=true")


@pytest.fixture
def model(tiny_model, tmp_path):
    """Saves a tokenizer with one of the models' own templates, which TRL has copies of."""
    from tokenizers.processors import TemplateProcessing
    from transformers import AutoTokenizer

    def save(name=None, template=None):
        tokenizer = AutoTokenizer.from_pretrained(tiny_model)
        templates = Path(importlib.util.find_spec("trl").origin).with_name("chat_templates")
        tokenizer.chat_template = (templates / f"{name}.jinja").read_text() if name else template
        if name == "deepseek_r1_distill":  # Its tokenizer adds a BOS, as its template does.
            bos = tokenizer.bos_token, tokenizer.bos_token_id
            adds_bos = TemplateProcessing(f"{bos[0]} $A", special_tokens=[bos])
            tokenizer.backend_tokenizer.post_processor = adds_bos
        tokenizer.save_pretrained(tmp_path / "model")
        return tmp_path / "model", tokenizer

    return save


THINK = "<|im_start|>assistant\n<think>\n{}\n</think>\n\n{}<|im_end|>"


@pytest.mark.parametrize(
    ("name", "trained"),
    [
        ("qwen3", THINK),
        ("qwen3_8", THINK),
        ("qwen3_5_nothink", THINK),
        ("olmo3_think", THINK),
        ("smollm2", THINK),
        (
            "gptoss",
            "<|start|>assistant<|channel|>analysis<|message|>{}<|end|>"
            "<|start|>assistant<|channel|>final<|message|>{}<|return|>",
        ),
        (
            "deepseek_r1_distill",
            "<\uff5cAssistant\uff5c><think>\n{}\n</think>\n\n{}<\uff5cend\u2581of\u2581sentence\uff5c>",
        ),
        ("gemma4", "<|turn>model\n<|channel>thought\n{}<channel|>{}<turn|>"),
    ],
)
def test_the_thinking_survives_the_models_own_template(select, model, name, trained):
    folder, tokenizer = model(name)
    given = [row(response=output(form="{}\n</think>\n\n{}"))]
    found, [sft] = select(given, cut=True, for_model=folder)
    _, [pair] = select(given, cut=True, for_model=folder, format="pairs")

    def as_a_trainer_reads(example):
        options = pair.get("chat_template_kwargs", {})
        if isinstance(example, str):
            return tokenizer.decode(tokenizer(example)["input_ids"])
        return tokenizer.apply_chat_template(example, tokenize=False, **options)

    text = as_a_trainer_reads(sft.get("messages") or sft["prompt"] + sft["completion"])
    assert text.rstrip().endswith(trained.format(CUT, REPLY)) and QUESTION in text
    assert "<|im_start|><|im_start|>" not in text
    assert as_a_trainer_reads(pair["prompt"] + pair["chosen"]) == text
    rejected = as_a_trainer_reads(pair["prompt"] + pair["rejected"])
    assert rejected == text.replace(CUT, "\n\n".join([CUT, *CHECKS]))
    assert found.cut.tokens_before - found.cut.tokens_after == len(rejected) - len(text)
    assert ("chat_template_kwargs" in sft) == (name == "qwen3_5_nothink")


def test_a_row_that_the_template_would_change_is_left_out(select, model):
    folder, _ = model(
        template="{% for m in messages %}[{{ m.role }}]{{ m.content[:400] }}[end]{% endfor %}"
    )
    marked = output(DERIVATION, f"{REPLY} <|im_end|> Done.")
    given = [row("short", output(DERIVATION)), row("long"), row("marked", marked)]
    found, rows = select(given, for_model=folder)
    assert [one["id"] for one in rows] == ["short"] and len(found.rows.left_out) == 2


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (None, "has no chat template"),
        ("{{ messages[0].content }}", "drops or misplaces"),
        ("{{ messages[0].content }}<think></think>", "closes the thinking"),
        ("{{ raise_exception('No.') }}", "fails with: No."),
    ],
)
def test_a_template_that_cannot_keep_the_thinking_is_refused(
    select, model, tmp_path, template, message
):
    (tmp_path / "out.jsonl").write_text("earlier")
    with pytest.raises(rg_local.RgLocalError, match=message):
        select([row()], for_model=model(template=template)[0])
    assert (tmp_path / "out.jsonl").read_text() == "earlier"
