"""Adds questions and gold answers from a file of problems, for outputs that have only an id."""

from pathlib import Path
from typing import Any

from rg_local.config.settings import FieldName, ReadSettings
from rg_local.readers import values
from rg_local.readers.fields import Paths, describe, lookup, normal, usual_fields
from rg_local.readers.files.detect import file_rows
from rg_local.readers.read_log import ReadLog
from rg_local.readers.rows import BrokenRow
from rg_local.util.errors import RgLocalError, TraceError, one_line

Problems = dict[str, dict[str, Any]]
"""For each id, the values of `question` and `gold`."""


def read_problem_file(path: Path, settings: ReadSettings) -> Problems:
    """Read the file that `--problems` names. Any fault in it is an error."""
    path = path.expanduser()
    if not path.is_file():
        raise RgLocalError(f"There is no file of problems {path}.")
    problems: Problems = {}
    for row in file_rows(path, settings.model_copy(update={"fields": {}}), ReadLog()):
        try:
            if isinstance(row, BrokenRow):
                raise TraceError(row.problem)
            name, problem = _problem(values.clean(row.data))
            if problems.setdefault(name, problem) != problem:
                raise TraceError(f"another problem has the id {name!r} too")
        except TraceError as error:
            place = ", ".join(filter(None, [str(path), row.place]))
            raise RgLocalError(f"{place}: {one_line(error, 1200)}.") from None
    if not problems:
        raise RgLocalError(f"{path} holds no problem.")
    return problems


def join(
    row: dict[str, Any],
    paths: Paths,
    found: dict[FieldName, object],
    problems: Problems,
    read_log: ReadLog,
) -> dict[FieldName, object]:
    """Return what the file of problems has for a row, where the row has nothing surer."""
    names = (found.get("problem_id"), lookup(row, "question_id"), found.get("id"))
    name = next((str(name).strip() for name in names if name is not None), "")
    if (problem := problems.get(name)) is None:
        read_log.caution(
            "Some rows have no `problem_id`, `question_id` or `id` that is in the file of "
            "problems, so they get no question or gold from it"
        )
        return {}
    joined: dict[FieldName, object] = {}
    if found.get("question") in (None, ""):
        joined["question"] = problem["question"]
    # Beside a file of problems, a row's `answer` is more likely the model's own.
    if found.get("gold") in (None, "") or normal(paths.get("gold", "")) in (
        "answer",
        "final_answer",
    ):
        joined["gold"] = found.get("gold") if problem["gold"] is None else problem["gold"]
    return joined


def _problem(row: object) -> tuple[str, dict[str, Any]]:
    if not isinstance(row, dict):
        raise TraceError("a problem must be an object with named fields")

    def first(*keys: str) -> object:
        found = (lookup(row, key) for key in keys)
        return next((value for value in found if value is not None), None)

    name = first(*usual_fields(row, "problem_id"), "question_id", *usual_fields(row, "id"))
    # The last two are those of a batch's input file.
    question = first(*usual_fields(row, "question"), "messages", "body.messages", "params.messages")
    gold = first(*usual_fields(row, "gold"), "answer", "solution")
    if name is None or (question is None and gold is None):
        raise TraceError(
            f"a problem needs an `id`, and a `question` or an `answer`. {describe(row)}"
        )
    return str(name).strip(), {"question": question, "gold": gold}
