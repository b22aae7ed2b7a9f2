"""The stored results of the stages that read a trace's text."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from rg_local.traces.sentences import sentence_texts, split_sentences
from rg_local.util.records import Keyed, Usage

Label = Literal["read", "analyze", "plan", "implement", "explore", "verify", "monitor"]
"""The episodes of Schoenfeld's theory of problem solving."""

LABELS: tuple[Label, ...] = get_args(Label)

MEANINGS: dict[Label, str] = {
    "read": "restates the problem",
    "analyze": "recalls and deduces",
    "plan": "announces the next move",
    "implement": "carries a plan out",
    "explore": "tries or guesses",
    "verify": "checks",
    "monitor": "comments on its own progress",
}

Role = Literal["kept", "abandoned", "check"]
"""What became of a step: the answer rests on it, it was dropped, or it only tests a result."""

ROLES: tuple[Role, ...] = get_args(Role)

BY_INITIAL: dict[str, Label] = {label[0]: label for label in LABELS}
_CODES = bytes.maketrans("".join(BY_INITIAL).encode(), bytes(range(len(LABELS))))


class Behaviours(Keyed):
    """What each sentence of a trace does."""

    starts: list[int]
    ends: list[int]
    initials: str
    """The first letter of each sentence's label."""
    sizes: list[int] | None = None
    """Each sentence's length without its typography, if that is not the length of its span."""
    usage: Usage = Usage()

    @classmethod
    def of(cls, key: str, text: str, labels: Sequence[Label]) -> "Behaviours":
        """Build the record from a label for each of the text's sentences."""
        spans, sizes = split_sentences(text), list(map(len, sentence_texts(text)))
        is_styled = sizes != [end - start for start, end in spans]
        initials = "".join(label[0] for label in labels)
        starts, ends = [start for start, _ in spans], [end for _, end in spans]
        return cls(
            key=key, starts=starts, ends=ends, initials=initials, sizes=sizes if is_styled else None
        )

    @property
    def sentences(self) -> list[tuple[int, int, Label]]:
        """Each sentence's start, end and label."""
        return list(zip(self.starts, self.ends, map(BY_INITIAL.__getitem__, self.initials)))  # noqa: B905

    @property
    def sentence_sizes(self) -> list[int]:
        """The number of characters that each sentence counts for."""
        return self.sizes or [
            end - start for start, end in zip(self.starts, self.ends, strict=True)
        ]

    @property
    def _codes(self) -> NDArray[np.int64]:
        """Each sentence's label, as its place in `LABELS`."""
        return np.frombuffer(self.initials.encode().translate(_CODES), np.uint8).astype(np.int64)

    def characters(self, cuts: Sequence[float] | NDArray[np.float64]) -> NDArray[np.float64]:
        """For each stretch between two offsets, how many of its characters have each label."""
        has_label = self._codes[:, None] == np.arange(len(LABELS))
        starts, ends = np.array(self.starts), np.array(self.ends)
        sizes = (ends - starts)[:, None] * has_label
        up_to_end = sizes.cumsum(axis=0)
        # The running total at an offset, less what is left of the sentence that it falls in.
        within = np.minimum(np.searchsorted(ends, cuts), len(ends) - 1)
        left = np.clip(ends[within] - np.asarray(cuts), 0, (ends - starts)[within])
        return np.diff(up_to_end[within] - left[:, None] * has_label[within], axis=0)

    def kinds(self, cuts: Sequence[float] | NDArray[np.float64]) -> list[Label]:
        """What most of each stretch between two offsets does."""
        return [LABELS[code] for code in self.characters(cuts).argmax(axis=1)]

    def timeline(self, places: int) -> str:
        """The initial of the label at each of some evenly spaced places."""
        offsets = (np.arange(places) + 0.5) * self.ends[-1] / places
        return "".join(self.initials[at] for at in np.searchsorted(self.ends, offsets).tolist())

    @cached_property
    def shares(self) -> dict[Label, float]:
        """Each label's share of the sentences' characters."""
        sizes = np.bincount(self._codes, self.sentence_sizes, len(LABELS))
        return dict(zip(LABELS, (sizes / sizes.sum()).tolist(), strict=True))

    @cached_property
    def transitions(self) -> list[list[int]]:
        """How often a sentence with the row's label is followed by one with the column's."""
        codes, labels = self._codes, len(LABELS)
        counts = np.bincount(codes[:-1] * labels + codes[1:], minlength=labels**2)
        return list(counts.reshape(labels, labels).tolist())

    @property
    def switch_rate(self) -> float | None:
        """The share of sentences whose label differs from that of the one before."""
        stays = sum(row[place] for place, row in enumerate(self.transitions))
        return 1 - stays / (len(self.initials) - 1) if len(self.initials) > 1 else None


class Wording(Keyed):
    """A trace's length, its language, its rate of words such as "wait", and its repetition."""

    tokens: int
    english: bool = True
    wait_rate: float | None
    """Null for a trace that is not in English."""
    repeated: list[tuple[int, int]]
    repeated_share: float


class StepRoles(Keyed):
    """What an LLM judge says became of each step."""

    roles: list[Role]
    shortened: bool
    """Whether the judge saw less than the whole trace."""
    usage: Usage


class QuestionAnswers(Keyed):
    """The judge's answers to one of the user's questions."""

    choices: list[str]
    probabilities: list[list[float]]
    """A row for each step, or one for the whole trace. It has a column for each choice."""
    shortened: bool
    """Whether the judge saw less than the whole trace."""
    usage: Usage

    def mean(self, choice: str) -> float:
        """The probability of one choice, averaged over the steps."""
        place = self.choices.index(choice)
        return sum(row[place] for row in self.probabilities) / len(self.probabilities)

    def as_dicts(self) -> list[dict[str, object]]:
        """Each row's likeliest choice and its probabilities, as exports give them."""
        rows = [dict(zip(self.choices, row, strict=True)) for row in self.probabilities]
        return [{"answer": max(row, key=row.__getitem__), "probabilities": row} for row in rows]
