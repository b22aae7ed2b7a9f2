"""Lays a graph out as a map: one line of steps in the first lane, and what hangs off it.

Each step has a row, in reading order, and a lane. The report's backbone.js does the same.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, pairwise

from rg_local.behaviours.records import Role
from rg_local.results.graph_parts import Edge


@dataclass(frozen=True)
class Route:
    """An edge that the map draws, with the lane that it runs in between its two rows."""

    edge: Edge
    lane: int
    is_backbone: bool
    """Whether its target hangs from it."""


@dataclass(frozen=True)
class Backbone:
    """Where each step and each edge goes. Contradictions with no route are drawn as arcs."""

    lanes: list[int]
    routes: list[Route]
    implied: list[Edge]
    """The support edges that a longer path of support implies."""


def lay_out(edges: Sequence[Edge], steps: int, roles: Sequence[Role] | None) -> Backbone:
    """Put the kept steps in the first lane, or with no roles the surest chain to the last step."""
    support = [edge for edge in edges if edge.relation == "support"]
    against = [edge for edge in edges if edge.relation == "contradict"]
    implied = _implied(support, steps)
    needed = [edge for edge in support if (edge.source, edge.target) not in implied]
    if roles:
        line = [step for step, role in enumerate(roles) if role == "kept"]
    else:
        line = [steps - 1]
        while edge := _strongest(needed, line[0]):
            line.insert(0, edge.source)

    # A step of the line hangs from the one before it or from none, so no edge runs through a third.
    joins = set(pairwise(line))
    along = [edge for edge in support if (edge.source, edge.target) in joins]
    anchors = [
        _strongest(along, step)
        if step in line
        else _strongest(needed, step) or _strongest(against, step)
        for step in range(steps)
    ]
    lanes, routes = _routed(line, anchors, [edge for edge in needed if edge not in anchors])
    hidden = [edge for edge in support if (edge.source, edge.target) in implied - joins]
    return Backbone(lanes, routes, hidden)


def _implied(support: Sequence[Edge], steps: int) -> set[tuple[int, int]]:
    """The pairs that a longer path joins too."""
    implied, reaches = set(), [set[int]() for _ in range(steps)]
    for edge in sorted(support, key=lambda edge: (-edge.source, edge.target)):
        if edge.target in reaches[edge.source]:
            implied.add((edge.source, edge.target))
        reaches[edge.source] |= {edge.target, *reaches[edge.target]}
    return implied


def _strongest(edges: Sequence[Edge], target: int) -> Edge | None:
    into = (edge for edge in edges if edge.target == target)
    return max(into, key=lambda edge: (abs(edge.weight), edge.source), default=None)


def _routed(
    line: Sequence[int], anchors: Sequence[Edge | None], others: Sequence[Edge]
) -> tuple[list[int], list[Route]]:
    """Lane 0 is the line's. Edges share a stretch of a lane only on their way to one step."""
    leads_to: dict[tuple[int, int], int] = {}

    def claim(rows: range, target: int, preferred: int) -> int:
        def is_free(lane: int) -> bool:
            return lane > 0 and all(leads_to.get((row, lane), target) == target for row in rows)

        lane = preferred if is_free(preferred) else next(filter(is_free, count()))
        leads_to.update({(row, lane): target for row in rows})
        return lane

    lanes: list[int] = []
    for step, anchor in enumerate(anchors):
        rows = range(anchor.source + 1 if anchor else step, step + 1)
        lanes.append(
            0 if step in line else claim(rows, step, lanes[anchor.source] if anchor else 0)
        )
    routes = [Route(edge, lanes[edge.target], is_backbone=True) for edge in anchors if edge]
    for edge in sorted(others, key=lambda edge: (edge.target, edge.source)):
        rows = range(edge.source + 1, edge.target)
        routes.append(Route(edge, claim(rows, edge.target, lanes[edge.source]), is_backbone=False))
    return lanes, routes
