"""Keeps each trace's `Row` in a large run's folder, so that no graph is parsed twice."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from rg_local.results.row import Row
from rg_local.store.journal import Journal
from rg_local.util.errors import RgLocalError
from rg_local.util.progress import progress_bar
from rg_local.util.records import Keyed

log = logging.getLogger(__name__)

FEWEST_TRACES = 500
"""A smaller run is read in seconds, and gets no cache."""
SAVED_AT_ONCE = 500


class CachedRow(Keyed):
    """A row, under the fingerprint of the records that it was made from."""

    row: Row


def cached_rows(
    cache: Journal[CachedRow], keys: Sequence[str], make: Callable[[list[int]], Iterator[Row]]
) -> Iterator[Row]:
    """Yield the row of each key. `make` computes those that the cache lacks, by their positions."""
    missing = [position for position, key in enumerate(keys) if key not in cache]
    new_rows, is_new, unsaved = make(missing), set(missing), list[CachedRow]()
    visible = len(missing) > 4 * FEWEST_TRACES and log.isEnabledFor(logging.INFO)
    with progress_bar("Measuring", len(missing), visible) as progress:
        for position, key in enumerate(keys):
            if position not in is_new and (cached := cache.get(key)):
                yield cached.row
                continue
            row = next(new_rows)
            unsaved.append(CachedRow(key=key, row=row))
            progress.trace_finished()
            if len(unsaved) >= SAVED_AT_ONCE or position == missing[-1]:
                with suppress(RgLocalError):  # Such as a colleague's run, which can only be read.
                    cache.add(unsaved)
                unsaved.clear()
            yield row
