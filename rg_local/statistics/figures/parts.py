"""What the figures share: panels, legends, error bars, and a look for each group."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rg_local.statistics.results import Interval
from rg_local.statistics.wording import in_percent
from rg_local.util.plotting import COLOURS

MARKERS = "os^Dv<>P"
DASHES: tuple[Any, ...] = ("-", "--", "-.", ":")


def look(index: int) -> dict[str, Any]:
    """A colour, a marker and a line style, so that no two of 24 groups differ by colour alone."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        "linestyle": DASHES[index % len(DASHES)],
    }


def scale(name: str) -> int:
    """What a measure's values are multiplied by."""
    return 100 if in_percent(name) else 1


def bars(estimates: Sequence[Interval], name: str) -> tuple[Any, Any]:
    """Return the values and the error bar lengths, in the form that `errorbar` takes."""
    value, low, high = np.array([[e.value, e.low, e.high] for e in estimates], dtype=float).T
    return value * scale(name), np.maximum([value - low, high - value], 0) * scale(name)


def panels(
    count: int, size: tuple[float, float], most_across: int = 4, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """Make a figure with evenly filled rows of panels. `size` is one panel's, in inches."""
    rows = -(-count // most_across)
    columns = -(-count // rows)
    figure = Figure(figsize=(max(3.9, size[0] * columns), size[1] * rows + 0.7))
    grid = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for unused in grid[count:]:
        unused.remove()
    return figure, grid[:count]


def wrapped(text: str, width: int = 30) -> str:
    """Break a long name into lines."""
    return textwrap.fill(text, width)


def legend(figure: Figure, handles: Sequence[Artist], names: Sequence[str]) -> None:
    """Put a legend above the panels, and make room for its rows."""
    columns = max(1, int(figure.get_figwidth() * 13 // (max(map(len, names)) + 6)))
    rows = -(-len(names) // columns)
    figure.set_figheight(figure.get_figheight() + 0.17 * (rows - 1))
    # Names are passed separately, because matplotlib hides a line whose own label begins with "_".
    figure.legend(handles, names, loc="outside upper center", ncols=-(-len(names) // rows))
