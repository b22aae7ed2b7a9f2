"""Fits a newly read input among those that an analysis has, so that each attempt counts once.

An input that is given again replaces its earlier version, and any other input adds its traces. If
a new input has traces that the run already has, the user must say which of the two is meant.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Literal, NamedTuple, Self

from rg_local.config.settings import ReadSettings
from rg_local.readers.in_memory import Input
from rg_local.readers.naming import distinguishing_prefix
from rg_local.readers.read import read_traces
from rg_local.readers.read_log import ReadLog
from rg_local.readers.roles.words import words_of
from rg_local.readers.sources import PIPE, is_gone
from rg_local.store.records import TraceList
from rg_local.store.store import Store
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError
from rg_local.util.records import digest

log = logging.getLogger(__name__)

Overlap = Literal["stop", "add", "replace"]
"""What to do with an input that may or may not be an earlier one."""

COMPARED_TRACES = 200
_OF_AN_ORIGIN = {"checkpoint", "ckpt", "step", "epoch", "iteration", "iter", "seed", "temperature"}
_OF_AN_ORIGIN |= {"run", "sample", "repeat", "trial", "rollout"}
_OF_A_COUNT = {"n", "num", "count", "total", "max", "time", "token", "length", "score", "reward"}


class AttemptIdentity(NamedTuple):
    """What tells one attempt from another."""

    text_key: str | None
    """None if it has no reasoning. Empty replies are alike by chance."""
    origin: dict[str, str]
    """Its model, its condition, and fields such as a checkpoint or a seed."""

    @classmethod
    def of(cls, trace: Trace, names_model: bool = True) -> Self:
        """A model's name that is only the name of a file says nothing of who wrote the trace."""
        origin = {
            name: str(value).removesuffix(".0")
            for name, value in trace.metadata.items()
            if _OF_AN_ORIGIN & {*words_of(name)} and not _OF_A_COUNT & {*words_of(name)}
        }
        origin |= {"model": trace.model} if names_model else {}
        origin |= {"condition": trace.condition} if trace.condition else {}
        return cls(trace.text_key if trace.unit_spans else None, origin)

    def may_be(self, earlier: "AttemptIdentity") -> bool:
        """Whether no label tells it from an earlier attempt. A first condition is another one."""
        has_new_condition = "condition" in self.origin and "condition" not in earlier.origin
        return not (has_new_condition or _distinguishing_field([self], [earlier]))


@dataclass(frozen=True)
class NewInput:
    """An input as it was just read."""

    given: Input
    source: str
    """Its path, or for rows that have none a name made of their content."""
    found: TraceList
    attempts: list[AttemptIdentity]
    """Empty if the file was not read again, since there is nothing new to compare."""
    has_model_flag: bool = False
    """Whether the user named its model, which then differs even from the name of a file."""


