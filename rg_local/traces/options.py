"""Reads the options of a multiple-choice question from its text."""

import re
from collections.abc import Iterable, Sequence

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


def by_letter(options: Sequence[str]) -> dict[str, str]:
    """Key the options' texts by their letters."""
    return dict(zip(LETTERS, options, strict=False))
