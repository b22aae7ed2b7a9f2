"""Model-written replies to multiple-choice questions."""

import pytest

from rg_local.answers.choices import choice_of
from rg_local.traces.options import options_in
from tests.support.paths import real_data
from tests.support.reading import read, trace_of

OPTIONS = ["neon", "argon", "E. coli", "4.5 kJ", "C"]
QUESTION = "Compound A reacts. Which is it?"


def choice(reply, **fields):
    row = {"question": QUESTION, "options": OPTIONS, "response": f"<think>Hm.</think>{reply}"}
    return choice_of(trace_of(row | fields))


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("\\[\\boxed{x = 2}\\]\n\nThis corresponds to choice **B**.", "B"),
        ("**Correct choice: B. argon**\n\nOption D is too large.", "B"),
        ("\\boxed{\\textbf{(D)}\\ 4.5}", "D"),
        ("**Final Answer**\n\n(b) argon", "B"),
        ("At first the answer is D, but the answer is B.", "B"),
        ("The answer is B. If it were heavier, the answer would be D.", "B"),
        ("It is inert.\n\nSo the gas is **argon**.", "B"),
        ("\\boxed{Q = 4.50\\ \\text{kJ}}", "D"),
        ("The answer is E. coli.", "C"),
        ("It leaves a residue.\n\nC", "C"),
        ("B\n\nA. False\nD. False", "B"),
        ("A项太小。故选B。", "B"),
        ("The answer is B.\n\nNext question: Which is red?\nThe answer is D.", "B"),
        ("**Question:** Which is it?\n\nThe answer is B.", "B"),
        ("**Answer: B**\n\nMany students choose D. The second best option is D.", "B"),
        ("答案是B。很多人误选D。", "B"),
        ("The answer is D. Wait, that is wrong. It should be B.", None),
        ("The answer is B. For a lighter gas, the answer would be D.", None),
        ("Ans: (b)", "B"),
        ("正解はBです。", "B"),
        ("It is **the noble gas argon (B)**.\n\nIt is inert.", "B"),
        ("### \u2705 Answer\n**B \u2013 argon**\n\n- **D** is no gas.", "B"),
        ("**(b) argon**\n\nIt is inert.", "B"),
        ("\\[\n\\boxed{m = 40} \\Rightarrow \\text{Option B}\n\\]", "B"),
        ("The answer is B.\nWhich is red?\nA. iron\nB. rust\nC. neon\nThe answer is D.", "B"),
        ("The answer is B or D.", None),
        ("The answer is not B.", None),
        ("The answer is the (E)-alkene.", None),
        ("**Final Answer:**\n- **A**: benzene\n- **B**: toluene", None),
        ("We made **A** in one step.", None),
        ("Statements (i) and (ii) hold, as d(\\Delta B) shows.", None),
        ("This matches option B.\n\n\\boxed{4.5\\ \\text{kJ}}", None),
        ("Let us see.\n\nChoice B suggests that it is inert.", None),
    ],
)
def test_the_choice_is_found_or_left_open(reply, letter):
    assert choice(reply) == letter


@pytest.mark.parametrize(
    "question",
    [
        "Which?\nA. x\nB. y\nC. z\n\nGive a letter.",
        "Which? (A) x (B) y (C) z",
        "Which?\n(a) x\n(b) y\n(c) z",
        "An example:\nA) 1\nB) 2\n\nWhich?\nA) x\nB) y\nC) z",
    ],
)
def test_options_in_the_question(question):
    assert options_in(question) == ["x", "y", "z"]


def test_real_replies_are_seldom_left_open():
    traces = read(real_data("traces/mmlu-pro-gemma4-ten-samples.jsonl.gz"))[0]
    chosen = [choice_of(trace) for trace in traces]
    assert chosen.count(None) <= 1
    marked_right = [
        (c, trace.gold) for c, trace in zip(chosen, traces, strict=True) if trace.correct
    ]
    assert sum(letter != gold for letter, gold in marked_right) <= 1
