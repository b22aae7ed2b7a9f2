"""Chooses the fields of the verdict, of the signs of a cut-off, and of the ids and the model."""

from collections.abc import Sequence
from dataclasses import dataclass

from rg_local.config.settings import FieldName
from rg_local.readers.fields import normal
from rg_local.readers.roles import words
from rg_local.readers.roles.columns import AmbiguousField, Column
from rg_local.readers.roles.words import words_of
from rg_local.readers.values import is_flag, is_no, is_yes, unpacked

_OF_A_PROBLEM = {"task", "problem", "question", "item", "instance", "example", "doc", "query"}
_OF_SEVERAL = {"any", "all", "majority", "maj", "best", "avg", "mean", "num", "n", "k", "total"}
_OF_A_VERDICT = (
    words.VERDICT | words.OUTPUT | words.ANSWER | {"is", "model", "final", "list", "flag"}
)
_CUT = {"truncated", "cutoff", "cut", "clipped", "capped", "overlong", "incomplete", "unfinished"}
_REACHES = {"hit", "reached", "exceeded", "exceed", "over", "at", "stopped"}
_FILLERS = {"is", "was", "has", "got", "off", "by", "with", "ended", "token", "new", "text", "flag"}
_FILLERS |= {"answer", "trace", "sample", "model", "out", "of"}
_SETTINGS = {"config", "arg", "args", "param", "setting", "tokenizer", "request"}
_LIMIT = {"limit", "max", "cap", "budget", "length"}
_FINISHED = {"finished", "complete", "eos", "terminated"}
_LIMIT_REASONS = {"length", "max_tokens", "model_length", "max_output_tokens", "max_new_tokens"}
_LIMIT_REASONS |= {"max_length", "model_context_window_exceeded", "token_limit", "length_limit"}
_LIMIT_REASONS |= {"incomplete", "truncated", "context_length", "limit"}
_END_REASONS = {"stop", "end_turn", "eos", "eos_token", "stop_sequence", "stop_string"}


def choose_label(role: FieldName, columns: Sequence[Column], question: Column | None) -> str | None:
    """Choose the field of the id, the problem's id, the model, the condition or the step starts."""

    def order(column: Column) -> tuple[object, ...]:
        return not column.filled, bool(column.parent), column.rank(role)

    usual = sorted((column for column in columns if column.is_usual(role)), key=order)
    if role == "model":  # A `generator` can also be an object of sampling settings.
        names = [*filter(_are_names, usual), *filter(_names_a_model, columns)]
        return next((name.path for name in names if not name.parent_words & words.GRADER), None)
    top = [column for column in columns if not (column.is_in_list or column.parent)]
    usual = [column for column in usual if column in top]
    if role == "id":
        for column in top:
            is_problem_id = column.words & _OF_A_PROBLEM and column.words & {"id", "idx"}
            if is_problem_id and column.filled and column.is_scalar:
                usual.append(column)
        usual = [column for column in usual if not column.is_usual("problem_id")]
        # A `sample_id` may only count the samples of each problem.
        usual.sort(
            key=lambda column: normal(column.path) != "id" and _repeats_across(column, question)
        )
    return usual[0].path if usual else None


def _are_names(column: Column) -> bool:
    return not any(isinstance(item, dict | list) for item in column.items)


def _names_a_model(column: Column) -> bool:
    rest = column.words - {"model", "llm", "name", "id", "path", "or", "used", "version"}
    of_writer = {"teacher", "student", "target", "policy", "source", "solver", "served"}
    of_writer |= {"generation", "generator", "gen", "response", "reasoning", "inference", "hf"}
    is_name = column.items and all(isinstance(i, str) and len(i.split()) <= 4 for i in column.items)
    is_named = column.words & {"model", "llm"} and rest <= of_writer
    is_last = words_of(column.name)[-1] not in of_writer if column.words else False
    is_author = column.words in ({"generated", "by"}, {"engine"}, {"teacher"})
    return bool(((is_named and is_last) or is_author) and is_name)


def _repeats_across(column: Column, question: Column | None) -> bool:
    """Whether one value stands beside different questions."""
    if question is None:
        return False
    pairs = {(str(a), str(b)) for a, b in zip(column.values, question.values, strict=True)}
    return len(pairs) > len({value for value, _ in pairs})


