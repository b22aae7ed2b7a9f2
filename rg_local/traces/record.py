"""The stored form of one trace."""

from functools import cached_property
from typing import Literal

from pydantic import JsonValue

from rg_local.traces.loops import ends_in_loop
from rg_local.traces.units import SplitBy
from rg_local.util.records import Keyed, digest

Parts = Literal["separate", "unmarked", "reasoning_only"]
"""Whether a row told its reasoning from its answer, ran them together, or had no answer part."""


class Trace(Keyed):
    key: str = ""
    """A hash of all that follows, and of how many identical rows came before it in its file."""
    id: str | None = None
    problem_id: str
    model: str
    condition: str | None = None
    question: str
    reasoning: str
    unit_spans: list[tuple[int, int]]
    """Stored, so that unit indexes keep their meaning if the splitting rule ever changes."""
    split_by: SplitBy = "paragraphs"
    step_starts: list[int] | None = None
    answer: str | None = None
    """The text after the reasoning."""
    parts: Parts = "separate"
    truncated: bool = False
    gold: str | None = None
    correct: bool | None = None
    """As the file gave it."""
    metadata: dict[str, JsonValue] = {}
    tokens: int | None = None
    """How many the engine generated, for a study's traces."""

    @cached_property
    def units(self) -> list[str]:
        return [self.reasoning[start:end] for start, end in self.unit_spans]

    @cached_property
    def text_key(self) -> str:
        """A hash of all that the judge sees. It keys the graph and seeds the samples.

        So moving a row, renaming its file or correcting its label neither changes its graph
        nor costs another judging.
        """
        return digest([self.question, self.units, self.step_starts])

    @property
    def looping(self) -> bool:
        return ends_in_loop(self.answer or self.reasoning)

    def content_hash(self) -> str:
        # Without the defaults, so that adding an optional field leaves every key as it is.
        return digest(self.model_dump(mode="json", exclude_defaults=True, exclude={"key"}))

    def keyed(self) -> "Trace":
        """With the key that it would have as the first of its kind in a file."""
        return self.model_copy(update={"key": digest([self.content_hash(), 0])})

    def with_steps(self, starts: list[int]) -> "Trace":
        """A new record: a copy would keep this one's cached text key."""
        return Trace(**self.model_dump() | {"step_starts": starts})

    def text_of(self, units: range) -> str:
        return "\n\n".join(self.units[units.start : units.stop])

    @property
    def name(self) -> str:
        return self.text_key[:12] if self.id is None else self.id


class UniqueNames:
    """Tells repeated ids apart: a, a#2, a#3."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def claim(self, trace: Trace) -> str:
        base = name = trace.name
        while name in self._uses:
            self._uses[base] += 1
            name = f"{base}#{self._uses[base]}"
        self._uses[name] = 1
        return name
