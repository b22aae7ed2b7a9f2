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
        ("x = 4", "x = 4"),
        (
            "Since the points P, Q, R, S are collinear, and assuming that their line is level, "
            "the slopes of PQ and RS are zero.",
            "The slopes of PQ and RS are zero",
        ),
        (
            "Let me use the property that in a cyclic quadrilateral, opposite angles are "
            "supplementary.",
            "Use the property that in a cyclic quadrilateral, opposite angles are supplementary",
        ),
        ("Hmm.", "Hmm."),
        (
            "The second root is negative and must be discarded, because a length cannot be "
            "negative and the problem asks for a length.",
            "The second root is negative and must be discarded",
        ),
    ],
)
def test_a_title_says_what_the_step_does(text, expected):
    assert title(text) == expected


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
