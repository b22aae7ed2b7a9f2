from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from rg_local.method.asking import unit_windows


@given(st.lists(st.integers(1, 2000), min_size=2, max_size=200), st.integers(225, 5000), st.data())
def test_windows_fit_overlap_and_give_back_any_clustering(sizes, room, data):
    shown = unit_windows.shown_units(["x" * size for size in sizes], room)
    plan = unit_windows.plan_windows(shown, room)
    assert (plan[0].start, plan[-1].stop) == (0, len(sizes))
    assert all(sum(len(shown[i]) + unit_windows.LABEL for i in window) <= room for window in plan)
    assert all(a.start < b.start <= a.stop - 2 for a, b in pairwise(plan))

    # Each window's first unit is a start for that window, and must not become one of the trace.
    truth = sorted({0} | data.draw(st.sets(st.integers(1, len(sizes) - 1))))
    local = [sorted({0} | {start - w.start for start in truth if start in w}) for w in plan]
    assert unit_windows.stitch(plan, local) == truth
