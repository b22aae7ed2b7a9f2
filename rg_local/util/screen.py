"""The layout of what a command prints: findings, one table, cautions, and where the rest is."""

import re
import textwrap
from collections.abc import Iterable, Sequence

WIDTH, HEIGHT = 100, 40
_NO_BREAK = "\N{NO-BREAK SPACE}"


def paragraph(text: str, bullet: str = "") -> list[str]:
    """Break text into lines. An interval stays with its estimate, and a path stays whole."""
    text = re.sub(r" \[(\S+), (\S+)\]", rf"{_NO_BREAK}[\1,{_NO_BREAK}\2]", text)
    lines = textwrap.wrap(
        text,
        WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.replace(_NO_BREAK, " ") for line in lines]


def bullets(title: str, items: Iterable[str]) -> list[str]:
    """The lines of a titled list, or none if it has no items."""
    lines = [line for item in items for line in paragraph(item, "- ")]
    return [title, *lines] if lines else []


def table(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> list[str]:
    """The lines of a table whose first `labels` columns hold names, and the others numbers."""
    from tabulate import tabulate

    alignment = ["left"] * labels + ["right"] * (len(header) - labels)
    # The header goes in as a row, since tabulate would widen the columns to pad it.
    text = tabulate([header, *rows], tablefmt="plain", colalign=alignment, disable_numparse=True)
    return [line.rstrip() for line in text.splitlines()]


def joined(*blocks: Sequence[str]) -> str:
    """Join the blocks that have any lines, with a blank line between them."""
    return "\n\n".join("\n".join(block) for block in blocks if block)
