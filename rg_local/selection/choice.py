"""Ranks a run's traces, keeps the best, and says how good that choice is."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rg_local.results.columns import Filter
from rg_local.results.run import Run
from rg_local.selection.candidates import SCORE, Candidates, Mask, Size, read_candidates
from rg_local.selection.outcome import Selected
from rg_local.statistics.observations import Floats
from rg_local.statistics.wording import label, listed
from rg_local.util.errors import RgLocalError


@dataclass(frozen=True)
class Ranking:
    """Which traces the user asks for. The fields are arguments of `select`."""

    by: Sequence[str]
    lowest: bool
    per_problem: int | None
    share: float | None
    where: Sequence[str]
    include_truncated: bool
    seed: int

    def __post_init__(self) -> None:
        count, share = self.per_problem, self.share
        faults = {
            "Name a measure to rank by, as in --by verify_share.": not self.by
            and (count is not None or share is not None or self.lowest),
            "Give --per-problem or --share, not both.": count is not None and share is not None,
            "--per-problem must be 1 or more.": count is not None and count < 1,
            "--share must be above 0 and at most 1, as in 0.25.": share is not None
            and not 0 < share <= 1,
            "A score learns each measure's direction, so leave --lowest out.": self.is_fitted
            and self.lowest,
            "The seed must be 0 or more.": self.seed < 0,
        }
        if fault := next((message for message, holds in faults.items() if holds), None):
            raise RgLocalError(fault)

    @property
    def is_fitted(self) -> bool:
        """Whether the traces are ranked by a score that is fitted to their grades."""
        return len(self.by) > 1 or SCORE in self.by

    @property
    def size(self) -> Size:
        return Size(self.per_problem or (1 if self.by and not self.share else None), self.share)

    @property
    def filtered_by(self) -> list[str]:
        """The names in its conditions."""
        return [Filter.parse(condition).name for condition in self.where]

    def __str__(self) -> str:
        if not self.by:
            return "all that pass"
        over = "all measures" if SCORE in self.by else listed([label(name) for name in self.by])
        order = f"{'lowest' if self.lowest else 'highest'} {'score over ' * self.is_fitted}{over}"
        part = (
            f"{100 * self.share:g}%" if self.share else f"{self.size.per_problem} of each problem"
        )
        return f"the {part} with the {order}"


@dataclass(frozen=True)
class KeptTraces:
    """The outcome of a ranking. The arrays have an entry for each candidate."""

    candidates: Candidates
    scores: Floats
    """Those of wrong traces too, which may be the rejected side of a pair."""
    kept: Mask
    selected: Selected

    @property
    def ids(self) -> dict[int, str]:
        """The id of each kept trace, by its position in the run."""
        positions = self.candidates.position[self.kept].tolist()
        return dict(zip(positions, self.selected.ids, strict=True))

    def pairs(self) -> list[tuple[int, int]]:
        """Pair a problem's best kept trace with its worst trace, then the next two, and so on.

        Returns indexes of candidates. A kept trace that outscores no other has no pair.
        """
        candidates, scores = self.candidates, self.scores
        kept_ranks = candidates.ranks(np.where(self.kept, scores, np.nan))
        by_rank = np.lexsort((candidates.ranks(scores), candidates.problem))
        sizes = np.bincount(candidates.problem)
        with_score = np.bincount(candidates.problem, ~np.isnan(scores)).astype(int)
        worst = (sizes.cumsum() - sizes + with_score - 1)[candidates.problem]
        pairs = ((at, by_rank[worst[at] - kept_ranks[at]]) for at in np.flatnonzero(self.kept))
        return [(int(one), int(other)) for one, other in pairs if scores[one] > scores[other]]


def choose(run: Run, ranking: Ranking, only_right: bool, unusable: Mapping[int, str]) -> KeptTraces:
    """Keep the best traces. With `only_right`, the best of the right ones, if any is graded."""
    by, size, seed = ranking.by, ranking.size, ranking.seed
    candidates, notes = read_candidates(
        run, by, ranking.where, ranking.include_truncated, seed, unusable
    )
    permuted: Iterable[tuple[Floats, Floats]] | None = None
    if ranking.is_fitted:
        from rg_local.selection.score import Scorer

        scorer = Scorer.of(candidates, bool(size.per_problem), seed)
        scores, permuted = scorer.probabilities(), scorer.under_permutation(seed)
    else:
        values = candidates.features[:, 0] * (-1 if ranking.lowest else 1) if by else 0
        scores = np.where(candidates.is_ranked, values, np.nan)

    is_graded = not np.isnan(candidates.correct[candidates.is_finished]).all()
    only_right = only_right and is_graded
    allowed = _right_ones(candidates, notes) if only_right else candidates
    allowed_scores = np.where(allowed.is_ranked, scores, np.nan)
    kept = allowed.best(allowed_scores, size)
    selected = Selected(
        ids=candidates.id[kept].tolist(),
        candidates=int(allowed.is_ranked.sum()),
        by_lot=candidates.count_ties(allowed_scores, kept, size),
        rule=str(ranking),
    )
    # A choice among right traces is right by definition.
    if not only_right:
        if is_graded:
            from rg_local.selection.evaluation import evaluated

            selected = evaluated(selected, candidates, scores, size, permuted, seed)
        used = [*by, *ranking.filtered_by]
        notes += _cautions_on_accuracy(run, candidates, kept, used, size.per_problem)
    notes += _cautions_on_problems(candidates, size.per_problem)
    return KeptTraces(candidates, scores, kept, selected.model_copy(update={"cautions": notes}))


def _right_ones(candidates: Candidates, notes: list[str]) -> Candidates:
    """Rank only the right traces, and add a note on the others."""
    grades = candidates.correct[candidates.is_ranked]
    counts = {"wrong": (grades == 0).sum(), "ungraded": np.isnan(grades).sum()}
    others = listed([f"{count} {kind}" for kind, count in counts.items() if count] or ["no"])
    note = f"Only right traces are kept, which leaves out {others} (--include-wrong keeps them)."
    if not (grades == 1).any():
        raise RgLocalError(" ".join(["No trace is left to choose from.", note, *notes]))
    if any(counts.values()):
        notes.append(note)
    return replace(candidates, is_ranked=candidates.is_ranked & (candidates.correct == 1))


def _cautions_on_accuracy(
    run: Run, candidates: Candidates, kept: Mask, used: Sequence[str], per_problem: int | None
) -> list[str]:
    notes, sizes = [], np.bincount(candidates.problem)
    is_ungraded = np.isnan(candidates.correct)
    if {"correct", *(measure.name for measure in run.measures if measure.uses_gold)} & set(used):
        notes.append("This choice uses the gold answer, so its accuracy says nothing of a method.")
    if is_ungraded[candidates.is_finished].all():
        notes.append("No trace is graded, so the choice cannot be evaluated.")
    elif count := is_ungraded[kept].sum():
        notes.append(f"{count} of the kept traces have no grade, and are in no accuracy.")
    none_kept = len(sizes) - len(np.unique(candidates.problem[kept]))
    if per_problem and none_kept:
        notes.append(f"{none_kept} problems have no trace that can be kept, and count as wrong.")
    return notes


def _cautions_on_problems(candidates: Candidates, per_problem: int | None) -> list[str]:
    notes, sizes = [], np.bincount(candidates.problem)
    mixes_origins = len({*zip(candidates.problem, candidates.origin, strict=True)}) > len(sizes)
    if per_problem and sizes.max() <= per_problem:
        notes.append(
            "No problem has more traces than are kept. Try --share, or if rows do share problems, "
            "name those with --field problem_id=NAME when you analyse."
        )
    elif per_problem and mixes_origins:
        notes.append(
            "A problem's traces come from several models or conditions, so a measure may only be "
            "picking the better one. --where model=NAME takes one."
        )
    return notes
