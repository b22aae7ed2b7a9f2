"""The paper's Figures 5 to 8, and the length-controlled associations."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from rg_local.statistics.observations import STRUCTURE
from rg_local.statistics.results import Cell, Interval, Stats
from rg_local.statistics.wording import judge_name, label, length_unit, measure_label
from rg_local.util.plotting import COLOURS, render, styled

MOST_GROUPS = 60
"""With more groups than this no figure would be legible, so none is drawn."""
MARKERS = "os^Dv<>P"
DASHES: tuple[Any, ...] = ("-", "--", "-.", ":")

CAPTIONS = {
    "accuracy": "Accuracy, with 95% intervals (the paper's Figure 5)",
    "tokens": "Mean length of the output (Figure 6)",
    "steps": "The distribution of step counts (Figure 7)",
    "metrics": "Mean graph metrics (Figure 8)",
    "associations": "Each metric against correctness, with and without length controlled for",
}


def draw_all(stats: Stats, kinds: Sequence[str]) -> Iterator[tuple[str, str, bytes]]:
    """Yield the name, format and bytes of each figure that has something to show."""
    if len(stats.table) > MOST_GROUPS:
        return
    judge = f"Judge: {judge_name(stats)}"
    makers: dict[str, tuple[Callable[[], Figure | None], str]] = {
        "accuracy": (lambda: _means(stats.table, ["accuracy"]), "95% intervals"),
        "tokens": (lambda: _means(stats.table, ["tokens"]), f"By {length_unit(stats.tokenizer)}"),
        "steps": (lambda: _step_counts(stats.table), judge),
        "metrics": (lambda: _means(stats.table, STRUCTURE), judge),
        "associations": (lambda: _associations(stats), f"Uncorrected 95% intervals. {judge}"),
    }
    for name, (make, footnote) in makers.items():
        with styled():
            if (figure := make()) is None:
                continue
            figure.supxlabel(footnote, x=0.99, ha="right", fontsize=6, color="#555555")
            files = [(name, kind, render(figure, kind)) for kind in kinds]
        yield from files


def _estimate(cell: Cell, name: str) -> Interval:
    return cell.accuracy if name == "accuracy" else cell.means[name]


def _axis_name(name: str) -> str:
    return "Accuracy (%)" if name == "accuracy" else measure_label(name)


def _bars(estimates: Sequence[Interval], percent: bool) -> tuple[Any, Any]:
    """Return the values and the error bar lengths, in the form that `errorbar` takes."""
    value, low, high = np.array([[e.value, e.low, e.high] for e in estimates], dtype=float).T
    scale = 100 if percent else 1
    return value * scale, np.maximum([value - low, high - value], 0) * scale


def _by_model(cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    return {cell.model: [c for c in cells if c.model == cell.model] for cell in cells}


def _title(name: str) -> str:
    return textwrap.fill(label(name), 30)


def _legend(figure: Figure, handles: Sequence[Line2D], names: Sequence[str]) -> None:
    # Names are passed separately, because matplotlib hides a line whose own label begins with "_".
    columns = max(1, int(figure.get_figwidth() * 13 // (max(map(len, names)) + 6)))
    figure.legend(handles, names, loc="outside upper center", ncols=min(columns, len(names)))


def _means(cells: Sequence[Cell], names: Sequence[str]) -> Figure | None:
    if all(_estimate(cell, name).value is None for cell in cells for name in names):
        return None
    by_shots = all(cell.shots is not None for cell in cells) and any(cell.shots for cell in cells)
    return _by_shots(cells, names) if by_shots else _by_group(cells, names)


def _by_shots(cells: Sequence[Cell], names: Sequence[str]) -> Figure:
    models = _by_model(cells)
    styles = list(dict.fromkeys(cell.style or "" for cell in cells if cell.shots))
    looks: dict[str, dict[str, Any]] = {
        style: {"color": colour, "marker": marker, "linestyle": dashes}
        for style, colour, marker, dashes in zip(
            styles, cycle(COLOURS), cycle(MARKERS), cycle(DASHES)
        )
    }
    # One measure reads best with the models side by side, and several with a row for each model.
    single = len(names) == 1
    rows, columns = (1, len(models)) if single else (len(models), len(names))
    figure = Figure(figsize=(max(3.4, 2.0 * columns), 1.9 * rows + 0.6))
    grid = figure.subplots(rows, columns, squeeze=False, sharey="row" if single else "col")
    for m, (model, own) in enumerate(models.items()):
        for n, name in enumerate(names):
            axes = grid[0, m] if single else grid[m, n]
            _sweep(axes, own, name, looks)
            axes.set_ylabel(_axis_name(name) if not single or m == 0 else "")
            if n == 0:
                axes.set_title(_title(model), loc="left")
    handles = [Line2D([], [], markersize=4, **look) for look in looks.values()]
    labels = [label(style) for style in styles]
    if any(cell.shots == 0 for cell in cells):
        handles.insert(0, Line2D([], [], color="black", marker="*", linestyle=""))
        labels.insert(0, "zero-shot")
    _legend(figure, handles, labels)
    return figure


def _sweep(axes: Axes, cells: Sequence[Cell], name: str, looks: dict[str, dict[str, Any]]) -> None:
    """Plot one measure against the shot count, with a line for each style."""
    zero = [cell for cell in cells if cell.shots == 0][:1]
    counts = sorted({cell.shots or 0 for cell in cells})
    for index, (style, look) in enumerate(looks.items()):
        own = sorted((c for c in cells if c.style == style and c.shots), key=lambda c: c.shots or 0)
        if not own:
            continue
        # Set slightly apart, so that the intervals do not hide each other.
        shift = (index - (len(looks) - 1) / 2) * 0.025 * counts[-1]
        places = [0.0] * len(zero) + [(cell.shots or 0) + shift for cell in own]
        values, bars = _bars([_estimate(cell, name) for cell in zero + own], name == "accuracy")
        bars[:, : len(zero)] = np.nan
        marked = list(range(len(zero), len(places)))
        axes.errorbar(
            places, values, bars, lw=1.1, elinewidth=0.7, ms=3.5, markevery=marked, **look
        )
    if zero:
        values, bars = _bars([_estimate(zero[0], name)], name == "accuracy")
        axes.errorbar([0], values, bars, color="black", marker="*", ms=6, elinewidth=0.7)
    axes.set_xticks(counts)
    axes.set_xlabel("Shots")
    axes.margins(x=0.08)
    axes.grid(axis="y")


def _by_group(cells: Sequence[Cell], names: Sequence[str]) -> Figure:
    labels = [
        textwrap.fill(
            label(cell.model) + (f", {label(cell.condition)}" if cell.condition else ""), 36
        )
        for cell in cells
    ]
    height = 0.8 + 0.15 * len(cells) * (max(text.count("\n") for text in labels) + 2)
    figure = Figure(figsize=(2.9 + 1.5 * len(names), height))
    grid = figure.subplots(1, len(names), squeeze=False, sharey=True)[0]
    for axes, name in zip(grid, names, strict=True):
        values, bars = _bars([_estimate(cell, name) for cell in cells], name == "accuracy")
        axes.errorbar(values, range(len(cells)), xerr=bars, fmt="o", ms=4, color=COLOURS[0], lw=1)
        axes.set_xlabel(_axis_name(name))
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.grid(axis="x")
    grid[0].set_yticks(range(len(cells)), labels)
    grid[0].set_ylim(len(cells) - 0.5, -0.5)
    return figure


def _step_counts(cells: Sequence[Cell]) -> Figure | None:
    """Plot histograms of the step counts, with a panel for each model.

    It shows zero-shot against the fewest shots, as in the paper, or else all of the model's
    conditions.
    """
    models = _by_model([cell for cell in cells if cell.step_counts])
    if not models:
        return None
    for model, own in models.items():
        fewest = min((cell.shots for cell in own if cell.shots), default=None)
        models[model] = [cell for cell in own if cell.shots in (None, 0, fewest)]
    shown = [cell for own in models.values() for cell in own]
    keys = list(dict.fromkeys(cell.condition for cell in shown))
    colours, dashes = cycle(COLOURS), cycle(DASHES)
    looks: dict[str | None, dict[str, Any]] = {}
    for cell in shown:
        if cell.condition not in looks:
            first = ("black", "-") if cell.shots == 0 else (next(colours), next(dashes))
            looks[cell.condition] = dict(zip(("color", "linestyle"), first, strict=True))
    edges = np.arange(0.5, max(max(cell.step_counts) for cell in shown) + 1)
    figure = Figure(figsize=(max(3.9, 2.0 * len(models)), 2.3 + 0.15 * (len(keys) // 2)))
    grid = figure.subplots(1, len(models), squeeze=False, sharey=True)[0]
    for axes, (model, own) in zip(grid, models.items(), strict=True):
        for cell in own:
            counts = np.array([cell.step_counts.get(k, 0) for k in range(1, len(edges))])
            shares, look = 100 * counts / counts.sum(), looks[cell.condition]
            axes.stairs(shares, edges, fill=True, alpha=0.08, color=look["color"])
            axes.stairs(shares, edges, lw=1.1, **look)
        axes.set_title(_title(model), loc="left")
        axes.set_xlabel("Steps")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    grid[0].set_ylabel("Graphs (%)")
    if keys != [None]:
        _legend(figure, [Line2D([], [], **looks[key]) for key in keys], [label(k) for k in keys])
    return figure


def _associations(stats: Stats) -> Figure | None:
    found = list(stats.associations.values())
    if all(one.unadjusted.p is None for one in found):
        return None
    ways: dict[str, Sequence[Interval | None]] = {
        "Length ignored": [one.unadjusted for one in found],
        "Length controlled": [one.adjusted for one in found],
        "Also within a problem": [one.within_problem for one in found],
    }
    figure = Figure(figsize=(6.4, 1.3 + 0.25 * len(found)))
    # Two panels, because effects on only the problems with both outcomes are on a larger scale.
    across, within = figure.subplots(1, 2, sharey=True)
    across.set_title("All problems", loc="left")
    within.set_title("Problems with both outcomes", loc="left")
    places, handles = [(across, -0.14), (across, 0.14), (within, 0)], []
    for index, (tests, (axes, shift)) in enumerate(zip(ways.values(), places, strict=True)):
        look: dict[str, Any] = {"color": COLOURS[index], "marker": MARKERS[index], "ms": 4}
        values, bars = _bars([test or Interval() for test in tests], percent=True)
        axes.errorbar(values, np.arange(len(found)) + shift, xerr=bars, lw=1, ls="", **look)
        axes.axvline(0, color="#555555", lw=0.7)
        axes.set_xlabel("Points of accuracy for one SD more")
        handles.append(Line2D([], [], ls="", **look))
    across.set_yticks(range(len(found)), [measure_label(name) for name in stats.associations])
    across.set_ylim(len(found) - 0.5, -0.5)
    _legend(figure, handles, list(ways))
    return figure
