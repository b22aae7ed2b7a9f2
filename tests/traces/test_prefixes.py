"""The templates are written for these tests, in the form of each model's own."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rg_local.config.models import Target
from rg_local.engines.hf import TransformersEngine
from rg_local.engines.models import find_model
from rg_local.probes.target import Exchange, TargetClient
from rg_local.probes.vocabulary import token_ends
from rg_local.traces.prefixes import HARMONY, Delimiters, thinking_of
from rg_local.traces.reasoning import UNMARKED, split_reasoning
from rg_local.traces.record import Trace
from rg_local.traces.units import split_units
from rg_local.util.errors import TraceError
from tests.support.paths import SMALL_JUDGE

ONE, TWO = "First, 2 + 2 = 4.", "Then  三 * 4 = 12 🙂."
BODY = f"{ONE}\n\n{TWO}"
ANALYSIS = "<|channel|>analysis<|message|>"
FINAL = "<|end|><|start|>assistant<|channel|>final<|message|>"


def trace_of(output, *markers):
    split = split_reasoning(output, *markers)
    return Trace(
        problem_id="p",
        model="m",
        question="Q",
        reasoning=split.reasoning,
        unit_spans=split_units(split.reasoning)[0],
        answer=split.answer,
        parts="unmarked" if split.how == UNMARKED else "separate",
        truncated=split.truncated,
    )


def template(thinking, plain=None):
    ends = [json.dumps(end) for end in (thinking, plain or thinking)]
    return f"{{{{ messages[-1].content }}}}{{{{ {ends[0]} if enable_thinking else {ends[1]} }}}}"


THINK = ["<think>", "</think>"]
MODELS = {
    "Qwen3": (template("<a>\n", "<a>\n<think>\n\n</think>\n\n"), THINK),
    "SmolLM3": (template("/think<a>\n", "/no_think<a>\n<think>\n\n</think>\n"), THINK),
    "R1": (template("<a><think>\n"), THINK),
    "OLMo": (template("<a><think>"), THINK),
    "gpt-oss": (
        template("<|start|>assistant"),
        ["<|start|>", "<|end|>", "<|channel|>", "<|message|>"],
    ),
    "plain": (template("<a>\n"), []),
}


@pytest.fixture(scope="module")
def engines(tmp_path_factory):
    """By model, an engine that has only a tokenizer, with that model's markers as tokens."""
    from huggingface_hub import hf_hub_download
    from transformers import AutoTokenizer

    found, commit = {}, find_model(SMALL_JUDGE).commit
    for name, (text, markers) in MODELS.items():
        folder = tmp_path_factory.mktemp(name)
        tokenizer = AutoTokenizer.from_pretrained(SMALL_JUDGE, revision=commit)
        tokenizer.add_tokens(markers, special_tokens=True)
        tokenizer.chat_template = text
        tokenizer.save_pretrained(folder)
        (folder / "config.json").symlink_to(hf_hub_download(SMALL_JUDGE, "config.json"))
        found[name] = TransformersEngine(Target(model=f"hf:{folder}").engine_settings())
    return found


def transcript_of(engine, trace, output):
    async def make():
        config = Target(model="hf:any")
        target = await TargetClient.open(engine, config, lambda _: Exchange("Q", output), "")
        return await target.transcript(trace)

    return asyncio.run(make())


WHOLE, CLOSED = f"<think>\n{BODY}\n</think>\n\n12", "</think>\n\n"
APART = object()


@pytest.mark.parametrize(
    ("model", "output", "start", "closing"),
    [
        ("Qwen3", WHOLE, "Q<a>\n<think>\n", CLOSED),
        ("Qwen3", f"{BODY}\n</think>\n\n12", "Q<a>\n<think>\n", CLOSED),
        ("Qwen3", f"<think>\n{BODY}", "Q<a>\n<think>\n", CLOSED),
        ("Qwen3", APART, "Q<a>\n<think>\n", CLOSED),
        ("Qwen3", BODY, "Q<a>\n<think>\n\n</think>\n\n", ""),
        (
            "SmolLM3",
            f"<think>\n{BODY}\n</think>\n12<|im_end|>",
            "Q/think<a>\n<think>\n",
            "</think>\n",
        ),
        ("SmolLM3", BODY, "Q/no_think<a>\n<think>\n\n</think>\n", ""),
        ("R1", f"{BODY}\n</think>\n\n12", "Q<a><think>\n", CLOSED),
        ("R1", WHOLE, "Q<a><think>\n", CLOSED),
        ("R1", f"Q<a>{WHOLE}", "Q<a><think>\n", CLOSED),
        ("R1", BODY, "Q<a><think>\n", CLOSED),
        ("R1", APART, "Q<a><think>\n", CLOSED),
        ("OLMo", WHOLE, "Q<a><think>\n", CLOSED),
        (
            "gpt-oss",
            f"{ANALYSIS}{BODY}{FINAL}12<|return|>",
            f"Q<|start|>assistant{ANALYSIS}",
            FINAL,
        ),
        ("gpt-oss", f"<|start|>assistant{ANALYSIS}{BODY}", f"Q<|start|>assistant{ANALYSIS}", FINAL),
        ("gpt-oss", f"analysis{BODY}assistantfinal12", f"Q<|start|>assistant{ANALYSIS}", FINAL),
        ("gpt-oss", APART, f"Q<|start|>assistant{ANALYSIS}", FINAL),
        ("plain", BODY, "Q<a>\n", ""),
        ("plain", APART, "Q<a>\n", ""),
        (
            "plain",
            f"<|channel>thought\n{BODY}<channel|>E",
            "Q<a>\n<|channel>thought\n",
            "<channel|>",
        ),
        ("plain", f"<scratchpad>{BODY}", "Q<a>\n<scratchpad>", "</scratchpad>\n\n"),
    ],
)
def test_a_prefix_is_in_the_models_own_template_and_markers(engines, model, output, start, closing):
    engine, trace = engines[model], trace_of(WHOLE if output is APART else output)
    found = transcript_of(engine, trace, None if output is APART else output)
    before, first, whole = (engine._chat.decode(found.prefix(units)) for units in range(3))
    assert (before, first, whole.rstrip()) == (start, f"{start}{ONE}\n\n", start + BODY)
    assert found.thinking.closing == closing
    # Tokenized once, so that each prefix is a start of the next.
    assert found.prefix(2) == found.prompt.tokens + engine._chat.encode(found.thinking.text)


