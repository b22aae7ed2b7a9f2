"""The first stage: copies the inputs' traces into the run folder."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from rg_local.analysis.known_inputs import KnownInputs
from rg_local.config.settings import ReadSettings
from rg_local.runs.records import CachedRead, Selection, Shard, TraceList, in_shard
from rg_local.runs.store import Store
from rg_local.traces.fingerprint import fingerprint
from rg_local.traces.in_memory import Input
from rg_local.traces.read import read_traces, source_name
from rg_local.traces.read_log import ReadLog
from rg_local.traces.record import Trace
from rg_local.traces.rows import BrokenRow
from rg_local.util.errors import RgLocalError
from rg_local.util.records import digest

log = logging.getLogger(__name__)

SHOWN_BROKEN_ROWS = 20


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
    reader, known = _Reader(store, settings, limit, shard), KnownInputs(store, earlier_inputs)
    sources = [source_name(given, settings) for given in inputs]
    known.of_this_call.update(filter(None, sources))
    for place, (given, source) in enumerate(zip(inputs, sources, strict=True)):
        if reader.full or (source and source in sources[:place]):
            continue
        prefix = known.model_prefix(given, source, settings)
        found = reader.read(given, prefix)
        if not found.traces:
            raise RgLocalError(f"{given} holds no trace that can be read.")
        known.add(given, source, found, reader.full)
    return Selection(list(dict.fromkeys(reader.keys)), known.save_changes(), reader.broken_rows)


def with_carried_inputs(
    selection: Selection, carried: dict[str, TraceList], store: Store, shard: Shard
) -> Selection:
    """Add the inputs that come from another analysis, where this call has not read them anew."""
    kept = {source: one for source, one in carried.items() if source not in selection.inputs}
    index = store.index(key for one in kept.values() for key in one.traces)
    keys = [key for key, trace in index if in_shard(trace.text_key, shard)]
    saved = {source: store.save_trace_list(one) for source, one in kept.items()}
    return replace(selection, keys=selection.keys + keys, inputs={**saved, **selection.inputs})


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

    def read(self, given: Input, prefix: str) -> TraceList:
        """Read one input, or recall how it was read if nothing has changed since."""
        store = self.store
        file_hash = None if self.limit else fingerprint(given, self.settings, prefix)
        cached = store.cached_read(file_hash) if file_hash else None
        found = None
        with suppress(RgLocalError):  # Reading again rebuilds a damaged list.
            found = store.trace_list(cached.trace_list) if cached else None
        if cached and found and all(key in store.traces for key in found.traces):
            index, warnings = store.index(found.traces), cached.warnings
            self.keys += (key for key, trace in index if in_shard(trace.text_key, self.shard))
            for row in found.broken_rows:
                self._note_broken(row)
        else:
            found, read_log = TraceList(traces=[], broken_rows=[]), ReadLog()
            items = read_traces(given, self.settings, read_log, prefix)
            store.add_traces(self._own_traces(items, found, read_log))
            found.notes.extend(read_log.cautions)
            warnings = read_log.warnings()
            # Not after a read error, which may pass, nor if the file changed meanwhile.
            if (
                file_hash
                and not self.ended_on_error
                and file_hash == fingerprint(given, self.settings, prefix)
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

    def _own_traces(
        self, items: Iterator[Trace | BrokenRow], found: TraceList, read_log: ReadLog
    ) -> Iterator[Trace]:
        """Yield this shard's traces, and fill in `found` on the way."""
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
            if item.original:
                found.originals.append(f"{item.original[0].key}/{item.original[1]}")
            if read_log.file:
                found.files[read_log.file] = found.files.get(read_log.file, 0) + 1
            self.traces_read += 1
            if in_shard(item.text_key, self.shard):
                self.keys.append(key)
                yield item.model_copy(update={"key": key})
            if self.full:
                return
