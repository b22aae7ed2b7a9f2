"""Figures of the behaviours: along the trace, and from one sentence to the next."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from rg_local.behaviours.records import LABELS
from rg_local.statistics.figures.parts import legend, panels, wrapped
from rg_local.statistics.results import Cell
from rg_local.statistics.wording import group_name
from rg_local.util.plotting import BEHAVIOUR_COLOURS


def along(cells: Sequence[Cell]) -> Figure | None:
    """Stack the behaviours' shares from the start of the reasoning to its end, for each group."""
    cells = [cell for cell in cells if cell.timeline]
    if not cells:
        return None
    figure, grid = panels(len(cells), (2.4, 1.8), most_across=3, sharey=True)
    for axes, cell in zip(grid, cells, strict=True):
        shares = 100 * np.array([cell.timeline[label] for label in LABELS])
        middles = 100 * (np.arange(shares.shape[1]) + 0.5) / shares.shape[1]
        layers = axes.stackplot(
            [0, *middles, 100],
            np.pad(shares, ((0, 0), (1, 1)), "edge"),
            colors=[BEHAVIOUR_COLOURS[label] for label in LABELS],
            edgecolor="white",
            linewidth=0.4,
        )
        axes.set(xlim=(0, 100), ylim=(0, 100), xlabel="Position in the reasoning (%)")
        axes.set_title(
            wrapped(f"{group_name(cell.group)} (n = {cell.means['steps'].n})", 40), loc="left"
        )
    for axes in grid:
        if axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            axes.set_ylabel("Share of the text (%)")
    legend(figure, layers, LABELS)
    return figure


def transitions(cells: Sequence[Cell]) -> Figure | None:
    """Show for each behaviour what the next sentence does, for each group."""
    cells = [cell for cell in cells if cell.transitions]
    if not cells:
        return None
    figure, grid = panels(len(cells), (2.5, 2.4), most_across=3)
    for axes, cell in zip(grid, cells, strict=True):
        counts = np.array([list(cell.transitions[label].values()) for label in LABELS], dtype=float)
        shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=100)
        for (row, column), share in np.ndenumerate(shares):
            text = f"{share:.0f}" if counts[row].any() else ""
            ink = "white" if share > 55 else "black"
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=6, color=ink)
        places = np.arange(len(LABELS)) + 0.5
        axes.set_xticks(places, LABELS, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(places, LABELS)
        axes.set(xlabel="Next sentence", ylabel="Sentence", ylim=(len(LABELS), 0))
        axes.set_title(wrapped(group_name(cell.group)), loc="left")
    return figure
