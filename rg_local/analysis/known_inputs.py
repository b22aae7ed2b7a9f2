"""Fits a newly read input among those that an analysis has, so that each attempt counts once."""

import logging
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from itertools import compress, islice
from pathlib import Path

from rg_local.config.settings import ReadSettings
from rg_local.runs.records import TraceList
from rg_local.runs.store import Store
from rg_local.traces.in_memory import Input
from rg_local.traces.naming import telling_prefix
from rg_local.traces.read import PIPE, is_gone, read_traces
from rg_local.traces.read_log import ReadLog
from rg_local.traces.record import Trace
from rg_local.util.records import digest

log = logging.getLogger(__name__)

COMPARED_TRACES = 200


class KnownInputs:
    """An analysis's inputs by their source, as one call changes them."""

    def __init__(self, store: Store, earlier: dict[str, TraceList]) -> None:
        self.of_this_call: set[str] = set()
        self._store = store
        self._had_inputs = bool(earlier)
        self._lists = dict(earlier)
        self._changed: dict[str, None] = {}

    def model_prefix(self, given: Input, source: str | None, settings: ReadSettings) -> str:
        """What keeps this input's files from giving the same model names as another input's."""
        if source is None or settings.model:
            return ""
        path, rivals = Path(source), set(self.of_this_call)
        for folder, listed in self._lists.items():
            if listed.files and path.parent.is_relative_to(folder):  # It keeps its name there.
                within = (path if path.is_dir() else path.parent).relative_to(folder)
                above = telling_prefix(folder, self._lists)
                return above + "".join(f"{part}/" for part in within.parts)
        if namesakes := [old for old in self._earlier() if telling_prefix(source, [old])]:
            with closing(read_traces(given, settings, ReadLog())) as items:
                first = islice((item for item in items if isinstance(item, Trace)), COMPARED_TRACES)
                texts = {trace.text_key for trace in first if trace.units}
            # A copy of an earlier input is the same model.
            rivals.update(old for old in namesakes if not self._same_texts(texts, [old]))
        return telling_prefix(source, rivals)

    def add(self, given: Input, source: str | None, found: TraceList, limited: bool) -> None:
        """Take in an input as it was just read. It may replace an earlier one, or a part of one."""
        # An input with no path is known by its texts alone, in whatever order they now come.
        compared = COMPARED_TRACES if source else None
        name = source or f"{PIPE}{digest(found.traces)}"
        self.of_this_call.add(name)
        earlier, distinct = self._lists.get(name), source is not None
        if source and not self._take_over_files(given, source, found, limited):
            distinct = False
        texts = set(self._texts(found.traces[:compared]))
        if old := self._same_texts(texts, self._earlier(), compared):
            if earlier is None and is_gone(old):
                replaced = "the rows given earlier" if old.startswith(PIPE) else old
                log.warning(
                    "%s takes the place of %s, with mostly the same texts.", given, replaced
                )
                earlier = self._lists[old]
                self._set(old, None)
            elif earlier is None or not earlier.distinct:
                distinct = False
                if earlier is None:
                    _warn_of_copy(given, old)
        elif earlier is None and source is None and self._had_inputs:
            log.warning(
                "%s is added to the traces that the run already has. If it is meant to replace "
                "them, give a new name or another run folder.",
                "The piped input" if isinstance(given, str) else given,
            )
        elif earlier is None and (twin := self._same_texts(texts, self._changed, compared)):
            log.warning("%s has mostly the same texts as %s. Both count.", given, twin)
        if earlier and limited and earlier.traces[: len(found.traces)] == found.traces:
            self._set(name, earlier)  # A lower limit takes nothing out of the run.
            return
        if earlier:
            self._tell_of_changes(given, earlier, found)
        self._set(name, found.model_copy(update={"distinct": distinct}))

    def save_changes(self) -> dict[str, str | None]:
        """Store the lists that this call changed, and return them as a launch records them."""
        return {
            source: self._store.save_trace_list(self._lists[source])
            if source in self._lists
            else None
            for source in self._changed
        }

    def _set(self, source: str, found: TraceList | None) -> None:
        self._changed[source] = None
        if found:
            self._lists[source] = found
        else:
            del self._lists[source]

    def _earlier(self) -> list[str]:
        return [source for source in self._lists if source not in self.of_this_call]

    def _take_over_files(self, given: Input, source: str, found: TraceList, limited: bool) -> bool:
        """Take the files of this input away from the others. Returns whether that could be done.

        One file can be given by itself, and also as a part of any folder above it.
        """
        own = {Path(source) / file for file in found.files} or {Path(source)}
        succeeded = True
        for other, listed in list(self._lists.items()):
            if other == source or not (
                Path(source).is_relative_to(other) or Path(other).is_relative_to(source)
            ):
                continue
            if limited:
                succeeded = False
            elif Path(other) in own:
                self._set(other, None)
            elif listed.files:
                rest = _without_files(listed, [f for f in listed.files if Path(other) / f in own])
                self._set(other, rest if rest.traces else None)
            elif Path(other).is_dir() and Path(other).is_relative_to(source):
                self._set(other, None)
            elif Path(other).is_dir():  # The first release did not record a folder's files.
                succeeded = False
                log.warning(
                    "%s is a part of %s, which was given earlier. If its rows have changed, they "
                    "count twice until you give that folder again.",
                    given,
                    other,
                )
        return succeeded

    def _texts(self, keys: Iterable[str]) -> list[str]:
        return [trace.text_key for _, trace in self._store.index(keys) if trace.has_units]

    def _same_texts(
        self, texts: set[str], sources: Iterable[str], compared: int | None = COMPARED_TRACES
    ) -> str | None:
        """One of the sources that has mostly these texts, as after a move or a copy."""
        for source in filter(self._lists.__contains__, sources):
            old = set(self._texts(self._lists[source].traces[:compared]))
            if 2 * len(texts & old) > min(len(texts), len(old)):
                return source
        return None

    def _tell_of_changes(self, given: Input, earlier: TraceList, found: TraceList) -> None:
        if not (changed := set(earlier.traces) - set(found.traces)):
            return
        before, now = (
            Counter(trace.text_key for _, trace in self._store.index(one.traces))
            for one in (earlier, found)
        )
        if gone := (before - now).total():
            log.warning(
                "%d traces of %s have changed or gone since it was last read. "
                "The analysis now follows the input as it was read this time.",
                gone,
                given,
            )
        else:
            log.info(
                "%d traces of %s now have other labels or fields. They keep their graphs.",
                len(changed),
                given,
            )


def _warn_of_copy(given: Input, old: str) -> None:
    log.warning(
        "%s has traces of %s. Rows that are the same count once, and rows that differ in any "
        "field, such as the model, count twice. To keep the two inputs apart, give a new --name.",
        given,
        old,
    )


def _without_files(listed: TraceList, gone: list[str]) -> TraceList:
    kept = [file not in gone for file, count in listed.files.items() for _ in range(count)]
    traces, originals = (list(compress(one, kept)) for one in (listed.traces, listed.originals))
    files = {file: count for file, count in listed.files.items() if file not in gone}
    broken = [
        row
        for row in listed.broken_rows
        if not any(f"/{f}," in row or f"/{f}:" in row for f in gone)
    ]
    changes = {"traces": traces, "originals": originals, "files": files, "broken_rows": broken}
    return listed.model_copy(update=changes)
