"""Reads problems from any file or dataset that traces can be read from."""

import logging
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rg_local.answers.extract import gold_answer, last_boxed
from rg_local.config.settings import ReadSettings, load_settings
from rg_local.readers import values
from rg_local.readers.convert import read_gold
from rg_local.readers.fields import MISSING, NAMES, key_for, lookup
from rg_local.readers.files import columnar
from rg_local.readers.files.detect import file_rows
from rg_local.readers.read_log import ReadLog
from rg_local.readers.rows import BrokenRow, Rows
from rg_local.readers.sources import DATASET
from rg_local.studies.problems.sources import GPQA, GPQA_ACCESS, KNOWN, FieldRole, Source, resolve
from rg_local.traces.problem import Problem, plain
from rg_local.util.errors import RgLocalError, TraceError, one_line
from rg_local.util.records import digest

log = logging.getLogger(__name__)

_NAMES: dict[FieldRole, tuple[str, ...]] = {
    "id": ("problem_id", "record_id", *NAMES["id"], "problem_idx"),
    "question": NAMES["question"],
    "answer": ("final_answer", *NAMES["gold"], "answer"),
    "solution": ("solution", "explanation", "rationale"),
}
# A column "b" holds an option only if the answer is a letter.
_OPTIONS = ("b", "choices", "options", "option_b", "choice_b", "option_2", "choice_2")
_KEPT = ("subdomain", "high_level_domain", "subject", "level", "year")
_CALCULATION = re.compile(r"<<[^<>\n]*=[^<>\n]*>>")
_LAST_LINE = re.compile(r"\s*####[^\n]*\Z")


def read_problems(given: Source) -> list[Problem]:
    """Read all the distinct problems of a source.

    Any bad row is an error, because a study of a subset that nobody chose would mislead.
    """
    source, read_log, problems = resolve(given), ReadLog(), []
    for row in _rows(source, read_log):
        read_log.place = ", ".join(filter(None, [one_line(given.source), one_line(row.place)]))
        try:
            if isinstance(row, BrokenRow):
                raise TraceError(row.problem)
            problems.append(_problem(values.clean(row.data), source.fields, read_log))
        except TraceError as error:
            raise RgLocalError(f"{read_log.place}: {one_line(error, 600)}.") from None
    for warning in read_log.warnings():
        log.warning("%s", warning)
    if not problems:
        raise RgLocalError(f"{given.source} holds no problem.")
    found = distinct(problems)
    if repeated := len(problems) - len(found):
        log.warning("%s repeats %d questions. Each counts once.", given.source, repeated)
    if len({problem.id for problem in found}) < len(found):
        raise RgLocalError(
            f"Different questions of {given.source} share an id. Name another field under "
            '`fields: {id: NAME}`, or none with `id: ""`.'
        )
    return found


def distinct(problems: Iterable[Problem]) -> list[Problem]:
    """Drop repeated questions, keeping the first of each."""
    first: dict[str, Problem] = {}
    for problem in problems:
        first.setdefault(plain(problem.question), problem)
    return list(first.values())


def _read_settings(source: Source) -> ReadSettings:
    """Translate a source into the settings that the file readers of `traces` take."""
    # The fields serve only to find a table's header.
    roles = {"answer": "gold", "solution": "reasoning"}
    fields = {roles.get(role, role): name for role, name in source.fields.items()}
    return load_settings(None, source.model_dump(exclude={"source"}) | {"fields": fields})


def _rows(source: Source, read_log: ReadLog) -> Rows:
    path, settings = Path(source.source), _read_settings(source)
    if source.source.startswith(DATASET):
        name = source.source.removeprefix(DATASET)
        hint = "Under `dataset`, check `source`, `dataset_config` and `split`, or give a file."
        yield from columnar.dataset_rows(name, settings, GPQA_ACCESS if name == GPQA else hint)
    elif columnar.is_saved_dataset(path):
        yield from columnar.dataset_rows(path, settings)
    elif path.is_file():
        yield from file_rows(path, settings, read_log)
    else:
        raise RgLocalError(
            f"There is no file {source.source}. A dataset is a file, hf:NAME, or one of "
            f"{', '.join(KNOWN)}."
        )


def _field(row: dict[str, Any], role: FieldRole, named: Mapping[FieldRole, str]) -> object:
    if role in named:
        value = lookup(row, named[role], MISSING) if named[role] else None
        if value is MISSING:
            raise TraceError(f"there is no field `{named[role]}`; the row has {', '.join(row)}")
        return value
    keys = filter(None, (key_for(row, name) for name in _NAMES[role]))
    found = {key: row[key] for key in keys if row[key] not in (None, "")}
    if role == "answer" and len({gold_answer(str(value)) for value in found.values()}) > 1:
        raise TraceError(
            f"the fields {' and '.join(found)} could each be the answer, and differ; name the "
            "right one under `fields: {answer: NAME}`"
        )
    return next(iter(found.values()), None)


def _text(value: object) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""


def _problem(row: object, named: Mapping[FieldRole, str], read_log: ReadLog) -> Problem:
    if not isinstance(row, dict):
        raise TraceError("a row must be an object with named fields")
    question = _text(_field(row, "question", named))
    solution = _text(_field(row, "solution", named))
    gold = read_gold(_field(row, "answer", named), read_log) or ""
    if not gold and (last_boxed(solution) or _LAST_LINE.search(solution)):
        gold = solution
    for role, value in (("question", question), ("answer", gold)):
        if not value:
            raise TraceError(
                f"the {role} is missing; remove the row, or name the field under "
                f"`fields: {{{role}: NAME}}`. The row has {one_line(', '.join(row), 200)}"
            )
    option_fields = _OPTIONS[1:] if gold.isdigit() else _OPTIONS
    if re.fullmatch(r"\(?[A-J\d]\)?", gold) and any(lookup(row, name) for name in option_fields):
        raise TraceError(
            "the answer points to options that the target would not see; write them into the "
            "question and remove their field"
        )
    wrong = (_text(lookup(row, f"incorrect_answer_{number}")) for number in (1, 2, 3))
    return make_problem(_text(_field(row, "id", named)), question, gold, solution).model_copy(
        update={
            "wrong_options": list(filter(None, wrong)),
            "metadata": {name: lookup(row, name) for name in _KEPT if key_for(row, name)},
        }
    )


def make_problem(name: str, question: str, gold: str, solution: str) -> Problem:
    """Build a problem from its raw fields. `gold` may be a whole worked solution, as in GSM8K."""
    answer = gold_answer(gold)
    if not solution and len(gold) > len(answer) + len(r"$\boxed{}$ "):
        solution = gold
    # GSM8K's calculator marks and its "#### 18" are no part of what a person wrote.
    solution = _LAST_LINE.sub("", _CALCULATION.sub("", solution))
    return Problem(
        id=name or digest(question), question=question, answer=answer, solution=solution or None
    )
