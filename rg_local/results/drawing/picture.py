"""Draws one graph as a map, with a row for each step. The report's picture.js draws the same."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Arc, PathPatch, Rectangle
from matplotlib.path import Path

from rg_local.behaviours.records import Label, Role
from rg_local.results.drawing.backbone import Backbone, Route
from rg_local.results.graph_parts import Edge
from rg_local.util.plotting import BEHAVIOUR_COLOURS, COLOURS, render, styled

# In inches.
ROW, LANE, NUMBER, KIND, TITLE, LEGEND = 0.2, 0.12, 0.22, 0.68, 4.3, 0.5
TALLEST = 100
TITLE_CHARACTERS = 84
SUPPORT, CONTRADICT, GREY, ANSWER = COLOURS[0], COLOURS[1], "#666666", "#fdf0c4"

_DOTS: dict[Role | None, dict[str, Any]] = {
    None: {"marker": "o", "ms": 3.5, "color": SUPPORT},
    "kept": {"marker": "o", "ms": 6, "color": SUPPORT},
    "check": {"marker": "o", "ms": 4.5, "color": SUPPORT, "mfc": "white"},
    "abandoned": {"marker": "X", "ms": 5.5, "color": GREY, "mew": 0},
}


@dataclass(frozen=True)
class Map:
    """All that the picture shows."""

    titles: Sequence[str]
    kinds: Sequence[Label | None]
    roles: Sequence[Role] | None
    first_answer_step: int | None
    backbone: Backbone
    arcs: Sequence[Edge]
    """The edges beside the lanes: support to their left, and contradiction to the right."""
    signed: bool

    def role(self, step: int) -> Role | None:
        return self.roles[step] if self.roles else None


def draw(graph_map: Map, kind: str) -> bytes:
    """Render a map in the format svg, png or pdf."""
    # In SVG the text stays text, so the viewer's fonts can show any script.
    with styled(), matplotlib.rc_context({"svg.fonttype": "none"}):
        return render(_figure(graph_map), kind)


def _reach(edge: Edge) -> float:
    return float(0.1 * (edge.target - edge.source) ** 0.6)


def _figure(graph_map: Map) -> Figure:
    backbone, count = graph_map.backbone, len(graph_map.titles)
    left, right = (
        max((_reach(e) for e in graph_map.arcs if e.relation == relation), default=0) + 0.1
        for relation in ("support", "contradict")
    )
    start = LANE * (max([*backbone.lanes, *(route.lane for route in backbone.routes)]) + 0.7)
    end, height = start + NUMBER + KIND + TITLE, min(count * ROW, TALLEST)
    figure = Figure(figsize=(left + end + right, height + LEGEND))
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, LEGEND / (height + LEGEND), 1, height / (height + LEGEND)))
    axes.set(xlim=(-left, end + right), ylim=(count - 0.45, -0.55))
    axes.set_axis_off()
    for edge in graph_map.arcs:
        _arc(axes, edge, 0 if edge.relation == "support" else end)
    for route in backbone.routes:
        _route(axes, route, graph_map)
    for step, lane in enumerate(backbone.lanes):
        axes.plot(LANE * lane, step, **_DOTS[graph_map.role(step)])
        _row(axes, graph_map, step, start, end)
    keys = _keys(graph_map)
    figure.legend(list(keys.values()), list(keys), loc="lower center", ncols=4, fontsize=6.5)
    return figure


def _row(axes: Axes, graph_map: Map, step: int, start: float, end: float) -> None:
    is_kept = graph_map.role(step) == "kept"
    has_answer = step == graph_map.first_answer_step
    fill = ANSWER if has_answer else "#e4eff7" if is_kept else "#f6f6f6"
    axes.add_patch(Rectangle((start, step - 0.44), end - start, 0.88, fc=fill))
    font: dict[str, Any] = {"va": "center_baseline", "size": 6.5}
    axes.text(start + NUMBER - 0.05, step, str(step + 1), ha="right", weight="bold", **font)
    if kind := graph_map.kinds[step]:
        axes.add_patch(
            Rectangle((start + NUMBER, step - 0.3), 0.05, 0.6, fc=BEHAVIOUR_COLOURS[kind])
        )
        axes.text(start + NUMBER + 0.08, step, kind, color=GREY, **font)
    room = TITLE_CHARACTERS - 16 * has_answer
    title = textwrap.fill(graph_map.titles[step], room, max_lines=1, placeholder="...")
    axes.text(start + NUMBER + KIND, step, title, **font)
    if has_answer:
        axes.text(end - 0.05, step, "★ first answer", ha="right", weight="bold", **font)


def _line(edge: Edge) -> dict[str, Any]:
    supports = edge.relation == "support"
    style = "-" if supports else "--"
    return {"color": SUPPORT if supports else CONTRADICT, "linestyle": style, "fill": False}


def _route(axes: Axes, route: Route, graph_map: Map) -> None:
    source, target, backbone = route.edge.source, route.edge.target, graph_map.backbone
    between = [(route.lane, source + 1), (route.lane, target - 1)] * (target > source + 1)
    stops = [(backbone.lanes[source], source), *between, (backbone.lanes[target], target)]
    points: list[tuple[float, float]] = [stops[0]]
    for lane, row in stops[1:]:
        middle = (points[-1][1] + row) / 2
        points += [(points[-1][0], middle), (lane, middle), (lane, row)]
    codes = [Path.MOVETO] + [Path.CURVE4] * (len(points) - 1)
    path = Path([(LANE * lane, row) for lane, row in points], codes)
    is_main = route.is_backbone and graph_map.role(target) == "kept"
    width, alpha = (2.2, 1) if is_main else (1, 0.9) if route.is_backbone else (0.5, 0.5)
    axes.add_patch(PathPatch(path, lw=width, alpha=alpha, **_line(route.edge)))


def _arc(axes: Axes, edge: Edge, x: float) -> None:
    turn = 90 if edge.relation == "support" else -90
    size = 2 * _reach(edge), edge.target - edge.source - 0.25
    centre, width = (x, (edge.source + edge.target) / 2), 0.25 + abs(edge.weight) ** 2
    axes.add_patch(Arc(centre, *size, theta1=turn, theta2=turn + 180, lw=width, **_line(edge)))


def _keys(graph_map: Map) -> dict[str, Artist]:
    backbone = graph_map.backbone
    keys: dict[str, Artist] = {
        role.capitalize(): Line2D([], [], linestyle="", **look)
        for role, look in _DOTS.items()
        if role and role in (graph_map.roles or ())
    }
    drawn = [*graph_map.arcs, *(route.edge for route in backbone.routes)]
    hidden = sum(edge not in graph_map.arcs for edge in backbone.implied)
    relation = "Supports" if graph_map.signed else "Is built on or corrected"
    keys[relation + f" ({hidden} implied not shown)" * bool(hidden)] = Line2D([], [], c=SUPPORT)
    if any(edge.relation == "contradict" for edge in drawn):
        keys["Contradicted later"] = Line2D([], [], color=CONTRADICT, linestyle="--")
    return keys
