"""Copies the inputs' traces into the run folder."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rg_local.config.settings import ReadSettings
from rg_local.runs.store import Listing, Reading, Store
from rg_local.traces.fingerprint import fingerprint
from rg_local.traces.read import PIPE, is_gone, read_traces, source_name
from rg_local.traces.read_log import ReadLog
from rg_local.traces.record import Trace
from rg_local.traces.rows import BrokenRow
from rg_local.util.errors import RgLocalError
from rg_local.util.records import digest

log = logging.getLogger(__name__)

SHOWN_BROKEN_ROWS = 20
COMPARED_TRACES = 200


@dataclass
class Selection:
    """The part of the inputs that one call of `analyze` works on."""

    limit: int | None
    shard: tuple[int, int] | None
    listings: dict[str, str | None] = field(default_factory=dict)
    keys: list[str] = field(default_factory=list)
    traces_read: int = 0
    broken_rows: int = 0
    ended_on_error: bool = False
    """Whether the last row that was read is a broken one."""
    plan: str | None = None
    missing: int = 0
    unlisted: str | None = None
    """These three as in a launch."""

    @property
    def full(self) -> bool:
        """The limit counts over all shards, so that they split the same first traces."""
        return self.traces_read == self.limit

    def takes(self, text_key: str) -> bool:
        return self.shard is None or int(text_key, 16) % self.shard[1] == self.shard[0]

    def note_broken(self, row: str) -> None:
        self.broken_rows += 1
        if self.broken_rows <= SHOWN_BROKEN_ROWS:
            log.warning("%s", row)


def ingest(
    inputs: Sequence[str],
    store: Store,
    settings: ReadSettings,
    selection: Selection,
    before: dict[str, Listing],
) -> None:
    """`before` holds the inputs that the analysis already has."""
    known = dict(before)

    for given in inputs:
        source = source_name(given, settings)
        if selection.full or source in selection.listings:
            continue
        listing = _read(given, store, settings, selection)
        if not listing.traces:
            raise RgLocalError(f"{given} holds no trace that can be read.")

        source = source or f"{PIPE}{digest(listing.traces)}"
        earlier = known.get(source)
        if earlier is None and (old := _same_traces(listing, known, store)):
            if is_gone(old) and old not in selection.listings:
                log.warning("%s takes the place of %s, which had the same traces.", given, old)
                earlier, selection.listings[old] = known.pop(old), None
            else:
                log.warning(
                    "%s has traces of %s. Rows that are the same count once, and rows that differ "
                    "in any field, such as the model, count twice. To keep the two inputs apart, "
                    "give a new --name.",
                    given,
                    old,
                )
        known[source] = _update(given, earlier, listing, selection.full) if earlier else listing
        selection.listings[source] = store.save_listing(known[source])


def _read(given: str, store: Store, settings: ReadSettings, selection: Selection) -> Listing:
    mark = None if selection.limit else fingerprint(given, settings)
    reading = store.reading(mark) if mark else None
    listing = store.listing(reading.listing) if reading else None
    if reading and listing and all(key in store.traces for key in listing.traces):
        briefs, warnings = store.briefs(listing.traces), reading.warnings
        selection.keys += (key for key, brief in briefs if selection.takes(brief.text_key))
        for row in listing.broken_rows:
            selection.note_broken(row)
    else:
        listing, read_log = Listing(traces=[], broken_rows=[]), ReadLog()
        items = read_traces(given, settings, read_log)
        store.traces.add(_new_traces(items, store, selection, listing))
        warnings = list(read_log.warnings())
        # Not after a read error, which may pass, nor if the file changed meanwhile.
        if mark and not selection.ended_on_error and mark == fingerprint(given, settings):
            reading = Reading(listing=store.save_listing(listing), warnings=warnings)
            store.save_reading(mark, reading)
    for warning in warnings:
        log.warning("%s", warning)
    return listing


def _update(given: str, earlier: Listing, listing: Listing, limited: bool) -> Listing:
    if limited and earlier.traces[: len(listing.traces)] == listing.traces:
        return earlier  # A lower limit takes nothing out of the run.
    if gone := len(set(earlier.traces) - set(listing.traces)):
        log.warning(
            "%d traces of %s have changed or gone since it was last read. "
            "The analysis now follows the input as it was read this time.",
            gone,
            given,
        )
    return listing


def _same_traces(listing: Listing, known: dict[str, Listing], store: Store) -> str | None:
    """An earlier input with mostly the same texts: this one before it was moved or copied."""

    def texts(keys: Sequence[str]) -> set[str]:
        return {brief.text_key for _, brief in store.briefs(keys) if brief.has_units}

    new = texts(listing.traces[:COMPARED_TRACES]) if known else set()
    for source, other in known.items():
        old = texts(other.traces[:COMPARED_TRACES])
        if 2 * len(new & old) > min(len(new), len(old)):
            return source
    return None


def _new_traces(
    items: Iterator[Trace | BrokenRow], store: Store, selection: Selection, listing: Listing
) -> Iterator[Trace]:
    """Yields the selected traces that the run lacks, and fills in the listing on the way."""
    repeats: Counter[str] = Counter()
    for item in items:
        selection.ended_on_error = isinstance(item, BrokenRow)
        if isinstance(item, BrokenRow):
            selection.note_broken(str(item))
            listing.broken_rows.append(str(item))
            continue
        content = item.content_hash()
        key = digest([content, repeats[content]])
        repeats[content] += 1
        listing.traces.append(key)
        selection.traces_read += 1
        if selection.takes(item.text_key):
            selection.keys.append(key)
            if key not in store.traces:
                yield item.model_copy(update={"key": key})
        if selection.full:
            return
