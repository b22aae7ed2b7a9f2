"""Works out which inputs an analysis holds, from the calls that gave them."""

from rg_local.runs.records import TraceList
from rg_local.runs.store import Store
from rg_local.runs.study_state import without_replaced_grids


def inputs_of(store: Store, analysis: str, name: str | None) -> dict[str, TraceList]:
    """The inputs given to an analysis, or to it under one name, each as it was last read."""
    launches = [
        launch
        for launch in store.launches()
        if launch.analysis == analysis and name in (None, launch.name)
    ]
    latest: dict[str, str | None] = {}
    for launch in without_replaced_grids(launches):
        latest |= launch.inputs
    return {source: store.trace_list(saved) for source, saved in latest.items() if saved}
