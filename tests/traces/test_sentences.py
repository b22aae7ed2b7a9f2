import pytest
from hypothesis import given
from hypothesis import strategies as st

from rg_local.traces.sentences import split_sentences


def sentences(text):
    return [text[start:end] for start, end in split_sentences(text)]


@pytest.mark.parametrize(
    "expected",
    [
        ["It is 3.5, e.g. for Dr. Li.", "Is it?", "Yes!"],
        [r"So \(x = 1. y = 2\) holds.", "Next."],
        ["We have 5! = 120 ways.", "Good."],
        ["It costs $5.", "He has $3."],
        ["Run `a. b` now.", "Done."],
        ["Try ```\nx = 1.\n\ny = 2\n``` here.", "Done."],
        ["A line that is\nwrapped goes on.", "End."],
    ],
)
def test_formulas_code_and_abbreviations_stay_whole(expected):
    assert sentences(" ".join(expected)) == expected


def test_each_item_of_a_list_is_a_sentence_with_its_marker():
    items = ["Cases:", "1. Both are odd", "2. One is even.", "* Neither", "- Last"]
    assert sentences("\n".join(items)) == items


def test_chinese_needs_no_space():
    assert sentences("先算和。再检查。") == ["先算和。", "再检查。"]


@given(st.text(r"a1 .!?$\([`" + "\n", max_size=60))
def test_nothing_but_white_space_is_lost(text):
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())
