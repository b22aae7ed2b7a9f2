"""The attempts of a run as arrays: all that the tests know of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rg_local.results.measures import names_in

STRUCTURE = names_in("paper")
LENGTH = (*names_in("length"), "tokens")
"""Tokens are not in the table of measures, because the caller of `stats` says how to count them."""
CORE = STRUCTURE + LENGTH
"""The measures of the paper's Table 1. All others are corrected as a family of their own."""

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]


@dataclass(frozen=True)
class Observations:
    """Some of a run's attempts. Taking a subset copies no column, which matters at 100,000."""

    values: Mapping[str, Floats]
    """`accuracy`, `tokens`, `cut_off` and each measure, with NaN where it is not counted."""
    codes: Mapping[str, Codes]
    """Each attempt's `problem`, `model`, `group` and `stratum`.

    A group is a row of Table 1. A stratum is the part of a group with one model and condition.
    """
    kept: Codes
    """The positions in those arrays of the attempts that this subset has."""

    @classmethod
    def of(cls, values: Mapping[str, Floats], codes: Mapping[str, Codes]) -> "Observations":
        """All of the attempts."""
        return cls(values, codes, np.arange(len(codes["problem"])))

    def __len__(self) -> int:
        return len(self.kept)

    def __getitem__(self, name: str) -> Floats:
        return self.values[name][self.kept]

    def raw(self, name: str) -> Codes:
        """The codes as the whole run numbers them."""
        return self.codes[name][self.kept]

    def numbered(self, name: str) -> Codes:
        """The codes, numbered again from 0 with no gaps."""
        codes = self.raw(name)
        return (np.cumsum(np.bincount(codes) > 0) - 1)[codes] if len(codes) else codes

    @property
    def problems(self) -> int:
        """How many different problems there are."""
        return int(np.count_nonzero(np.bincount(self.raw("problem"))))

    def where(self, holds: NDArray[np.bool_]) -> "Observations":
        """The attempts for which a condition holds."""
        return replace(self, kept=self.kept[holds])

    def in_groups(self, groups: Iterable[int]) -> "Observations":
        """The attempts of some groups."""
        return self.where(np.isin(self.raw("group"), list(groups)))

    def having(self, *names: str) -> "Observations":
        """The attempts that have a value for all of these."""
        return self.where(~np.any([np.isnan(self[name]) for name in names], axis=0))

    def with_values(self, others: Mapping[str, Floats]) -> "Observations":
        """The same attempts, with some columns replaced."""
        return replace(self, values={**self.values, **others})


def codes_of(labels: Sequence[object]) -> Codes:
    """Number labels in sorted order, so that no result depends on the order of the rows."""
    number = {label: code for code, label in enumerate(sorted(set(labels), key=str))}
    return np.array([number[label] for label in labels], dtype=np.intp)
