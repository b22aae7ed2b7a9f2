"""Turns long chains of thought into graphs of steps, and measures them.

The names in `__all__` are the public interface. The modules below are internal.
"""

from rg_local.analysis.analyze import analyze
from rg_local.calibration.calibrate import calibrate
from rg_local.calibration.compare import compare
from rg_local.graphs.graph import Graph
from rg_local.reports.report import report
from rg_local.results.result import Result
from rg_local.runs.run import Run, open_run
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
    "open_run",
    "report",
    "stats",
    "study",
]
