"""`select`: ranks a run's traces, keeps the best, and writes them."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from rg_local.results.columns import Filter, as_names
from rg_local.results.measures import MeasureFunction
from rg_local.results.run import Run, as_run
from rg_local.selection.candidates import SCORE, Candidates, Mask, Size, read_candidates
from rg_local.selection.outcome import Selected
from rg_local.selection.writing import FORMATS, Writer, preference_pairs
from rg_local.statistics.observations import Floats
from rg_local.statistics.wording import label, listed
from rg_local.util.errors import RgLocalError
from rg_local.util.files import STDOUT, StrPath, replacing


def select(
    run: Run | StrPath,
    out: StrPath | None = None,
    *,
    by: str | Sequence[str] = (),
    lowest: bool = False,
    per_problem: int | None = None,
    share: float | None = None,
    where: str | Sequence[str] = (),
    format: str = "original",
    include_truncated: bool = False,
    seed: int = 0,
    measures: Mapping[str, MeasureFunction] | None = None,
) -> Selected:
    """Keep the best traces by a measure, and say how that compares with a majority vote.

    `by` is a measure or a numeric column, whose highest values are best unless `lowest`. Several,
    or "score" for all measures, give a cross-validated score. It keeps `per_problem` traces of
    each problem, by default one, or a `share` of the run. `where` filters first, as in
    "repeated_share<0.3".

    With `out`, they are written there as JSONL: as "original" rows, "messages" or "pairs".
    """
    run, by, where = as_run(run, measures), as_names(by), as_names(where)
    is_fitted = len(by) > 1 or SCORE in by
    _check(by, is_fitted, where, lowest, per_problem, share, format, seed)
    size = Size(per_problem or (1 if by and not share else None), share)
    if out is not None:
        run.check_output(Path(out).expanduser())
    candidates, notes = read_candidates(run, by, where, include_truncated, seed)
    permuted: Iterable[tuple[Floats, Floats]] | None = None
    if is_fitted:
        from rg_local.selection.score import Scorer

        scorer = Scorer.of(candidates, bool(size.per_problem), seed)
        scores, permuted = scorer.probabilities(), scorer.under_permutation(seed)
    else:
        values = candidates.features[:, 0] * (-1 if lowest else 1) if by else 0
        scores = np.where(candidates.is_ranked, values, np.nan)
    kept = candidates.best(scores, size)

    selected = Selected(
        ids=candidates.id[kept].tolist(),
        candidates=int(candidates.is_ranked.sum()),
        by_lot=candidates.count_ties(scores, kept, size),
        rule=_rule(by, is_fitted, lowest, *size),
    )
    if not np.isnan(candidates.correct[candidates.is_finished]).all():
        from rg_local.selection.evaluation import evaluated

        selected = evaluated(selected, candidates, scores, size, permuted, seed)
    used = [*by, *(Filter.parse(condition).name for condition in where)]
    notes += _cautions(run, candidates, kept, used, size.per_problem)
    if out is not None:
        writer, positions = Writer(run), candidates.position[kept].tolist()
        if format == "pairs":
            ranked = candidates.where(candidates.is_ranked)
            pairs = preference_pairs(ranked, scores[candidates.is_ranked], size.per_problem or 1)
            if not pairs:
                raise RgLocalError("No problem has two traces that differ in that measure.")
            lines = writer.pairs(ranked, pairs)
        elif format == "messages":
            lines = writer.messages(positions, selected.ids)
        else:
            lines = writer.originals(positions)
        _write(lines, out)
        notes += writer.cautions
    return selected.model_copy(update={"cautions": [*notes, *run.cautions()]})


def _check(
    by: Sequence[str],
    is_fitted: bool,
    where: Sequence[str],
    lowest: bool,
    per_problem: int | None,
    share: float | None,
    format: str,
    seed: int,
) -> None:
    has_size = per_problem is not None or share is not None
    faults = {
        f"The format must be one of {', '.join(FORMATS)}.": format not in FORMATS,
        "Name a measure to rank by, as in --by verify_share, or filter with --where.": not by
        and (has_size or lowest or format == "pairs" or not where),
        "Give --per-problem or --share, not both.": per_problem is not None and share is not None,
        "--per-problem must be 1 or more.": per_problem is not None and per_problem < 1,
        "--share must be above 0 and at most 1, as in 0.25.": not (share is None or 0 < share <= 1),
        "Pairs are made within a problem, so leave --share out.": format == "pairs" and share,
        "A score learns each measure's direction, so leave --lowest out.": is_fitted and lowest,
        "The seed must be 0 or more.": seed < 0,
    }
    if fault := next((message for message, holds in faults.items() if holds), None):
        raise RgLocalError(fault)


def _rule(
    by: Sequence[str], is_fitted: bool, lowest: bool, per_problem: int | None, share: float | None
) -> str:
    if not by:
        return "all that pass"
    over = "all measures" if SCORE in by else listed([label(name) for name in by])
    order = f"{'lowest' if lowest else 'highest'} {'score over ' * is_fitted}{over}"
    part = f"{per_problem} of each problem" if per_problem else f"{100 * (share or 0):g}%"
    return f"the {part} with the {order}"


def _cautions(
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


def _write(lines: Iterable[str], out: StrPath) -> None:
    encoded = (f"{line}\n".encode() for line in lines)
    if str(out) == STDOUT:
        sys.stdout.buffer.writelines(encoded)
    else:
        with replacing(Path(out).expanduser()) as file:
            file.writelines(encoded)
