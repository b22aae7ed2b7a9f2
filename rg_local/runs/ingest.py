"""Copies the inputs' traces into the run folder."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rg_local.errors import RgLocalError
from rg_local.records import digest
from rg_local.runs.store import Listing, Store
from rg_local.settings import Settings
from rg_local.traces.read import BrokenRow, read_traces
from rg_local.traces.record import Trace

log = logging.getLogger(__name__)

SHOWN_BROKEN_ROWS = 20


@dataclass
class Selection:
    """The part of the inputs that one call of `analyze` works on."""

    limit: int | None
    shard: tuple[int, int] | None
    listings: dict[str, str] = field(default_factory=dict)
    keys: list[str] = field(default_factory=list)
    traces_read: int = 0
    broken_rows: int = 0

    def takes(self, trace: Trace) -> bool:
        """The limit counts over all shards, so that they split the same first traces."""
        if self.limit is not None and self.traces_read > self.limit:
            return False
        return self.shard is None or int(trace.text_key, 16) % self.shard[1] == self.shard[0]


def ingest(paths: Sequence[Path], store: Store, settings: Settings, selection: Selection) -> None:
    before = store.listings()
    seen: set[str] = set()
    for path in paths:
        source = str(path.resolve())
        if source in selection.listings:
            continue
        listing = Listing(traces=[], broken_rows=[])
        store.traces.add(_new_traces(path, store, settings, selection, listing))
        if not listing.traces:
            raise RgLocalError(f"{path} holds no trace that can be read.")
        selection.listings[source] = store.save_listing(listing)

        if repeated := len(seen.intersection(listing.traces)):
            log.warning(
                "%d traces of %s are in an earlier input too, and count once.", repeated, path
            )
        if source in before and (gone := len(set(before[source].traces) - set(listing.traces))):
            log.warning(
                "%d traces of %s have changed or gone since it was last read. "
                "The run now follows the file as it is.",
                gone,
                path,
            )
        seen.update(listing.traces)


def _new_traces(
    path: Path, store: Store, settings: Settings, selection: Selection, listing: Listing
) -> Iterator[Trace]:
    """Yields the selected traces that the run lacks, and fills in the listing on the way."""
    repeats: Counter[str] = Counter()
    for trace in read_traces(path, settings):
        if isinstance(trace, BrokenRow):
            selection.broken_rows += 1
            listing.broken_rows.append(trace.message)
            if selection.broken_rows <= SHOWN_BROKEN_ROWS:
                log.warning("%s", trace.message)
            continue
        # Without the defaults, so that adding an optional field leaves every key as it is.
        content = digest(trace.model_dump(mode="json", exclude_defaults=True))
        key = digest([content, repeats[content]])
        repeats[content] += 1
        listing.traces.append(key)
        selection.traces_read += 1
        if selection.takes(trace):
            selection.keys.append(key)
            if key not in store.traces:
                yield trace.model_copy(update={"key": key})
