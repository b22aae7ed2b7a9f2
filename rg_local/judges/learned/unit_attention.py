"""What the language model's pass over a trace leaves behind, as plain arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

QUESTION = -1
"""The source that stands for the question."""


@dataclass(frozen=True)
class UnitAttention:
    """The attention between the units of one trace, and the units' hidden states.

    `sources`, `targets` and `attention` have a row for each pair of units that shared a window,
    ordered by target and then by source. Each target also has rows for the question and for itself.
    """

    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    attention: NDArray[np.float16]
    """For each head, the logarithm of the mean, over the target's tokens, of the squared attention
    that a token gives to the source. Squaring favours a few sharp looks over a diffuse one."""
    states: NDArray[np.float16]
    """For each unit and each kept layer, the mean hidden state and the last token's, normalised."""
