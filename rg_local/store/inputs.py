"""Works out which inputs an analysis holds, from the calls that gave them."""

from collections.abc import Container, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from rg_local.readers.sources import PIPE
from rg_local.store.records import TraceList
from rg_local.store.store import Store
from rg_local.store.study_state import without_replaced_grids
from rg_local.util.errors import RgLocalError


def inputs_of(
    store: Store, analysis: str, name: str | None, will_read: Container[str | None] = ()
) -> dict[str, TraceList]:
    """The inputs given to an analysis, or to it under one name, each as it was last read.

    A damaged record is no error if its source is in `will_read`, since reading rebuilds it.
    """
    launches = [
        launch
        for launch in store.launches()
        if launch.analysis == analysis and name in (None, launch.name)
    ]
    latest: dict[str, str | None] = {}
    for launch in without_replaced_grids(launches):
        latest |= launch.inputs
    inputs: dict[str, TraceList] = {}
    for source, saved in latest.items():
        try:
            inputs |= {source: store.trace_list(saved)} if saved else {}
        except RgLocalError:
            if source not in will_read and not (None in will_read and source.startswith(PIPE)):
                raise
    return inputs


def input_files(store: Store) -> Iterator[Path]:
    """Yield each file that any call has read into the run."""
    launches = store.launches()
    yield from (Path(str(file)) for launch in launches if (file := launch.settings.get("problems")))
    for source, saved in {pair for launch in launches for pair in launch.inputs.items()}:
        if (path := Path(source.partition("|")[0])).is_dir() and saved:
            files = store.trace_list(saved).files
            yield from (path / file for file in files) if files else path.rglob("*")
        elif path.is_absolute():
            yield path


def counted_keys(inputs: Sequence[TraceList]) -> list[str]:
    """The key of each attempt, in order. Equal rows of different files repeat a key."""
    return [key for key, _ in counted_attempts(inputs)]


def counted_attempts(inputs: Sequence[TraceList]) -> Iterator[tuple[str, str | None]]:
    """Yield each attempt's key, with its entry in `TraceList.originals` if there is one."""
    counted = {key for listed in inputs if listed.distinct for key in listed.traces}
    for listed in inputs:
        for key, original in zip_longest(listed.traces, listed.originals):
            if listed.distinct or key not in counted:
                yield key, original
        counted.update(listed.traces)
