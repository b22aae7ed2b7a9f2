"""`rg-local preview`"""

import argparse
import json
import logging
from collections import Counter
from typing import get_args

from rg_local.analysis.ingest import SHOWN_BROKEN_ROWS
from rg_local.cli.flags import add_settings, read_settings
from rg_local.config.offline import disable_telemetry
from rg_local.config.settings import FieldName, ReadSettings
from rg_local.traces.read import read_traces
from rg_local.traces.read_log import ReadLog
from rg_local.traces.record import Trace, UniqueNames
from rg_local.traces.rows import BrokenRow
from rg_local.util.errors import RgLocalError, one_line

log = logging.getLogger(__name__)

HELP = "Show how an input is read. It loads no model."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `rg-local preview`."""
    parser.add_argument("input", metavar="INPUT", help="A file, a folder, hf:DATASET, or -.")
    parser.add_argument("--json", action="store_true", help="Print every trace, one a line.")
    add_settings(parser, ReadSettings.model_fields)


def run(arguments: argparse.Namespace) -> int:
    """Print an overview of how an input is read, or every trace. Returns 1 if a row is broken."""
    disable_telemetry()
    read_log, names, first = ReadLog(), UniqueNames(), None
    counts: Counter[str] = Counter()
    sizes: Counter[int] = Counter()
    for item in read_traces(arguments.input, read_settings(arguments), read_log):
        if isinstance(item, BrokenRow):
            counts["broken rows"] += 1
            if counts["broken rows"] <= SHOWN_BROKEN_ROWS:
                log.warning("%s", item)
            continue
        first, name = first or item, names.claim(item)
        sizes[len(item.unit_spans)] += 1
        counts["truncated"] += item.truncated
        counts["with empty reasoning"] += not item.unit_spans
        counts["with a repeated id"] += name != item.name
        counts["without a question"] += not item.question
        counts["with a gold answer"] += item.gold is not None
        counts["marked right or wrong"] += item.correct is not None
        if arguments.json:
            print(json.dumps(_record(item, name)))

    if first and not arguments.json:
        print(_overview(read_log, counts, sizes, first))
    for warning in read_log.warnings():
        log.warning("%s", one_line(warning, 1000))
    if counts["broken rows"] > SHOWN_BROKEN_ROWS:
        log.warning("%d rows in all could not be read.", counts["broken rows"])
    if first is None:
        raise RgLocalError(f"{arguments.input} holds no trace that can be read.")
    return 1 if counts["broken rows"] else 0


def _record(trace: Trace, name: str) -> dict[str, object]:
    shown = ("question", "reasoning", "answer", "gold", "truncated", "correct", "split_by")
    return {"id": name, "units": len(trace.unit_spans)} | {k: getattr(trace, k) for k in shown}


def _overview(read_log: ReadLog, counts: Counter[str], sizes: Counter[int], first: Trace) -> str:
    traces = sizes.total()
    mean = sum(size * count for size, count in sizes.items()) / traces
    roles = [role for role in get_args(FieldName) if role in read_log.fields]
    sections = {
        "Format": [f"{', '.join(sorted(read_log.formats))}: {', '.join(sorted(read_log.layouts))}"],
        "Fields": [f"{role} <- {', '.join(sorted(read_log.fields[role]))}" for role in roles],
        "Reasoning": [f"{how}: {count}" for how, count in read_log.markers.most_common()],
        "Traces": [str(traces), *(f"{count} {what}" for what, count in counts.items() if count)],
        "Units": [f"{min(sizes)} to {max(sizes)} a trace, {mean:.1f} on average"],
        "First trace": [
            f"{name}: {one_line(value, 70)}"
            for name in ("id", "model", "question", "reasoning", "answer", "gold", "correct")
            if (value := getattr(first, name)) not in (None, "")
        ],
    }
    return "\n".join(
        f"{'' if index else label:<13}{one_line(line)}"
        for label, lines in sections.items()
        for index, line in enumerate(lines)
    )
