"""Results as flat tables, with a row for each trace, each step or each edge."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from rg_local.results.fields import TraceFields
from rg_local.results.measures import Measure
from rg_local.results.result import Result
from rg_local.util.errors import RgLocalError

if TYPE_CHECKING:
    import pandas

LARGEST_EXACT = 2**53
"""Floats, and so the numbers of JavaScript, cannot hold every integer above this."""

TABLES = ("traces", "steps", "edges")

Columns = dict[str, type]

_PROVENANCE: Columns = {"judge": str, "analysis": str, "tau_pos": float, "tau_neg": float}
_OF_TRACE: Columns = {
    field.name: next((kind for kind in (bool, int) if field.type in (kind, kind | None)), str)
    for field in fields(TraceFields)
}
# Programs may read columns by position, so these three stay after the graph's columns.
_LATE: Columns = {
    name: _OF_TRACE.pop(name) for name in ("metadata", "tokenizer", "extracted_answer")
}
_SIZES: Columns = {"units": int, "steps": int, "edges": int}
_SAMPLING: Columns = {"samples": int, "max_error": float, "converged": bool, "windowed": bool}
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

_TEXTS: dict[str, Columns] = {
    "traces": {"question": str, "reasoning": str, "answer": str, "gold": str},
    "steps": {"text": str},
    "edges": {},
}

RESERVED_NAMES = {
    *(_OF_TRACE | _SIZES | _SAMPLING | _PROVENANCE | _LATE),
    # Keys of the JSONL export and of the statistics, which hold measures by name too.
    *("dead_end_steps", "contradicted_steps", "accuracy", "score"),
}
"""A measure with one of these names would overwrite another value."""


def columns_of(table: str, measures: Sequence[Measure], questions: Iterable[str] = ()) -> Columns:
    """The names and types of a table's columns."""
    if table not in TABLES:
        raise RgLocalError(f"The table must be traces, steps or edges, not {table!r}.")
    if table == "edges":
        return _EDGES
    if table == "steps":
        return (
            _STEPS | {"kind": str} | {f"question.{name}": str for name in questions} | {"role": str}
        )
    kinds: Columns = {
        measure.name: int if measure.shown_as == "count" else float for measure in measures
    }
    of_graph = {
        measure.name: kinds[measure.name] for measure in measures if measure.topic == "structure"
    }
    return _OF_TRACE | _SIZES | of_graph | _SAMPLING | _PROVENANCE | _LATE | kinds


def text_columns(table: str) -> Columns:
    """The further columns of an export that includes the text."""
    return _TEXTS[table]


def texts_of(result: Result) -> dict[str, str | None]:
    """A trace's cells in those columns."""
    return {name: getattr(result, name) for name in _TEXTS["traces"]}


def parts_of(result: Result, table: str) -> Iterator[dict[str, Any]]:
    """One result's rows of the steps or the edges. A row may hold more than the columns."""
    if (graph := result.graph) is None:
        return
    shared = {"id": result.id, "judge": result.judge, "analysis": result.analysis}
    source = shared | {"tau_pos": graph.tau_pos, "tau_neg": graph.tau_neg}
    if table == "edges":
        yield from (source | edge for edge in graph.edge_dicts())
        return
    flow = graph.extra_metrics
    answers = {name: replies.as_dicts() for name, replies in result.own_answers.items()}
    for index, step in enumerate(graph.steps):
        yield source | {
            **step.model_dump(),
            "step": index,
            "text": step.text,
            "dead_end": _is_among(index, flow.dead_end_steps),
            "contradicted": _is_among(index, flow.contradicted_steps),
            **{
                f"question.{name}": rows[index]["answer"]
                for name, rows in answers.items()
                if len(rows) == len(graph.steps)
            },
        }


def _is_among(step: int, steps: list[int] | None) -> bool | None:
    return None if steps is None else step in steps


def data_frame(rows: Iterable[dict[str, Any]], columns: Columns) -> "pandas.DataFrame":
    """A table as a DataFrame, in which each field of a `metadata` dict gets a column."""
    import pandas

    values: dict[str, list[Any]] = {name: [] for name in columns}
    for row in rows:
        for name, column in values.items():
            column.append(row.get(name))
    metadata = values.pop("metadata", [])
    series = {
        name: pandas.Series(column, dtype=_dtype(columns[name], column))
        for name, column in values.items()
    }
    for field in dict.fromkeys(field for row in metadata for field in row):
        name = field
        while name in series:
            name = f"metadata.{name}"
        cells = [row.get(field) for row in metadata]
        # Beside a missing value, pandas would round a long integer to a float.
        is_long = any(isinstance(cell, int) and abs(cell) > LARGEST_EXACT for cell in cells)
        series[name] = pandas.Series(cells, dtype=object if is_long else None)
    return pandas.DataFrame(series)


def _dtype(kind: type, values: list[Any]) -> str | None:
    """NumPy's types where they can hold the values, since more libraries accept those."""
    if kind is bool:
        return "boolean" if None in values else "bool"
    if kind is int and None not in values:
        return "int64"
    return None if kind is str else "float64"
