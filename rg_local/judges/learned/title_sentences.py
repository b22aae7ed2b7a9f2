"""Reads the start of a step as sentences, each with what a title must know of its setting."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rg_local.traces.formulas import replace_formulas
from rg_local.traces.sentences import HEADING, split_sentences
from rg_local.traces.typography import unstyled

MASK = "\ue000"
"""Stands for each character of a formula, so that nothing splits or cuts it."""

_UNCLOSED_FORMULA = re.compile(r"\\\[|\\\(|\$\$|\\begin\{")
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.S)
_SPACES = re.compile(r"  +")
# A formula on a line of its own completes the sentence that leads to it, and so does the next
# line of wrapped prose.
_BREAK_IN_SENTENCE = re.compile(
    r"\n(?:(?<=[:a-z,]\n)\s*(?=\\\(|\$)|(?<=:\n)\s*(?!\d+\. |[-*•] )(?=[^\n]{0,25}=)"
    r"|(?<=[^\n]{30}[\w,]\n)(?=[a-z]+[.,?]|[a-z]+ [a-z]))"
)
_LINE = re.compile(r"\S.*")
_LETTERS = re.compile(r"[^\W\d_]{2}")
_INNER_STOP = re.compile(r"[.!?]\S* |[\u3002\uff01\uff1f\u061f\u0964].")
"""Most lines are one sentence, and looking for this is quicker than splitting them."""
_MARKUP = re.compile(r"\A(?:#+|\\?[-*•>]\s|\*(?=\w)|\d+[.)]\s|Step \d+[:.]|\s)+")
_CODE = re.compile(
    r"\||(?:def|for|while|if|elif|else|class|try|except)\b.*:\Z"
    r"|(?:return|import|assert|print)\b|[a-z_][\w.\[\]]* [-+]?= .*#"
)
_HEADING_SHAPE = re.compile(rf"(?:(?P<number>(?:[-*] )?\d+[.)]|Step \d+[:.]) )?(?P<name>{HEADING})")
_NOT_IN_HEADING = re.compile(
    rf"[{MASK}\d\"!;]|: |\b(?:is|are|was|were|ha(?:s|ve)|I|[Ww]e|[Ll]et|So|Then|But|Now)\b"
)


@dataclass(frozen=True)
class MaskedText:
    """Some text, and a copy of the same length in which formulas are masked."""

    shown: str
    masked: str

    def __getitem__(self, span: slice) -> "MaskedText":
        return MaskedText(self.shown[span], self.masked[span])

    def __len__(self) -> int:
        return len(self.shown)

    def without(self, opening: re.Pattern[str]) -> "MaskedText":
        match = opening.match(self.masked)
        return self[match.end() :] if match else self

    def trimmed(self) -> "MaskedText":
        start = len(self) - len(self.masked.lstrip())
        return self[start : len(self.masked.rstrip(" .,:;\u3002\uff0c\uff1a"))]


@dataclass(frozen=True)
class MaskedSentence:
    """One sentence, without the marks of a list or a heading."""

    text: MaskedText
    is_heading: bool
    is_item: bool
    """Whether it is in an item of a list."""
    is_partial: bool
    """Whether it starts inside a quotation, or goes on after the place where reading stops."""


def read_sentences(text: str, characters: int) -> Iterator[MaskedSentence]:
    """Yield the sentences in a text's first characters, lazily, since most titles need few."""
    # Twice as much as is read, so that typography does not move the place where reading stops.
    plain = unstyled(text[: 2 * characters])
    whole = _masked(plain[:characters])
    for match in _LINE.finditer(whole.masked):
        if not _LETTERS.search(match[0]) or _CODE.match(match[0]):
            continue
        line = whole[match.start() : match.end()]
        is_last = match.end() == len(whole)
        is_heading = line.masked.startswith("#") or (not is_last and _looks_like_heading(line))
        is_item = not is_heading and bool(_MARKUP.match(line.masked))
        line = line.without(_MARKUP)
        spans = (
            split_sentences(line.masked) if _INNER_STOP.search(line.masked) else [(0, len(line))]
        )
        for start, end in spans:
            is_cut = is_last and end == len(line) and len(plain) > characters
            is_quoted = line.masked.count('"', 0, start) % 2 == 1
            yield MaskedSentence(line[start:end], is_heading, is_item, is_cut or is_quoted)


def _masked(text: str) -> MaskedText:
    for unwanted in (MASK, "\t", "\r", "<think>", "</think>"):
        text = text.replace(unwanted, " ")
    text = _CODE_BLOCK.sub("\n", text)
    if "\\" not in text and "$" not in text:
        joined = _joined(text)
        return MaskedText(joined, joined)
    shown = _joined(replace_formulas(text, lambda formula: _inline(formula.source)))
    masked = replace_formulas(shown, lambda formula: MASK * len(formula.source))
    if unclosed := _UNCLOSED_FORMULA.search(masked):
        masked = masked[: unclosed.start()]
    return MaskedText(shown[: len(masked)], masked)


def _joined(text: str) -> str:
    return _BREAK_IN_SENTENCE.sub(" ", _SPACES.sub(" ", text)).rstrip()


def _inline(formula: str) -> str:
    """Puts a formula on one line, and makes a displayed one inline."""
    if formula.startswith(("\\[", "$$")):
        formula = f"\\({formula[2:-2].strip().rstrip('.,')}\\)"
    return " ".join(formula.split())


def _looks_like_heading(line: MaskedText) -> bool:
    shape = _HEADING_SHAPE.fullmatch(line.masked)
    if not shape or " " not in shape["name"] or _NOT_IN_HEADING.search(shape["name"]):
        return False
    # Prose that leads to a formula ends in a colon too, but has no number and few capitals.
    has_capitals = all(word[0].isupper() for word in shape["name"].split() if len(word) > 3)
    if line.masked.endswith(":"):
        return has_capitals or bool(shape["number"])
    return has_capitals or not shape["number"] or line.masked.startswith("Step")
