"""Copies the inputs' traces into the run folder."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rg_local.errors import RgLocalError
from rg_local.records import digest
from rg_local.runs.store import Listing, Store
from rg_local.settings import ReadSettings
from rg_local.traces.read import read_traces, source_name
from rg_local.traces.record import Trace
from rg_local.traces.report import Report
from rg_local.traces.rows import BrokenRow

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

    @property
    def full(self) -> bool:
        """The limit counts over all shards, so that they split the same first traces."""
        return self.traces_read == self.limit

    def takes(self, trace: Trace) -> bool:
        return self.shard is None or int(trace.text_key, 16) % self.shard[1] == self.shard[0]


def ingest(
    inputs: Sequence[str], store: Store, settings: ReadSettings, selection: Selection
) -> None:
    before = store.listings()
    seen: set[str] = set()
    for given in inputs:
        source = source_name(given, settings)
        if selection.full or source in selection.listings:
            continue
        listing, report = Listing(traces=[], broken_rows=[]), Report()
        store.traces.add(
            _new_traces(read_traces(given, settings, report), store, selection, listing)
        )
        for warning in report.warnings():
            log.warning("%s", warning)
        if not listing.traces:
            raise RgLocalError(f"{given} holds no trace that can be read.")
        if repeated := len(seen.intersection(listing.traces)):
            log.warning(
                "%d traces of %s are in an earlier input too, and count once.", repeated, given
            )
        seen.update(listing.traces)

        # Each pipe adds to the run, and no later one replaces it.
        source = source or f"pipe:{digest(listing.traces)}"
        if earlier := before.get(source):
            if selection.full and earlier.traces[: len(listing.traces)] == listing.traces:
                listing = earlier  # A lower limit takes nothing out of the run.
            elif gone := len(set(earlier.traces) - set(listing.traces)):
                log.warning(
                    "%d traces of %s have changed or gone since it was last read. "
                    "The run now follows the input as it is.",
                    gone,
                    given,
                )
        selection.listings[source] = store.save_listing(listing)


def _new_traces(
    items: Iterator[Trace | BrokenRow], store: Store, selection: Selection, listing: Listing
) -> Iterator[Trace]:
    """Yields the selected traces that the run lacks, and fills in the listing on the way."""
    repeats: Counter[str] = Counter()
    for item in items:
        if isinstance(item, BrokenRow):
            selection.broken_rows += 1
            listing.broken_rows.append(str(item))
            if selection.broken_rows <= SHOWN_BROKEN_ROWS:
                log.warning("%s", item)
            continue
        # Without the defaults, so that adding an optional field leaves every key as it is.
        content = digest(item.model_dump(mode="json", exclude_defaults=True))
        key = digest([content, repeats[content]])
        repeats[content] += 1
        listing.traces.append(key)
        selection.traces_read += 1
        if selection.takes(item):
            selection.keys.append(key)
            if key not in store.traces:
                yield item.model_copy(update={"key": key})
        if selection.full:
            return
