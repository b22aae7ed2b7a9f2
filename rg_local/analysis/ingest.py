"""The first stage: copies the inputs' traces into the run folder."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rg_local.config.settings import ReadSettings
from rg_local.runs.records import CachedRead, Selection, Shard, TraceList, in_shard
from rg_local.runs.store import Store
from rg_local.traces.fingerprint import fingerprint
from rg_local.traces.in_memory import Input
from rg_local.traces.read import PIPE, is_gone, read_traces, source_name
from rg_local.traces.read_log import ReadLog
from rg_local.traces.record import Trace
from rg_local.traces.rows import BrokenRow
from rg_local.util.errors import RgLocalError
from rg_local.util.records import digest

log = logging.getLogger(__name__)

SHOWN_BROKEN_ROWS = 20
COMPARED_TRACES = 200


def ingest(
    inputs: Sequence[Input],
    store: Store,
    settings: ReadSettings,
    earlier_inputs: dict[str, TraceList],
    limit: int | None = None,
    shard: Shard = None,
) -> Selection:
    """Store this shard's traces of the inputs, and return what the call is to work on.

    `earlier_inputs` are those that the analysis already has. An input may replace one of them.
    """
    reader, known = _Reader(store, settings, limit, shard), dict(earlier_inputs)
    names: dict[str, str | None] = {}
    for given in inputs:
        source = source_name(given, settings)
        if reader.full or source in names:
            continue
        found = reader.read(given)
        if not found.traces:
            raise RgLocalError(f"{given} holds no trace that can be read.")

        # An input with no path is known by its texts alone, in whatever order they now come.
        compared = COMPARED_TRACES if source else None
        source = source or f"{PIPE}{digest(found.traces)}"
        earlier = known.get(source)
        if earlier is None and (old := _same_traces(found, known, store, compared)):
            if is_gone(old) and old not in names:
                replaced = "the rows given earlier" if old.startswith(PIPE) else old
                log.warning(
                    "%s takes the place of %s, with mostly the same texts.", given, replaced
                )
                earlier, names[old] = known.pop(old), None
            else:
                log.warning(
                    "%s has traces of %s. Rows that are the same count once, and rows that differ "
                    "in any field, such as the model, count twice. To keep the two inputs apart, "
                    "give a new --name.",
                    given,
                    old,
                )
        elif earlier is None and compared is None and earlier_inputs:
            log.warning(
                "%s is added to the traces that the run already has. If it is meant to replace "
                "them, give a new name or another run folder.",
                "The piped input" if isinstance(given, str) else given,
            )
        known[source] = _update(given, earlier, found, reader.full) if earlier else found
        names[source] = store.save_trace_list(known[source])
    return Selection(reader.keys, names, reader.broken_rows)


@dataclass
class _Reader:
    """Reads inputs into the store, and counts over all of them."""

    store: Store
    settings: ReadSettings
    limit: int | None
    shard: Shard
    keys: list[str] = field(default_factory=list)
    traces_read: int = 0
    broken_rows: int = 0
    ended_on_error: bool = False
    """Whether the last row that was read is a broken one."""

    @property
    def full(self) -> bool:
        """The limit counts over all shards, so that they split the same first traces."""
        return self.traces_read == self.limit

    def read(self, given: Input) -> TraceList:
        """Read one input, or recall how it was read if nothing has changed since."""
        store = self.store
        file_hash = None if self.limit else fingerprint(given, self.settings)
        cached = store.cached_read(file_hash) if file_hash else None
        found = store.trace_list(cached.trace_list) if cached else None
        if cached and found and all(key in store.traces for key in found.traces):
            index, warnings = store.index(found.traces), cached.warnings
            self.keys += (key for key, trace in index if in_shard(trace.text_key, self.shard))
            for row in found.broken_rows:
                self._note_broken(row)
        else:
            found, read_log = TraceList(traces=[], broken_rows=[]), ReadLog()
            store.traces.add(self._new_traces(read_traces(given, self.settings, read_log), found))
            warnings = read_log.warnings()
            # Not after a read error, which may pass, nor if the file changed meanwhile.
            if (
                file_hash
                and not self.ended_on_error
                and file_hash == fingerprint(given, self.settings)
            ):
                cached = CachedRead(trace_list=store.save_trace_list(found), warnings=warnings)
                store.save_cached_read(file_hash, cached)
        for warning in warnings:
            log.warning("%s", warning)
        return found

    def _note_broken(self, row: str) -> None:
        self.broken_rows += 1
        if self.broken_rows <= SHOWN_BROKEN_ROWS:
            log.warning("%s", row)

    def _new_traces(self, items: Iterator[Trace | BrokenRow], found: TraceList) -> Iterator[Trace]:
        """Yield this shard's traces that the run lacks, and fill in `found` on the way."""
        repeats: Counter[str] = Counter()
        for item in items:
            self.ended_on_error = isinstance(item, BrokenRow)
            if isinstance(item, BrokenRow):
                self._note_broken(str(item))
                found.broken_rows.append(str(item))
                continue
            content = item.content_hash()
            key = digest([content, repeats[content]])
            repeats[content] += 1
            found.traces.append(key)
            self.traces_read += 1
            if in_shard(item.text_key, self.shard):
                self.keys.append(key)
                if key not in self.store.traces:
                    yield item.model_copy(update={"key": key})
            if self.full:
                return


def _update(given: Input, earlier: TraceList, found: TraceList, limited: bool) -> TraceList:
    if limited and earlier.traces[: len(found.traces)] == found.traces:
        return earlier  # A lower limit takes nothing out of the run.
    if gone := len(set(earlier.traces) - set(found.traces)):
        log.warning(
            "%d traces of %s have changed or gone since it was last read. "
            "The analysis now follows the input as it was read this time.",
            gone,
            given,
        )
    return found


def _same_traces(
    found: TraceList, known: dict[str, TraceList], store: Store, compared: int | None
) -> str | None:
    """An earlier input with mostly the same texts: this one before it was moved or copied."""

    def texts(keys: Sequence[str]) -> set[str]:
        return {trace.text_key for _, trace in store.index(keys) if trace.has_units}

    new = texts(found.traces[:compared]) if known else set()
    for source, other in known.items():
        old = texts(other.traces[:compared])
        if 2 * len(new & old) > min(len(new), len(old)):
            return source
    return None