class KnownInputs:
    """An analysis's inputs by their source, as one call changes them."""

    def __init__(self, store: Store, earlier: Mapping[str, TraceList], overlap: Overlap) -> None:
        self.lists = dict(earlier)
        self.of_this_call: set[str] = set()
        self._store, self._overlap = store, overlap
        self._changed: dict[str, None] = {}

    def model_prefix(self, given: Input, source: str | None, settings: ReadSettings) -> str:
        """What keeps this input's files from giving the same model names as another input's."""
        if source is None or settings.model:
            return ""
        path, rivals = Path(source), set(self.of_this_call)
        for folder, listed in self.lists.items():
            if listed.files and path.parent.is_relative_to(folder):  # It keeps its name there.
                within = (path if path.is_dir() else path.parent).relative_to(folder)
                above = distinguishing_prefix(folder, self.lists)
                return above + "".join(f"{part}/" for part in within.parts)
        if same_named := [old for old in self._earlier() if distinguishing_prefix(source, [old])]:
            items = read_traces(given, settings, ReadLog(), COMPARED_TRACES)
            first = [item.original_key for item in items if isinstance(item, Trace)]
            # A copy of an earlier input is the same model.
            rivals.update(
                old for old in same_named if self.lists[old].originals[:COMPARED_TRACES] != first
            )
        return distinguishing_prefix(source, rivals)

    def add(self, new: NewInput) -> None:
        """Take in an input. Raises RgLocalError if it may or may not be an earlier one."""
        versions = self._earlier_versions(new)
        before = [key for source, files in versions.items() for key in self._keys(source, files)]
        if new.found.is_partial and len(new.found.traces) < len(before):
            if not Counter(new.found.traces) - Counter(before):
                return  # A lower limit takes nothing out of the run.
            if self._overlap != "replace":
                raise RgLocalError(
                    f"{new.given} has changed, and with this --limit {len(new.found.traces)} "
                    f"traces would take the place of {len(before)}. Nothing was changed. Leave "
                    "--limit out, or give --replace."
                )
        if new.attempts and Counter(before) != Counter(new.found.traces):
            if not self._is_edit(new, before):
                self._set(f"{PIPE}{digest(before)}", self.lists[new.source])
                before = []
            versions |= self._replaced(new, before, versions)
        if self._earlier() and not versions:
            log.info("%s adds %d traces to the run.", new.given, len(new.found.traces))
        earlier = self.lists.get(new.source)
        for source, files in versions.items():
            if source != new.source:
                rest = _without_files(self.lists[source], files) if files else None
                self._set(source, rest if rest and rest.traces else None)
        # A run folder may hold a copy of an input whose rows were recorded to count only once.
        others = (listed.traces for source, listed in self.lists.items() if source != new.source)
        is_copy = (
            earlier
            and not earlier.distinct
            and any({*earlier.traces} <= {*keys} for keys in others)
        )
        self._set(new.source, new.found.model_copy(update={"distinct": not is_copy}))

    def save_changes(self) -> dict[str, str | None]:
        """Store the lists that this call changed, and return them as a launch records them."""
        return {
            source: self._store.save_trace_list(self.lists[source])
            if source in self.lists
            else None
            for source in self._changed
        }

    def _set(self, source: str, found: TraceList | None) -> None:
        self._changed[source] = None
        if found:
            self.lists[source] = found
        else:
            del self.lists[source]

    def _earlier(self) -> list[str]:
        return [source for source in self.lists if source not in self.of_this_call]

    def _keys(self, source: str, files: list[str]) -> list[str]:
        """The traces of some files of a folder, or with no files those of the whole input."""
        listed = self.lists[source]
        if not files:
            return listed.traces
        return list(compress(listed.traces, _is_from_files(listed, files)))

    def _earlier_versions(self, new: NewInput) -> dict[str, list[str]]:
        """Find the inputs that are sure to be this one. Of a folder, it may be only some files."""
        path = Path(new.source)
        own = {path / file for file in new.found.files} or {path}
        versions: dict[str, list[str]] = {}
        for source, listed in self.lists.items():
            other = Path(source)
            if source == new.source or other in own:
                versions[source] = []
            elif files := [file for file in listed.files if other / file in own]:
                versions[source] = files
            elif other.is_relative_to(path) and other.is_dir() and not new.found.is_partial:
                versions[source] = []
        if new.source not in versions and (identical := self._identical_input(new)):
            versions[identical] = []
        return versions

    def _identical_input(self, new: NewInput) -> str | None:
        """Find an input with the very same rows: one that was moved, copied, or read in part."""
        found = new.found
        for source in self._earlier():
            old, is_pathless = self.lists[source], source.startswith(PIPE)
            if self._overlap == "add" and not is_gone(source):
                continue
            shorter, longer = sorted([old, found], key=lambda listed: len(listed.traces))
            is_start = shorter.is_partial and longer.traces[: len(shorter.traces)] == shorter.traces
            # A file that was renamed gives its traces another model's name, and nothing else.
            is_renamed = (
                not (is_pathless or found.names_model)
                and is_gone(source)
                and sorted(old.originals) == sorted(found.originals)
            )
            if is_start or is_renamed or sorted(old.traces) == sorted(found.traces):
                if not is_pathless:
                    log.info("%s has the same rows as %s, so they count once.", new.given, source)
                return source
        return None

    def _is_edit(self, new: NewInput, before: list[str]) -> bool:
        """Whether an input replaces its earlier version. A path may be reused for another model."""
        now = Counter(attempt.text_key for attempt in new.attempts)
        old = self._store.index(before)
        gone = Counter(index.text_key if index.has_units else None for index in old) - now
        if not gone:
            if changed := len({*before} - {*new.found.traces}):
                log.info("%d traces of %s now have other labels or fields.", changed, new.given)
            return True
        label = None
        if listed := self.lists.get(new.source):
            traces = list(self._store.index(before))
            # With no text left, even a first name for its model or condition may be another one.
            is_all_new = not any(index.has_units and index.text_key in now for index in traces)
            is_named = listed.names_model or (is_all_new and new.has_model_flag)
            earlier = [
                AttemptIdentity.of(trace, is_named) for trace in self._store.read_traces(before)
            ]
            label = _distinguishing_field(new.attempts, earlier)
            if is_all_new and "condition" in _values(new.attempts).keys() - _values(earlier).keys():
                label = "condition"
        if label and self._overlap == "stop":
            raise RgLocalError(
                f"{new.given} was read before with other traces and another `{label}`. Nothing was "
                f"changed. Give --add to keep those {len(before)} traces beside the new ones, or "
                "--replace to drop them."
            )
        if label and self._overlap == "add":
            return False
        log.warning(
            "%s has changed: %d of its earlier traces have other text or are gone. The run now "
            "holds it as it was read this time.",
            new.given,
            gone.total(),
        )
        return True

    def _replaced(
        self, new: NewInput, before: list[str], versions: Mapping[str, list[str]]
    ) -> dict[str, list[str]]:
        """Find the other inputs that have traces of this one, and do with them as the user said."""
        if self._overlap == "add":
            return {}
        had = {index.text_key for index in self._store.index(before)}
        by_text: dict[str, list[AttemptIdentity]] = {}
        for attempt in new.attempts:
            if attempt.text_key and attempt.text_key not in had:
                by_text.setdefault(attempt.text_key, []).append(attempt)
        replaced = {}
        for source in self._earlier():
            listed = self.lists[source]
            is_named = listed.names_model or new.has_model_flag
            alike = [
                index.key for index in self._store.index(listed.traces) if index.text_key in by_text
            ]
            shared = {
                trace.key
                for trace in self._store.read_traces(alike)
                if any(
                    attempt.may_be(AttemptIdentity.of(trace, is_named))
                    for attempt in by_text[trace.text_key]
                )
            }
            if not shared:
                continue
            of_each = zip(_file_of_each(listed), listed.traces, strict=False)
            files = list(dict.fromkeys(file for file, key in of_each if key in shared))
            name = "rows that were given earlier" if source.startswith(PIPE) else source
            count = len(self._keys(source, files))
            if self._overlap == "stop":
                raise RgLocalError(
                    f"{new.given} may be another version of {name}: {len(shared)} of those "
                    f"{count} traces have the same text. Nothing was changed. Give --replace to "
                    f"drop all {count} for the new ones, or --add to count both. (In Python, "
                    "replace=True or add=True.) If another model or condition wrote the new "
                    "traces, name it with --model or --condition."
                )
            log.warning("%s takes the place of %d traces of %s.", new.given, count, name)
            replaced[source] = [*versions.get(source, []), *files]
        return replaced


