"""Finds the LaTeX in a text, and turns it into MathML that can hold nothing but mathematics."""

import functools
import re
from html import unescape
from xml.etree.ElementTree import Element

from pydantic import JsonValue

LONGEST = 3000

_FORMULA = re.compile(
    rf"\\\[(?P<display>(?:(?!\\\[).){{1,{LONGEST}}}?)\\\]"
    rf"|\$\$(?P<dollars>[^$]{{1,{LONGEST}}})\$\$"
    rf"|\\\((?P<inline>(?:(?!\\\().){{1,{LONGEST}}}?)\\\)"
    # Pandoc's rule, under which "$5 and $10" are prices.
    r"|(?<![\\\w$])\$(?P<dollar>[^\s$](?:[^$\n]{0,400}[^\s$\\])?)\$(?!\d)"
    r"|(?P<boxed>\\boxed\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,200}\}){0,200}\}){1,200}\})",
    re.S,
)
_PRICE = re.compile(r"\d[^\\]*\s[a-z]{3}[^\\]*")
# A macro can expand without end, and the others would hide text or make a link of it.
_REFUSED = re.compile(r"\\(?:[gex]?def|let|\w*command|\w*environment|href|url|[hv]?phantom)\b")

_TAGS = {
    *("mrow", "mi", "mn", "mo", "mtext", "mspace", "mfrac", "msqrt", "mroot", "mstyle", "mpadded"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "menclose"),
    *("mtable", "mtr", "mtd"),
}
_ATTRIBUTES = {
    *("accent", "columnalign", "displaystyle", "fence", "form", "linethickness", "mathvariant"),
    *("maxsize", "minsize", "movablelimits", "notation", "stretchy", "width"),
}
_PLAIN_VALUE = re.compile(r"[a-z-]{1,24}|\d(\.\d+)?(em)?")


def typeset(text: str) -> list[JsonValue]:
    """Plain pieces, and [source, is_display, tree] for each formula that could be read."""
    pieces: list[JsonValue] = []
    position = 0
    for match in _FORMULA.finditer(text):
        kind = match.lastgroup or ""
        if kind == "dollar" and _PRICE.fullmatch(match[kind]):
            continue
        if tree := _convert(match[kind]):
            pieces += [
                text[position : match.start()],
                [match[0], kind in ("display", "dollars"), tree],
            ]
            position = match.end()
    return [piece for piece in (*pieces, text[position:]) if piece]


@functools.lru_cache(50_000)
def _convert(latex: str) -> JsonValue:
    from latex2mathml.converter import convert_to_element

    if _REFUSED.search(latex):
        return None
    # Models write "50%" and mean no comment. And the library aligns only under this other name.
    latex = re.sub(r"(?<!\\)%", r"\\%", latex).replace("{aligned}", "{align*}")
    try:
        [row] = convert_to_element(latex)
        return _tree(row)
    except Exception:  # It has many kinds, and for each the source is the best that we can show.
        return None


def _tree(element: Element) -> JsonValue:
    """[tag, attributes, *children], where a child is a tree or text."""
    text = unescape(element.text or "")
    is_unknown_command = element.tag != "mtext" and re.match(r"\\.", text)
    if element.tag not in _TAGS or is_unknown_command or "linebreak" in element.attrib:
        raise ValueError("a browser would not show this as it was meant")
    attributes: JsonValue = {
        name: value
        for name, value in element.items()
        if name in _ATTRIBUTES and _PLAIN_VALUE.fullmatch(value)
    }
    children = [_tree(child) for child in element]
    if element.tag == "mrow" and len(children) == 1:
        return children[0]
    return [element.tag, attributes, *([text] if text else children)]
