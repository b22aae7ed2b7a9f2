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


FILLER = ["Let me go over it again from the start.", "A second route meets no difficulty either."]
LONG_SEARCH = ["That leads nowhere."] * 45
GASES = "Which gas is commonest in air?\nA. Oxygen\nB. Nitrogen\nC. Argon"


def answers(result):
    return [one.answer for one in result.history.candidates]


def first_sentence(result):
    first = next(one for one in result.history.candidates if one.is_final)
    return result.reasoning[first.start : first.end]


@pytest.mark.parametrize(
    ("question", "by_chance", "answer"),
    [
        ("The area is n√3. Find n.", "Since AK = 14, this implies x1² + y1² = 196.", 196),
        ("The area is n√3. Find n.", "So BK gives (x1 - c)^2 + y1² = 196.", 196),
        ("The area is n√3. Find n.", "So x² + y² = 196. Then S * T = 196.", 196),
        ("The area is a√b. Find a+b.", "So, v > 78.", 78),
        ("The chance is m/n. Find m+n.", "So the grid has 144 cells.", 144),
        ("Find the sum of the arcs.", "So the angles are 180° minus the old ones.", 180),
        ("Find the sum of the arcs.", "168 + 120 + 72 = 360 degrees, as in any circle.", 360),
        ("Each face has 2 red edges. How many ways?", "So each face has two red edges.", 2),
        ("How many bits are there?", "So the logarithm is between 18 and 19.", 19),
        ("How many paths are there?", "The side is 19 * 23 = 437.", 437),
    ],
)
def test_a_guess_is_not_reached_where_its_digits_came_by_chance(
    history, question, by_chance, answer
):
    guess = f"I'll go with {answer}."
    sentences = [by_chance, "Wait, let me check.", *LONG_SEARCH, guess]
    result = history(sentences, rf"\boxed{{{answer}}}", question, step_starts=[0, 2])
    assert first_sentence(result) == guess


@pytest.mark.parametrize(
    ("reached", "boxed"),
    [
        (
            "Therefore, solving for Δh, we get Δh ≈ (g * k * x²) / v².",
            r"\Delta h = \frac{g k x^2}{v^2}",
        ),
        ("So Q = nF.", r"Q = n\mathcal{F}"),
        ("That gives 4.2e-6 meters, which is 4.2 micrometers.", r"4.2\ \mu\text{m}"),
        ("That gives 4.2e-6 meters.", r"4.2 \times 10^{-6}"),
        ("That gives 3 * 10^8 in all.", r"3 \times 10^{8}"),
        ("So the period is 2 pi sqrt(L/g).", r"2\pi\sqrt{\frac{L}{g}}"),
        ("So the field is lambda / (2 pi epsilon_0 r).", r"\frac{\lambda}{2\pi\varepsilon_0 r}"),
        ("So the speed is v₀ cos(θ).", r"v_0 \cos\theta"),
    ],
)
def test_latex_is_reached_in_plain_notation(history, reached, boxed):
    result = history([reached, *FILLER, "That settles it."], rf"\boxed{{{boxed}}}", "What is it?")
    assert (result.graph.first_answer_step, result.measures["answer_changes"]) == (0, 0)


def test_brackets_around_a_sum_matter(history):
    sentences = ["So we get a + b/c.", *FILLER, "So we get (a + b)/c."]
    assert history(sentences, r"\boxed{\frac{a+b}{c}}").graph.first_answer_step == 3


@pytest.mark.parametrize(
    ("options", "reached"),
    [
        (["17", "63", "72", "81"], "So the total is 9 * 8 = 72."),
        (["17 kg", "63 kg", "72 kg", "81 kg"], "So the total is 9 * 8 = 72."),
        (["0.01M", "0.2M", "0.025M", "1M"], "So the total is 0.001 / 0.04 = 0.025 M."),
        (["$mg$", "$2mg$", r"$\frac{m v^2}{r}$", "$mv$"], "So the total is m v² / r."),
        (["lead", "iron", "lithium", "copper"], "Thus the answer should be lithium."),
        (["lead", "iron", "tin", "copper"], "So the lightest of them is tin."),
    ],
)
def test_options_in_a_field_of_their_own(history, options, reached):
    sentences = [reached, *FILLER, "So the answer is C."]
    result = history(sentences, "The answer is (C).", "What is the total?", options=options)
    assert (result.graph.first_answer_step, result.measures["answer_changes"]) == (0, 0)


