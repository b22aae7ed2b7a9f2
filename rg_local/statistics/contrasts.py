"""Differences between two groups, and trends over several."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rg_local.statistics.bootstrap import FEWEST_FOR_TEST, t_test
from rg_local.statistics.controls import Controls
from rg_local.statistics.limits import common_limit, under_limit
from rg_local.statistics.observations import Codes, Floats, Observations
from rg_local.statistics.results import Test
from rg_local.statistics.slopes import slope

_TOO_ALIKE = "the groups hardly overlap in length, so the two cannot be told apart"


@dataclass(frozen=True)
class GroupComparison:
    """Some groups in order. Two give a difference, and more a trend from the first to the last."""

    groups: Sequence[int]
    paired: bool
    """Whether traces are compared only with others of the same problem."""
    limit: float | None = None
    """The length to which all traces are held, if one group was cut off where another ran on."""

    @classmethod
    def of(cls, data: Observations, groups: Sequence[int]) -> Self:
        """Pair by problem if at least half of the smallest group's problems are shared."""
        own = data.in_groups(groups)
        shared = _shared(own)
        sizes = [(shared.in_groups([g]).problems, own.in_groups([g]).problems) for g in groups]
        common, smallest = min(sizes, key=lambda size: size[1])
        return cls(groups, paired=2 * common >= smallest, limit=common_limit(data, groups))

    def plain(self, data: Observations, name: str, controls: Controls) -> Test:
        """Test the difference or the trend, with length ignored."""
        data = self._chosen(data, name)
        if len(self.groups) > 2:
            return self._slope(data, name, controls, length=False)
        (first, firsts), (second, seconds) = (
            _problem_means(data.in_groups([group]), name) for group in self.groups
        )
        if not (len(first) and len(second)):
            return Test(reason=self._too_few(data))
        value, n = second.mean() - first.mean(), len(data)
        if reason := self._too_few(data):
            return Test(value=value, n=n, problems=data.problems, reason=reason)
        if self.paired:
            return _paired((second - first).round(12), n, controls)
        # Welch's test, in which a problem that both groups have still counts once.
        influence = np.zeros(data.codes["problem"].max() + 1)
        for sign, means, problems in ((-1, first, firsts), (1, second, seconds)):
            influence[problems] += (
                sign * (means - means.mean()) / np.sqrt(len(means) * (len(means) - 1))
            )
        fewest = min(len(first), len(second))
        error = float(np.sqrt(influence @ influence))
        if error < 1e-12:
            p = 2.0 ** (1 - fewest) if abs(value) > 1e-12 else 1
            return Test(value=value, n=n, problems=data.problems, p=p)
        return t_test(value, error, fewest - 1, n, data.problems)

    def adjusted(self, data: Observations, name: str, controls: Controls) -> Test:
        """Test the same with length controlled for."""
        return self._slope(self._chosen(data.having("steps"), name), name, controls, length=True)

    def _chosen(self, data: Observations, name: str) -> Observations:
        data = data if self.limit is None else under_limit(data, self.limit, name)
        data = data.having(name).in_groups(self.groups)
        return _shared(data) if self.paired else data

    def _count(self, data: Observations) -> int:
        """The number of problems that limits what can be known."""
        if self.paired:
            return data.problems
        half = len(self.groups) // 2
        return min(
            data.in_groups(end).problems for end in (self.groups[:half], self.groups[-half:])
        )

    def _too_few(self, data: Observations) -> str | None:
        if (count := self._count(data)) >= FEWEST_FOR_TEST:
            return None
        if not len(data):
            return "the groups have no values to compare"
        where = "that the groups share" if self.paired else "on each side"
        return f"a test needs {FEWEST_FOR_TEST} problems {where}, and has {count}"

    def _slope(self, data: Observations, name: str, controls: Controls, length: bool) -> Test:
        if reason := self._too_few(data):
            return Test(n=len(data), problems=data.problems, reason=reason)
        # Ranks, since checkpoints are often spaced unevenly, and the last would otherwise decide.
        ranks = np.zeros(max(self.groups) + 1)
        ranks[list(self.groups)] = np.linspace(0, 1, len(self.groups))
        # The group is the variable under test, so no control may depend on it.
        projection = controls.projection(data, self.paired, length, by_stratum=False)
        return slope(
            ranks[data.raw("group")],
            data[name],
            projection,
            data.numbered("problem"),
            max_df=self._count(data) - 1,
            if_explained=(_TOO_ALIKE, "length and the problem leave nothing of it to explain"),
        )


def _shared(data: Observations) -> Observations:
    """Keep the problems that two groups or more have."""
    problems, groups = data.raw("problem"), data.raw("group")
    sizes, sums = np.bincount(problems), np.bincount(problems, groups)
    return data.where(np.isin(problems, problems[sums[problems] != groups * sizes[problems]]))


def _problem_means(data: Observations, name: str) -> tuple[Floats, Codes]:
    """Return each problem's mean, and the problems' codes."""
    sizes = np.bincount(data.raw("problem"))
    [present] = sizes.nonzero()
    return np.bincount(data.raw("problem"), data[name])[present] / sizes[present], present


def _paired(changes: Floats, n: int, controls: Controls) -> Test:
    value, count = changes.mean(), len(changes)
    # The smallest p that a sign test could give. Four problems that all flip are no proof.
    floor = min(1.0, 2.0 ** (1 - int(np.count_nonzero(changes))))
    if not np.ptp(changes):
        return Test(value=value, n=n, problems=count, p=floor)
    error = controls.bootstrap.error(changes, np.ones(count), np.arange(count))
    test = t_test(value, error, count - 1, n, count)
    return test.model_copy(update={"p": max(test.p or 0, floor)})
