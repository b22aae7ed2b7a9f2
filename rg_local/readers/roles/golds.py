"""Chooses the fields of the gold answer and of the options."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from rg_local.readers.fields import normal
from rg_local.readers.roles import words
from rg_local.readers.roles.columns import AmbiguousField, Column
from rg_local.readers.values import is_no, read_options
from rg_local.traces.endings import conclusion
from rg_local.traces.options import LETTERS
from rg_local.traces.reasoning import split_reasoning

FEWEST_TO_SUSPECT = 3
"""With fewer rows, it says nothing that an `answer` always equals the model's."""
LEAST_DISAGREEMENT = 0.02
"""Two scripts that extract the model's own answer can disagree in a smaller share of rows."""

_OF_A_GOLD = words.GOLD | words.MAYBE_GOLD | words.ANSWER | words.PART_OF_AN_ANSWER
_OF_A_GOLD |= {"output", "response", "completion", "result", "y", "list", "str", "string", "raw"}
_NOT_RIGHT = {"is", "has", "incorrect", "wrong", "distractor"}
_NO_ANSWER = {"", "none", "null", "nan", "n a", "invalid", "unknown", "no answer"}


@dataclass(frozen=True)
class GoldChoice:
    """The field of the gold, the others that look like one, and what the user should know."""

    column: Column | None
    unused: list[Column] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)


def names_a_gold(column: Column) -> bool:
    """Whether its name says that it holds the right answer, as `expected_result` does."""
    if column.is_in_list:
        return False
    if column.is_usual("gold"):
        return True
    own = column.words
    if column.parent_words & words.GOLD and own <= words.PART_OF_AN_ANSWER | words.ANSWER:
        return bool(column.filled)
    is_named = own & words.GOLD or {"answer", "key"} <= own
    is_named = is_named or (own & words.MAYBE_GOLD - {"actual"} and own & words.ANSWER)
    # Any other word may make it something else, as in `target_accuracy`.
    if not is_named or own - _OF_A_GOLD:
        return False
    if own & words.VERDICT:  # `answer_correct` is a verdict, and `correct_letter` a gold.
        is_index = own & {"index", "idx", "option", "choice"}
        is_text = not any(isinstance(item, int | float) for item in column.items)
        is_verdict = column.is_flag or (own <= words.VERDICT and not is_text)
        return bool(column.filled and (is_index or not is_verdict))
    return bool(column.filled)


def _may_be_gold(column: Column) -> bool:
    """Whether it is named as a gold and as the model's own answer both can be."""
    own = column.words
    is_own = (own | column.parent_words) & (words.OWN | words.OUTPUT)
    is_about = own & (words.ABOUT | words.VERDICT | words.THINKING | words.GRADER | _NOT_RIGHT)
    is_part = own <= {"value", "text"} and column.parent_words & words.ANSWER
    is_named = own & words.ANSWER or _is_weakly_named(column) or (own and is_part)
    is_one_value = len(column.items) == len(column.filled) and not column.is_chat
    is_value = column.filled and not any(isinstance(item, dict) for item in column.items)
    return bool(
        is_named and is_value and is_one_value and not (is_own or is_about or column.is_in_list)
    )


def _is_weakly_named(column: Column) -> bool:
    """Whether its name alone is too little, so that some response must give it as its answer."""
    is_goldlike = column.words & (words.GOLD | words.MAYBE_GOLD) or column.words == {"label"}
    return bool(is_goldlike) and not column.words & words.ANSWER


