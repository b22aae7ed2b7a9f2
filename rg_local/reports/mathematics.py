"""Turns the formulas of a text into MathML that can hold nothing but mathematics."""

import functools
import re
from html import unescape
from xml.etree.ElementTree import Element

from pydantic import JsonValue

from rg_local.traces.formulas import find_formulas

LONGEST = 3000

# A macro can expand without end, and the others would hide text or make a link of it.
_REFUSED = re.compile(r"\\(?:[gex]?def|let|\w*command|\w*environment|href|url|[hv]?phantom)\b")

# What the library would misread, and the same in a spelling that it reads.
_RESPELLED = (
    (r"(?<!\\)%", r"\\%"),  # Models write "50%" and mean no comment.
    (r"\{aligned\}", "{align*}"),
    (r"(\\[dt]?binom)\s*(\d)\s*(\w)", r"\1{\2}{\3}"),
    (r"(\\sqrt)\s*(\d)", r"\1{\2}"),
    (r"(\\math(?:bb|cal|frak|scr))\s+([A-Za-z])", r"\1{\2}"),
    (r"\\not\s*=", r"\\neq "),
    (r"\\not\s*(?:\||\\mid\b)", r"\\nmid "),
    (r"\\tag\{([^{}]*)\}", r"\\qquad(\1)"),
)
_SHOWN_VARIANTS = {None, "normal", "italic", "bold", "bold-italic"}
_BAR, _LOOSE_SLASH = "\u2015", "\u29f8"

_TAGS = {
    "mrow",
    "mi",
    "mn",
    "mo",
    "mtext",
    "mspace",
    "mfrac",
    "msqrt",
    "mroot",
    "mstyle",
    "mpadded",
    "msub",
    "msup",
    "msubsup",
    "munder",
    "mover",
    "munderover",
    "menclose",
    "mtable",
    "mtr",
    "mtd",
}
_ATTRIBUTES = {
    "accent",
    "columnalign",
    "displaystyle",
    "fence",
    "form",
    "linethickness",
    "mathvariant",
    "maxsize",
    "minsize",
    "movablelimits",
    "notation",
    "stretchy",
    "width",
}
_PLAIN_VALUE = re.compile(r"[a-z-]{1,24}|\d(\.\d+)?(em)?")


def typeset(text: str, inline: bool = False) -> list[JsonValue]:
    """Split text into plain strings and a [source, is_display, tree] for each readable formula."""
    pieces: list[JsonValue] = []
    position = 0
    for formula in find_formulas(text):
        if tree := _convert(formula.latex):
            is_displayed = formula.is_displayed and not inline
            pieces += [text[position : formula.start], [formula.source, is_displayed, tree]]
            position = formula.end
    return [piece for piece in (*pieces, text[position:]) if piece]


def typeset_answer(answer: str | None) -> list[JsonValue]:
    """The same for a gold or a final answer, which is often LaTeX with no dollar signs."""
    text = answer or ""
    is_bare = len(text) <= LONGEST and re.search(r"\\[A-Za-z]|[_^]\{|\w\^\w", text)
    has_words = re.search(r"(?<![\\{\w])[A-Za-z]{3,} +[A-Za-z]{2,}", text)
    if is_bare and not has_words and not any(find_formulas(text)) and (tree := _convert(text)):
        return [[text, False, tree]]
    return typeset(text, inline=True)


@functools.lru_cache(50_000)
def _convert(latex: str) -> JsonValue:
    from latex2mathml.converter import convert_to_element

    if _REFUSED.search(latex):
        return None
    for pattern, spelling in _RESPELLED:
        latex = re.sub(pattern, spelling, latex)
    try:
        [row] = convert_to_element(latex)
        return _tree(row)
    except Exception:  # The library raises many kinds. The source is then shown as it is.
        return None


def _tree(element: Element) -> JsonValue:
    """Convert MathML to [tag, attributes, *children], where a child is a tree or text."""
    text = unescape(element.text or "")
    if element.tag == "mtext":
        if re.search(r"[\\{}$]", re.sub(r"\\[$%&#_]", "", text)):
            raise ValueError("there is LaTeX inside the text")
        text = text.replace("\\", "")
    if (
        element.tag not in _TAGS
        or re.match(r"\\.", text)
        or text == _LOOSE_SLASH
        or element.get("mathvariant") not in _SHOWN_VARIANTS
        or element.attrib.keys() & {"linebreak", "columnlines", "rowlines"}
    ):
        raise ValueError("a browser would not show this as it was meant")
    if element.tag in ("mover", "munder") and unescape(element[-1].text or "") == _BAR:
        # Browsers do not stretch that bar, so the style sheet draws a line.
        side = "top" if element.tag == "mover" else "bottom"
        return ["menclose", {"notation": side}, _tree(element[0])]
    attributes: JsonValue = {
        name: value
        for name, value in element.items()
        if name in _ATTRIBUTES and _PLAIN_VALUE.fullmatch(value)
    }
    children = [_tree(child) for child in element]
    if element.tag == "mrow" and len(children) == 1:
        return children[0]
    return [element.tag, attributes, *([text] if text else children)]
