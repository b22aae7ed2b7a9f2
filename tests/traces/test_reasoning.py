import pytest

from rg_local.traces.reasoning import split_reasoning
from tests.support.reading import convert, trace_of

ANALYSIS = "<|channel|>analysis<|message|>"
FINAL = "<|end|><|start|>assistant<|channel|>final<|message|>"


@pytest.mark.parametrize(
    ("response", "reasoning", "answer", "truncated"),
    [
        ("<think>\nA\n\nB\n</think>\n\nC", "A\n\nB", "C", False),
        ("A\n</think>C<|im_end|>", "A", "C", False),
        ("<think>A \\boxed{1}", "A \\boxed{1}", None, True),
        ("<think>\n\n</think>\n\nC", "", "C", False),
        ("<think>A</think>", "A", None, False),
        ("<think>A</think>\n<think>B</think>C", "A\n\nB", "C", False),
        ("<think>A</think>so 1<think>B", "A\n\nB", None, True),
        ("A</think>B</think>C", "A\n\nB", "C", False),
        ("<think>\n<think>A</think>C", "A", "C", False),
        (
            "Use the <think> tag, `</think>`.</think>C",
            "Use the <think> tag, `</think>`.",
            "C",
            False,
        ),
        ("[THINK]A[/THINK]C</s>", "A", "C", False),
        ("<thinking>A</thinking>C", "A", "C", False),
        (
            "<|begin_of_thought|>A<|end_of_thought|><|begin_of_solution|>C<|end_of_solution|>",
            *("A", "C", False),
        ),
        (f"<|start|>assistant{ANALYSIS}A{FINAL}C<|return|>", "A", "C", False),
        (f"{ANALYSIS}A<|end|><|start|>assistant{ANALYSIS}B{FINAL}C", "A\n\nB", "C", False),
        (f"{ANALYSIS}A", "A", None, True),
        ("analysisWe add.assistantfinalC", "We add.", "C", False),
        ("analysiswe add.assistantfinal C", "we add.", "C", False),
        ("<think>A</think>C</think>", "A", "C", False),
        ("analysiswe add", "we add", None, True),
        ("analysisWe add", "We add", None, True),
        ("analysis shows that A", "analysis shows that A", None, False),
        ("A\r\n\r\nB", "A\n\nB", None, False),
        ("<think>先算。\n\nPrüfe.</think>答案", "先算。\n\nPrüfe.", "答案", False),
    ],
)
def test_where_the_reasoning_is(response, reasoning, answer, truncated):
    trace = trace_of({"response": response})
    assert (trace.reasoning, trace.answer, trace.truncated) == (reasoning, answer, truncated)


def test_the_users_own_markers():
    trace = trace_of({"response": "((A <think>))C"}, think_start="((", think_end="))")
    assert (trace.reasoning, trace.answer) == ("A <think>", "C")
    assert trace_of({"response": "A\nSolution: C"}, think_end="Solution:").answer == "C"


def test_text_outside_the_blocks_is_not_dropped_in_silence():
    assert "left out" in convert({"response": "<think>A</think>x<think>B</think>C"})[1]
    assert not convert({"response": "<think>A</think>C"})[1]


@pytest.mark.parametrize(
    ("row", "answer"),
    [
        ({"reasoning": "A"}, None),
        ({"reasoning": "<think>A</think>C"}, "C"),
        ({"reasoning": "A", "response": "C"}, "C"),
        ({"reasoning": "A", "response": "<think>A</think>C"}, "C"),
        ({"reasoning": "", "response": "<think>A</think>C"}, "C"),
    ],
)
def test_reasoning_in_a_field_of_its_own(row, answer):
    trace = trace_of(row)
    assert (trace.reasoning, trace.answer, trace.truncated) == ("A", answer, False)


def test_an_answer_is_not_taken_for_the_empty_reasoning_beside_it():
    assert trace_of({"reasoning": "", "response": "C"}).units == []


def test_other_signs_of_truncation():
    for reason in ("length", "MAX_TOKENS", {"type": "length"}):
        assert trace_of({"response": "A", "finish_reason": reason}).truncated
    assert trace_of({"response": "A", "truncated": True}).truncated
    assert trace_of({"response": "A"}, unmarked_is_truncated=True).truncated
    assert not trace_of({"response": "A</think>C"}, unmarked_is_truncated=True).truncated


@pytest.mark.parametrize(
    ("text", "units", "split_by"),
    [
        ("A\n \t\nB\nC\n\n\n\nD\n\u3000\nE", 4, "paragraphs"),
        ("Short. But\nwith lines.", 1, "paragraphs"),
        ("One line of the working goes here.\n" * 40, 40, "lines"),
        ("Take e.g. 3.5 of them. Is it so? " * 40, 80, "sentences"),
        ("我们先计算总数。" * 150, 150, "sentences"),
    ],
)
def test_units(text, units, split_by):
    [trace], warnings = convert({"reasoning": text})
    assert (len(trace.units), trace.split_by) == (units, split_by)
    assert "".join("".join(trace.units).split()) == "".join(text.split())
    assert (split_by in warnings) == (split_by != "paragraphs")


@pytest.mark.parametrize(
    ("start", "end", "last"),
    [
        ("<|channel>thought\n", "<channel|>", "<turn|>"),
        ("<seed:think>", "</seed:think>", "<seed:eos>"),
    ],
)
def test_the_markers_of_gemma_and_seed(start, end, last):
    for opening in (start, ""):
        split = split_reasoning(f"{opening}Think.{end}E{last}")
        assert (split.reasoning, split.answer, split.truncated) == ("Think.", "E", False)
    assert split_reasoning(f"{start}Think.").truncated
