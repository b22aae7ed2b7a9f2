"""Results as flat tables, with a row for each trace, each step or each edge."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from rg_local.results.measures import Measure
from rg_local.results.result import Result
from rg_local.util.errors import RgLocalError

if TYPE_CHECKING:
    import pandas

TABLES = ("traces", "steps", "edges")

Columns = dict[str, type]

_PROVENANCE: Columns = {"judge": str, "analysis": str, "tau_pos": float, "tau_neg": float}
_BEFORE_MEASURES: Columns = {
    "id": str,
    "source_id": str,
    "problem_id": str,
    "model": str,
    "condition": str,
    "status": str,
    "reason": str,
    "correct": bool,
    "counted_correct": bool,
    "verdict": str,
    "truncated": bool,
    "looping": bool,
    "tokens": int,
    "units": int,
    "steps": int,
    "edges": int,
}
_AFTER_MEASURES: Columns = {
    "samples": int,
    "max_error": float,
    "converged": bool,
    "windowed": bool,
    **_PROVENANCE,
    "metadata": str,
}
_STEPS: Columns = {
    "id": str,
    "step": int,
    "title": str,
    "first_unit": int,
    "last_unit": int,
    "dead_end": bool,
    "contradicted": bool,
    **_PROVENANCE,
}
_EDGES: Columns = {
    "id": str,
    "source": int,
    "target": int,
    "relation": str,
    "weight": float,
    **_PROVENANCE,
    "sign_probability": float,
}

RESERVED_NAMES = {
    *_BEFORE_MEASURES,
    *_AFTER_MEASURES,
    # Keys of the JSONL export and of the statistics, which hold measures by name too.
    *("dead_end_steps", "contradicted_steps", "accuracy"),
}
"""A measure with one of these names would overwrite another value."""


def columns_of(table: str, measures: Sequence[Measure]) -> Columns:
    """The names and types of a table's columns, in order."""
    if table not in TABLES:
        raise RgLocalError(f"The table must be traces, steps or edges, not {table!r}.")
    if table != "traces":
        return _STEPS if table == "steps" else _EDGES
    measured = {one.name: int if one.shown_as == "count" else float for one in measures}
    return _BEFORE_MEASURES | measured | _AFTER_MEASURES


def rows_of(result: Result, table: str) -> Iterator[dict[str, Any]]:
    """One result's rows of a table. A row may hold more than the table's columns, or lack some."""
    record: dict[str, Any] = result.to_dict()
    if table == "traces":
        yield record | {
            "steps": None,
            "edges": len(record["edges"]) if result.graph else None,
            "verdict": result.grade and result.grade.verdict,
            "metadata": json.dumps(result.metadata, ensure_ascii=False),
            **result.measures,
        }
    elif table == "edges":
        yield from (record | edge for edge in record["edges"])
    elif result.graph:
        flow = result.graph.extra_metrics
        for index, step in enumerate(result.graph.steps):
            yield record | {
                **step.model_dump(),
                "step": index,
                "text": step.text,
                "dead_end": None if flow.dead_end_steps is None else index in flow.dead_end_steps,
                "contradicted": index in flow.contradicted_steps,
            }


def data_frame(
    results: Iterable[Result], table: str, measures: Sequence[Measure]
) -> "pandas.DataFrame":
    """A table as a DataFrame. Steps also get their text, and each metadata field gets a column."""
    import pandas

    columns = {k: kind for k, kind in columns_of(table, measures).items() if k != "metadata"}
    if table == "steps":
        columns["text"] = str
    values: dict[str, list[Any]] = {name: [] for name in columns}
    metadata = []
    for result in results:
        metadata.append(result.metadata)
        for row in rows_of(result, table):
            for name, column in values.items():
                column.append(row.get(name))
    series = {
        name: pandas.Series(column, dtype=_dtype(columns[name], column))
        for name, column in values.items()
    }
    if table == "traces":
        for field in dict.fromkeys(field for fields in metadata for field in fields):
            name = field
            while name in series:
                name = f"metadata.{name}"
            series[name] = pandas.Series([fields.get(field) for fields in metadata])
    return pandas.DataFrame(series)


def _dtype(kind: type, values: list[Any]) -> str | None:
    """NumPy's types where they can hold the values, since more libraries accept those."""
    if kind is bool:
        return "boolean" if None in values else "bool"
    if kind is int and None not in values:
        return "int64"
    return None if kind is str else "float64"