def choose_verdict(columns: Sequence[Column], reply: Column | None) -> tuple[Column | None, bool]:
    """Choose the field that says right or wrong, and return whether its name is sure to mean that.

    A name such as `exact_match` is a script's score, which our own grade outranks.
    """

    def has_one_each(column: Column) -> bool:
        rows = zip(column.values, reply.outputs, strict=True) if reply else ()
        counts = ((unpacked(value), len(own)) for value, own in rows if value is not None and own)
        return all((len(v) if isinstance(v, list) else 1) == count for v, count in counts)

    fitting = [
        column
        for column in columns
        if column.is_flag
        and has_one_each(column)
        and not (
            column.words & (words.ABOUT - {"score", "status"} | _OF_SEVERAL) or "@" in column.name
        )
        and not column.words & (words.GOLD - words.VERDICT | {"index", "idx", "option", "choice"})
    ]
    # `baseline_correct` may be about another model.
    named = [column for column in fitting if column.words & words.VERDICT]
    sure = [
        column for column in named if column.is_usual("correct") or column.words <= _OF_A_VERDICT
    ]
    sure.sort(key=lambda column: (bool(column.parent), column.rank("correct")))
    rivals = [other for other in sure[1:] if _flags_differ(sure[0], other)]
    if rivals and not sure[0].is_usual("correct"):
        raise AmbiguousField("correct", [sure[0], *rivals])
    # One with a usual name and other values is chosen too, so that its rows say what is wrong.
    usual = (
        column
        for column in columns
        if column.is_usual("correct")
        and not column.parent
        and (not column.items or any(is_flag(i) or not isinstance(i, str) for i in column.items))
    )
    if best := next(iter(sure), None) or next(usual, None):
        return best, True
    scores = (column for column in fitting if column.words & words.MAYBE_VERDICT)
    return next(iter(named), None) or next(scores, None), False


def _flags_differ(one: Column, other: Column) -> bool:
    return any(is_yes(a) != is_yes(b) for a, b in one.shared_texts(other))


@dataclass(frozen=True)
class CutOffSign:
    """A field by which a file says whether a response reached its token limit."""

    path: str
    limit_path: str | None = None
    """If the field counts the response's tokens, the field that has the limit."""

    def says(self, value: object, limit: object = None) -> bool | None:
        """Whether this value means a cut-off. None means that it does not say."""
        if self.limit_path:
            numbers = [int(text) for text in map(str, (value, limit)) if text.isdigit()]
            return True if len(numbers) == 2 and numbers[0] == numbers[1] > 0 else None
        named = set(words_of(self.path.rpartition(".")[2]))
        # As a `stop_reason`, 1 is the id of a token.
        if is_flag(value) and ("reason" not in named or isinstance(value, bool)):
            return is_no(value) if named & _FINISHED else is_yes(value)
        return reason_says(value)


def reason_says(reason: object) -> bool | None:
    """Whether a reason for finishing, such as "length", means a cut-off. None if it is unknown."""
    word = normal(str(reason.get("type") if isinstance(reason, dict) else reason))
    return True if word in _LIMIT_REASONS else False if word in _END_REASONS else None


def choose_cut_off_signs(columns: Sequence[Column]) -> list[CutOffSign]:
    """List every field that says whether a response was cut off."""
    own = [c for c in columns if not (c.words | c.parent_words) & (words.QUESTION | words.GRADER)]
    signs = [CutOffSign(column.path) for column in own if _indicates_cut_off(column)]
    numbers = [c for c in own if c.items and all(str(item).isdigit() for item in c.items)]
    # A budget for the thinking alone leaves the model room to answer.
    counting = [c for c in numbers if "token" in c.words and not c.words & words.THINKING]
    limits = [column for column in counting if column.words & {"max", "limit"} and column.is_scalar]
    counts = [
        column
        for column in counting
        if not column.words & {"max", "limit", "budget", "total", "id"}
    ]
    if len(limits) == 1:
        signs += [CutOffSign(count.path, limits[0].path) for count in counts]
    return signs


def _indicates_cut_off(column: Column) -> bool:
    own = column.words
    if column.parent_words & _SETTINGS:
        return False
    if column.is_usual("finish_reason"):
        return True
    if column.is_flag:
        # Any other word may name something else that was cut, as in `context_truncated`.
        known = _CUT | _REACHES | _LIMIT | _FINISHED | _FILLERS | words.OUTPUT
        says_it = own & (_CUT | _FINISHED) or (own & _REACHES and own & _LIMIT)
        return bool(says_it) and own <= known | (
            {"reasoning", "thinking"} if own & _FINISHED else set()
        )
    is_named = own & {
        "finish",
        "finished",
        "stop",
        "stopped",
        "done",
        "end",
        "termination",
        "status",
    }
    return bool(is_named) and any(reason_says(item) is not None for item in column.items)
