import asyncio
from contextlib import closing
from functools import partial

import pytest

from rg_local.answers import extract, grader, math_worker
from rg_local.answers.math_checker import MathChecker
from rg_local.util.workers import Processes
from tests.support.paths import read_rows, real_data
from tests.support.reading import read, trace_of


@pytest.fixture(scope="module")
def grade():
    checker = MathChecker(timeout=60)
    with asyncio.Runner() as runner:
        yield lambda trace: runner.run(grader.grade(trace, checker, tolerance=0.01))


def answering(gold, answer):
    return trace_of({"gold": gold, "response": f"<think>Perhaps \\boxed{{{gold}}}</think>{answer}"})


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (r"\boxed{1}, no: \boxed{\frac{1}{\sqrt{2}}}.", r"\frac{1}{\sqrt{2}}"),
        (r"\boxed{\left\{ 1 \right.} then \boxed{}", r"\left\{ 1 \right."),
        (r"\boxed{1}, or rather \boxed{\frac{2", None),
        (r"\boxed{12}, that is \boxed{12", "12"),
        (r"so $\boxed 12$", "12"),
        ("The answer is 3.\nWait. The final answer is $4$. I hope it is correct.", "$4$."),
        ("**Final Answer:**\n\n\\[\nx + 1\n\\]\nBye", "\\[\nx + 1\n\\]"),
        ("**Answer:** **18** eggs", "**18** eggs"),
        ("### Final Answer:\n1. Janet earns 18.", "1. Janet earns 18."),
        ("ANSWER: B", "B"),
        ("<answer> 7 </answer>", "7"),
        ("3 + 4\n#### 7", "7"),
        ("#### 2. Add them\nWe go on", None),
        ("所以答案是 5", "5"),
    ],
)
def test_stated_answers(text, answer):
    assert extract.stated_answer(extract.before_next_question(text)) == answer


