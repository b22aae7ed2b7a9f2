"""The traces to choose from, and their order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rg_local.results.columns import Columns, as_names, as_number, filtered
from rg_local.runs.run import Run
from rg_local.statistics.observations import Codes, Floats, codes_of
from rg_local.util.errors import RgLocalError

NO_VOTE = -1
SCORE = "score"
"""Stands for all measures together."""


@dataclass(frozen=True)
class Candidates:
    """Each array has an entry for each trace."""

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
    luck: Floats
    """A random number that breaks ties, since a file may list its right answers first."""

    def __len__(self) -> int:
        return len(self.position)

    def where(self, holds: NDArray[np.bool_]) -> Self:
        """The candidates for which a condition holds, with their problems numbered anew."""
        kept = {field.name: getattr(self, field.name)[holds] for field in fields(self)}
        kept["problem"] = np.unique(kept["problem"], return_inverse=True)[1]
        return type(self)(**kept)

    def ranks(self, scores: Floats) -> Codes:
        """Each trace's place within its problem, from 0 for the highest score."""
        order = np.lexsort((self.luck, -scores, self.problem))
        sizes = np.bincount(self.problem)
        ranks = np.empty(len(self), np.intp)
        ranks[order] = np.arange(len(self)) - np.repeat(sizes.cumsum() - sizes, sizes)
        return ranks

    def best(
        self, scores: Floats, per_problem: int | None, share: float | None
    ) -> NDArray[np.bool_]:
        """Mark the best few of each problem, or the best share of all, or with neither all."""
        if per_problem:
            return self.ranks(scores) < per_problem
        kept = np.zeros(len(self), bool)
        kept[np.lexsort((self.luck, -scores))[: max(1, round((share or 1) * len(self)))]] = True
        return kept


def ranked_by(run: Run, by: Sequence[str]) -> list[str]:
    """The measures and columns that a user's names stand for."""
    if SCORE not in by:
        return list(by)
    usable = [one.name for one in run.measures if not (one.uses_gold or one.mirrors)]
    return as_names(["tokens", *usable, *(name for name in by if name != SCORE)])


def read_candidates(
    run: Run, by: Sequence[str], where: Sequence[str], include_truncated: bool, seed: int
) -> tuple[Candidates, list[str]]:
    """Read the traces that pass the filters, and say which others were left out."""
    names, columns, left_out = ranked_by(run, by), Columns(run.measures), Counter[str]()
    found: list[tuple[Any, ...]] = []
    for position, row in filtered(run.rows(), where, columns):
        features = [as_number(columns.value(row, name)) for name in names]
        if (row.truncated or row.looping) and not include_truncated:
            left_out["are cut off or looping (--include-truncated keeps them)"] += 1
        elif len(names) > 1 and row.status != "ok":
            left_out["have no graph"] += 1
        elif names and all(value is None for value in features):
            left_out[f"have no number for {names[0] if len(names) == 1 else 'any measure'}"] += 1
        else:
            labels = row.id, row.problem_id, (row.model, row.condition), row.vote
            found.append((position, *labels, row.counted_correct, row.estimated_tokens, features))
    columns.check([name for name in by if name != SCORE])
    if SCORE in by:
        columns.caution_if_field(SCORE)
    if failing := len(run) - len(found) - left_out.total():
        left_out["do not pass --where"] = failing
    notes = [f"{count} of {len(run)} traces {why}." for why, count in left_out.items()]
    if not found:
        raise RgLocalError(" ".join(["No trace is left to choose from.", *notes, *run.cautions()]))
    positions, ids, problems, origins, votes, correct, tokens, table = zip(*found, strict=True)
    candidates = Candidates(
        position=np.array(positions),
        id=np.array(ids, dtype=object),
        problem=codes_of(problems),
        origin=codes_of(origins),
        correct=np.array(correct, dtype=float),
        tokens=np.array(tokens, dtype=float),
        vote=np.where([vote is None for vote in votes], NO_VOTE, codes_of(votes)),
        features=np.array(table, dtype=float),
        luck=np.random.default_rng(seed).random(len(found)),
    )
    return candidates, [*columns.cautions, *notes]
