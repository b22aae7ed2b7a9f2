"""The stored form of one trace."""

from functools import cached_property
from typing import Literal

from pydantic import Field, JsonValue

from rg_local.traces.loops import ends_in_loop
from rg_local.traces.options import by_letter, options_in
from rg_local.traces.originals import Original
from rg_local.traces.tools import ToolCall
from rg_local.traces.units import SplitBy
from rg_local.util.records import Keyed, Record, digest

Parts = Literal["separate", "unmarked", "reasoning_only"]
"""Whether a row told its reasoning from its answer, ran them together, or had no answer part."""


class Probe(Record):
    """The answer that a model gives when its thinking is stopped at some place."""

    position: float
    """The share of the reasoning that comes before it, from 0 to 1."""
    tokens: int
    """The tokens of thinking that come before it."""
    answer: str | None
    probability: float | None
    decoded: int = 0
    """The tokens that the model decoded to give the answer."""
    scheduled: bool = True
    """False if only hindsight could place it, as at a step's end. No stopping rule sees those."""

    @property
    def is_at_the_end(self) -> bool:
        """Whether it has seen all of the thinking, give or take another way of counting."""
        return self.position >= 0.95


class Trace(Keyed):
    """One chain of thought, with its question, its final answer and its labels."""

    key: str = ""
    """A hash of the other fields, and of how many identical rows came before it in its file."""
    id: str | None = None
    problem_id: str
    model: str
    condition: str | None = None
    question: str
    options: list[str] | None = None
    """The options of a multiple-choice question, if the row has them in a field of their own."""
    reasoning: str
    unit_spans: list[tuple[int, int]]
    """Each unit's character span. Stored, so that unit indexes survive a new splitting rule."""
    split_by: SplitBy = "paragraphs"
    step_starts: list[int] | None = None
    tool_calls: list[ToolCall] | None = []
    """Null if the output has calls in a form that was not taken apart."""
    answer: str | None = None
    """The text after the reasoning."""
    parts: Parts = "separate"
    truncated: bool = False
    gold: str | None = None
    correct: bool | None = None
    """The correctness label that the input gave, if any."""
    harness_correct: bool | None = None
    """The verdict of the tool that wrote the row, where we grade the answer ourselves."""
    metadata: dict[str, JsonValue] = {}
    tokens: int | None = None
    """The number of tokens that the engine generated. Only a study's traces have it."""
    probes: list[Probe] | None = None
    """Those that came with the input."""
    original: tuple[Original, int] | None = Field(None, exclude=True, repr=False)
    """Its row, and which of the row's responses it is. A run stores that apart from the trace."""

    @cached_property
    def units(self) -> list[str]:
        """The text of each unit of the reasoning, usually a paragraph."""
        return [self.reasoning[start:end] for start, end in self.unit_spans]

    @cached_property
    def lettered_options(self) -> dict[str, str]:
        """Each option's text by its letter. A list in the question is what the model saw."""
        shown = options_in(self.question)
        is_other_list = self.options and len(shown) != len(self.options)
        return by_letter(self.options or [] if is_other_list else shown)

    @cached_property
    def text(self) -> str:
        """The units with one blank line between them, which is the same for one text key."""
        return self.text_of(range(len(self.units)))

    @cached_property
    def text_key(self) -> str:
        """A hash of all that the judge sees. It keys the graph and seeds the samples.

        So moving a row, renaming its file or correcting its label neither changes its graph
        nor costs another judging.
        """
        return digest([self.question, self.units, self.step_starts])

    @property
    def answer_text(self) -> str | None:
        """The text in which to look for the answer. Cut-off reasoning is never searched."""
        if self.parts == "separate":
            return self.answer
        return None if self.truncated else self.reasoning

    @property
    def grade_key(self) -> str:
        """A hash of all that grading reads. It keys the grade."""
        read = [self.question, self.gold, self.answer_text, self.parts, self.truncated]
        return digest([*read, self.options] if self.options else read)

    @property
    def original_key(self) -> str:
        """Its row's key and its place in that row, as KEY/N."""
        return f"{self.original[0].key}/{self.original[1]}" if self.original else f"{self.key}/0"

    @property
    def label(self) -> bool | None:
        """What the input says of its correctness, whether or not that is what counts."""
        return self.harness_correct if self.correct is None else self.correct

    @property
    def looping(self) -> bool:
        """Whether the output ends by repeating one passage."""
        return ends_in_loop(self.answer or self.reasoning)

    def content_hash(self) -> str:
        """Hash every field but the key."""
        # Without the defaults, so that adding an optional field leaves every key as it is.
        return digest(self.model_dump(mode="json", exclude_defaults=True, exclude={"key"}))

    def keyed(self) -> "Trace":
        """Return a copy with its key set, as if no identical row came before it."""
        return self.model_copy(update={"key": digest([self.content_hash(), 0])})

    def with_steps(self, starts: list[int]) -> "Trace":
        """Return this trace with the given step starts.

        It is built anew, because a copy would keep the cached text key.
        """
        return Trace(**self.model_dump() | {"step_starts": starts})

    def text_of(self, units: range) -> str:
        """Join the text of a range of units."""
        return "\n\n".join(self.units[units.start : units.stop])

    @property
    def name(self) -> str:
        """The id, or the start of the text key if the trace has no id."""
        return self.text_key[:12] if self.id is None else self.id


class UniqueNames:
    """Tells repeated ids apart: a, a#2, a#3."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def claim(self, name: str) -> str:
        """Return the name, with a numbered suffix if it is already taken."""
        base = name
        while name in self._uses:
            self._uses[base] += 1
            name = f"{base}#{self._uses[base]}"
        self._uses[name] = 1
        return name
