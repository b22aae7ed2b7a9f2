"""Copies the inputs' traces into the run folder."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from rg_local.config.settings import ReadSettings
from rg_local.pipeline.known_inputs import AttemptIdentity, KnownInputs, NewInput, Overlap
from rg_local.readers.cutoffs import Count, Endings
from rg_local.readers.fingerprint import fingerprint
from rg_local.readers.in_memory import Input
from rg_local.readers.read import Reading
from rg_local.readers.read_log import ReadLog
from rg_local.readers.rows import BrokenRow
from rg_local.readers.sources import PIPE, source_name
from rg_local.stages.analysis import Analysis
from rg_local.store.inputs import inputs_of
from rg_local.store.records import CachedRead, Shard, TraceList, WorkList, in_shard
from rg_local.store.store import Store
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError
from rg_local.util.records import digest

log = logging.getLogger(__name__)

SHOWN_BROKEN_ROWS = 20
SHOWN_CHOICES = 10


def ingest(
    inputs: Sequence[Input],
    store: Store,
    settings: ReadSettings,
    earlier_inputs: dict[str, TraceList],
    limit: int | None = None,
    shard: Shard = None,
    overlap: Overlap = "stop",
) -> WorkList:
    """Store this shard's traces of the inputs, and return what the call is to work on.

    `earlier_inputs` are those that the analysis already has. Nothing is written until every input
    has been read and has found its place among them.
    """
    known = KnownInputs(store, earlier_inputs, overlap)
    opened = list(_opened(inputs, store, settings, known, limit))
    others = (
        earlier for source, earlier in earlier_inputs.items() if source not in known.of_this_call
    )
    # Whether a trace was cut off is judged by how the other traces of its model end, in any input.
    evidence = [given.counts for given in opened]
    # Rows that are given again, or under another path, must not be their own evidence twice.
    evidence += [earlier.endings for earlier in others if earlier.endings not in evidence]
    endings = Endings(count for counts in evidence for count in counts)

    listed = [given.listed(endings, known.of_this_call) for given in opened]
    for row in [row for new in listed for row in new.found.broken_rows][:SHOWN_BROKEN_ROWS]:
        log.warning("%s", row)
    for given, new in zip(opened, listed, strict=True):
        given.report(new.found)
        if not new.found.traces:
            raise RgLocalError(f"{new.given} holds no trace that can be read.")
        known.add(new)

    keys: list[str] = []
    for given, new in zip(opened, listed, strict=True):
        given.save(new.found, store, shard)
        index = store.index(new.found.traces)
        keys += (trace.key for trace in index if in_shard(trace.text_key, shard))
    broken_rows = sum(len(new.found.broken_rows) for new in listed)
    return WorkList(list(dict.fromkeys(keys)), known.save_changes(), broken_rows)


def fields_message(label: str, lines: Sequence[str]) -> str:
    """Say in one line which field of a file was read as what."""
    return f"{label}: {'; '.join(lines)}"


def inherited_inputs(store: Store, analysis: Analysis, name: str | None) -> dict[str, TraceList]:
    """The inputs of the analysis that a new one extends, by more stages or corrected grading."""
    launches = [launch for launch in store.launches() if name in (None, launch.name)]
    used = list(dict.fromkeys(launch.analysis for launch in launches))
    if analysis.id not in used:
        for earlier in reversed(used):
            if analysis.extends(Analysis.read(store, earlier)[0]):
                return inputs_of(store, earlier, name)
    return {}


def with_inputs(
    work: WorkList, stored: dict[str, TraceList], store: Store, shard: Shard
) -> WorkList:
    """Add the stored inputs of another analysis, where this call has not read them anew."""
    kept = {source: listed for source, listed in stored.items() if source not in work.inputs}
    traces = store.index(key for listed in kept.values() for key in listed.traces)
    keys = [trace.key for trace in traces if in_shard(trace.text_key, shard)]
    saved = {source: store.save_trace_list(listed) for source, listed in kept.items()}
    return replace(work, keys=work.keys + keys, inputs={**saved, **work.inputs})


def _opened(
    inputs: Sequence[Input],
    store: Store,
    settings: ReadSettings,
    known: KnownInputs,
    limit: int | None,
) -> Iterator["_OpenInput"]:
    """Read each input, unless it is a file that has not changed since it was last read."""
    sources = [source_name(given, settings) for given in inputs]
    known.of_this_call.update(filter(None, sources))
    # The limit counts over all inputs and all shards, so that those split the same first traces.
    left = limit
    for place, (given, source) in enumerate(zip(inputs, sources, strict=True)):
        if left == 0 or (source and source in sources[:place]):
            continue
        prefix = known.model_prefix(given, source, settings)
        opened = _OpenInput(given, source, settings, prefix, left)
        opened.recall(store, known.lists)
        if not opened.cached:
            reading = opened.read()
            left = left and left - reading.traces
        yield opened


@dataclass
class _OpenInput:
    """One input of a call, as it was just read or as an earlier call read it."""

    given: Input
    source: str | None
    settings: ReadSettings
    prefix: str
    limit: int | None
    file_hash: str | None = None
    cached: tuple[CachedRead, TraceList] | None = None
    reading: Reading | None = None
    ended_on_error: bool = False

    def recall(self, store: Store, earlier_inputs: Mapping[str, TraceList]) -> None:
        """Look up how the file was read, unless its rows must be compared with earlier inputs."""
        self.file_hash = None if self.limit else fingerprint(self.given, self.settings, self.prefix)
        if self.file_hash and (cached := store.cached_read(self.file_hash)):
            with suppress(RgLocalError):  # Reading again rebuilds a damaged list.
                found = store.trace_list(cached.trace_list)
                earlier = earlier_inputs.get(self.source or "")
                is_settled = earlier.traces == found.traces if earlier else not earlier_inputs
                if is_settled and all(key in store.traces for key in found.traces):
                    self.cached = cached, found

    def read(self) -> Reading:
        self.cached = None
        self.reading = self.reading or Reading(self.given, self.settings, self.prefix, self.limit)
        return self.reading

    @property
    def counts(self) -> list[Count]:
        return self.cached[1].endings if self.cached else self.read().counts

    def listed(self, endings: Endings, taken: set[str]) -> NewInput:
        """List its traces, given how all traces of the run end. Its source is added to `taken`."""
        if self.cached and self.cached[1].inferred == endings.changes(self.counts):
            return NewInput(self.given, self.source or "", self.cached[1], [])
        reading = self.read()
        reading.apply_endings(endings)
        (merged := ReadLog()).merge(reading.logs)
        found = TraceList(
            traces=[],
            broken_rows=[],
            notes=list(merged.cautions),
            fields={
                file_log.file: file_log.field_lines()
                for file_log in reading.logs
                if file_log.fields
            },
            names_model=all(file_log.names_model for file_log in reading.logs if file_log.fields),
            endings=reading.counts,
            inferred=reading.inferred,
            is_partial=reading.traces == self.limit,
        )
        attempts, rows = [], []
        repeats: Counter[str] = Counter()
        for file_log, item in reading:
            self.ended_on_error = isinstance(item, BrokenRow)
            if isinstance(item, BrokenRow):
                found.broken_rows.append(str(item))
                continue
            content = item.content_hash()
            found.traces.append(digest([content, repeats[content]]))
            repeats[content] += 1
            found.originals.append(item.original_key)
            if file_log.file:
                found.files[file_log.file] = found.files.get(file_log.file, 0) + 1
            attempts.append(AttemptIdentity.of(item, file_log.names_model))
            if self.source is None and item.original:
                rows.append(digest(item.original[0].row))
        source = self.source or self._name_of_rows(rows, taken)
        taken.add(source)
        return NewInput(self.given, source, found, attempts, bool(self.settings.model))

    def _name_of_rows(self, rows: list[str], taken: set[str]) -> str:
        """Rows with no path are known by their content, and by the labels that the user gave."""
        name = PIPE + digest([sorted(rows), self.settings.model, self.settings.condition])
        while name in taken:  # Given twice in one call, as if they had been joined first.
            name += "+"
        return name

    def _warnings(self) -> list[str]:
        if self.cached:
            return self.cached[0].warnings
        (merged := ReadLog()).merge(self.read().logs)
        return merged.warnings()

    def report(self, found: TraceList) -> None:
        """Say which fields were read, once for the files of a folder that were read alike."""
        alike: dict[tuple[str, ...], list[str]] = {}
        for file, lines in found.fields.items():
            alike.setdefault(tuple(lines), []).append(file)
        for choice, files in list(alike.items())[:SHOWN_CHOICES]:
            label = "/".join(filter(None, [str(self.given).rstrip("/"), files[0]]))
            more = f" and {len(files) - 1} more files" if files[1:] else ""
            log.info("%s", fields_message(label + more, choice))
        for warning in self._warnings():
            log.warning("%s", warning)

    def save(self, found: TraceList, store: Store, shard: Shard) -> None:
        """Store this shard's traces, and how the file was read."""
        if self.cached:
            return
        reading = self.read()
        traces = (item for _, item in reading if isinstance(item, Trace))
        store.add_traces(
            trace.model_copy(update={"key": key})
            for trace, key in zip(traces, found.traces, strict=True)
            if in_shard(trace.text_key, shard)
        )
        # Not after a read error, which may pass, nor if the file changed meanwhile.
        if (
            self.file_hash
            and not self.ended_on_error
            and self.file_hash == fingerprint(self.given, self.settings, self.prefix)
        ):
            cached = CachedRead(
                trace_list=store.save_trace_list(found),
                warnings=self._warnings(),
            )
            store.save_cached_read(self.file_hash, cached)
