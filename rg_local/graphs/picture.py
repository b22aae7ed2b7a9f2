"""Draws one graph: steps in reading order, support to their left, contradiction to the right."""

import textwrap
from collections.abc import Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Arc, Patch, Rectangle

from rg_local.graphs.parts import Edge
from rg_local.util.errors import one_line
from rg_local.util.plotting import COLOURS, render, styled

# In inches.
ROW, BOX, LEGEND = 0.3, 2.9, 0.55
TALLEST = 100
SUPPORT, CONTRADICT, DEAD_END = COLOURS[0], COLOURS[1], "#e3e3e3"


def draw(
    titles: Sequence[str], edges: Sequence[Edge], dead_ends: Sequence[int], kind: str
) -> bytes:
    """Render a graph in the format svg, png or pdf."""
    # In SVG the text stays text, so the viewer's fonts can show any script.
    with styled(), matplotlib.rc_context({"svg.fonttype": "none"}):
        return render(_figure(titles, edges, dead_ends), kind)


def _reach(edge: Edge) -> float:
    return float(0.2 * (edge.target - edge.source) ** 0.62)


def _figure(titles: Sequence[str], edges: Sequence[Edge], dead_ends: Sequence[int]) -> Figure:
    count = len(titles)
    left, right = (
        max((_reach(e) for e in edges if e.relation == relation), default=0) + 0.1
        for relation in ("support", "contradict")
    )
    height = min(count * ROW, TALLEST)
    figure = Figure(figsize=(left + BOX + right, height + LEGEND))
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, LEGEND / (height + LEGEND), 1, height / (height + LEGEND)))
    axes.set(xlim=(-left, BOX + right), ylim=(count - 0.5, -0.5))
    axes.set_axis_off()
    for edge in edges:
        _arc(axes, edge)
    for index, title in enumerate(titles):
        fill = DEAD_END if index in dead_ends else "white"
        axes.add_patch(Rectangle((0, index - 0.43), BOX, 0.86, fc=fill, ec="#777777", lw=0.6))
        title = textwrap.fill(one_line(title), 52, max_lines=2, placeholder="...")
        axes.text(0.24, index, str(index + 1), ha="right", va="center", size=7, weight="bold")
        axes.text(0.32, index, title, va="center", size=6.5, linespacing=1.0)
    keys = {
        "Supports a later step": Line2D([], [], color=SUPPORT),
        "Contradicted by a later step": Line2D([], [], color=CONTRADICT, linestyle="--"),
        "Dead end": Patch(fc=DEAD_END, ec="#777777", lw=0.6),
        "Thicker is surer": Line2D([], [], color="#777777", lw=2.4),
    }
    if any(edge.has_unsure_sign for edge in edges):
        keys["Dotted: the sign is unsure"] = Line2D([], [], color="#777777", linestyle=":")
    figure.legend(list(keys.values()), list(keys), loc="lower center", ncols=2, fontsize=6.5)
    return figure


def _arc(axes: Axes, edge: Edge) -> None:
    supports, sure = edge.relation == "support", abs(edge.weight)
    style = "-" if supports else "--"
    axes.add_patch(
        Arc(
            (0 if supports else BOX, (edge.source + edge.target) / 2),
            width=2 * _reach(edge),
            height=edge.target - edge.source - 0.25,
            theta1=90 if supports else -90,
            theta2=270 if supports else 90,
            color=SUPPORT if supports else CONTRADICT,
            linestyle=":" if edge.has_unsure_sign else style,
            linewidth=0.25 + 1.1 * sure**2,
            alpha=0.3 + 0.5 * sure,
        )
    )
