"""Reads traces with a small language model. Nothing is decoded and nothing is sampled."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rg_local.engines.gpus import default_device
from rg_local.judges.learned.unit_attention import QUESTION, UnitAttention
from rg_local.judges.learned.weights import LanguageModel, Weights
from rg_local.judges.learned.windows import AttentionWindow, Sizes, plan_windows
from rg_local.traces.typography import unstyled

WINDOW = Sizes(stretch=256, recent=768, retrieved=1024)
"""The sizes of a window. The shipped weights were fitted with these."""

PART = Sizes(stretch=49152, recent=1024, retrieved=3072)
"""A longer trace is read in parts, which bounds the memory. A part reads its earlier units anew."""

LONGEST_UNIT = 384
"""Of a unit or question with more tokens than this, the beginning and the end are read."""

_WINDOWS_AT_ONCE_ON_GPU = 64
_MOST_CHARACTERS_A_TOKEN = 16


def _never_stop() -> None:
    """Never stops the work."""


@dataclass(frozen=True)
class Part:
    """A trace, or a part of a very long one, as tokens and windows."""

    trace: int
    opening: list[int]
    """The tokens that open the user's turn. Heads rest on them when they have nothing to find."""
    question: list[int]
    units: list[list[int]]
    unit_numbers: list[int]
    """The place of each of the units in the whole trace."""
    first_new: int
    """The units before this one are context, which an earlier part has already read."""
    windows: list[AttentionWindow]

    @property
    def size(self) -> int:
        """The number of tokens."""
        return len(self.opening) + len(self.question) + sum(map(len, self.units))


