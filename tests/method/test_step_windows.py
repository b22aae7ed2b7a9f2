from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from rg_local.method.asking import step_windows


def plan(sizes, budget, most=32):
    return step_windows.plan_windows(
        ["x" * size for size in sizes], ["Title"] * len(sizes), budget, most
    )


@given(
    st.lists(st.integers(1, 6000), min_size=2, max_size=40),
    st.integers(1000, 40000),
    st.integers(16, 60),
)
def test_every_pair_is_asked_once_with_both_steps_shown(sizes, budget, most):
    asked = []
    for window in plan(sizes, budget, most):
        pairs = [(i, j) for j, sources in window.pairs.items() for i in sources]
        in_question = {step for pair in pairs for step in pair}
        assert in_question <= {step.number - 1 for step in window.steps}
        assert len(in_question) <= most
        assert all(s.condensed == (s.text != "x" * sizes[s.number - 1]) for s in window.steps)
        assert sum(len(step.text) for step in window.steps) <= budget
        asked += pairs
    assert sorted(asked) == list(combinations(range(len(sizes)), 2))


def test_steps_in_question_are_whole_and_all_others_condensed():
    for window in plan([2000] * 12, budget=12000):
        asked = step_windows.asked_steps(window.pairs)
        assert [step.condensed for step in window.steps] == [i not in asked for i in range(12)]
        assert all(len(step.text) > 100 for step in window.steps)


def test_a_large_step_is_whole_wherever_it_fits():
    planned = {
        tuple(step_windows.asked_steps(v.pairs)): v for v in plan([7000, 500, 7000], budget=10000)
    }
    assert not planned[0, 1].steps[0].condensed
    assert [step.condensed for step in planned[0, 2].steps] == [True, True, True]
