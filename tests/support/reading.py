from rg_local.settings import ReadSettings
from rg_local.traces.convert import row_traces
from rg_local.traces.read import read_traces
from rg_local.traces.report import Report
from rg_local.traces.rows import BrokenRow


def read(path, **settings):
    """The traces, the broken rows' messages, and the warnings as one text."""
    report = Report()
    items = list(read_traces(str(path), ReadSettings(**settings), report))
    broken = [str(item) for item in items if isinstance(item, BrokenRow)]
    traces = [item for item in items if not isinstance(item, BrokenRow)]
    return traces, broken, "\n".join(report.warnings())


def convert(row, **settings):
    report = Report()
    return row_traces(row, "file", ReadSettings(**settings), report), "\n".join(report.warnings())


def trace_of(row, **settings):
    [trace], _ = convert(row, **settings)
    return trace
