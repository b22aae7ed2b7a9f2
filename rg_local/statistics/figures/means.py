"""Figures of each group's mean: as dots, along a numeric column, or by the number of shots."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from rg_local.statistics.figures.parts import bars, legend, look, panels, wrapped
from rg_local.statistics.groups import DEFAULT_COLUMNS, numbers_of
from rg_local.statistics.results import Cell, Interval, Stats
from rg_local.statistics.wording import group_name, heading, label


def draw(stats: Stats, names: Sequence[str]) -> Figure | None:
    """Draw the means of those measures that have any, in the form that suits the groups."""
    cells = stats.table
    names = [n for n in names if any(_estimate(cell, n).n for cell in cells)]
    if not names:
        return None
    if stats.trends:
        return _curves(cells, names, stats.trends[0].column)
    has_shots = all(cell.shots is not None for cell in cells) and any(cell.shots for cell in cells)
    if has_shots and tuple(stats.by) == DEFAULT_COLUMNS:
        return _by_shots(cells, names)
    return _by_group(cells, names)


def _estimate(cell: Cell, name: str) -> Interval:
    return cell.accuracy if name == "accuracy" else cell.means[name]


def _curves(cells: Sequence[Cell], names: Sequence[str], column: str) -> Figure:
    places = numbers_of(cell.group[column] for cell in cells)
    series: dict[str, list[Cell]] = {}
    for cell in cells:
        if cell.group[column] in places:
            series.setdefault(group_name(cell.group | {column: None}), []).append(cell)
    figure, grid = panels(len(names), (2.1, 1.9))
    ticks = sorted(places.values())
    for axes, name in zip(grid, names, strict=True):
        for index, own in enumerate(series.values()):
            values, errors = bars([_estimate(cell, name) for cell in own], name)
            at = [places[cell.group[column] or ""] for cell in own]
            axes.errorbar(at, values, errors, lw=1.1, elinewidth=0.7, ms=3.5, **look(index))
        if ticks[0] > 0 and ticks[-1] >= 10 * ticks[0] and np.median(ticks) < ticks[-1] / 4:
            axes.set_xscale("log")
            axes.xaxis.set_minor_locator(NullLocator())
        elif all(tick.is_integer() for tick in ticks):
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        if len(ticks) <= 5:
            axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set(xlabel=label(column), ylabel=wrapped(heading(name)))
        axes.grid(axis="y")
    if len(series) > 1:
        legend(figure, [Line2D([], [], ms=4, **look(i)) for i in range(len(series))], list(series))
    return figure


def _by_shots(cells: Sequence[Cell], names: Sequence[str]) -> Figure:
    models = {cell.model: [c for c in cells if c.model == cell.model] for cell in cells}
    styles = dict.fromkeys(cell.style or "" for cell in cells if cell.shots)
    looks = {style: look(index) for index, style in enumerate(styles)}
    # One measure reads best with the models side by side, and several with a row for each model.
    single = len(names) == 1
    rows, columns = (1, len(models)) if single else (len(models), len(names))
    figure = Figure(figsize=(max(3.4, 2.0 * columns), 1.9 * rows + 0.6))
    grid = figure.subplots(rows, columns, squeeze=False, sharey="row" if single else "col")
    for m, (model, own) in enumerate(models.items()):
        for n, name in enumerate(names):
            axes = grid[0, m] if single else grid[m, n]
            _sweep(axes, own, name, looks)
            axes.set_ylabel(wrapped(heading(name)) if not single or m == 0 else "")
            if n == 0:
                axes.set_title(wrapped(label(model)), loc="left")
    handles = [Line2D([], [], markersize=4, **own_look) for own_look in looks.values()]
    labels = [label(style) for style in styles]
    if any(cell.shots == 0 for cell in cells):
        handles.insert(0, Line2D([], [], color="black", marker="*", linestyle=""))
        labels.insert(0, "zero-shot")
    legend(figure, handles, labels)
    return figure


def _sweep(axes: Axes, cells: Sequence[Cell], name: str, looks: dict[str, dict[str, Any]]) -> None:
    """Plot one measure against the shot count, with a line for each style."""
    zero = [cell for cell in cells if cell.shots == 0][:1]
    counts = sorted({cell.shots or 0 for cell in cells})
    for index, (style, own_look) in enumerate(looks.items()):
        own = sorted((c for c in cells if c.style == style and c.shots), key=lambda c: c.shots or 0)
        if not own:
            continue
        # Set slightly apart, so that the intervals do not hide each other.
        shift = (index - (len(looks) - 1) / 2) * 0.025 * counts[-1]
        places = [0.0] * len(zero) + [(cell.shots or 0) + shift for cell in own]
        values, errors = bars([_estimate(cell, name) for cell in zero + own], name)
        errors[:, : len(zero)] = np.nan
        marked = list(range(len(zero), len(places)))
        axes.errorbar(
            places, values, errors, lw=1.1, elinewidth=0.7, ms=3.5, markevery=marked, **own_look
        )
    if zero:
        values, errors = bars([_estimate(zero[0], name)], name)
        axes.errorbar([0], values, errors, color="black", marker="*", ms=6, elinewidth=0.7)
    axes.set_xticks(counts)
    axes.set_xlabel("Shots")
    axes.margins(x=0.08)
    axes.grid(axis="y")


def _by_group(cells: Sequence[Cell], names: Sequence[str]) -> Figure:
    labels = [wrapped(group_name(cell.group), 36) for cell in cells]
    height = 0.3 + 0.15 * len(cells) * (max(text.count("\n") for text in labels) + 2)
    figure, grid = panels(len(names), (1.6, height), sharey=True)
    figure.set_figwidth(figure.get_figwidth() + min(max(map(len, labels)), 36) / 18)
    # Groups that differ only in their model share a look, if there is another column.
    keys = [[value for value in cell.group.values() if value is not None][-1:] for cell in cells]
    distinct = [key for place, key in enumerate(keys) if key not in keys[:place]]
    for axes, name in zip(grid, names, strict=True):
        for place, (cell, key) in enumerate(zip(cells, keys, strict=True)):
            values, errors = bars([_estimate(cell, name)], name)
            axes.errorbar(values, [place], xerr=errors, ms=4, lw=1, **look(distinct.index(key)))
        axes.set_xlabel(wrapped(heading(name), 22))
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.grid(axis="x")
    grid[0].set_yticks(range(len(cells)), labels)
    grid[0].set_ylim(len(cells) - 0.5, -0.5)
    return figure
