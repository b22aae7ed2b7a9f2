import pytest
from hypothesis import given
from hypothesis import strategies as st

from rg_local.judges.learned.titles import LONGEST, title


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Okay, so now let me compute the area of the triangle. It is 6.",
            "Compute the area of the triangle",
        ),
        (
            "Wait, let's check. The discriminant must be positive.",
            "The discriminant must be positive",
        ),
        ("This might take a while. Let's list the primes below 50.", "List the primes below 50"),
        ("---\n\n### 2. Costs of the ban\n\nPrices would rise sharply.", "Costs of the ban"),
        ("<think>\nI need to factor the cubic polynomial.", "Factor the cubic polynomial"),
        ("Expand the square:\n\n\\[\n(a+b)^2\n\\]", "Expand the square: \\((a+b)^2\\)"),
        ("首先计算三角形的面积。然后求高。", "首先计算三角形的面积"),
        (
            "Since the points P, Q, R, S are collinear, and the line that joins them is level, "
            "the slopes of PQ and RS are zero.",
            "The slopes of PQ and RS are zero",
        ),
        (
            "Let me use the property that in a cyclic quadrilateral, opposite angles are "
            "supplementary.",
            "Use the property that in a cyclic quadrilateral, opposite angles are supplementary",
        ),
        (
            "The second root is negative and must be discarded, because a length cannot be "
            "negative and the problem asks for a length.",
            "The second root is negative and must be discarded",
        ),
    ],
)
def test_a_title_says_what_the_step_does(text, expected):
    assert title(text) == expected


@pytest.mark.parametrize(
    "sentence",
    [
        "maybe the formula is incorrect",
        "perhaps the ladder is too short",
        "probably the ladder is too short",
        "I think the ladder is too short",
        "I guess that the ladder is too short",
        "the ladder is too short?",
        "we could reach the roof with two ladders",
        "we can never reach the roof with one ladder",
        "we should get twelve rungs in total",
        "if the wall is wet, the ladder slips",
        "the ladder is too short, but that is wrong",
    ],
)
def test_a_hedge_is_kept(sentence):
    assert title(f"Wait, but {sentence}") == sentence[0].upper() + sentence[1:]


CLAIM = "the ladder reaches the kitchen window"
REASON = "because the wall beside the garden gate is lower than the old shed"


@pytest.mark.parametrize(
    "doubtful",
    [
        f"If the ground beside the garden gate is level and the wall is dry, then {CLAIM}.",
        f"When the ground beside the garden gate is level and the wall is dry, {CLAIM}.",
        f"Since the wall is dry, and assuming that the ground beside the gate is level, {CLAIM}.",
        f"So {CLAIM}, {REASON}, but that is wrong.",
        f"So {CLAIM}, {REASON}, I think.",
        f"So {CLAIM}, {REASON}, unless it sinks.",
        f"So {CLAIM}, {REASON}?",
        f"Recall that {CLAIM}, {REASON}, though I doubt it.",
        f"So {CLAIM}. But that is wrong.",
        f"So {CLAIM}. Wait, no.",
        f"Suppose so. Then {CLAIM}.",
        f"If so:\n- It is fine.\n- And {CLAIM}.",
        f'It says "Look. Now {CLAIM}. Go."',
    ],
)
def test_what_is_doubted_is_not_asserted(doubtful):
    alone = title(doubtful)
    assert "ladder" not in alone or alone.startswith("When") or alone.endswith("?")
    assert title(f"{doubtful}\n\nThe roof has red tiles.") == "The roof has red tiles"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Maybe {CLAIM}, {REASON}.", f"Maybe {CLAIM}"),
        (f"Is it true that {CLAIM}, {REASON}?", f"Is it true that {CLAIM}?"),
        ("嗯\uff0c也许这个公式是错的。", "也许这个公式是错的"),
        ("梯子的长度足够到达窗户。不对。需要重新测量墙的高度。", "需要重新测量墙的高度"),
    ],
)
def test_trimming_leaves_the_hedge(text, expected):
    assert title(text) == expected


@pytest.mark.parametrize(
    "scrap",
    [
        "7:15",
        "Ferry is 7:15.",
        "Next ferry is 7:15.",
        "7:15: Not in ferry times",
        "x^2 + sqrt(y) = sin(z) + 4",
        "Which is an odd prime number.",
        "If the ferry leaves the harbour early:",
        "The total ferry fare becomes:",
        "```\nfares = sorted(ferry fares by price)\n```",
        "The ferry " + "and the harbour tug " * 6 + "leave together.",
    ],
)
def test_a_whole_sentence_is_preferred_to_a_scrap(scrap):
    assert title(f"{scrap}\n\nMaybe I made a mistake.") == "Maybe I made a mistake"


def test_wrapped_prose_is_one_sentence():
    text = "The morning ferry leaves the harbour\nonly when the tide is high."
    assert title(text) == "The morning ferry leaves the harbour only when the tide is high"


def test_a_sentence_is_found_after_a_long_list():
    assert title("7:15\n" * 200 + "Let me count the ferries.") == "Count the ferries"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x = 4", "A calculation"),
        ("Hmm.", "A short remark"),
        ("1. 7:15\n2. 7:30\n3. 7:45\n4. 8:00", "A list of values"),
        ("```\ndef f(x):\n    return x\n```", "A piece of code"),
        ("", "Untitled step"),
    ],
)
def test_a_step_without_a_sentence_has_a_generic_title(text, expected):
    assert title(text) == expected


@pytest.mark.parametrize(
    ("styled", "plain"),
    [
        ("**Wait**, let\u2019s count the *odd* primes.  ", "Wait, let's count the odd primes."),
        ("The word \u201cor\u201d is __not__ exclusive.", 'The word "or" is not exclusive.'),
        (
            "**Ferry Fares**  \nEach adult pays two coins.",
            "Ferry Fares\nEach adult pays two coins.",
        ),
        (
            "List the odd primes.\n\n**Nine is not prime.**",
            "List the odd primes.\n\nNine is not prime.",
        ),
    ],
)
def test_typography_changes_no_title(styled, plain):
    assert title(styled) == title(plain)


@pytest.mark.parametrize("heading", ["## Ferry Fares", "Ferry Fares", "2. Ferry Fares:"])
def test_a_heading_is_known_by_its_mark_or_shape(heading):
    assert title(f"{heading}\n\nLet me add the fares of adults and children.") == "Ferry Fares"


@pytest.mark.parametrize("words", range(16))
@pytest.mark.parametrize(
    "formula",
    [
        "\\( a + b, \\text{ where the sum is } c. d \\)",
        "$f(x, y) = x \\text{ plus } y$",
        "x^2 + 3x - 10 = (x + 5)(x - 2)",
    ],
)
def test_a_formula_is_kept_whole_or_left_out(words, formula):
    found = title(
        f"Substitute {'large ' * words}values into {formula} " + "and simplify terms " * 9
    )
    assert found.startswith("Substitute")
    assert formula in found or formula[:2] not in found


def test_a_formula_too_long_to_show_is_named():
    assert title("\\[ " + "x + " * 2000 + "1 \\]") == "A calculation"


@given(
    st.lists(
        st.sampled_from([*"$.:,\n(*#=面 ", "\\(", "\\)", "\\[", "so ", "prime ", "1"]), max_size=150
    )
)
def test_any_text_has_a_short_title_of_one_line(pieces):
    found = title("".join(pieces))
    assert 0 < len(found) <= LONGEST and "\n" not in found
