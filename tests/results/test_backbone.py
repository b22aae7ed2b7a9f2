from itertools import pairwise

import networkx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rg_local.behaviours.records import ROLES
from rg_local.results.drawing.backbone import lay_out
from rg_local.results.drawing.plain_titles import plain_title
from rg_local.results.graph_parts import Edge


def edges_of(weights):
    return [
        Edge(source=i, target=j, weight=w, relation="support" if w > 0 else "contradict")
        for (i, j), w in sorted(weights.items())
    ]


WEIGHTS = {(0, 1): 1, (0, 2): 1, (0, 3): 1, (1, 2): -1, (2, 4): 0.5, (3, 4): 0.9, (4, 5): 1}


def test_with_no_roles_the_surest_chain_to_the_last_step_has_the_first_lane():
    found = lay_out(edges_of(WEIGHTS | {(0, 4): 1}), 6, None)
    assert [lane == 0 for lane in found.lanes] == [True, False, False, True, True, True]
    assert [(edge.source, edge.target) for edge in found.implied] == [(0, 4)]


def test_the_kept_steps_have_the_first_lane_and_their_edge_is_never_hidden():
    roles = ["kept", "abandoned", "abandoned", "abandoned", "kept", "check"]
    found = lay_out(edges_of(WEIGHTS | {(0, 4): 1}), 6, roles)
    assert [lane == 0 for lane in found.lanes] == [role == "kept" for role in roles]
    assert [(r.edge.source, r.edge.target) for r in found.routes if r.lane == 0] == [(0, 4)]
    assert not found.implied


PAIRS = [(i, j) for j in range(9) for i in range(j)]


@given(
    st.dictionaries(st.sampled_from(PAIRS), st.sampled_from([-1, 0.5, 1])),
    st.none() | st.lists(st.sampled_from(ROLES), min_size=9, max_size=9),
)
def test_it_hides_what_networkx_does_and_no_edge_runs_through_a_step(weights, roles):
    found = lay_out(edges_of(weights), 9, roles)
    support = networkx.DiGraph([pair for pair, weight in weights.items() if weight > 0])
    drawn = [(r.edge.source, r.edge.target) for r in found.routes if r.edge.weight > 0]
    kept = [step for step, role in enumerate(roles or []) if role == "kept"]
    between_kept = set(pairwise(kept)) & set(support.edges)
    assert sorted(drawn) == sorted({*networkx.transitive_reduction(support).edges, *between_kept})
    assert len(drawn) + len(found.implied) == len(support.edges)
    for route in found.routes:
        assert route.lane not in found.lanes[route.edge.source + 1 : route.edge.target]


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        (r"Use \(\frac{1}{2} \pi r^{2}\)", "Use (1/2) π r^2"),
        (r"\(2\frac{1}{2} = \frac{a}{bc} + x^{2}3 \pmod{7}\)", "2 1/2 = a/(bc) + x^(2)3 (mod 7)"),
        (r"\(0.\overline{3}\), \(a\not\equiv b\)", "0.3\u0305, a≢ b"),
        (r"Take \(\frac{\sqrt{\frac{a}{2}}}{3}\)", "Take (√(a/2))/3"),
        (r"Keep \(\underbrace{a}_{n}\)", r"Keep \(\underbrace{a}_{n}\)"),
        ("Solve $2 + x = 5$", "Solve 2 + x = 5"),
        (r"So $\frac{a+b}{2c} \leq \sqrt{x+1}$", "So ((a+b)/(2c)) ≤ √(x+1)"),
        ("Add $5 and $10", "Add $5 and $10"),
        (r"Count \(\binom{5}{2}\)", "Count C(5, 2)"),
    ],
)
def test_a_pictures_titles_are_plain(title, expected):
    assert plain_title(title) == expected
