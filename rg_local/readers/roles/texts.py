"""Chooses the fields of the question, of the thinking and of the reply."""

import re
from collections.abc import Sequence

from rg_local.config.settings import FieldName
from rg_local.readers.fields import normal
from rg_local.readers.roles import words
from rg_local.readers.roles.columns import AmbiguousField, Column
from rg_local.readers.roles.words import words_of
from rg_local.traces.reasoning import split_reasoning

FAR_LONGER = 3
"""A field is by far the longest if it has this many times the text of any other."""

# Values that show a field such as `thinking` to be a setting of the model, not its text.
_SWITCHES = {"on", "off", "low", "medium", "high", "enabled", "disabled", "none", "auto"}
_ENDS_AN_OUTPUTS_NAME = words.OUTPUT | words.MAYBE_OUTPUT | words.ANSWER | words.PART_OF_AN_ANSWER
_ENDS_AN_OUTPUTS_NAME |= {"list"}
_THINKS_ALOUD = re.compile(r"\b(?:Wait|Hmm|Okay|Alright|[Ll]et me|I think|I need to)\b")


def choose_question(columns: Sequence[Column]) -> Column | None:
    """Choose the field of the question. It is only context, so a rival is no reason to stop."""

    def order(column: Column) -> tuple[object, ...]:
        names_it = bool(column.words & {"question", "problem"})
        # An `instruction` that is the same in every row leaves the question to the `input`.
        is_constant = len(column.filled) > 1 and len(set(map(str, column.filled))) == 1
        is_weak = not column.words & words.QUESTION
        first = not column.filled, is_weak, is_constant and not names_it
        return *first, column.rank("question"), not names_it, -column.size

    return min(filter(_could_be_question, columns), key=order, default=None)


def _could_be_question(column: Column) -> bool:
    if column.is_in_list or column.parent_words & words.GRADER:
        return False
    if column.is_usual("question"):
        return column.is_scalar or column.is_chat
    others = words.ABOUT | words.OUTPUT | words.ANSWER | words.THINKING | words.GRADER
    if column.words & (others | words.OPTIONS | {"idx", "index", "number"}):
        return False
    if column.is_chat:
        return bool(column.words & words.QUESTION)
    is_text = any(isinstance(value, str) and not value.isdigit() for value in column.filled)
    is_sentence = any(len(text.split()) > 3 for text in column.texts)
    return is_text and bool(
        column.words & words.QUESTION or (column.words & words.MAYBE_QUESTION and is_sentence)
    )


def choose_thinking(columns: Sequence[Column], reply: Column | None) -> Column | None:
    """Choose the field that holds the thinking alone. `reply` is the user's choice, if any."""
    found = sorted(
        filter(_could_be_thinking, columns),
        key=lambda column: (
            not column.size,
            not _is_paired(column, reply),
            column.rank("reasoning"),
            -column.size,
        ),
    )
    if not found or not found[0].size:
        # A model's `explanation` is its thinking only if it wrote nothing longer.
        longest = max((column.size for column in columns if _is_output(column)), default=0)
        found = [
            column
            for column in columns
            if column.words & words.MAYBE_THINKING
            and _is_own(column)
            and not (
                column.is_bare or column.words & words.ABOUT or _is_reference_or_grader(column)
            )
            and column.size >= longest
            and any(_is_own(other) and other.words & words.ANSWER for other in columns)
        ] or found
    # Where a whole output has the thinking, other fields can only be copies or references.
    if any(column.has_thinking and column not in found for column in filter(_is_output, columns)):
        return next((column for column in found if column.is_usual("reasoning")), None)
    if found and _is_paired(found[0], reply):
        return found[0]
    return _best("reasoning", found)


def _could_be_thinking(column: Column) -> bool:
    # MMLU-Pro's `cot_content` is the data set's own worked solution.
    if _is_reference_or_grader(column) or normal(column.name) == "cot_content":
        return False
    is_setting = column.is_flag or any(str(item).lower() in _SWITCHES for item in column.items)
    if is_setting or (column.filled and not column.size):
        return False
    if column.is_usual("reasoning"):
        return True
    is_whole = words_of(column.name)[-1:] in [(word,) for word in words.OUTPUT | words.ANSWER]
    is_about = column.words & (words.ABOUT | words.QUESTION)
    return bool(column.words & words.THINKING) and _is_prose(column) and not (is_whole or is_about)


