"""The strategies for choosing among a problem's traces, and how often each of them is right."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from rg_local.selection.candidates import NO_VOTE, Candidates, Mask, Size
from rg_local.statistics.observations import Codes, Floats

Tally = tuple[Floats, Floats]
"""For each problem: how much of what a strategy chose is right, and how much of it has a grade."""


@dataclass(frozen=True)
class Strategies:
    """Scores any choice among the candidates, on every problem."""

    candidates: Candidates
    size: Size

    @cached_property
    def _is_graded(self) -> Mask:
        return ~np.isnan(self.candidates.correct)

    def _sum(self, values: Floats | Mask) -> Floats:
        return np.bincount(self.candidates.problem, values).astype(float)

    def finished(self, values: Floats) -> Floats:
        """Turn values into scores by which no cut-off trace is chosen."""
        return np.where(self.candidates.is_finished, values, np.nan)

    def of_best(self, scores: Floats) -> Tally:
        """Tally the traces with the highest scores."""
        return self.of_weights(self.candidates.best(scores, self.size))

    def of_weights(self, weights: Floats | Mask) -> Tally:
        """Tally a choice that gives each trace a weight."""
        right = self._sum(weights * np.nan_to_num(self.candidates.correct))
        graded = self._sum(weights * self._is_graded)
        if not self.size.per_problem:
            return right, graded
        # Every problem counts the same, and one for which nothing was chosen counts as wrong.
        is_missed = (self._sum(weights) == 0) & (self._sum(self._is_graded) > 0)
        return right / np.maximum(graded, 1e-12), ((graded > 0) | is_missed).astype(float)

    @property
    def can_vote(self) -> bool:
        """Whether there are enough traces of a problem, and enough answers that can be read."""
        finished = self.candidates.is_finished
        has_answers = (self.candidates.vote[finished] != NO_VOTE).mean() >= 0.5
        return bool(self.size.per_problem and self._sum(finished).max() > 2 and has_answers)

    @cached_property
    def _answers(self) -> tuple[Codes, Codes]:
        pairs = np.column_stack([self.candidates.problem, self.candidates.vote])
        return np.unique(pairs, axis=0, return_inverse=True)

    def of_vote(self, weights: Floats) -> Tally:
        """Tally the answer with the most weight, with ties broken at random. NaN has no vote."""
        (answers, answer), votes = self._answers, ~np.isnan(weights)
        # A trace with no answer abstains, unless all of its problem's traces do.
        weight = np.where(answers[:, 1] == NO_VOTE, 0, np.bincount(answer, np.nan_to_num(weights)))
        most = np.zeros(self.candidates.problem.max() + 1)
        np.maximum.at(most, answers[:, 0], weight)
        wins = np.isclose(weight, most[answers[:, 0]])
        voters = np.maximum(np.bincount(answer, votes), 1)
        return self.of_weights(votes * (wins / voters)[answer])

    def rank_weights(self, scores: Floats) -> Floats:
        """A measure has no natural scale, so a trace weighs as much as its rank from the bottom."""
        return self._ranks(scores) + 1

    def _ranks(self, scores: Floats) -> Floats:
        """Each score's rank within its problem, from 0 for the lowest. Ties share their mean."""
        known, ranks = ~np.isnan(scores), np.full(len(scores), np.nan)
        problems = self.candidates.problem[known]
        sizes = np.bincount(problems)
        overall = rankdata(problems * (len(scores) + 1.0) + rankdata(scores[known]))
        ranks[known] = overall - 1 - (sizes.cumsum() - sizes)[problems]
        return ranks

    def aurocs(self, scores: Floats) -> Floats:
        """For each problem that has both, the chance that a right trace outscores a wrong one."""
        usable = self._is_graded & self.candidates.is_ranked
        is_right = usable & (self.candidates.correct == 1)
        right = self._sum(is_right)
        pairs = right * (self._sum(usable) - right)
        ranks = self._sum(np.where(is_right, self._ranks(np.where(usable, scores, np.nan)), 0))
        return np.asarray((ranks - right * (right - 1) / 2)[pairs > 0] / pairs[pairs > 0])
