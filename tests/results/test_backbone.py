import networkx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rg_local.results.drawing.backbone import lay_out
from rg_local.results.drawing.plain_titles import plain_title
from rg_local.results.graph_parts import Edge


def edges_of(weights):
    return [
        Edge(source=i, target=j, weight=w, relation="support" if w > 0 else "contradict")
        for (i, j), w in sorted(weights.items())
    ]


def test_the_main_line_leads_to_the_first_answer_and_the_rest_hangs_off_it():
    weights = {(0, 1): 1, (0, 2): 1, (0, 3): 1, (1, 2): -1, (2, 4): 0.5, (3, 4): 0.9, (4, 5): 1}
    found = lay_out(edges_of(weights | {(0, 4): 1}), ["analyze"] * 6, 4, dead_ends=[1])
    assert found.roles == ["main", "dead-end", "side", "main", "main", "check"]
    assert [(edge.source, edge.target) for edge in found.implied] == [(0, 4)]
    assert lay_out(edges_of(weights), [None] * 6, None, []).roles[-1] == "main"


PAIRS = [(i, j) for j in range(9) for i in range(j)]


@given(st.dictionaries(st.sampled_from(PAIRS), st.sampled_from([-1, 0.5, 1])), st.integers(0, 8))
def test_it_hides_what_networkx_does_and_no_edge_runs_through_a_step(weights, goal):
    found = lay_out(edges_of(weights), [None] * 9, goal, [])
    support = networkx.DiGraph([pair for pair, weight in weights.items() if weight > 0])
    drawn = [(r.edge.source, r.edge.target) for r in found.routes if r.edge.weight > 0]
    assert sorted(drawn) == sorted(networkx.transitive_reduction(support).edges)
    assert len(drawn) + len(found.implied) == len(support.edges)
    for route in found.routes:
        assert route.lane not in found.lanes[route.edge.source + 1 : route.edge.target]


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        (r"Use \(\frac{1}{2} \pi r^{2}\)", "Use (1/2) π r^2"),
        (r"\(2\frac{1}{2} = \frac{a}{bc} + x^{2}3 \pmod{7}\)", "2 1/2 = a/(bc) + x^(2)3 (mod 7)"),
        (r"\(0.\overline{3}\), \(a\not\equiv b\)", r"\(0.\overline{3}\), \(a\not\equiv b\)"),
        ("Solve $2 + x = 5$", "Solve 2 + x = 5"),
        (r"So $\frac{a+b}{2c} \leq \sqrt{x+1}$", "So ((a+b)/(2c)) ≤ √(x+1)"),
        ("Add $5 and $10", "Add $5 and $10"),
        (r"Count \(\binom{5}{2}\)", r"Count \(\binom{5}{2}\)"),
    ],
)
def test_a_pictures_titles_are_plain(title, expected):
    assert plain_title(title) == expected