def numbered_outputs(columns: Sequence[Column]) -> str | None:
    """Return the paths of three or more outputs that differ only by a number, joined by commas."""
    series: dict[str, list[Column]] = {}
    for column in columns:
        stem = re.fullmatch(r"(.+?)\d+", column.path)
        is_whole = column.has_thinking or (_is_output(column) and not column.is_bare)
        if stem and column.is_scalar and is_whole and not _is_reference_or_grader(column):
            series.setdefault(stem[1], []).append(column)
    found = [group for group in series.values() if len(group) >= 3]
    if len(found) != 1:
        return None
    return ",".join(
        sorted((column.path for column in found[0]), key=lambda path: (len(path), path))
    )


def choose_reply(
    columns: Sequence[Column], thinking: Column | None, has_gold: bool
) -> tuple[Column | None, str | None]:
    """Choose the field of the model's output. Also returns a caution, if its name says nothing."""
    allowed = [
        column for column in columns if not (_is_reference_or_grader(column) or _is_prompt(column))
    ]
    named = sorted(filter(_is_output, allowed), key=lambda column: _order(column, thinking))
    if whole := _whole_output(allowed, named, thinking):
        return whole, None
    if thinking and thinking.size:
        return _beside_thinking(allowed, named, thinking, has_gold)
    if long := [column for column in named if not column.is_bare]:
        surest = [column for column in long if _is_surely_output(column)] or long
        return _best("response", _without_prompt_copies(surest)), None
    if unnamed := _by_content(columns, allowed, has_output=bool(named)):
        return unnamed, (
            f"`{unnamed.path}` is read as the model's output, for its content and not its name. "
            "If that is wrong, give --field response=NAME"
        )
    if named:
        return named[0], None
    return (_named_answer(allowed) if has_gold else None), None


def _whole_output(
    allowed: Sequence[Column], named: Sequence[Column], thinking: Column | None
) -> Column | None:
    """Choose among the fields in which markers or messages set the thinking apart."""
    marked = [column for column in allowed if column.has_thinking]
    if thinking and thinking.size:
        marked = [column for column in marked if column in named or column.contains(thinking)]
    marked = _without_prompt_copies(sorted(marked, key=lambda column: _order(column, thinking)))
    if surely := [column for column in marked if _is_output(column)]:
        return _best("response", surely)
    if not marked:
        return None
    # A `solution` with thinking may be a teacher's, beside a student's output that has none.
    rivals = [
        column
        for column in filter(_is_surely_output, named)
        if not column.filled or (not column.is_bare and column.differs_from(marked[0]))
    ]
    if rivals:
        raise AmbiguousField("response", [*marked, *rivals])
    return _best("response", marked)


def _beside_thinking(
    allowed: Sequence[Column], named: Sequence[Column], thinking: Column, has_gold: bool
) -> tuple[Column | None, str | None]:
    """Choose the field of the reply, where another field has the thinking."""
    answers = [
        column
        for column in allowed
        if column.words & words.ANSWER and not column.words & words.ABOUT
    ]
    paired = [column for column in [*named, *answers] if _is_paired(column, thinking)]
    found = [column for column in paired or named if not _is_whole_copy(column, thinking)]
    if thinking.has_thinking and any(split_reasoning(text).answer for text in thinking.texts):
        found = [column for column in found if not column.is_bare]  # It holds the reply too.
    elif not (paired and found):
        # `answer` is the reply if it is prose that is no worked solution of GSM8K's kind, and any
        # short output was only extracted from it.
        prose = [
            column
            for column in answers
            if _is_prose(column)
            and "solution" not in column.words
            and "####" not in "".join(column.texts)
        ]
        is_reply = (_is_prose(column) or normal(column.path) == "response" for column in found)
        if prose and not any(is_reply) and all(map(prose[0].contains, found)):
            caution = (
                f"`{prose[0].path}` is read as the model's reply. If it is a reference solution, "
                f"give --field gold={prose[0].path}"
            )
            return prose[0], None if has_gold else caution
    if not found:
        return (_named_answer(allowed) if has_gold and not thinking.has_thinking else None), None
    return _best("response", _surest(found)), None


def _surest(ranked: Sequence[Column]) -> Sequence[Column]:
    """Keep the outputs that are prose, by the surest names. Of bare answers, keep the first."""
    prose = [column for column in ranked if _is_prose(column) or normal(column.path) == "response"]
    return [column for column in prose if _is_surely_output(column)] or prose or ranked[:1]


