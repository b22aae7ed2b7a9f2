from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from rg_local.edges import windows


def plan(sizes, room, most=32):
    return windows.plan_views(["x" * size for size in sizes], ["Title"] * len(sizes), room, most)


@given(
    st.lists(st.integers(1, 6000), min_size=2, max_size=40),
    st.integers(1000, 40000),
    st.integers(16, 60),
)
def test_every_pair_is_asked_once_with_both_steps_shown(sizes, room, most):
    asked = []
    for view in plan(sizes, room, most):
        pairs = [(i, j) for j, sources in view.pairs.items() for i in sources]
        in_question = {step for pair in pairs for step in pair}
        assert in_question <= {step.number - 1 for step in view.steps}
        assert len(in_question) <= most
        assert all(s.condensed == (len(s.text) != sizes[s.number - 1]) for s in view.steps)
        assert sum(len(step.text) for step in view.steps) <= room
        asked += pairs
    assert sorted(asked) == list(combinations(range(len(sizes)), 2))


def test_steps_in_question_are_whole_and_all_others_condensed():
    for view in plan([2000] * 12, room=12000):
        asked = windows.asked_steps(view.pairs)
        assert [step.condensed for step in view.steps] == [i not in asked for i in range(12)]
        assert all(len(step.text) > 100 for step in view.steps)


def test_a_large_step_is_whole_wherever_it_fits():
    views = {tuple(windows.asked_steps(v.pairs)): v for v in plan([7000, 500, 7000], room=10000)}
    assert not views[0, 1].steps[0].condensed
    assert [step.condensed for step in views[0, 2].steps] == [True, True, True]