def choose_gold(
    columns: Sequence[Column], reply: Column | None, verdict: Column | None, has_options: bool
) -> GoldChoice:
    """Choose the gold by its name, or else take an `answer` that is shown not to be the model's."""
    named = sorted(filter(names_a_gold, columns), key=_order)
    doubtful = sorted((c for c in columns if c not in named and _may_be_gold(c)), key=_order)
    if named and (named[0].filled or not doubtful):
        best = named[0]
        rivals = [other for other in named[1:] if _conflict(best, other)]
        if rivals and normal(best.path) != "gold":
            raise AmbiguousField("gold", [best, *rivals])
        # An `answer` that differs from the gold is no surprise if it is the model's own.
        rivals += [
            other
            for other in doubtful
            if other.words & words.ANSWER
            and _conflict(best, other)
            and not (reply and all(_matches_reply(other, reply).values()))
        ]
        return GoldChoice(best, [*named[1:], *doubtful], [_rival(best, rival) for rival in rivals])

    has_own_answer = any(
        column.words & (words.OWN | {"pred", "predicted", "prediction"})
        and column.words <= words.OWN | words.OUTPUT | words.ANSWER | words.PART_OF_AN_ANSWER
        and column.words & (words.ANSWER | words.OUTPUT | words.PART_OF_AN_ANSWER)
        and column.is_bare
        and column.filled
        for column in columns
    )
    reasons: list[str] = []
    for column in doubtful:
        others = [other for other in doubtful if other is not column]
        if doubt := _doubt(column, others, reply, verdict, has_own_answer, has_options):
            reasons.append(
                f"`{column.path}` is not used as the gold answer, because {doubt}. If it is the "
                f"gold, give --field gold={column.path}"
            )
            continue
        later = doubtful[doubtful.index(column) + 1 :]
        rivals = [other for other in later if other.words & (words.ANSWER | {"label"})]
        reasons += [_rival(column, rival) for rival in rivals if _conflict(column, rival)]
        is_shown = has_own_answer or any(_agree(column, other) for other in others)
        if reply and not is_shown and all(_matches_reply(column, reply).values()):
            reasons.append(
                f"`{column.path}` is read as the gold answer, but there are too few rows to tell "
                "it from the model's own. If it is the model's, give --field gold="
            )
        return GoldChoice(column, others, reasons)
    return GoldChoice(None, doubtful, reasons)


def _doubt(
    column: Column,
    others: Sequence[Column],
    reply: Column | None,
    verdict: Column | None,
    has_own_answer: bool,
    has_options: bool,
) -> str | None:
    """Say why a field such as `answer` may not be the gold, or return None if it is."""
    if reply is None:
        return (
            None
            if has_own_answer
            else f"it may be the model's reply (--field response={column.path})"
        )
    same = _matches_reply(column, reply)
    if _is_weakly_named(column) and not (has_options and column.words == {"label"}):
        if column.is_flag:
            return f"it may be a verdict (--field correct={column.path})"
        has_evidence = len(same) >= FEWEST_TO_SUSPECT or column.words != {"label"}
        if has_evidence and column.is_bare and not any(same.values()):
            return "no response gives it as its answer"
    of_wrong = [same[row] for row in same if verdict and is_no(verdict.values[row])]
    if 2 * sum(of_wrong) > len(of_wrong):
        return "it equals the answer of responses that are marked wrong"
    if not same or sum(not is_same for is_same in same.values()) >= LEAST_DISAGREEMENT * len(same):
        return None
    if not column.is_bare and reply.contains(column):
        return "it is a part of the model's own output"
    if rival := next((other for other in others if _conflict(column, other)), None):
        return f"it equals the model's own answer in every row, and `{rival.path}` does not"
    is_confirmed = has_own_answer or any(
        _agree(column, other) and not (other.is_bare or reply.contains(other)) for other in others
    )
    if len(same) >= FEWEST_TO_SUSPECT and not is_confirmed:
        return "it equals the model's own answer in nearly every row"
    return None


def _matches_reply(column: Column, reply: Column) -> dict[int, bool]:
    """For each row with a value and a response, whether every response ends with that value."""
    found = {}
    for row, (value, outputs) in enumerate(zip(column.texts, reply.outputs, strict=True)):
        texts = [output.text or output.reasoning or "" for output in outputs]
        if _plain(value) not in _NO_ANSWER and any(texts):
            found[row] = all(_ends_with(text, value) for text in texts if text)
    return found


def _ends_with(output: str, value: str) -> bool:
    split = split_reasoning(output)
    text = split.answer or split.reasoning
    if "\n" in value or len(value.split()) > 3:
        return value in output
    return f" {_plain(value)} " in f" {_plain(conclusion(text))} "


def _plain(text: str) -> str:
    """Reduce a text to its numbers and words, so that 1,000.0 and \\text{1000} are the same."""
    text = re.sub(r"(?<=\d)(?:,|\{,\}|,\\!)(?=\d{3})|(?<=\d)\.0+\b|\\[A-Za-z]+", "", text)
    tokens = re.findall(r"(?:(?<![\w)])-)?\d+(?:\.\d+)?|[A-Za-z]+|[^\W\d_]", text)
    # Case tells the option A from the article.
    return " ".join(
        token if len(token) == 1 and "/" not in text[:2] else token.lower() for token in tokens
    )


