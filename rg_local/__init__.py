"""Turns long chains of thought into graphs of steps, and measures them.

Start with `graph` for a string, or `analyze` for a file or a table. The names in `__all__` are the
public interface, and the modules below are internal.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rg_local.calibration.calibrate import calibrate
    from rg_local.calibration.compare import compare
    from rg_local.exports.export import export
    from rg_local.judges.loaded import load_judge
    from rg_local.pipeline.analyze import analyze
    from rg_local.pipeline.graph import graph
    from rg_local.pipeline.measure import measure
    from rg_local.pipeline.probe import probe
    from rg_local.pipeline.select import select
    from rg_local.reports.report import report
    from rg_local.results.graph import Graph
    from rg_local.results.result import Result
    from rg_local.results.run import Run, open_run
    from rg_local.statistics.stats import stats
    from rg_local.studies.study import study
    from rg_local.util.errors import RgLocalError

__all__ = [
    "Graph",
    "Result",
    "RgLocalError",
    "Run",
    "analyze",
    "calibrate",
    "compare",
    "export",
    "graph",
    "load_judge",
    "measure",
    "open_run",
    "probe",
    "report",
    "select",
    "stats",
    "study",
]

# Each name is imported on first use. vLLM imports this package in all of its processes, for a
# small plugin, and must not pay for the rest or fail with it.
_MODULES = {
    "Graph": "results.graph",
    "Result": "results.result",
    "RgLocalError": "util.errors",
    "Run": "results.run",
    "analyze": "pipeline.analyze",
    "calibrate": "calibration.calibrate",
    "compare": "calibration.compare",
    "export": "exports.export",
    "graph": "pipeline.graph",
    "load_judge": "judges.loaded",
    "measure": "pipeline.measure",
    "open_run": "results.run",
    "probe": "pipeline.probe",
    "report": "reports.report",
    "select": "pipeline.select",
    "stats": "statistics.stats",
    "study": "studies.study",
}

if not TYPE_CHECKING:  # A type checker would otherwise accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
