"""Writes results in any export format, to a stream or to a file for each graph."""

import io
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from rg_local.exports import networks
from rg_local.graphs.graph import Graph
from rg_local.results import tables
from rg_local.results.result import Result
from rg_local.util.files import replacing
from rg_local.util.records import digest
from rg_local.util.safe_csv import write_csv

RUN_FORMATS = ("jsonl", "csv", "parquet")
GRAPH_FORMATS = ("graphml", "dot", "svg", "png", "pdf")


def write_run(
    results: Iterable[Result], file: BinaryIO, kind: str, table: str, details: bool
) -> None:
    if kind == "parquet":
        tables.write_parquet(file, table, tables.rows_of(results, table))
    elif kind == "jsonl":
        file.writelines(f"{json.dumps(r.to_dict(details=details))}\n".encode() for r in results)
    else:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        try:
            write_csv(text, list(tables.COLUMNS[table]), tables.rows_of(results, table))
        finally:
            text.detach()


def graph_as(result: Result, graph: Graph, kind: str) -> bytes:
    if kind in ("graphml", "dot"):
        return (networks.as_graphml if kind == "graphml" else networks.as_dot)(result, graph)
    from rg_local.graphs.picture import draw

    return draw(graph, kind)


def write_graphs(results: Iterable[Result], folder: Path, kind: str) -> int:
    """Returns how many files it wrote."""
    count = 0
    for result in results:
        if result.graph:
            with replacing(folder / f"{file_name(result.id)}.{kind}") as file:
                file.write(graph_as(result, result.graph, kind))
            count += 1
    return count


def file_name(trace_id: str) -> str:
    """An id can be anything, such as "../a". No two get one name, even where case is ignored."""
    name = re.sub(r"[^a-z0-9_-]+", "_", trace_id.lower())[:100].strip("_-")
    return name if name and name == trace_id else f"{name or 'trace'}.{digest(trace_id)[:10]}"
