"""Writes results in any export format, to a stream or to a file for each graph."""

import io
import json
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from rg_local.exports import networks
from rg_local.results.graph import Graph
from rg_local.results.result import Result
from rg_local.results.tables import Columns, texts_of
from rg_local.util.files import replacing
from rg_local.util.records import digest
from rg_local.util.safe_csv import write_csv

RUN_FORMATS = ("jsonl", "csv", "parquet")
GRAPH_FORMATS = ("graphml", "dot", "svg", "png", "pdf")
ROWS_A_BATCH = 10_000


def json_line(result: Result, details: bool, with_text: bool) -> bytes:
    """One trace's line of the jsonl export."""
    record = result.to_dict(details=details) | (texts_of(result) if with_text else {})
    return f"{json.dumps(record)}\n".encode()


def write_table(
    rows: Iterable[dict[str, Any]], columns: Columns, file: BinaryIO, kind: str
) -> None:
    """Write rows as csv or parquet."""
    if kind == "parquet":
        _write_parquet(rows, columns, file)
        return
    text = io.TextIOWrapper(file, "utf-8", newline="")
    try:
        write_csv(text, list(columns), rows)
    finally:
        text.detach()


def _write_parquet(rows: Iterable[dict[str, Any]], columns: Columns, file: BinaryIO) -> None:
    import pyarrow
    import pyarrow.parquet

    kinds = {str: "string", bool: "bool", int: "int64", float: "float64"}
    schema = pyarrow.schema([(name, kinds[kind]) for name, kind in columns.items()])
    kept = ({name: row.get(name) for name in columns} for row in rows)
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        while batch := list(islice(kept, ROWS_A_BATCH)):
            writer.write_table(pyarrow.Table.from_pylist(batch, schema))


def graph_as(result: Result, graph: Graph, kind: str) -> bytes:
    """The content of one graph's file, in one of `GRAPH_FORMATS`."""
    if kind in ("graphml", "dot"):
        return (networks.as_graphml if kind == "graphml" else networks.as_dot)(result, graph)
    return graph.draw(kind)


def write_graphs(results: Iterable[Result], folder: Path, kind: str) -> int:
    """Write a file for each result that has a graph, and return how many."""
    count = 0
    for result in results:
        if result.graph:
            with replacing(folder / f"{file_name(result.id)}.{kind}") as file:
                file.write(graph_as(result, result.graph, kind))
            count += 1
    return count


def file_name(trace_id: str) -> str:
    """A safe file name for an id such as "../a". No two ids share one, even ignoring case."""
    name = re.sub(r"[^a-z0-9_-]+", "_", trace_id.lower())[:100].strip("_-")
    return name if name and name == trace_id else f"{name or 'trace'}.{digest(trace_id)[:10]}"
