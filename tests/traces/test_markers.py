import pytest

from rg_local.traces.markers import FAMILIES
from rg_local.traces.reasoning import UNMARKED, split_reasoning
from tests.support.reading import convert

# What each family writes before its reasoning, between that and its answer, and at the end.
WRITTEN = {
    "<think>": ("<think>", "</think>\n<response>", "</response>"),
    "<thinking>": ("<thinking>", "</thinking>", ""),
    "<thought>": ("<thought>\n", "\n</thought>", "[|endofturn|]"),
    "<reasoning>": ("<reasoning>", "</reasoning>", "<eos>"),
    "[THINK]": ("[THINK]", "[/THINK]", "</s>"),
    "<|begin_of_thought|>": (
        "<|begin_of_thought|>",
        "<|end_of_thought|><|begin_of_solution|>",
        "<|end_of_solution|>",
    ),
    "<seed:think>": ("<seed:think>", "</seed:think>", "<seed:eos>"),
    "Gemma's thought channel": ("<|channel>thought\n", "<channel|>", "<turn|>"),
    "Kimi's triangles": ("◁think▷", "◁/think▷", "<|im_end|>"),
    "Kimi's elements": (
        "<|open|>think<|sep|>",
        "<|close|>think<|sep|><|open|>response<|sep|>",
        "<|close|>response<|sep|><|close|>message<|sep|>",
    ),
    "Command's tokens": (
        "<|START_THINKING|>",
        "<|END_THINKING|><|START_RESPONSE|>",
        "<|END_RESPONSE|><|END_OF_TURN_TOKEN|>",
    ),
    "MiniMax's tags": ("<mm:think>", "</mm:think>", ""),
    "Hunyuan's tags": ("<think:6124c78e>", "</think:6124c78e>", ""),
    "K2's tags": ("<ifm|think_fast>", "</ifm|think_fast>", ""),
    "PLaMo's tokens": ("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>", "<|plamo:tag|>"),
    "Inkling's blocks": (
        "<|message_model|><|content_thinking|>",
        "<|end_message|><|message_model|><|content_text|>",
        "<|end_message|>",
    ),
    "Muse's channels": (
        "to=self<|message|>",
        "<|eom|><|start|>assistant to=user<|message|>",
        "<|eot|>",
    ),
    "s1's tokens": ("<|im_start|>think\n", "\n<|im_start|>answer\n", "<|im_end|>"),
    "gpt-oss channels": (
        "<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant<|channel|>final<|message|>",
        "<|return|>",
    ),
    "gpt-oss, fused": ("analysis", "assistantfinal", ""),
    "s1's words": ("think\n", "\nanswer\n", ""),
    "Granite's phrases": ("Here's my thought process:", "Here is my response:", "<|end_of_text|>"),
    "Apriel's phrases": (
        "Here are my reasoning steps:\n",
        "\n[BEGIN FINAL RESPONSE]\n",
        "\n[END FINAL RESPONSE]\n<|end|>",
    ),
    "Markdown headings": ("## Thinking\n\n", "\n\n## Final Response\n\n", ""),
    "start and end tokens": ("<|think_start|>", "<|think_end|><|answer_start|>", "<|answer_end|>"),
    **{
        f"<{name}>": (f"<{name.title()}>", f"</{name.title()}>", "")
        for name in ("thoughts", "reason", "scratchpad", "inner_monologue", "thinking_process")
    },
    "Ollama's terminal": ("Thinking...\n", "\n...done thinking.\n\n", ""),
}


def parts(text):
    split = split_reasoning(text)
    assert not split.dropped
    return split.reasoning, split.answer, split.truncated


@pytest.mark.parametrize("family", sorted({*FAMILIES, *WRITTEN}))
def test_each_family_closed_with_its_closing_marker_alone_and_cut_off(family):
    start, middle, end = WRITTEN[family]
    padding = "<pad>" * 3
    assert parts(f"{padding}{start}Add.{middle}Two.{end}{padding}") == ("Add.", "Two.", False)
    assert parts(f"Add.{middle}Two.{end}") == ("Add.", "Two.", False)
    assert parts(f"{start}Add.{padding}") == ("Add.", None, True)


def test_words_are_markers_only_where_no_tag_is():
    reasoning = "The\nanswer\nis near. Here is my response: two."
    assert parts(f"{reasoning}</think>Two.") == (reasoning, "Two.", False)
    for text in ("I think\nthat the answer\nis 2.", "Here is my response: 2", "```\nanswer\n```"):
        assert split_reasoning(text).how == UNMARKED


@pytest.mark.parametrize(
    "text",
    [
        "<scratchwork>A</scratchwork>B",
        "[REASON]A[/REASON]B",
        "A<|begin_reply|>B",
        "<plan>A</plan>B",
    ],
)
def test_an_unknown_marker_gets_a_warning(text):
    assert "--think-start" in convert({"response": text})[1]
    assert not convert({"response": f"<think>{text}</think>C"})[1]


def test_formulas_and_answer_tags_are_not_taken_for_markers():
    assert not convert({"response": "As a<b and [0, 1] hold, <a|b> = 0. <answer>0</answer>"})[1]
