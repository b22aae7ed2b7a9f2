"""Lays a graph out as a map: the main line to the answer, and what hangs off it.

Each step has a row, in reading order, and a lane. The report's backbone.js does the same.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Literal

from rg_local.behaviours.records import Label
from rg_local.results.graph_parts import Edge

Role = Literal["main", "side", "check", "dead-end"]

ROLES: dict[Role, str] = {
    "main": "Main line",
    "side": "Side branch",
    "check": "Check",
    "dead-end": "Dead end",
}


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

    roles: list[Role]
    lanes: list[int]
    routes: list[Route]
    implied: list[Edge]
    """The support edges that a longer path of support implies."""


def lay_out(
    edges: Sequence[Edge],
    kinds: Sequence[Label | None],
    first_answer_step: int | None,
    dead_ends: Sequence[int],
) -> Backbone:
    """Follow the strongest support back from the answer, or with no answer from the last step."""
    steps = range(len(kinds))
    goal = steps[-1] if first_answer_step is None else first_answer_step
    support = [edge for edge in edges if edge.relation == "support"]
    implied, reaches = _implied(support, len(steps))
    needed = [edge for edge in support if (edge.source, edge.target) not in implied]
    against = [edge for edge in edges if edge.relation == "contradict"]
    anchors = [_strongest(needed, step) or _strongest(against, step) for step in steps]

    main = [goal]
    while edge := _strongest(needed, main[-1]):
        main.append(edge.source)

    def role(step: int) -> Role:
        if step in main:
            return "main"
        if step in dead_ends and goal not in reaches[step] and kinds[step] != "verify":
            return "dead-end"
        return "check" if kinds[step] == "verify" or step > goal else "side"

    lanes, routes = _routed(main, anchors, [edge for edge in needed if edge not in anchors])
    hidden = [edge for edge in support if (edge.source, edge.target) in implied]
    return Backbone([role(step) for step in steps], lanes, routes, hidden)


def _implied(support: Sequence[Edge], steps: int) -> tuple[set[tuple[int, int]], list[set[int]]]:
    """The pairs that a longer path joins too, and for each step all that it leads to."""
    implied, reaches = set(), [set[int]() for _ in range(steps)]
    for edge in sorted(support, key=lambda edge: (-edge.source, edge.target)):
        if edge.target in reaches[edge.source]:
            implied.add((edge.source, edge.target))
        reaches[edge.source] |= {edge.target, *reaches[edge.target]}
    return implied, reaches


def _strongest(edges: Sequence[Edge], target: int) -> Edge | None:
    into = (edge for edge in edges if edge.target == target)
    return max(into, key=lambda edge: (abs(edge.weight), edge.source), default=None)


def _routed(
    main: Sequence[int], anchors: Sequence[Edge | None], others: Sequence[Edge]
) -> tuple[list[int], list[Route]]:
    """Lane 0 is the main line's. Edges share a stretch of a lane only on their way to one step."""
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
            0 if step in main else claim(rows, step, lanes[anchor.source] if anchor else 0)
        )
    # A main line's first step may contradict an earlier one, which is then no part of the line.
    hanging = (edge for edge in anchors if edge and edge.target != main[-1])
    routes = [Route(edge, lanes[edge.target], is_backbone=True) for edge in hanging]
    for edge in sorted(others, key=lambda edge: (edge.target, edge.source)):
        rows = range(edge.source + 1, edge.target)
        routes.append(Route(edge, claim(rows, edge.target, lanes[edge.source]), is_backbone=False))
    return lanes, routes