def _distinguishing_field(
    some: Iterable[AttemptIdentity], others: Iterable[AttemptIdentity]
) -> str | None:
    """Return a field, such as the model, in which two sets of attempts have no value in common."""
    own, theirs = _values(some), _values(others)
    return next((name for name in own if name in theirs and not own[name] & theirs[name]), None)


def _values(attempts: Iterable[AttemptIdentity]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for attempt in attempts:
        for name, value in attempt.origin.items():
            found.setdefault(name, set()).add(value)
    return found


def _is_from_files(listed: TraceList, files: list[str]) -> list[bool]:
    """For each trace of a folder, whether it is from one of these files."""
    wanted = set(files)
    return [file in wanted for file in _file_of_each(listed)]


def _file_of_each(listed: TraceList) -> list[str]:
    return [file for file, count in listed.files.items() for _ in range(count)]


def _without_files(listed: TraceList, gone: list[str]) -> TraceList:
    kept = [not is_dropped for is_dropped in _is_from_files(listed, gone)]
    traces, originals = (list(compress(keys, kept)) for keys in (listed.traces, listed.originals))
    files = {file: count for file, count in listed.files.items() if file not in gone}
    broken = [
        row
        for row in listed.broken_rows
        if not any(f"/{f}," in row or f"/{f}:" in row for f in gone)
    ]
    changes = {"traces": traces, "originals": originals, "files": files, "broken_rows": broken}
    return listed.model_copy(update=changes)
