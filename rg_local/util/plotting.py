"""What all matplotlib figures share: one style, and the same bytes for the same figure."""

import functools
import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

log = logging.getLogger(__name__)

FORMATS = ("svg", "pdf", "png")

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
"""Okabe and Ito's palette, whose colours colour-blind readers can tell apart."""

BEHAVIOUR_COLOURS = {
    "read": "#999999",
    "analyze": "#56b4e9",
    "plan": "#f0e442",
    "implement": "#0072b2",
    "explore": "#e69f00",
    "verify": "#009e73",
    "monitor": "#cc79a7",
}
"""From the same palette."""

_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 7.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    # A "$" in a model's name or a step's title is text.
    "text.parse_math": False,
    # Publishers refuse the default Type 3 fonts.
    "pdf.fonttype": 42,
    "svg.hashsalt": "rg-local",
}
_NO_DATE: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def styled() -> Iterator[None]:
    """Apply our style inside the block, and restore the user's matplotlib settings after it.

    Both draw and render a figure inside the block.
    """
    with matplotlib.style.context(["default", _STYLE]):
        yield


def render(figure: Figure, kind: str) -> bytes:
    """Return a figure's bytes in one of `FORMATS`, with no date, so that they are reproducible."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.savefig(buffer, format=kind, dpi=300, metadata=_NO_DATE.get(kind))
    if kind != "svg" and any("missing from font" in str(warning.message) for warning in caught):
        _warn_of_font()
    return buffer.getvalue()


@functools.cache
def _warn_of_font() -> None:
    log.warning("The font lacks some characters, which show as boxes. A graph's SVG has them all.")