# The gold, the way of grading, answers that are right, and answers that are wrong.
CASES = [
    ("2865", "number", ["2865", "2,865", "2865.0", r"2{,}865", "n = 2865"], ["2864", "-2865"]),
    ("9*2=18\n#### 1,800", "number", [r"\$1,\!800", r"1800 \text{ eggs}", "1.8e3"], ["18", "1801"]),
    ("073", "number", ["73"], ["730"]),
    ("0.00000001", "number", [r"1 \times 10^{-8}"], ["0.00000002", "0"]),
    ("12345678901234567890", "number", [], ["12345678901234567891"]),
    ("6.17", "number", [r"6.17\%"], ["6.18", "6.2"]),
    (r"\frac{m}{m+M}", "math", [r"\frac{m}{M+m}"], [r"\frac{M}{m+M}"]),
    ("2R", "math", ["R + R"], ["2r", "2"]),
    (r"\frac{1-i}{2}", "math", [r"\frac{1}{1+\mathrm{i}}"], [r"\frac{1+i}{2}"]),
    ("1,2", "math", ["2, 1"], ["1,3"]),
    ("y=3", "math", [], ["x=3"]),
    ("12 N m", "quantity", [r"12 \text{ Nm}"], ["12 N"]),
    ("3 m/s", "quantity", [r"3 \text{ ms}^{-1}"], []),
    ("0 °C", "quantity", [r"32^\circ F", "0 C"], ["1 °C"]),
    ("0.524 rad", "quantity", [r"30^\circ"], ["0.6"]),
    ("b", "choice", ["B", "Option (B)", "B (benzene)"], ["A"]),
    ("1.234,5", "number", ["1234.5", "1\xa0234,5", "\uff11234\uff0e5"], ["1.2345"]),
    ("50%", "number", ["50", "0.5", r"50\%"], ["5", r"0.5\%"]),
    (r"90^\circ", "number", ["90", "90 degrees"], [r"90.5^\circ"]),
    ("2865 apples", "number", ["2865"], ["2864 apples"]),
    ("B", "choice", ["B", "(b)", r"\text{(B)}", "B) 42", "Option B"], ["C", "(A) B is wrong"]),
    (
        "6.5 m",
        "quantity",
        [r"6.54 \text{ m}", "650 cm", "6.5", "6.5m"],
        ["6.6 m", "6.5 s", "6.5 km"],
    ),
    ("9.8 m/s^2", "quantity", [r"9.81\,\mathrm{m\,s^{-2}}", "980 cm/s²"], ["9.8 m/s"]),
    ("25 °C", "quantity", ["298.15 K", r"25^\circ\text{C}"], ["25 K"]),
    ("1.6e-19 J", "quantity", ["1 eV", r"1.6 \times 10^{-19} J"], ["1.6e-18 J"]),
    ("Yes", "text", ["yes", "True", "Yes, it is"], ["No"]),
    ("Paris", "text", [r"\text{paris}"], []),
    (
        r"-\frac{1} { 4027}",
        "math",
        [r"-\dfrac{1}{4027}", "-1/4027"],
        [r"\frac{1}{4027}", "-0.000248"],
    ),
    ("0.1", "math", [r"\frac{1}{10}"], [r"\frac{1}{9}", "0.1x"]),
    ("1e-9", "math", [r"\frac{1}{10^9}"], [r"\frac{1}{10^8}"]),
    ("2", "math", [r"\sqrt{4}"], [r"2\pi", r"2\sqrt{3}", "2x", "2^3", "2 x"]),
    (r"2\sqrt{2}", "math", [r"\sqrt{8}"], ["2.83"]),
    ("x^2+2x+1", "math", ["(x+1)^2"], ["(x-1)^2"]),
    ("2m", "math", ["m + m"], ["2.01m", "2t"]),
    ("2m", "quantity", [r"200\text{ cm}"], ["3 m"]),
    (r"3\sqrt{2}", "math", [r"\sqrt{18} \text{ cm}^2"], [r"3\sqrt{2} t"]),
    (r"\{1, 2\}", "math", [r"\{2, 1\}"], [r"\{1, 3\}"]),
    ("(1, 2]", "math", [r"\left(1,2\right]"], ["[1, 2]"]),
]


@pytest.mark.parametrize(("gold", "method", "right", "wrong"), CASES, ids=range(len(CASES)))
def test_boxed_answers(grade, gold, method, right, wrong):
    found = {a: grade(answering(gold, f"So \\boxed{{{a}}}.")) for a in right + wrong}
    assert {a: (g.verdict, g.method) for a, g in found.items()} == {
        a: ("correct" if a in right else "incorrect", method) for a in found
    }


