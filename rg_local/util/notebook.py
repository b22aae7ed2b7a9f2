"""The HTML in which Jupyter shows our objects. All text in it is escaped."""

from collections.abc import Iterable, Sequence
from html import escape


def section(parts: Iterable[str]) -> str:
    """Join pieces of HTML. The classes keep MathJax from reading a "$" in a name as a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def heading(text: str) -> str:
    """Return the HTML of a small heading."""
    return f"<h4>{escape(text)}</h4>"


def paragraph(text: str) -> str:
    """Return plain text as an HTML paragraph."""
    return f"<p>{escape(text)}</p>"


def bullets(lines: Iterable[str]) -> str:
    """Return an HTML list with one line of plain text in each item."""
    return "<ul>" + "".join(f"<li>{escape(line)}</li>" for line in lines) + "</ul>"


def folded(title: str, content: str) -> str:
    """Hide some HTML under a title, until the reader opens it."""
    return f"<details><summary>{escape(title)}</summary>{content}</details>"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return an HTML table of plain text, which scrolls sideways if it is too wide."""

    def row(cells: Sequence[str], tag: str) -> str:
        style = ' style="white-space:nowrap"' if tag == "td" else ""
        return "<tr>" + "".join(f"<{tag}{style}>{escape(c)}</{tag}>" for c in cells) + "</tr>"

    body = "".join(row(cells, "td") for cells in rows)
    return (
        f'<div style="overflow-x:auto"><table><thead>{row(header, "th")}</thead>'
        f"<tbody>{body}</tbody></table></div>"
    )
