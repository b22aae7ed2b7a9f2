"""`select`: chooses traces, cuts their thinking if asked to, and writes them."""

import sys
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rg_local.config.probing import QUESTION, load_probe_config
from rg_local.results.columns import as_names
from rg_local.results.measures import MeasureFunction
from rg_local.results.run import Run, as_run
from rg_local.selection.chat_template import ModelTemplate
from rg_local.selection.choice import Ranking, choose
from rg_local.selection.cuts import find_cuts
from rg_local.selection.input_rows import input_rows
from rg_local.selection.outcome import Selected
from rg_local.selection.training_rows import RowWriter, without_rows
from rg_local.util.concurrency import run_blocking
from rg_local.util.errors import RgLocalError
from rg_local.util.files import STDOUT, StrPath, replacing

FORMATS = ("original", "messages", "pairs")


def select(
    run: Run | StrPath,
    out: StrPath | None = None,
    *,
    by: str | Sequence[str] = (),
    lowest: bool = False,
    per_problem: int | None = None,
    share: float | None = None,
    where: str | Sequence[str] = (),
    format: str | None = None,
    include_truncated: bool = False,
    seed: int = 0,
    measures: Mapping[str, MeasureFunction] | None = None,
    include_wrong: bool = False,
    for_model: StrPath | None = None,
    cut: bool = False,
    keep_checking: int = 0,
    target: Any = None,
    prompt: str = QUESTION,
    progress: bool = True,
) -> Selected:
    """Keep the best traces by a measure, and say how that compares with a majority vote.

    `by` is a measure or a numeric column, whose highest values are best unless `lowest`. Several,
    or "score" for all measures, give a cross-validated score. It keeps `per_problem` traces of
    each problem, by default one, or a `share` of the run. `where` filters first, as in
    "repeated_share<0.3".

    With `out`, they are written there as JSONL: as "original" rows, or as "messages" or "pairs" to
    train on. Those two keep only right traces, unless `include_wrong`. With `for_model`, they are
    written for that model's chat template.

    `cut` ends each trace's thinking once it has reached its answer, or `keep_checking` tokens
    later. A `target`, as for `probe`, confirms that the cut thinking gives the same answer.
    """
    run, where = as_run(run, measures), as_names(where)
    ranking = Ranking(as_names(by), lowest, per_problem, share, where, include_truncated, seed)
    is_for_training = cut or for_model is not None or prompt != QUESTION
    format = format or ("messages" if is_for_training else "original")
    faults = {
        f"The format must be one of {', '.join(FORMATS)}.": format not in FORMATS,
        "Name a measure to rank by, as in --by verify_share, filter with --where, or give --cut.": (
            not (by or cut or format == "messages" or (where and format == "original"))
        ),
        "Pairs are made within a problem, so leave --share out.": (
            format == "pairs" and share and not cut
        ),
        "--cut, --for and --prompt change the text, and an input row's other columns would then "
        "be wrong. Give --format messages or pairs.": format == "original" and is_for_training,
        "--target and --keep-checking need --cut.": not cut and (target or keep_checking),
        "--for needs the name or the folder of a model.": for_model == "",
        "--keep-checking must be 0 or more.": keep_checking < 0,
    }
    if fault := next((message for message, holds in faults.items() if holds), None):
        raise RgLocalError(fault)
    probing = load_probe_config(None, {"target": target or [], "prompt": prompt})
    if out is not None:
        run.check_output(Path(out).expanduser())
    template = None if for_model is None else ModelTemplate.load(str(for_model))

    # A condition on `correct` says which traces the user wants.
    may_be_wrong = format == "original" or include_wrong or "correct" in ranking.filtered_by
    unusable = {} if format == "original" else without_rows(run, template is not None)
    choice = choose(run, ranking, only_right=not may_be_wrong, unusable=unusable)
    positions, notes = list(choice.ids), list(choice.selected.cautions)
    found: dict[str, object] = {}
    if format != "original":
        cuts = find_cuts(run, positions, keep_checking) if cut else {}
        if target:
            from rg_local.pipeline.confirm_cuts import confirm_cuts

            cuts = run_blocking(confirm_cuts(run, cuts, probing, progress, notes))
        writer = RowWriter(run, choice, cuts, template, prompt)
        _write(writer.messages() if format == "messages" else writer.pairs(), out)
        found = {"rows": writer.rows, "cut": writer.shortened(bool(target)) if cut else None}
        notes += writer.cautions
    elif out is not None:
        _write(input_rows(run, positions, notes), out)
    return choice.selected.model_copy(update=found | {"cautions": [*notes, *run.cautions()]})


def _write(lines: Iterable[str], out: StrPath | None) -> None:
    encoded = (f"{line}\n".encode() for line in lines)
    if out is None:
        deque(encoded, maxlen=0)  # Making the rows is what counts them.
    elif str(out) == STDOUT:
        sys.stdout.buffer.writelines(encoded)
    else:
        with replacing(Path(out).expanduser()) as file:
            file.writelines(encoded)
