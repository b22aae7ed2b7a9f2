"""Figures of single traces: their step counts, their measures against length, and correctness."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from rg_local.results.measures import MEASURES, mirrors_in
from rg_local.statistics.figures.parts import bars, legend, look, panels, scale, wrapped
from rg_local.statistics.observations import CORE
from rg_local.statistics.results import Cell, Interval, Stats, Test
from rg_local.statistics.wording import group_name, heading, label, measure_label


def step_counts(stats: Stats) -> Figure | None:
    """Plot histograms of the step counts, with a panel for each model.

    Of a study's conditions it shows zero-shot against the fewest shots, as in the paper.
    """
    models: dict[str | None, list[Cell]] = {}
    fewest = min((cell.shots for cell in stats.table if cell.shots), default=None)
    for cell in stats.table:
        if cell.step_counts and cell.shots in (None, 0, fewest):
            models.setdefault(cell.group.get("model"), []).append(cell)
    shown = [cell for own in models.values() for cell in own]
    if not shown:
        return None
    keys = list(dict.fromkeys(group_name(cell.group | {"model": None}) for cell in shown))
    counts = [count for cell in shown for count in cell.step_counts]
    # About as many bins as the square root of a group's size, or few traces would give a comb.
    bins = np.ceil(np.sqrt(np.median([cell.means["steps"].n for cell in shown]))) + 1
    width = np.ceil((max(counts) - min(counts) + 1) / bins)
    edges = np.arange(min(counts) - 0.5, max(counts) + width, width)
    looks: dict[str, dict[str, Any]] = {
        key: look(index) | {"marker": ""} for index, key in enumerate(keys)
    }
    figure, grid = panels(len(models), (2.1, 1.7), sharey=True)
    for axes, (model, own) in zip(grid, models.items(), strict=True):
        for cell in own:
            sizes, _ = np.histogram(
                list(cell.step_counts), edges, weights=list(cell.step_counts.values())
            )
            shares = 100 * sizes / sizes.sum()
            style = looks[group_name(cell.group | {"model": None})]
            axes.stairs(shares, edges, fill=True, alpha=0.08, color=style["color"])
            axes.stairs(shares, edges, lw=1.1, color=style["color"], linestyle=style["linestyle"])
        axes.set_title(wrapped(label(model)) if model else "", loc="left")
        axes.set_xlabel("Steps")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    grid[0].set_ylabel("Graphs (%)")
    if len(keys) > 1:
        legend(figure, [Line2D([], [], **style) for style in looks.values()], keys)
    return figure


def by_length(cells: Sequence[Cell], names: Sequence[str]) -> Figure | None:
    """Plot each measure against length. Groups on one curve differ only by their length."""
    names = [n for n in names if n != "tokens" and any(cell.by_length[n].points for cell in cells)]
    if not names:
        return None
    figure, grid = panels(len(names), (2.2, 1.8))
    for axes, name in zip(grid, names, strict=True):
        for index, cell in enumerate(cells):
            scatter, style = cell.by_length[name], look(index)
            points, curve = (
                np.reshape(p, (-1, 2)) * [1, scale(name)] for p in (scatter.points, scatter.curve)
            )
            faint: dict[str, Any] = {
                "linestyle": "",
                "alpha": 0.25 if len(curve) > 1 else 0.7,
                "mew": 0,
            }
            axes.plot(*points.T, ms=2.5, **style | faint)
            axes.plot(*curve.T, ms=3, lw=1.3, zorder=3, **style)
        axes.set(xscale="log", xlabel="Tokens", ylabel=wrapped(heading(name), 24))
        low, high = axes.get_xlim()
        steps = (1,) if high > 100 * low else (1, 3) if high > 10 * low else (1, 2, 5)
        is_wide = high > 4 * low
        axes.xaxis.set_major_locator(LogLocator(subs=steps) if is_wide else MaxNLocator(3))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    if len(cells) > 1:
        handles = [Line2D([], [], ms=4, **look(index)) for index in range(len(cells))]
        legend(figure, handles, [group_name(cell.group) for cell in cells])
    return figure


def associations(stats: Stats) -> Figure | None:
    """Show each measure's slope against correctness, under each set of controls."""
    distinct = [name for name in stats.associations if name not in mirrors_in(MEASURES)]
    wanted = [*CORE, *stats.picked] if stats.picked else distinct
    tested = (name for name in wanted if stats.associations[name].unadjusted.p is not None)
    names = list(dict.fromkeys(tested))
    found = [stats.associations[name] for name in names]
    if not found:
        return None
    ways: dict[str, Sequence[Test | None]] = {
        "Length ignored": [association.unadjusted for association in found],
        "Length controlled": [association.adjusted for association in found],
        "Also within a problem": [association.within_problem for association in found],
    }
    figure = Figure(figsize=(6.4, 1.3 + 0.22 * len(found)))
    # Two panels, because effects on only the problems with both outcomes are on a larger scale.
    across, within = figure.subplots(1, 2, sharey=True)
    across.set_title("All problems", loc="left")
    within.set_title("Problems with both outcomes", loc="left")
    if all(test is None or test.p is None for test in ways["Also within a problem"]):
        within.text(0.05, 0.5, "Too few for a test", transform=within.transAxes)
    places, handles = [(across, -0.14), (across, 0.14), (within, 0)], []
    for index, (tests, (axes, shift)) in enumerate(zip(ways.values(), places, strict=True)):
        style: dict[str, Any] = look(index) | {"ms": 4, "linestyle": ""}
        values, errors = bars([test or Interval() for test in tests], "accuracy")
        axes.errorbar(values, np.arange(len(found)) + shift, xerr=errors, lw=1, **style)
        axes.axvline(0, color="#555555", lw=0.7)
        axes.set_xlabel("Points of accuracy for one SD more")
        handles.append(Line2D([], [], **style))
    across.set_yticks(range(len(found)), [measure_label(name) for name in names])
    across.set_ylim(len(found) - 0.5, -0.5)
    legend(figure, handles, list(ways))
    return figure
