"""Where wrong samples leave the right ones, on model-written traces with planted mistakes."""

import pytest

import rg_local
from rg_local.answers.intermediate import NumberSet, written_numbers
from rg_local.reports.departures import ProblemSamples
from rg_local.reports.lineup import problem_content
from tests.support import believer

QUESTION = "A shop has 14 boxes of 36 pens, and 47 loose pens. It sells 120. How many are left?"
RIGHT = [
    "The boxes hold 14 * 36 = 504 pens.",
    "With the loose ones, that makes 504 + 47 = 551 pens.",
    "After the sale there are 551 - 120 = 431 pens.",
    "So the answer is 431.",
]
SCRATCH = "A first guess: 15 * 40 = 600, so it is below that."
SLIP = [
    SCRATCH,
    RIGHT[0],
    "With the loose ones, that makes 504 + 47 = 541 pens.",
    "After the sale there are 541 - 120 = 421 pens.",
    "So the answer is 421.",
]


def sample(name, paragraphs, answer, **fields):
    reply = f"</think>It is \\boxed{{{answer}}}." if answer else ""
    response = "<think>" + "\n\n".join(paragraphs) + reply
    return {"id": name, "question": QUESTION, "gold": "431", "response": response, **fields}


SAMPLES = [
    sample("slip", SLIP, 421),
    sample("sound", RIGHT, 431),
    sample("same slip", SLIP[1:], 421),
    sample("stops early", [*RIGHT[:2], "So the answer is 551."], 551),
    sample("cut", RIGHT[:2], None),
]


def analysed(rows, **settings):
    return list(rg_local.analyze(rows, judge="encoder", progress=False, **settings))


def places(results):
    problem = ProblemSamples(results)
    return {
        one.result.id: [(d.basis, one.calculation.sentences[d.sentence]) for d in departures]
        for one in problem.wrong
        for departures in [problem.departures(one)]
    }


def test_it_points_to_the_slip_and_not_to_scratch_work():
    assert places(analysed(SAMPLES)) == {
        "slip": [("result", SLIP[2])],
        "same slip": [("result", SLIP[2])],
        "stops early": [],
        "cut": [],
    }


def test_a_sound_trace_that_is_marked_wrong_departs_nowhere():
    rows = [sample("a", RIGHT, 431), sample("b", [SCRATCH, *RIGHT], 431, correct=False)]
    assert places(analysed(rows)) == {"b": []}


def test_a_wrong_sign_is_another_result():
    rows = [sample("a", RIGHT, 431), sample("b", [*RIGHT[:2], "So 120 - 551 = -431."], -431)]
    results = analysed(rows)
    assert places(results) == {"b": [("result", "So 120 - 551 = -431.")]}
    have = {
        one["written"]: list(one["offsets"]) for one in problem_content(results, True)["results"]
    }
    assert (have["431"], have["-431"]) == ([0], [1])


def test_it_points_to_where_the_right_answer_was_given_up():
    doubt = ["Wait, the sale may not have happened yet.", "So the answer is 551."]
    rows = [sample("a", RIGHT, 431), sample("b", [*RIGHT, *doubt], 551)]
    assert places(analysed(rows)) == {"b": [("abandoned", doubt[1])]}


def test_an_options_letter_stands_for_its_number():
    choices = {"options": ["431", "421", "411"], "gold": "A"}
    rows = [sample("a", RIGHT, "A", **choices), sample("b", SLIP, "B", **choices)]
    assert places(analysed(rows)) == {"b": [("result", SLIP[2])]}


def test_the_samples_are_lined_up_beside_the_same_work_in_a_right_one():
    results = analysed(SAMPLES)
    content = problem_content(results, with_text=True)
    [[first], *_] = content["departures"]
    assert (first["result"], first["right"]["quote"]) == ("541", [RIGHT[1]])
    have = {one["written"]: sorted(one["offsets"]) for one in content["results"]}
    assert next(iter(have)) == "504" and have["504"] == [0, 1, 2, 3, 4]
    assert (have["541"], have["431"]) == ([0, 2], [1]) and "600" not in have

    hidden = problem_content(results, with_text=False)
    assert not any(word in str(hidden) for word in ("541", "504", "pens"))


@pytest.mark.parametrize(
    ("written", "other", "is_same"),
    [
        (r"\frac{1}{2}", "0.5", True),
        ("2/3", "0.667", True),
        ("1,200", "1200", True),
        ("14.422", "14.42", True),
        ("1.020150501", "1.02015", True),
        ("1.06066", "1.06", False),
        ("6.17", "6.07", False),
        ("2/3", "0.7", False),
    ],
)
def test_a_rounded_number_is_the_same_result(written, other, is_same):
    for one, two in ((written, other), (other, written)):
        [number] = written_numbers([one])
        assert bool(NumberSet(written_numbers([two])).find(number)) == is_same


@pytest.mark.parametrize(
    ("beliefs", "basis"),
    [
        (["hold:23@0.9;", "", "hold:7@0.9;", ""], "lost_probe"),
        (["", "", "hold:7@0.9;", ""], "settled_probe"),
    ],
)
def test_probes_need_no_right_sample(analyze, engine, server, beliefs, basis):
    run = rg_local.probe(analyze([believer.row("a", beliefs)]), server.url, progress=False)
    problem = ProblemSamples(list(run))
    [sample] = problem.wrong
    [found] = problem.departures(sample)
    start, end = (position * len(sample.text) for position in found.between)
    assert found.basis == basis and start < sample.text.index("hold:7") < end
    assert start <= sample.span(found.sentence)[0] < end