@pytest.mark.parametrize(
    ("gold", "response", "verdict"),
    [
        ("360", r"**Answer:** John paid \$360.", "correct"),
        ("75", r"**Answer:** Terry spends **\$75.00** on yogurt over 30 days.", "correct"),
        ("30", r"**Answer:** Terry spends **\$75.00** on yogurt over 30 days.", "incorrect"),
        ("30", "Answer: He spends 75 over 30 days.", "ungradable"),
        ("335", "Sum them.\n\nThey spent $335 in all.", "correct"),
        ("5", "The answer is 5 million.", "ungradable"),
        ("5", "The answer is 5 or 6.", "incorrect"),
        ("2", r"\boxed{2:00 \text{ pm}}", "ungradable"),
        ("5", "The answer is not 5.", "ungradable"),
        ("5", "The answer is five.", "ungradable"),
        ("5", "The answer is 5 apples and 3 pears", "ungradable"),
        ("5", "It comes to 5.\n\nHope that helps!", "ungradable"),
        ("5", "I cannot work it out.", "no_answer"),
        ("5", "", "no_answer"),
        ("18", "The answer is 18. This took 3 steps.", "correct"),
        ("204", "Final answer: 204\n\nThe answer is correct since 3 tests hold.", "correct"),
        ("42", "So the total is 42.\n\n$\\square$", "correct"),
        ("18", "She makes 18 dollars.\n\nConfidence: 95%", "ungradable"),
        ("18", "The answer is more than 18.", "ungradable"),
        ("2", "**Step 2**: so he has 14 apples.", "ungradable"),
        ("10", "The answer is \u201310 degrees.", "incorrect"),
        ("2 m", "The answer is not 2 m.", "ungradable"),
        ("365 days", r"\boxed{366}", "ungradable"),
        ("5 km east", r"\boxed{5 \text{ m east}}", "ungradable"),
        ("5 m", r"\boxed{5 dB/m}", "ungradable"),
        ("6,17", r"\boxed{6.17}", "ungradable"),
        ("H2O", r"\boxed{H_2O}", "ungradable"),
        ("1", "Answer: B", "ungradable"),
        ("D", "B is right.\nA. too large\nD. wrong units", "incorrect"),
        ("A", "Answer: (A) is wrong, so (C).", "ungradable"),
        ("1,-2", r"The roots are $\boxed{1}$ and $\boxed{-3}$.", "ungradable"),
        pytest.param("5", "#### " + "1" * 5000, "incorrect", id="a loop of digits"),
        ("0.5", r"The answer is that $\frac12$ remains.", "correct"),
        ("A", "The answer is A or B", "ungradable"),
        ("A", "Answer: A careful look gives C", "ungradable"),
        ("Co", r"\boxed{CO}", "ungradable"),
        ("mitochondria", "Answer: the mitochondrion", "ungradable"),
    ],
)
def test_answers_in_words_are_never_guessed(grade, gold, response, verdict):
    assert grade(answering(gold, response)).verdict == verdict


@pytest.mark.parametrize(
    ("row", "verdict", "correct"),
    [
        ({"response": r"<think>\boxed{5}"}, "no_answer", False),
        ({"response": r"\boxed{5}", "finish_reason": "length"}, "no_answer", False),
        ({"response": "<think>a</think>First, 5", "finish_reason": "length"}, "no_answer", False),
        ({"response": r"No markers, \boxed{5}"}, "correct", True),
        ({"reasoning": r"So \boxed{5}"}, "correct", True),
        ({"reasoning": "Let me think about 5"}, "ungradable", None),
    ],
)
def test_which_text_may_hold_the_answer(grade, row, verdict, correct):
    found = grade(trace_of(row | {"gold": "5"}))
    assert (found.verdict, found.correct) == (verdict, correct)


