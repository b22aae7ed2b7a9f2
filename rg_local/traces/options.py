"""Reads the options of a multiple-choice question, from its text or from a field of their own."""

import re
from collections.abc import Iterable, Sequence

from rg_local.traces.values import unpacked

LETTERS = "ABCDEFGHIJ"

_MARK = (
    r"(?:\\text(?:bf)?\{ ?|\*\*)?"
    r"(?:[(\[\uff08]([A-Ja-j])[)\]\uff09]|([A-Ja-j])[.):\u3001\uff0e\uff1a](?![a-z]\.))"
    r"(?: ?\}\\? ?|\*\*)?"
)
_ON_OWN_LINE = re.compile(rf"^[ \t]*(?:[-*] )?{_MARK}", re.M)
_IN_A_LINE = re.compile(rf"(?<![A-Za-z0-9)\]}}\\^_]){_MARK}")


def options_in(question: str) -> list[str]:
    """Return the options that a question lists. Of several lists, the last is the question's."""
    marks = max(
        _last_list(_ON_OWN_LINE.finditer(question)),
        _last_list(_IN_A_LINE.finditer(question)),
        key=len,
    )
    if len(marks) < 2:
        return []
    ends = [*(mark.start() for mark in marks[1:]), len(question)]
    texts = (question[mark.end() : end].strip() for mark, end in zip(marks, ends, strict=True))
    return [text.partition("\n")[0].removesuffix("\\qquad").strip(" .,;") for text in texts]


def _last_list(marks: Iterable[re.Match[str]]) -> list[re.Match[str]]:
    """Return the last run of marks that goes A, B, C."""
    found: list[re.Match[str]] = []
    run: list[re.Match[str]] = []
    for mark in marks:
        place = LETTERS.index((mark[1] or mark[2]).upper())
        if place == 0:
            run = [mark]
        elif place == len(run):
            found = run = [*run, mark]
    return found


def read_options(value: object) -> list[str] | None:
    """Read a list of options, an object keyed by letter, or a text that lists them."""
    value = unpacked(value, objects=True)
    if isinstance(value, str):
        return options_in(value) or None
    if isinstance(value, dict):
        is_lettered = all(key.upper() in tuple(LETTERS) for key in value)
        value = [value[key] for key in sorted(value)] if is_lettered else value.get("text")
    if not isinstance(value, list):
        return None
    items = [
        item.get("text") if isinstance(item, dict) and "label" in item else item for item in value
    ]
    while items and items[-1] is None:  # A table has as many columns as its longest list.
        items.pop()
    if not (2 <= len(items) <= len(LETTERS) and all(_is_scalar(item) for item in items)):
        return None
    texts = [str(item).strip() for item in items]
    unlettered = options_in("\n".join(texts))
    return unlettered if len(unlettered) == len(texts) else texts


def _is_scalar(value: object) -> bool:
    return isinstance(value, str | int | float)


def by_letter(options: Sequence[str]) -> dict[str, str]:
    """Key the options' texts by their letters."""
    return dict(zip(LETTERS, options, strict=False))
