"""Keeps each trace's `Row` in a large run's folder, so that no graph is parsed twice."""

import logging
from collections.abc import Callable, Iterable, Iterator

from rg_local.results.row import Row
from rg_local.store.journal import Journal
from rg_local.util.errors import RgLocalError
from rg_local.util.progress import progress_bar

log = logging.getLogger(__name__)

FEWEST_TRACES = 500
"""A smaller run is read in seconds, and gets no cache."""
SAVED_AT_ONCE = 500


def cached_rows(
    cache: Journal[Row], keys: Iterable[tuple[str, str]], make: Callable[[str], Row]
) -> Iterator[Row]:
    """Yield a row for each pair of a trace's key and a cache key, and save those that are new."""
    keys, unsaved = list(keys), list[Row]()
    can_write = True

    def save() -> None:
        nonlocal can_write
        try:
            cache.add(unsaved if can_write else [])
        except RgLocalError as error:  # Such as a colleague's run, which can only be read.
            log.debug("The run's cache cannot be written: %s", error)
            can_write = False
        unsaved.clear()

    missing = sum(cache_key not in cache for _, cache_key in keys)
    is_shown = missing > 4 * FEWEST_TRACES and log.isEnabledFor(logging.INFO)
    with progress_bar("Measuring", missing, is_shown) as progress:
        for trace_key, cache_key in keys:
            if (row := cache.get(cache_key)) is None:
                unsaved.append(row := make(trace_key).model_copy(update={"key": cache_key}))
                progress.trace_finished()
            if len(unsaved) >= SAVED_AT_ONCE:
                save()
            yield row
    save()
