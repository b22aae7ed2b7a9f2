"""Results as flat tables, with a row for each trace, each step or each edge."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, BinaryIO

from rg_local.results.result import Result

ROWS_A_BATCH = 10_000

_SOURCE = {"judge": str, "analysis": str, "tau_pos": float, "tau_neg": float}
COLUMNS: dict[str, dict[str, type]] = {
    "traces": {
        **dict.fromkeys(("id", "source_id", "problem_id", "model", "condition", "status"), str),
        **{"reason": str, "correct": bool, "counted_correct": bool, "verdict": str},
        **{"truncated": bool, "looping": bool},
        **{"tokens": int, "units": int, "steps": int, "edges": int},
        **{"exploration_density": float, "branching_ratio": float, "convergence_ratio": float},
        **{"linearity": float, "depth": int, "dead_end_share": float, "contradicted_share": float},
        **{"samples": int, "max_error": float, "converged": bool, "windowed": bool},
        **_SOURCE,
        "metadata": str,
    },
    "steps": {
        **{"id": str, "step": int, "title": str, "first_unit": int, "last_unit": int},
        **{"dead_end": bool, "contradicted": bool},
        **_SOURCE,
    },
    "edges": {"id": str, "source": int, "target": int, "relation": str, "weight": float, **_SOURCE},
}


def rows_of(results: Iterable[Result], table: str) -> Iterator[dict[str, Any]]:
    """A row may hold more than its table's columns, or lack some."""
    for result in results:
        record: dict[str, Any] = result.to_dict()
        extra = record["extra_metrics"] or {}
        if table == "traces":
            yield (
                record
                | (record["metrics"] or {"steps": None})
                | extra
                | {
                    "edges": len(record["edges"]) if result.graph else None,
                    "verdict": result.grade and result.grade.verdict,
                    "metadata": json.dumps(result.metadata, ensure_ascii=False),
                }
            )
        elif table == "edges":
            yield from (record | edge for edge in record["edges"])
        else:
            for index, step in enumerate(record["steps"]):
                marks = {k: index in extra[f"{k}_steps"] for k in ("dead_end", "contradicted")}
                yield record | step | marks | {"step": index}


def write_parquet(file: BinaryIO, table: str, rows: Iterator[dict[str, Any]]) -> None:
    import pyarrow
    import pyarrow.parquet

    kinds = {str: "string", bool: "bool", int: "int64", float: "float64"}
    schema = pyarrow.schema([(name, kinds[kind]) for name, kind in COLUMNS[table].items()])
    kept = ({name: row.get(name) for name in schema.names} for row in rows)
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        while batch := list(islice(kept, ROWS_A_BATCH)):
            writer.write_table(pyarrow.Table.from_pylist(batch, schema))
