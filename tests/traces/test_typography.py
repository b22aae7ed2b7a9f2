import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rg_local
from rg_local.traces.sentences import sentence_texts
from rg_local.traces.typography import Unstyled, unstyled
from tests.support.paths import ROOT, read_rows


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**Wait**, it\u2019s \u201cfive\u201d.  \nNo. ", 'Wait, it\'s "five".\nNo.'),
        ("*Wait*, _no_, __no__, ***no***", "Wait, no, no, no"),
        ("*   *Correction:* use **5**.", "*   Correction: use 5."),
        ("***Wait**, is it?*", "Wait, is it?"),
        ("这是**重点**内容", "这是重点内容"),
    ],
)
def test_typography_is_removed(text, expected):
    assert unstyled(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "x**2 + (a)**-1 + 2 ** 3",
        "a*b*c and 2 * 3 * 4",
        "x_1 + y_{2}_",
        "z^* and w^*",
        "10**-x, 2**.5 and (x+1) **2",
        "'*' + s + '*' == '**'",
        "***",
    ],
)
def test_mathematics_is_not_emphasis(text):
    assert unstyled(text) == text


@given(st.text("*_ a.\n", max_size=30))
def test_a_span_leads_back_to_the_same_letters(text):
    plain = Unstyled(text)
    for match in re.finditer("a+", plain.text):
        assert text[slice(*plain.original_span(*match.span()))].count("a") == len(match[0])


def test_reasoning_of_nothing_but_marks_is_measured():
    rows = [{"reasoning": text} for text in ("***", "** **", "_", "**a**")]
    assert rg_local.analyze(rows, judge="encoder", progress=False).summary().ok == 4


def test_a_heading_is_a_sentence_in_bold_or_not():
    for heading in ("Final Answer", "**Final Answer**"):
        assert sentence_texts(f"{heading}\nThe sum is 5.") == ["Final Answer", "The sum is 5."]


RESTYLINGS = {
    "curly quotes": lambda text: text.replace("'", "\u2019"),
    "bold": lambda text: re.sub(r"\b(Wait|So|check)\b", r"**\1**", text),
    "italics": lambda text: re.sub(r"\b(Wait|Let me)\b", r"*\1*", text),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
}


@pytest.mark.parametrize("restyle", RESTYLINGS.values(), ids=RESTYLINGS)
def test_typography_changes_no_result(restyle):
    def results(rows):
        return [
            (
                result.graph.details(),
                [step.title for step in result.graph.steps],
                result.behaviours.initials,
                [held.answer for held in result.history.candidates],
                result.measures,
                result.tokens,
            )
            for result in rg_local.analyze(rows, judge="encoder", progress=False)
        ]

    rows = read_rows(ROOT / "examples/smollm3.jsonl")[:2]
    restyled = [row | {"response": restyle(row["response"])} for row in rows]
    assert restyled != rows and results(restyled) == results(rows)
