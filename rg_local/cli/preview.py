"""`rg-local preview`"""

import argparse
import json
import logging
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from rg_local.cli.flags import add_settings, read_settings
from rg_local.config.offline import disable_telemetry
from rg_local.config.settings import ReadSettings
from rg_local.pipeline.ingest import SHOWN_BROKEN_ROWS, fields_message
from rg_local.readers.naming import distinguishing_prefix
from rg_local.readers.read import Reading, infer_cutoffs
from rg_local.readers.read_log import ReadLog
from rg_local.readers.rows import BrokenRow
from rg_local.readers.sources import check_input, source_name
from rg_local.traces.record import Trace, UniqueNames
from rg_local.util.errors import RgLocalError, one_line

log = logging.getLogger(__name__)

HELP = "Show how each file of the inputs is read. It loads no model."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `rg-local preview`."""
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="Files, folders, hf:DATASET, or -."
    )
    parser.add_argument("--json", action="store_true", help="Print every trace, one a line.")
    add_settings(parser, ReadSettings.model_fields)


def run(arguments: argparse.Namespace) -> int:
    """Print an overview of how each file is read, or every trace. Returns 1 if a row is broken."""
    disable_telemetry()
    settings, preview = read_settings(arguments), _Preview(arguments.json)
    sources = [source_name(given, settings) for given in arguments.inputs]
    for given in arguments.inputs:
        check_input(given)
    readings = [
        Reading(
            given, settings, distinguishing_prefix(source, filter(None, sources)) if source else ""
        )
        for given, source in zip(arguments.inputs, sources, strict=True)
    ]
    infer_cutoffs(readings)
    for given, reading in zip(arguments.inputs, readings, strict=True):
        has_several = len(readings) > 1 or len(reading.logs) > 1
        for read_log, items in groupby(reading, key=lambda pair: pair[0]):
            preview.add_file(read_log, (item for _, item in items), has_several)
        merged = ReadLog()
        merged.merge(reading.logs)
        for warning in merged.warnings():
            log.warning("%s", one_line(warning, 1000))
        if not reading.traces:
            raise RgLocalError(f"{given} holds no trace that can be read.")
    if preview.broken_rows > SHOWN_BROKEN_ROWS:
        log.warning("%d rows in all could not be read.", preview.broken_rows)
    return 1 if preview.broken_rows else 0


class _Preview:
    """Prints one file after another, and counts over all of them."""

    def __init__(self, as_json: bool) -> None:
        self.traces = self.broken_rows = 0
        self._as_json = as_json
        self._names = UniqueNames()

    def add_file(self, read_log: ReadLog, items: Iterator[Trace | BrokenRow], named: bool) -> None:
        counts: Counter[str] = Counter()
        sizes: Counter[int] = Counter()
        first = None
        for item in items:
            if isinstance(item, BrokenRow):
                counts["broken rows"] += 1
                self.broken_rows += 1
                if self.broken_rows <= SHOWN_BROKEN_ROWS:
                    log.warning("%s", item)
                continue
            first, name = first or item, self._names.claim(item.name)
            sizes[len(item.unit_spans)] += 1
            counts["truncated"] += item.truncated
            counts["with empty reasoning"] += not item.unit_spans
            counts["with a repeated id"] += name != item.name
            counts["without a question"] += not item.question
            counts["with a gold answer"] += item.gold is not None
            counts["marked right or wrong"] += item.correct is not None
            if self._as_json:
                print(json.dumps(_record(item, name)))
        if first and self._as_json:
            log.info("%s", fields_message(read_log.label, read_log.field_lines()))
        elif first:
            heading = f"{'File':<13}{read_log.label}\n" if named else ""
            overview = _overview(read_log, counts, sizes, first)
            print(("\n" if self.traces else "") + heading + overview, flush=True)
        self.traces += sizes.total()


def _record(trace: Trace, name: str) -> dict[str, object]:
    shown = (
        "question",
        "reasoning",
        "answer",
        "gold",
        "truncated",
        "correct",
        "split_by",
        "model",
        "condition",
    )
    return {"id": name, "units": len(trace.unit_spans)} | {k: getattr(trace, k) for k in shown}


def _overview(read_log: ReadLog, counts: Counter[str], sizes: Counter[int], first: Trace) -> str:
    traces = sizes.total()
    mean = sum(size * count for size, count in sizes.items()) / traces
    sections = {
        "Format": [f"{', '.join(sorted(read_log.formats))}: {', '.join(sorted(read_log.layouts))}"],
        "Fields": read_log.field_lines(),
        "Reasoning": [f"{how}: {count}" for how, count in read_log.markers.most_common()],
        "Traces": [str(traces), *(f"{count} {what}" for what, count in counts.items() if count)],
        "Units": [f"{min(sizes)} to {max(sizes)} a trace, {mean:.1f} on average"],
        "First trace": [
            f"{name}: {one_line(value, 70)}"
            for name in (
                "id",
                "model",
                "condition",
                "question",
                "reasoning",
                "answer",
                "gold",
                "correct",
            )
            if (value := getattr(first, name)) not in (None, "")
        ],
    }
    return "\n".join(
        f"{'' if index else label:<13}{one_line(line)}"
        for label, lines in sections.items()
        for index, line in enumerate(lines)
    )
