"""The table of stages that compute a result from a trace's steps.

The store, resuming, `status` and `Run` all go through this table. A new entry gets a folder of its
own, keyed by the steps and by its own settings, so adding or changing it redoes no graph.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import JsonValue

from rg_local.edges.record import EdgeEstimate
from rg_local.judges.base import Judge
from rg_local.steps.record import Clustering
from rg_local.traces.record import Trace
from rg_local.util.progress import Progress
from rg_local.util.records import Keyed

R = TypeVar("R", bound=Keyed)


@dataclass(frozen=True)
class Stage(Generic[R]):
    """One kind of result that is made, stored and resumed for each trace that has steps."""

    name: str
    """Its folder in the run, and its row in `status`."""
    record: type[R]
    """What it stores. A record's key must be the clustering's `edges_key`, a hash of the steps."""
    settings: Callable[[Judge], dict[str, JsonValue]]
    """All that decides its results, beside the steps."""
    compute: Callable[[Judge, Trace, Clustering, Progress], Awaitable[R]]
    """Raises TraceError to fail one trace, which the next call then retries."""


EDGES = Stage(
    name="edges",
    record=EdgeEstimate,
    settings=lambda judge: judge.stage_settings().edges,
    compute=lambda judge, trace, clustering, progress: judge.edges(trace, clustering, progress),
)

STAGES: list[Stage[Any]] = [EDGES]
"""In the order in which they run."""
