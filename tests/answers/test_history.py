"""The answer's history, on model-written traces."""

import pytest


@pytest.fixture
def history(engine, analyze):
    def of(sentences, reply, question="How many coins are in the jar?", **fields):
        reasoning = "\n\n".join(sentences)
        starts = {"step_starts": list(range(len(sentences)))}
        row = {"question": question, "response": f"<think>{reasoning}</think>{reply}"}
        engine.intercept = titles
        [result] = analyze([row | starts | fields])
        return result

    async def titles(requests):
        return '{"title":"A step"}' if "title" in requests[0].regex else None

    return of


def test_the_answer_is_first_reached_as_a_result_not_where_its_digits_occur(history):
    sentences = [
        "There are 1480 beads, and 148 + 3 buttons.",
        "If there were 148 coins, the jar would be full. So the weight is w - 148 a.",
        "Four bags of 37 give 4 * 37 = 148 coins in the jar.",
        "Let me check: 37 + 37 + 37 + 37 = 148.",
    ]
    result = history(sentences, r"\boxed{148}")
    end = len("\n\n".join(sentences[:3]))
    assert result.graph.first_answer_step == 2
    position = result.measures["first_answer_position"]
    assert position == pytest.approx(end / len(result.reasoning), abs=0.01)
    assert result.measures["after_answer_share"] == pytest.approx(1 - position)
    assert result.measures["answer_changes"] == 0


def test_a_right_answer_that_was_abandoned(history):
    sentences = ["So the answer is 148.", "Wait, one bag is empty.", "So the answer is 111."]
    result = history(sentences, r"\boxed{111}", gold="148")
    found = [(one.answer, one.correct, one.is_final) for one in result.history.candidates]
    assert found == [("148", True, False), ("111", False, True)]
    assert (result.measures["answer_changes"], result.measures["abandoned_right_answer"]) == (1, 1)


def test_the_gold_adds_no_change(history):
    sentences = ["So the jar has 4 * 37 = 148 coins.", "Wait, one is empty.", "The answer is 111."]
    measures = history(sentences, r"\boxed{111}", gold="148").measures
    assert (measures["answer_changes"], measures["abandoned_right_answer"]) == (0, 1)


def test_expressions_are_equal_as_the_grader_has_it(history):
    sentences = ["Square it first.", r"So the answer is \frac{1}{\sqrt{2}}.", "That seems fine."]
    result = history(sentences, r"\boxed{\frac{\sqrt{2}}{2}}")
    assert (result.graph.first_answer_step, result.measures["answer_changes"]) == (1, 0)


def test_a_letter_is_reached_where_it_is_chosen_not_where_it_is_listed(history):
    question = "Which gas is commonest in air?\nA. Oxygen\nB. Nitrogen\nC. Argon"
    sentences = [
        "The options are A, B and C.",
        "Is it option B?",
        "Option A seems best.",
        "Wait, that is only a fifth. So the answer is B.",
    ]
    result = history(sentences, "The answer is (B).", question)
    assert [one.answer for one in result.history.candidates] == ["A", "B"]
    assert result.graph.first_answer_step == 3


@pytest.mark.parametrize(
    "choice",
    [
        "Between A and B, B is more likely.",
        "Most of the air is inert. (Option B)",
        "The bulk of it is the inert one (Option B).",
    ],
)
def test_softer_ways_to_choose(history, choice):
    question = "Which gas is commonest in air?\nA. Oxygen\nB. Nitrogen\nC. Argon"
    result = history(["Is it oxygen? (A)", choice, "The answer is B."], "B. Nitrogen", question)
    assert (result.graph.first_answer_step, result.measures["answer_changes"]) == (1, 0)


def test_a_number_of_the_question_is_no_answer_where_it_is_only_restated(history):
    question = "Bo needs 50 coins, and has 20 left to find after a search. How many did he find?"
    sentences = ["He has 20 coins left to find.", *["Hmm."] * 5, "He found 50 - 10 - 20 = 20."]
    assert history(sentences, r"\boxed{20}", question).graph.first_answer_step == 6


@pytest.mark.parametrize("reply", [r"\boxed{148}", "It depends on the jar and who filled it."])
def test_where_it_cannot_tell_it_is_null(history, reply):
    measures = history(["Count the bags.", "There are several."], reply).measures
    names = ("first_answer_position", "after_answer_share", "answer_changes")
    assert [measures[name] for name in (*names, "abandoned_right_answer")] == [None] * 4