def test_an_option_that_is_held_by_its_number_is_a_candidate(history):
    sentences = ["So the answer is 63.", "Wait, there are nine crates.", "So the answer is C."]
    result = history(sentences, "The answer is (C).", options=["17", "63", "72"], gold="B")
    assert (answers(result), result.measures["abandoned_right_answer"]) == (["B", "C"], 1)


@pytest.mark.parametrize("gold", ["6.17", "6.07", "5", "B", "x + 1", None])
def test_a_return_is_a_change_whatever_the_gold(history, gold):
    sentences = [
        "So the annual rate is 6.07%.",
        "By logarithms it comes out otherwise.",
        "So, that's approximately 6.17%.",
        "Now I'm getting two different results: 6.07% vs 6.17%.",
        "Therefore, the annual rate is 6.07%.",
    ]
    result = history(sentences, r"\boxed{6.07}", "What is the annual rate?", gold=gold)
    assert (answers(result), result.measures["answer_changes"]) == (["6.07", "6.17", "6.07"], 2)
    assert bool(result.measures["abandoned_right_answer"]) == (gold == "6.17")


@pytest.mark.parametrize("gold", ["148", "B", "x + 1", None])
def test_the_gold_does_not_decide_what_kind_of_answer_is_sought(history, gold):
    result = history(["The answer is 148.", "The answer is 111."], "I cannot say which.", gold=gold)
    assert result.measures["answer_changes"] == 1


def test_a_rounding_is_no_change(history):
    sentences = [
        "So the annual rate is 6.17%.",
        "More exactly, it is 6.168%.",
        "There is no conflict between 6.17% and 6.168%.",
    ]
    result = history(sentences, r"\boxed{6.17}", "What is the annual rate?")
    assert result.measures["answer_changes"] == 0


@pytest.mark.parametrize(
    "supposition",
    [
        "If each bag held 37, the jar would have 4 * 37 = 148 coins.",
        "If no bag were empty, then the answer would be 148.",
        "Alternatively, perhaps there is a reading where the answer is 148?",
        "Suppose that no bag is empty. Then the answer is 148.",
        "I recall a similar problem where the answer is 148.",
        "The weight of the lid is 4 * 37 = 148.",
    ],
)
def test_a_supposition_is_no_abandoned_answer(history, supposition):
    sentences = ["So the answer is 111.", supposition, "No, the answer is 111."]
    measures = history(sentences, r"\boxed{111}", gold="148").measures
    assert (measures["answer_changes"], measures["abandoned_right_answer"]) == (0, 0)


@pytest.mark.parametrize(
    "supposition",
    [
        "In that case, B would be the answer.",
        "Let's consider the possibility that B is the answer.",
        "Nitrogen is technically correct but less specific.",
        "C is incorrect (nitrogen).",
    ],
)
def test_a_supposed_option_is_no_abandoned_answer(history, supposition):
    sentences = ["The answer is A.", supposition, "The answer is A."]
    measures = history(sentences, "The answer is (A).", GASES, gold="B").measures
    assert (measures["answer_changes"], measures["abandoned_right_answer"]) == (0, 0)


def test_a_doubt_after_an_answer_leaves_it_held(history):
    sentences = ["So the answer is 148, but maybe I should check.", "So the answer is 111."]
    assert answers(history(sentences, r"\boxed{111}")) == ["148", "111"]


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("Write a Python function that counts the pairs.", "It runs in 1 pass."),
        ("Count the pairs.", "```python\ndef pairs(n):\n    return n * (n - 1) // 2\n```"),
    ],
)
def test_a_program_has_no_answer_to_follow(history, question, reply):
    sentences = ["With three items the answer is 3.", "With four, the answer is 6."]
    measures = history(sentences, reply, question).measures
    assert (measures["answer_changes"], measures["first_answer_position"]) == (None, None)


def test_small_cases_and_tests_are_no_changes(history):
    sentences = [
        "For n = 3, the answer is 3.",
        "In the second test, the answer is 6.",
        "```\nanswer: 10\n```",
        "So the answer is 148.",
    ]
    reply = "```python\nimport math\n```\nThat gives \\boxed{148}."
    assert answers(history(sentences, reply)) == ["148"]


def test_typography_changes_nothing(history):
    def measures(*sentences):
        found = history(sentences, r"\boxed{111}", gold="148").measures
        return [found[name] for name in ("first_answer_position", "answer_changes")]

    plain = measures(
        "So the answer is 148.", "I don't think the answer is 5.", "I'll go with 111.", *FILLER
    )
    styled = measures(
        "So the *answer* is __148__.  ",
        "I don\u2019t think the answer is 5.",
        "**I\u2019ll go with** *111*.  ",
        *FILLER,
    )
    assert plain == styled
    assert plain[1] == 1