class AttentionReader:
    """Turns traces into the attention between their units, on a CPU or on CUDA."""

    def __init__(
        self,
        location: str,
        revision: str | None,
        device: str | None,
        weights: Weights | LanguageModel,
        windows_at_once: int | None = None,
    ) -> None:
        """`location` is a name on the hub or a folder. The default device is CUDA if present."""
        kept = weights.language_model if isinstance(weights, Weights) else weights
        if kept is None:
            raise ValueError("These weights use no attention.")
        self._location = location
        self._revision = revision
        self._device = device
        self._kept = kept
        self._windows_at_once = windows_at_once
        self._model: Any = None
        self._tokenizer: Any = None

    def load(self) -> None:
        """Loads the model, without its head or the layers above the last one that is needed."""
        if self._model is not None:
            return
        import torch
        from transformers import AutoModel, AutoTokenizer

        device = self._device or default_device()
        self._tokenizer = AutoTokenizer.from_pretrained(self._location, revision=self._revision)
        # Single precision on every device, so that a graph does not depend on where it was made.
        model = AutoModel.from_pretrained(
            self._location, revision=self._revision, dtype=torch.float32
        )
        model.layers = model.layers[: self._kept.layers]
        self._model = model.to(device).eval()

    def read(
        self, traces: Sequence[tuple[str, Sequence[str]]], check: Callable[[], None] = _never_stop
    ) -> list[UnitAttention]:
        """Returns the attention for each pair of a question and at least one unit.

        `check` is called for every window of every layer, and may raise to stop the work.
        """
        pieces: list[list[UnitAttention]] = [[] for _ in traces]
        group: list[Part] = []
        for part in self.parts(traces, check):
            if group and part.size + sum(other.size for other in group) > PART.stretch:
                self._read_group(group, pieces, check)
                group = []
            group.append(part)
        if group:
            self._read_group(group, pieces, check)
        return [_join(of_trace) for of_trace in pieces]

    def parts(
        self, traces: Sequence[tuple[str, Sequence[str]]], check: Callable[[], None] = _never_stop
    ) -> Iterator[Part]:
        """Yields the tokens and windows that `read` would run the model on."""
        self.load()
        opening = self._markup("<|im_start|>user\n")
        reply = self._markup("<|im_end|>\n<|im_start|>assistant\n")
        # In running text, a blank line before a word is two tokens, not the one for "\n\n".
        blank_line = self._markup("\n") * 2
        for number, (question, texts) in enumerate(traces):
            if not texts:
                raise ValueError("A trace with no units cannot be read.")
            asked = self._plain(question) + reply
            units = []
            for text in texts:
                check()
                units.append(self._plain(text) + blank_line)
            for span in plan_windows(units, PART, check):
                numbers = [*span.earlier, *span.stretch]
                own = [units[unit] for unit in numbers]
                windows = plan_windows(own, WINDOW, check)
                yield Part(number, opening, asked, own, numbers, span.stretch.start, windows)

    def _markup(self, text: str) -> list[int]:
        return list(
            self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=False)
        )

    def _plain(self, text: str) -> list[int]:
        """Tokenizes text from a trace, in which a special token's name is only text."""
        text = unstyled(text)
        characters = LONGEST_UNIT * _MOST_CHARACTERS_A_TOKEN // 2
        if len(text) > 2 * characters:
            text = text[:characters] + text[-characters:]
        # The tokenizer refuses lone surrogates, which JSON files can hold.
        text = text.encode(errors="replace").decode()
        tokens = list(
            self._tokenizer.encode(
                text, add_special_tokens=False, split_special_tokens=True, verbose=False
            )
        )
        if len(tokens) > LONGEST_UNIT:
            return tokens[: LONGEST_UNIT // 2] + tokens[-LONGEST_UNIT // 2 :]
        return tokens

    def _read_group(
        self, group: Sequence[Part], pieces: list[list[UnitAttention]], check: Callable[[], None]
    ) -> None:
        """Reads the parts together, and adds each window's attention to its trace's pieces."""
        from rg_local.judges.learned import forward

        tokens: list[int] = []
        windows = []
        for part in group:
            spans = []
            for piece in (part.opening, part.question, *part.units):
                spans.append(range(len(tokens), len(tokens) + len(piece)))
                tokens += piece
            prompt, units = spans[:2], spans[2:]
            windows.append(forward.Spans(prompt, new=2))
            for window in part.windows:
                seen = [units[unit] for unit in (*window.earlier, *window.stretch)]
                windows.append(forward.Spans(prompt + seen, new=len(window.stretch)))
        results = iter(self._run(tokens, windows, check))
        for part in group:
            next(results)  # The prompt's own window.
            for window in part.windows:
                attention, states = next(results)
                pieces[part.trace].append(_piece(part, window, attention.numpy(), states.numpy()))

    def _run(self, tokens: list[int], windows: list[Any], check: Callable[[], None]) -> list[Any]:
        """Runs the model. If the GPU's memory runs out, this and later calls take fewer windows."""
        import torch

        from rg_local.judges.learned import forward

        on_cpu, kept = self._model.device.type == "cpu", self._kept
        while True:
            at_once = self._windows_at_once or (1 if on_cpu else _WINDOWS_AT_ONCE_ON_GPU)
            try:
                return forward.run(
                    self._model, tokens, windows, kept.heads, kept.state_layers, at_once, check
                )
            except torch.OutOfMemoryError:
                if at_once == 1:
                    raise
                self._windows_at_once = at_once // 2


def _piece(part: Part, window: AttentionWindow, attention: Any, states: Any) -> UnitAttention:
    """Keeps the pairs whose target is new and whose source does not come after it."""
    seen = [part.unit_numbers[unit] for unit in (*window.earlier, *window.stretch)]
    sources = np.array([QUESTION, *seen], dtype=np.int32)
    targets = sources[-len(window.stretch) :]
    is_new = targets >= part.first_new
    rows, columns = np.nonzero((sources <= targets[:, None]) & is_new[:, None])
    without_opening = attention[:, 1:]
    return UnitAttention(
        sources[columns], targets[rows], without_opening[rows, columns], states[is_new]
    )


def _join(pieces: Sequence[UnitAttention]) -> UnitAttention:
    return UnitAttention(
        sources=np.concatenate([piece.sources for piece in pieces]),
        targets=np.concatenate([piece.targets for piece in pieces]),
        attention=np.concatenate([piece.attention for piece in pieces]),
        states=np.concatenate([piece.states for piece in pieces]),
    )
