"""All that the judge knows about a trace before any weights are applied."""

from collections.abc import Sequence

import numpy as np

from rg_local.judges.learned.arrays import Columns, Integers
from rg_local.judges.learned.cues import unit_cues
from rg_local.judges.learned.terms import index_terms
from rg_local.judges.learned.unit_attention import UnitAttention
from rg_local.traces.typography import unstyled

LONGEST_TEXT = 6000
"""Of a unit or question with more characters than this, the beginning and the end count."""

_STYLES = ("length", "formula", "equation", "heading", "waits", "alternative", "lines", "repeats")


class Evidence:
    """The cues and terms of a trace's units, and a language model's attention if it was read."""

    def __init__(
        self,
        question: str,
        units: Sequence[str],
        attention: UnitAttention | None = None,
    ) -> None:
        """There must be at least one unit."""
        if not units:
            raise ValueError("A trace with no units has no steps.")
        if attention is not None and len(attention.states) != len(units):
            raise ValueError("The attention was read from another trace.")
        texts = [as_read(unit) for unit in units]
        self.units = len(units)
        self.attention = attention
        self.characters = np.array([len(text) for text in texts], dtype=np.float64)
        self.cues = unit_cues(texts)
        self.next_copy = _next_copies(texts)
        """For each unit, the next one with the same text, or else the number of units."""
        self.cues["repeats"] = np.isin(np.arange(self.units), self.next_copy) * 1.0
        self.cues["is_repeated"] = (self.next_copy < self.units) * 1.0
        self.terms = index_terms(as_read(question), texts)

    def of_trace(self) -> dict[str, float]:
        """Returns features of the whole trace, which tell its style."""
        styles = {name: self.cues[name].mean() for name in _STYLES}
        features = {f"trace_{name}": float(value) for name, value in styles.items()}
        # The limits are about those of the labelled traces, beyond which a network only guesses.
        features["trace_units"] = float(np.log(np.clip(self.units, 4, 700)))
        return features

    def of_units(self) -> Columns:
        """Returns the features of each unit that come from the text."""
        columns = dict(self.cues)
        for kind in ("words", "phrases", "numbers", "expressions", "sides"):
            columns |= {f"{kind}_{k}": v for k, v in self.terms[kind].of_units().items()}
        index = np.arange(self.units)
        columns["position"] = index / self.units
        columns["near_start"] = 1 / (1 + index)
        columns["near_end"] = 1 / (self.units - index)
        columns["after_thinking"] = np.maximum.accumulate(self.cues["closes_thinking"])
        return columns


def _next_copies(texts: Sequence[str]) -> Integers:
    following = np.full(len(texts), len(texts))
    latest: dict[str, int] = {}
    for unit, text in enumerate(texts):
        if text in latest:
            following[latest[text]] = unit
        latest[text] = unit
    return following


def as_read(text: str) -> str:
    """Returns a unit or a question without its typography, and shortened if it is very long."""
    text = unstyled(text)
    if len(text) <= LONGEST_TEXT:
        return text
    return f"{text[: LONGEST_TEXT // 2]} {text[-LONGEST_TEXT // 2 :]}"
