"""`export`: chooses the results, the format and the place, and writes them."""

import codecs
import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from rg_local.exports import files
from rg_local.exports.files import GRAPH_FORMATS, RUN_FORMATS
from rg_local.results.measures import MeasureFunction
from rg_local.results.result import Result, without_text
from rg_local.results.row import Row
from rg_local.results.run import Run, as_run
from rg_local.results.tables import parts_of, text_columns, texts_of
from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.files import STDOUT, StrPath, replacing

log = logging.getLogger(__name__)

T = TypeVar("T")


def export(
    run: Run | StrPath,
    out: StrPath | None = None,
    *,
    format: str | None = None,
    table: str | None = None,
    ids: Iterable[str] | None = None,
    text: bool = True,
    details: bool = False,
    measures: Mapping[str, MeasureFunction] | None = None,
    with_text: bool = False,
) -> Path:
    """Write a run's results as jsonl, csv or parquet, or its graphs as networks or pictures.

    The format defaults to the ending of `out`, or else jsonl. The formats graphml, dot, svg, png
    and pdf give a file for each graph, in the folder `out`. Without `out`, files go into the run's
    `export` folder. Returns the file or the folder that was written.

    `table` picks the rows of csv and parquet: "traces", "steps" or "edges". `ids` takes only those
    traces. `text=False` leaves out questions, answers, titles and metadata. `details` adds each
    graph's evidence to jsonl. `measures` adds your own, as for `Run.to_pandas`. `with_text` adds
    the question, the reasoning, the answer and the gold, or to the steps their text.
    """
    path = None if out is None else Path(out).expanduser()
    kind = chosen_format(path, format)
    if details and kind != "jsonl":
        raise RgLocalError("--details is for --format jsonl.")
    if table and kind not in ("csv", "parquet"):
        raise RgLocalError("--table is for --format csv or parquet.")
    run, rows = as_run(run, measures), table or "traces"
    columns = run.columns(rows)
    if with_text and not (text and kind in RUN_FORMATS and text_columns(rows)):
        raise RgLocalError("--with-text is for traces or steps in jsonl, csv or parquet.")
    columns = columns | (text_columns(rows) if with_text else {})
    if path is None:
        folder = run.default_output("export" if text else "export-no-text")
        path = folder / (f"{rows}.{kind}" if kind in RUN_FORMATS else kind)
    run.check_output(path)
    statuses: Counter[str] = Counter()
    positions = _positions(run, ids)

    def each(function: Callable[[Result], T], in_workers: bool = True) -> Iterator[T]:
        """Apply a function to the chosen results, and count their statuses."""
        job = partial(_apply, function, text)
        outcomes = run.map(job, positions) if in_workers else map(job, run.at_positions(positions))
        for status, awaits_grade, made in outcomes:
            statuses.update({status: 1, "ungraded": awaits_grade})
            yield made

    def table_rows() -> Iterator[dict[str, Any]]:
        if rows != "traces":
            yield from chain.from_iterable(each(lambda result: list(parts_of(result, rows))))
        elif with_text or ids is not None:
            for row, texts in each(lambda result: (Row.of(result), texts_of(result))):
                yield row.flat() | run.provenance(row) | texts
        else:
            for row in run.rows():
                statuses.update({row.status: 1, "ungraded": row.awaits_grade})
                yield row.flat(text) | run.provenance(row)

    def write_run(file: BinaryIO) -> None:
        if kind == "jsonl":
            file.writelines(each(partial(files.json_line, details=details, with_text=with_text)))
        else:
            files.write_table(table_rows(), columns, file, kind)

    if kind in GRAPH_FORMATS:
        _export_graphs(each(lambda result: result, in_workers=False), path, kind)
    elif str(path) == STDOUT:
        write_run(sys.stdout.buffer)
    else:
        with replacing(path) as file:
            if kind == "csv":
                file.write(codecs.BOM_UTF8)  # By which Excel knows the encoding.
            write_run(file)

    if statuses["failed"] or statuses["pending"]:
        log.warning(
            "%d traces failed and %d are pending. Run analyze again to finish them.",
            statuses["failed"],
            statuses["pending"],
        )
    if statuses["ungraded"]:
        log.warning(
            "%d answers are not graded yet. Run analyze again to finish them.", statuses["ungraded"]
        )
    for caution in run.cautions():
        log.warning("%s", caution)
    return path


def chosen_format(out: Path | None, wanted: str | None) -> str:
    """The format that was asked for, or else the one that the file's ending implies."""
    formats = RUN_FORMATS + GRAPH_FORMATS
    if wanted not in (None, *formats):
        raise RgLocalError(f"The format must be one of {', '.join(formats)}, not {wanted!r}.")
    is_folder = out is not None and out.is_dir()
    ending = out.suffix.lower()[1:] if out and not is_folder else None
    ending = ending if ending in formats else None
    kind = wanted or ending or "jsonl"
    if ending not in (None, kind):
        raise RgLocalError(f"--out ends in .{ending}, but the format is {kind}.")
    if out and out.suffix and not (wanted or ending or is_folder):
        log.warning("%s is written as plain jsonl, since %s is no format of ours.", out, out.suffix)
    if is_folder and kind in RUN_FORMATS:
        raise RgLocalError(f"{out} is a folder. For {kind}, give a file as --out.")
    return kind


def _positions(run: Run, ids: Iterable[str] | None) -> Sequence[int]:
    if ids is None:
        return range(len(run))
    is_list = isinstance(ids, Iterable) and not isinstance(ids, str)
    wanted = set(map(str, ids if is_list else [ids]))
    if unknown := [name for name in wanted if name not in run]:
        raise RgLocalError(f"No trace has the id {one_line(min(unknown))}. The export lists them.")
    return run.positions_of(wanted)


def _apply(function: Callable[[Result], T], text: bool, result: Result) -> tuple[str, bool, T]:
    return result.status, result.awaits_grade, function(result if text else without_text(result))


def _export_graphs(results: Iterator[Result], out: Path, kind: str) -> None:
    to_stdout = str(out) == STDOUT
    if not to_stdout and (out.suffix.lower() != f".{kind}" or out.is_dir()):
        if not (count := files.write_graphs(results, out, kind)):
            raise RgLocalError("None of these traces has a graph. The jsonl export says why.")
        log.info("Graphs written: %d", count)
        if others := len(list(out.glob(f"*.{kind}"))) - count:
            log.warning("%s also holds files from an earlier export: %d.", out, others)
        return
    graphs = ((result, result.graph) for result in results if result.graph)
    only = next(graphs, None)
    if only is None or next(graphs, None):
        raise RgLocalError(
            f"One {kind} file holds one graph. Pick a trace that has one with --id, "
            "or give a folder as --out."
        )
    if to_stdout:
        sys.stdout.buffer.write(files.graph_as(*only, kind))
    else:
        with replacing(out) as file:
            file.write(files.graph_as(*only, kind))
