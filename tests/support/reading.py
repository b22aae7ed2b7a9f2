from rg_local.config.settings import ReadSettings
from rg_local.traces.convert import row_traces
from rg_local.traces.read import read_traces
from rg_local.traces.read_log import ReadLog
from rg_local.traces.rows import BrokenRow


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
    traces = row_traces(row, "file", ReadSettings(**settings), read_log)
    return list(map(bare, traces)), "\n".join(read_log.warnings())


def trace_of(row, **settings):
    [trace], _ = convert(row, **settings)
    return trace
