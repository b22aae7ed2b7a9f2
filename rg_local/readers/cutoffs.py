"""Infers which traces were cut off, where a file does not say, from all traces of their model.

Some chat templates open the thinking in the prompt. A response of theirs that was cut off has no
marker at all, and only the model's other responses show that one is missing. The other way round,
a harness may stop a model at its answer, so that its thinking is finished but never closed.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from rg_local.traces.endings import ends_cleanly, ends_with_answer, states_answer_last
from rg_local.traces.record import Trace

FEWEST_STOPPED = 10
"""A token limit does not fall just after the answer in so many traces by chance."""

Marking = Literal["closing_only", "both", "open", "none"]
"""Which of its markers a response has. One that is "open" was never closed."""

Count = tuple[str, str, str, int]
"""A writer, a condition, a fact about a trace's end, and the number of traces that it holds for."""


@dataclass(frozen=True)
class Draft:
    """A trace as its own row shows it, before cut-offs are inferred from the other rows."""

    trace: Trace
    marking: Marking
    is_decided: bool
    """Whether the file or a setting says if it was cut off."""
    writer: str
    """Its model, or the folder of files that each hold one trace and name no model."""

    @property
    def group(self) -> tuple[str, str]:
        """The trace's writer and condition."""
        return self.writer, self.trace.condition or ""

    def facts(self) -> list[str]:
        """List the facts about how this trace ends, which `Endings` counts for each model."""
        trace, facts = self.trace, [str(self.marking)]
        if self.marking == "none":
            if ends_cleanly(trace.reasoning):
                facts.append("none, clean")
            if not (self.is_decided or states_answer_last(trace.reasoning)):
                facts.append("none, in doubt")
        elif self.marking == "open" and ends_with_answer(trace.reasoning):
            is_vouched = not trace.truncated if self.is_decided else trace.label is True
            facts += ["open, vouched"] * is_vouched + ["open, at answer"] * (not self.is_decided)
        return facts


class Endings:
    """Counts how the traces of each model end, and draws the conclusions."""

    def __init__(self, counts: Iterable[Count] = ()) -> None:
        self._by_group: Counter[tuple[str, str, str]] = Counter()
        self._by_writer: Counter[tuple[str, str]] = Counter()
        for count in counts:
            self._add(*count)

    def _add(self, writer: str, condition: str, fact: str, count: int) -> None:
        self._by_group[writer, condition, fact] += count
        self._by_writer[writer, fact] += count

    def add(self, draft: Draft) -> None:
        """Count one trace."""
        for fact in draft.facts():
            self._add(*draft.group, fact, 1)

    @property
    def counts(self) -> list[Count]:
        """All the counts, in a form that can be stored and merged with others."""
        return [(*key, count) for key, count in sorted(self._by_group.items())]

    def _cuts_unmarked(self, writer: str, condition: str) -> bool:
        """Whether a response with no marker lacks one. A condition may turn the thinking off."""
        own = {
            fact: self._by_group[writer, condition, fact]
            for fact in ("closing_only", "none", "none, clean")
        }
        does_not_think = not own["closing_only"] and 2 * own["none, clean"] > own["none"]
        return bool(self._by_writer[writer, "closing_only"]) and not does_not_think

    def _stops_at_answer(self, writer: str) -> bool:
        stopped = self._by_writer[writer, "open, at answer"]
        is_usual = stopped >= FEWEST_STOPPED and 2 * stopped > self._by_writer[writer, "open"]
        return is_usual or bool(self._by_writer[writer, "open, vouched"])

    def changes(self, counts: Iterable[Count]) -> tuple[int, int]:
        """Return how many counted traces are inferred to be cut off, and to stop at the answer."""
        cut = stopped = 0
        for writer, condition, fact, count in counts:
            cut += count * (fact == "none, in doubt" and self._cuts_unmarked(writer, condition))
            stopped += count * (fact == "open, at answer" and self._stops_at_answer(writer))
        return cut, stopped

    def with_inferred_cutoff(self, draft: Draft) -> Trace:
        """Return the trace, with the conclusion on whether it was cut off."""
        if draft.is_decided or draft.marking not in ("none", "open"):
            return draft.trace
        cut, stopped = self.changes((*draft.group, fact, 1) for fact in draft.facts())
        if cut:
            return draft.trace.model_copy(update={"truncated": True})
        if stopped:
            return draft.trace.model_copy(update={"truncated": False, "parts": "unmarked"})
        return draft.trace