def test_the_models_own_white_space_is_kept():
    output = "<think>\n\n  a  \n \n\n    b\n\n\n</think>  reply"
    thinking = thinking_of(trace_of(output), output)
    assert thinking.closed_after(2) + "reply" == output
    assert thinking.closed_after(1) == "<think>\n\n  a  \n \n\n</think>  "


def test_thinking_that_came_apart_is_closed_on_a_line_of_its_own():
    usual = Delimiters("<think>\n", CLOSED)
    assert thinking_of(trace_of(WHOLE), None, "", usual).closed_after(2) + "12" == WHOLE


def test_a_trace_is_never_closed_inside_a_tools_call_or_result():
    call = "<|end|><|start|>assistant<|channel|>analysis to=python<|message|>x = 1\n\nx<|call|>"
    result = f"<|start|>python to=assistant<|message|>1\n\n2<|end|><|start|>assistant{ANALYSIS}"
    output = f"{ANALYSIS}One.\n\nTwo.{call}{result}Three.\n\nFour.{FINAL}12"
    thinking = thinking_of(trace_of(output), output, "<|start|>assistant", HARMONY)
    stops = {thinking.next_stop(units) for units in range(len(thinking.cuts))}
    ends = [thinking.text[: thinking.cuts[units]].rstrip()[-4:] for units in sorted(stops)]
    assert ends == ["ge|>", "One.", "Two.", "ree.", "our."]


def test_a_result_after_the_last_thought_reaches_only_the_last_probe():
    call = "<|end|><|start|>assistant<|channel|>analysis to=python<|message|>6*7<|call|>"
    result = "<|start|>python to=assistant<|channel|>analysis<|message|>42"
    output = f"{ANALYSIS}One.\n\nTwo.{call}{result}{FINAL}42"
    thinking = thinking_of(trace_of(output), output, "<|start|>assistant", HARMONY)
    assert "42" not in thinking.closed_after(1) and thinking.closed_after(2) + "42" == output


def test_thinking_that_was_never_closed_is_still_rendered_with_thinking_on(engines):
    output = f"<think>\n{BODY}"
    trace = trace_of(output).model_copy(update={"parts": "unmarked", "truncated": False})
    found = transcript_of(engines["Qwen3"], trace, output)
    assert found.prompt.text + found.thinking.text == f"Q<a>\n{output}"


def test_a_model_with_no_markers_gets_a_blank_line():
    thinking = thinking_of(trace_of(BODY), BODY)
    assert [thinking.closed_after(n) for n in range(3)] == ["", f"{ONE}\n\n", f"{BODY}\n\n"]


def test_a_unit_is_not_found_inside_the_opening_marker():
    output = "<think>\nthink\n\nmore\n</think>\n1"
    assert thinking_of(trace_of(output), output).closed_after(1) == "<think>\nthink\n\n</think>\n"


def test_a_users_own_markers_are_used():
    output, own = f"@@{BODY}##12", Delimiters("@@", "##")
    assert thinking_of(trace_of(output, "@@", "##"), output, "", own).closed_after(1) == (
        f"@@{ONE}\n\n##"
    )


def test_a_closing_marker_that_is_not_known_is_not_guessed():
    output = f"<|begin_of_thought|>{BODY}"
    with pytest.raises(TraceError, match="--think-end"):
        thinking_of(trace_of(output), output)


@given(st.lists(st.text("ab 1.é三四🙂\t", min_size=1, max_size=12).filter(str.strip), min_size=1))
def test_cuts_fall_where_the_tokenizers_own_offsets_say(engines, paragraphs):
    chat, text = engines["plain"]._chat, "\n\n".join(paragraphs)
    encoded = chat.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
    spellings = [chat.decode([token]) for token in encoded["input_ids"]]
    ends = token_ends(text, spellings)
    for end, (_, true_end), spelling in zip(
        ends, encoded["offset_mapping"], spellings, strict=True
    ):
        assert end == true_end if "\n" in spelling else end <= true_end
