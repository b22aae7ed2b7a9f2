"""Shows progress and time left on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Never

from tqdm import tqdm

LOG_INTERVAL = 30
"""Seconds between lines where standard error is a file, such as a Slurm log."""


class Progress:
    """A progress bar over traces. It also counts replies, so that a long trace shows activity."""

    def __init__(self, bar: "tqdm[Never]") -> None:
        self._bar = bar
        self._replies = self._tokens = 0

    def trace_finished(self) -> None:
        self._bar.update(1)

    def replied(self, count: int, tokens: int) -> None:
        """Add to the numbers of replies and of generated tokens that are shown beside the bar."""
        self._replies += count
        self._tokens += tokens
        counts = f"{self._replies:,} replies, {self._tokens:,} tokens generated"
        self._bar.set_postfix_str(counts, refresh=False)
        self._bar.update(0)

    def token_counter(self) -> Callable[[int], None]:
        """Return a function to call with one reply's length so far. A long reply takes minutes."""
        shown = 0

        def count(tokens: int) -> None:
            nonlocal shown
            self.replied(0, tokens - shown)
            shown = tokens

        return count


class _Lines:
    """Turns a bar's redrawing into whole lines."""

    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)

    def flush(self) -> None:
        pass


@contextmanager
def progress_bar(label: str, total: int, visible: bool, unit: str = "traces") -> Iterator[Progress]:
    """Open a progress bar over `total` items, which is hidden unless `visible`."""
    with _bar(label, total, visible, "{n}/{total} " + unit) as bar:
        yield Progress(bar)


def show_bytes(label: str, total: int) -> "tqdm[Never]":
    """Return a progress bar that counts bytes."""
    return _bar(label, total, True, "{n_fmt}B/{total_fmt}B")


def counted(count: int, noun: str) -> str:
    """Format a count with its noun, such as "1 trace" or "1,200 traces"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def size_text(size: float) -> str:
    """Format a number of bytes for people, such as "1.50GB"."""
    return tqdm.format_sizeof(size, suffix="B")


def _bar(label: str, total: int, visible: bool, count: str) -> "tqdm[Never]":
    live = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(
        desc=label,
        total=total,
        disable=not (visible and total),
        file=sys.stderr if live else _Lines(),
        mininterval=0.5 if live else LOG_INTERVAL,
        miniters=0,
        # Traces finish in bursts, so only the overall rate predicts the time left.
        smoothing=0,
        unit_scale=True,
        bar_format="{desc}: "
        + count
        + (" |{bar:20}|" if live else ",")
        + " {elapsed} so far, {remaining} left{postfix}",
    )