def _by_content(
    columns: Sequence[Column], allowed: Sequence[Column], has_output: bool
) -> Column | None:
    """Find the output in a field whose name does not say so."""
    texts = sorted(
        (column for column in allowed if not column.is_bare), key=lambda column: -column.size
    )
    given = words.MATERIAL | words.ANSWER | words.OPTIONS | words.ABOUT | {"cot"}
    free = _without_prompt_copies([column for column in texts if not column.words & given])
    if free:
        close = [column for column in free if FAR_LONGER * column.size > free[0].size]
        return _best("response", close)
    if has_output:
        return None
    # A data set for distilling may call the model's output its `solution`.
    aloud = (
        column
        for column in texts
        if column.words & words.ANSWER
        and 2 * sum(bool(_THINKS_ALOUD.search(text)) for text in column.texts) > len(column.filled)
    )
    misnamed = (
        column
        for column in columns
        if column.has_thinking and not column.words & (words.ABOUT | words.GRADER | {"prompt"})
    )
    return next(aloud, None) or next(misnamed, None)


def _named_answer(allowed: Sequence[Column]) -> Column | None:
    return next(
        (column for column in allowed if normal(column.path) in ("answer", "final_answer")), None
    )


def _best(role: FieldName, ranked: Sequence[Column]) -> Column | None:
    """Take the first, unless another holds other text. The role's own name breaks a tie."""
    if not ranked:
        return None
    rivals = [other for other in ranked[1:] if other.differs_from(ranked[0])]
    if rivals and normal(ranked[0].path) != role:
        raise AmbiguousField(role, [ranked[0], *rivals])
    return ranked[0]


def _order(column: Column, thinking: Column | None) -> tuple[object, ...]:
    is_other = thinking is not None and column.parent != thinking.parent
    most = max(map(len, column.outputs), default=0)
    return not column.size, is_other, -most, column.rank("response"), -column.size


def _without_prompt_copies(columns: Sequence[Column]) -> list[Column]:
    """Of an output and a copy with the prompt before it, keep the output."""

    def is_copy(one: Column, other: Column) -> bool:
        pairs = one.shared_texts(other)
        is_longer = bool(pairs) and all(a != b and a.endswith(b) for a, b in pairs)
        # Without markers, the shorter one may as well be only the end of the output.
        return is_longer and (other.has_thinking or 2 * other.size > one.size)

    return [column for column in columns if not any(is_copy(column, other) for other in columns)]


def _is_whole_copy(column: Column, thinking: Column) -> bool:
    pairs = column.shared_texts(thinking)
    return bool(pairs) and all(own == theirs for own, theirs in pairs)


def _is_prose(column: Column) -> bool:
    return not column.is_bare or any(len(text.split()) > 3 for text in column.texts)


def _is_own(column: Column) -> bool:
    return bool((column.words | column.parent_words) & (words.OWN | words.OUTPUT))


def _is_surely_output(column: Column) -> bool:
    return bool(column.words & words.OUTPUT or (_is_own(column) and column.words & words.ANSWER))


def _is_output(column: Column) -> bool:
    """Whether its name, or its being a conversation, says that the model wrote it."""
    if _is_reference_or_grader(column) or _is_prompt(column) or (column.filled and not column.size):
        return column.is_usual("response") and not column.parent and not column.size
    if column.is_usual("response") or column.is_chat:
        return True
    if column.words & words.ABOUT or not any(isinstance(i, str | dict) for i in column.items):
        return False
    # A short value under a name such as `generated_by` is only a fact about the output.
    if column.is_bare and not {*words_of(column.name)[-1:]} & _ENDS_AN_OUTPUTS_NAME:
        return False
    is_weak = column.words & words.MAYBE_OUTPUT and not column.words & words.MATERIAL
    return _is_surely_output(column) or bool(is_weak and not column.words & words.OPTIONS)


def _is_reference_or_grader(column: Column) -> bool:
    """Whether it is named like a reference, or like the text of a grader."""
    foreign = words.GOLD | words.MAYBE_GOLD - {"actual"} | words.GRADER | {"label"}
    return bool((column.words | column.parent_words) & foreign)


def _is_prompt(column: Column) -> bool:
    """A prompt may well show the markers that the model is to use."""
    last = [word for word in words_of(column.name) if word not in words.MAYBE_OUTPUT][-1:]
    return bool({*last} & (words.QUESTION | {"system", "template", "format", "user"}))


def _is_paired(column: Column, other: Column | None) -> bool:
    """Whether two names share a word of their own, as `r1_thinking` and `r1_attempt` do."""
    common = words.THINKING | words.OUTPUT | words.ANSWER | {"text", "content", "raw", "full"}
    return other is not None and bool((column.words & other.words) - common)
