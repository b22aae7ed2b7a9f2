"""The traces to choose from, and their order."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rg_local.results.columns import Columns, as_names, as_number, filtered
from rg_local.results.run import Run
from rg_local.statistics.observations import Codes, Floats, codes_of
from rg_local.util.errors import RgLocalError
from rg_local.util.records import digest

NO_VOTE = -1
SCORE = "score"
"""Stands for all measures together."""

Mask = NDArray[np.bool_]


class Size(NamedTuple):
    """How many traces to keep: some of each problem, a share of all, or with neither all."""

    per_problem: int | None
    share: float | None


@dataclass(frozen=True)
class Candidates:
    """The traces that pass the user's filters. Each array has an entry for each trace."""

    position: Codes
    """In the run."""
    id: NDArray[Any]
    problem: Codes
    origin: Codes
    """Its model and condition."""
    correct: Floats
    """NaN if it has no grade."""
    tokens: Floats
    vote: Codes
    features: Floats
    """A column for each measure that is ranked by."""
    tie_breaker: Floats
    """A random number that breaks ties, since a file may list its right answers first."""
    is_finished: Mask
    """False for a cut-off or looping trace, which no strategy may take."""
    is_ranked: Mask
    """Whether it is finished and has the numbers that the selection ranks by."""

    def __len__(self) -> int:
        return len(self.position)

    def where(self, holds: Mask) -> Self:
        """The candidates for which a condition holds, with their problems numbered anew."""
        kept = {field.name: getattr(self, field.name)[holds] for field in fields(self)}
        kept["problem"] = np.unique(kept["problem"], return_inverse=True)[1]
        return type(self)(**kept)

    def ranks(self, scores: Floats) -> Codes:
        """Each trace's place within its problem, from 0 for the highest score. NaN comes last."""
        order = np.lexsort((self.tie_breaker, -scores, self.problem))
        sizes = np.bincount(self.problem)
        ranks = np.empty(len(self), np.intp)
        ranks[order] = np.arange(len(self)) - np.repeat(sizes.cumsum() - sizes, sizes)
        return ranks

    def best(self, scores: Floats, size: Size) -> Mask:
        """Mark the traces with the highest scores. One whose score is NaN is never taken."""
        if size.per_problem:
            kept = self.ranks(scores) < size.per_problem
        else:
            count = max(1, round((size.share or 1) * np.count_nonzero(self.is_ranked)))
            kept = np.zeros(len(self), bool)
            kept[np.lexsort((self.tie_breaker, -scores))[:count]] = True
        return np.asarray(kept & ~np.isnan(scores))

    def count_ties(self, scores: Floats, kept: Mask, size: Size) -> int:
        """Count the kept traces that tie with one that was not kept."""
        pool = self.problem if size.per_problem else np.zeros(len(self), np.intp)
        best_left_out = np.full(pool.max() + 1, -np.inf)
        np.fmax.at(best_left_out, pool[~kept], scores[~kept])
        return int(np.count_nonzero(kept & (scores == best_left_out[pool])))


def ranked_by(run: Run, by: Sequence[str]) -> list[str]:
    """The measures and columns that a user's names stand for."""
    if SCORE not in by:
        return list(by)
    usable = [m.name for m in run.measures if not (m.uses_gold or m.mirrors)]
    return as_names(["tokens", *usable, *(name for name in by if name != SCORE)])


def read_candidates(
    run: Run,
    by: Sequence[str],
    where: Sequence[str],
    include_truncated: bool,
    seed: int,
    unusable: Mapping[int, str],
) -> tuple[Candidates, list[str]]:
    """Read the traces that pass the filters, and say which others were left out.

    `unusable` has the reason for each position that the caller cannot use.
    """
    names, columns, left_out = ranked_by(run, by), Columns(run.measures), Counter[str]()
    needs_graph = any(measure.name in names for measure in run.measures)
    found: list[tuple[Any, ...]] = []
    for position, row in filtered(run.rows(), where, columns):
        features = [as_number(columns.value(row, name)) for name in names]
        is_finished, why_not = include_truncated or not (row.truncated or row.looping), None
        if not is_finished:
            why_not = "are cut off or looping (--include-truncated keeps them)"
        elif position in unusable:
            why_not = unusable[position]
        elif needs_graph and row.status != "ok":
            why_not = "have no graph"
        elif names and all(value is None for value in features):
            why_not = f"have no number for {names[0] if len(names) == 1 else 'any measure'}"
        left_out.update(filter(None, [why_not]))
        # From the row's content, so that the order of the rows changes no choice.
        tie_breaker = int(digest([seed, row.content_hash])[:12], 16)
        labels = row.id, row.problem_id, (row.model, row.condition), row.vote
        numbers = row.counted_correct, row.estimated_tokens, features, tie_breaker
        found.append((position, *labels, *numbers, is_finished, why_not is None))
    columns.check([name for name in by if name != SCORE])
    if SCORE in by:
        columns.caution_if_field(SCORE)
    if failing := len(run) - len(found):
        left_out["do not pass --where"] = failing
    notes = [f"{count} of {len(run)} traces {why}." for why, count in left_out.items()]
    if left_out.total() == len(run):
        raise RgLocalError(" ".join(["No trace is left to choose from.", *notes, *run.cautions()]))
    positions, ids, problems, origins, votes, correct, tokens, table, ties, finished, ranked = zip(
        *found, strict=True
    )
    candidates = Candidates(
        position=np.array(positions),
        id=np.array(ids, dtype=object),
        problem=codes_of(problems),
        origin=codes_of(origins),
        correct=np.array(correct, dtype=float),
        tokens=np.array(tokens, dtype=float),
        vote=np.where([vote is None for vote in votes], NO_VOTE, codes_of(votes)),
        features=np.array(table, dtype=float),
        tie_breaker=np.array(ties, dtype=float),
        is_finished=np.array(finished),
        is_ranked=np.array(ranked),
    )
    return candidates, [*columns.cautions, *notes]
