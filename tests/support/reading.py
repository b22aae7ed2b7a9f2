from rg_local.config.settings import ReadSettings
from rg_local.readers.in_memory import InMemory
from rg_local.readers.read import read_traces
from rg_local.readers.read_log import ReadLog
from rg_local.readers.rows import BrokenRow, InputRow
from rg_local.util.errors import TraceError


def bare(trace):
    """A trace's original is its row as it was saved, which differs from form to form."""
    return trace.model_copy(update={"original": None})


def read(path, **settings):
    """The traces, the broken rows' messages, and the warnings as one text."""
    read_log = ReadLog()
    items = list(read_traces(str(path), ReadSettings(**settings), read_log))
    broken = [str(item) for item in items if isinstance(item, BrokenRow)]
    traces = [bare(item) for item in items if not isinstance(item, BrokenRow)]
    return traces, broken, "\n".join(read_log.warnings())


def convert(row, **settings):
    read_log = ReadLog()
    settings.setdefault("model", "file")
    given = InMemory("row", iter([InputRow("row 1", row)]))
    traces = list(read_traces(given, ReadSettings(**settings), read_log))
    if traces and isinstance(traces[0], BrokenRow):
        raise TraceError(traces[0].problem)
    return list(map(bare, traces)), "\n".join(read_log.warnings())


def trace_of(row, **settings):
    [trace], _ = convert(row, **settings)
    return trace