@pytest.mark.parametrize(
    ("gold", "response", "verdict"),
    [
        ("18", "Final answer: \\boxed{18", "ungradable"),
        ("3*log(2)", "\\boxed{\\ln 8}", "ungradable"),
        ("3500", "Antwort: 3.500 Euro", "ungradable"),
        ("-\\frac{\\sqrt3}{2}", "**Answer: -\u221a3/2**", "correct"),
        ("apple fig pear", "The answer is **apple, fig, pear**.", "correct"),
        ("18", "Q1: How many groups?\nAnswer: 3\nQ2: And in all?\nAnswer: 18", "correct"),
        ("18", "The answer is 17.\n\nProblem: I miscounted.\n\nSo \\boxed{18}.", "correct"),
        ("12", "So \\boxed{12} pens.\n\nFinal answer: 42", "incorrect"),
        ("12", "So \\boxed{12}. The answer is 12 pens in 3 boxes.", "correct"),
        ("12.5", "So \\boxed{12.5}. The answer is (B).", "correct"),
        ("B", "So \\boxed{B}. The answer is 12.5.", "correct"),
        ("\\frac13", "So \\boxed{\\frac13}. The answer is 0.33.", "correct"),
        ("$\\boxed{3}$ and $\\boxed{8}$", "\\boxed{8}", "incorrect"),
        ("$\\boxed{3}$ and $\\boxed{8}$", "\\boxed{8} or \\boxed{3}", "correct"),
        ("First $\\boxed{3}$. Add five, to get $\\boxed{8}$.", "\\boxed{8}", "correct"),
        ("C", "The answer is B since both rates add.", "incorrect"),
        ("C", "The answer is A car.", "ungradable"),
        ("4", "\\boxed{4}\n\nIf x were 3, the answer would be 9.", "correct"),
        ("4", "\\boxed{4}\n\nConfidence in answer: 95%", "correct"),
        ("5", "\\boxed{4}. Without the discount the answer is 5.", "incorrect"),
        ("42", "\\boxed{41}\nI was wrong. The final answer is 42 apples.", "correct"),
        ("4", 'The form is {"answer": 0}. So we get \\boxed{4}', "correct"),
        ("4", '{"answer": "4", "steps": [{"answer": "2"}]}', "correct"),
        ("0.5", '{"answer": "\\frac{1}{2}"}', "correct"),
        ("So $x=\\boxed{3}$ and the area is $\\boxed{9}$.", "\\boxed{9}", "correct"),
        ("(a) $\\boxed{1}$ (b) $\\boxed{2}$", "(a) \\boxed{7} (b) \\boxed{2}", "ungradable"),
        ("$x=\\boxed{3}$ or $x=\\boxed{8}$", "\\boxed{3, 8}", "correct"),
        ("A", "The answer is A because it fits, or maybe B", "ungradable"),
        ("A", "A is tempting, but the rate halves.\n\nC", "incorrect"),
        ("C", "No group is assigned at random.\n\nC. Quasi-experimental study", "correct"),
        ("C", "B. Too large.\n\nC. Too small.", "ungradable"),
        ("C", "Réponse : C", "correct"),
        ("42", '```json\n{"steps": "\\\\boxed{6} trays", "final_answer": 42}\n```', "correct"),
        ("42", '{"answer": "41", "note": "not 42"}', "incorrect"),
        ("42", "Total \\( (40+3) \\)", "incorrect"),
        (0.1 + 0.2, "\\boxed{0.3}", "correct"),
        (2**0.5, "\\boxed{\\sqrt{2}}", "correct"),
        (1 / 3, "\\boxed{0.333}", "incorrect"),
        (1 / 3, "\\boxed{\\frac{1}{4}}", "incorrect"),
        ("123456789012345678", "\\boxed{123456789012345679}", "incorrect"),
        pytest.param("#" * 40000 + "\nx", "\\boxed{1}", "ungradable", id="a gold of hashes"),
    ],
)
def test_boxes_later_statements_and_computed_golds(grade, gold, response, verdict):
    assert grade(answering(gold, response)).verdict == verdict


def test_an_endless_comparison_is_killed_and_the_next_goes_on():
    async def compare():
        checker = MathChecker(timeout=2)
        verdicts = [await checker.check("1", answer) for answer in ("9^{9^{9^{9}}}", "2 - 1")]
        return verdicts

    assert asyncio.run(compare()) == ["timed_out", "correct"]


def test_a_worker_that_was_replaced_after_its_preparation_still_keeps_the_case_of_letters():
    with closing(Processes(1)) as fresh:
        job = partial(math_worker.compare, r"\frac{m}{M}", r"\frac{M}{m}", 0, 60)
        assert fresh.submit(job).result() is False


def test_grades_agree_with_published_labels(grade):
    traces = read(real_data("traces/math-right-and-wrong.jsonl"))[0]
    assert sum(grade(trace).correct is trace.correct for trace in traces) >= 39


def test_every_real_gold_equals_itself(grade):
    golds = {t.gold for folder in ("traces", "formats") for t in read(real_data(folder))[0]}
    golds |= {row["answer"] for file in real_data("problems").iterdir() for row in read_rows(file)}
    golds.discard(None)
    assert len(golds) > 800
    for gold in golds:
        for answer in (gold, f"\\boxed{{{extract.gold_answer(gold)}}}"):
            assert grade(answering(gold, answer)).verdict == "correct", (gold, answer)