def _agreements(one: Column, other: Column) -> list[bool]:
    """Whether two golds agree, for each row in which they can be compared."""
    found = []
    for pair in one.shared_texts(other):
        short, long = sorted(pair, key=len)
        # An option's letter, its index and its text say the same in three ways.
        is_pointer = [bool(re.fullmatch(r"\(?[A-J]\)?", text)) for text in pair]
        is_index = any(column.words & {"index", "idx"} for column in (one, other))
        is_worked = len(long.split()) > 3 or "\\boxed" in long or "\n" in long
        if len(short.split()) <= 3 and not is_index and is_pointer[0] == is_pointer[1]:
            found.append(
                f" {_plain(short)} " in f" {_plain(_result(long) if is_worked else long)} "
            )
    return found


def _result(solution: str) -> str:
    _, box, boxed = solution.rpartition("\\boxed")
    return boxed.partition("\n")[0] if box else conclusion(solution)


def _conflict(one: Column, other: Column) -> bool:
    agreements = _agreements(one, other)
    return 10 * agreements.count(False) > len(agreements)


def _agree(one: Column, other: Column) -> bool:
    return bool(_agreements(one, other)) and not _conflict(one, other)


def _order(column: Column) -> tuple[object, ...]:
    is_list = len(column.items) > len(column.filled) or not (column.size or column.is_scalar)
    is_index = bool(column.words & {"index", "idx"})
    name = normal(column.path)
    preferred = (name != "gold", "answer" not in column.words, name != "answer")
    is_weak = _is_weakly_named(column) and not names_a_gold(column)
    first = not column.filled, is_list, preferred[0], is_weak, is_index, not column.is_bare
    return *first, column.rank("gold"), *preferred[1:], bool(column.parent)


def _rival(chosen: Column, other: Column) -> str:
    return (
        f"`{chosen.path}` is read as the gold answer, and `{other.path}` differs from it. If that "
        f"is the gold, give --field gold={other.path}"
    )


def choose_options(columns: Sequence[Column]) -> str | None:
    """Return the path of the options, or of one field for each, joined by commas."""
    for column in columns:
        is_named = column.words & words.OPTIONS and not column.words & (words.GOLD | words.OWN)
        if is_named and not column.is_in_list and any(map(read_options, column.filled)):
            return column.path
    by_mark: dict[str, str] = {}
    for column in columns:
        mark = re.fullmatch(
            r"(?:op|option|choice)?_?([a-j])|(?:option|choice)_?(\d)", normal(column.path)
        )
        if mark and column.is_scalar:
            by_mark[mark[1] or mark[2]] = column.path
    marks = "".join(sorted(by_mark))
    # Fields named a, b and c are as likely to be the numbers of a problem.
    fewest = 4 if "a" in by_mark.values() else 3
    is_series = len(marks) >= fewest and (
        LETTERS.lower().startswith(marks) or marks in "0123456789"
    )
    return ",".join(by_mark[mark] for mark in marks) if is_series else None


def points_to_options(column: Column) -> bool:
    """Whether a field of an unknown name holds what could be options' letters or indexes."""
    is_known = column.words & (words.ABOUT | words.OWN | words.OUTPUT | {"seed", "sample", "idx"})
    is_pointer = all(re.fullmatch(r"[A-J\d]", str(value)) for value in column.filled)
    return bool(column.filled) and is_pointer and not is_known


def index_base(gold: Column, options: Sequence[list[str] | None]) -> tuple[int | None, str | None]:
    """If the golds are indexes of the options, return the first option's index, and any caution."""
    pairs = [(text, own) for text, own in zip(gold.texts, options, strict=True) if text and own]
    if not pairs or not all(re.fullmatch(r"\d\d?", t) and int(t) <= len(own) for t, own in pairs):
        return None, None
    base = 1 if any(int(text) == len(own) for text, own in pairs) else 0
    is_value = all(_plain(text) in map(_plain, own) for text, own in pairs)
    if is_value and not gold.words & {"index", "idx"}:
        # An index is stored as a number, where the options' values are text.
        is_index = all(isinstance(value, int) for value in gold.filled)
        return base if is_index else None, (
            f"`{gold.path}` could be an option's index or its value, and is read as its "
            f"{'index' if is_index else 'value'}. If that is wrong, write the golds as letters"
        )
    if any(int(text) == 0 for text, _ in pairs):
        return 0, None
    if base:
        return 1, None
    return 0, (
        f"`{gold.path}` is read as the index of an option, with 0 for the first, but no row shows "
        "that it does not count from 1. If it does, write the gold answers as letters"
    )
