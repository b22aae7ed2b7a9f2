"""`stats`: from a run to its statistics, and to their files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rg_local.config.offline import disable_telemetry
from rg_local.results.measures import MeasureFunction, names_in
from rg_local.runs.run import Run, as_run
from rg_local.statistics import findings
from rg_local.statistics.formats import as_csv, as_html, as_latex, as_markdown
from rg_local.statistics.lengths import ENGINE, WORDS, token_counter
from rg_local.statistics.observations import Observation, observe
from rg_local.statistics.results import Stats
from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.files import StrPath, replacing, writing

FEWEST_DRAWS = 100


class ShownStats(Stats):
    """The statistics, which print as Markdown and show as tables in Jupyter."""

    def __str__(self) -> str:
        return as_markdown(self)

    def _repr_html_(self) -> str:
        return as_html(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def stats(
    run: Run | StrPath,
    *,
    out: StrPath | None = None,
    models: Sequence[str] = (),
    conditions: Sequence[str] = (),
    tokenizer: str | None = None,
    include_truncated: bool = False,
    draws: int = 2000,
    seed: int = 0,
    measures: Mapping[str, MeasureFunction] | None = None,
) -> ShownStats:
    """Compute the paper's Table 1, and test whether structure matters beyond length.

    With `out`, the tables and figures are written into that folder. `measures` adds your own, as
    for `Run.to_pandas`. They are tested like the paper's, in a separate family.
    """
    if draws < FEWEST_DRAWS or not 0 <= seed < 2**32:
        raise RgLocalError(f"Give at least {FEWEST_DRAWS} draws, and a seed from 0 to 2^32 - 1.")
    disable_telemetry()
    run = as_run(run, measures)
    extra = names_in("extra", run.measures)
    # All traces are counted with one tokenizer, so that their lengths are comparable.
    tokenizer = tokenizer or (ENGINE if all(r.tokens is not None for r in run) else WORDS)
    count = token_counter(tokenizer)
    rows = [observe(result, count(result), include_truncated) for result in run]
    rows = _chosen(_chosen(rows, "model", models), "condition", conditions)
    if not rows:
        raise RgLocalError(" ".join(["There are no traces to describe.", *run.cautions()]))

    # These take seconds to import.
    from threadpoolctl import threadpool_limits

    from rg_local.statistics.associations import associate
    from rg_local.statistics.bootstrap import Bootstrap
    from rg_local.statistics.cells import correlate, tabulate
    from rg_local.statistics.contrasts import contrast
    from rg_local.statistics.prediction import predict

    bootstrap = Bootstrap(draws, seed)
    # The matrices are small, and on a busy machine threads would mostly wait for each other.
    with threadpool_limits(1):
        table = tabulate(rows, bootstrap, run.missing_attempts(), extra)
        associations = associate(rows, bootstrap, extra)
        prediction, contrasts = predict(rows, bootstrap), contrast(rows, bootstrap, extra)
    correlations, analysis = correlate(table, extra), run.analysis
    found = ShownStats(
        judge=analysis.label,
        llm_judge=analysis.llm_judge,
        analysis=analysis.id,
        tau_pos=run.thresholds[0],
        tau_neg=run.thresholds[1],
        tokenizer=tokenizer,
        include_truncated=include_truncated,
        draws=draws,
        seed=seed,
        extra_measures=list(extra),
        table=table,
        correlations=correlations,
        associations=associations,
        prediction=prediction,
        contrasts=contrasts,
        verdict=findings.verdict(associations),
        findings=[
            *findings.structure_findings(associations, prediction),
            *findings.extra_findings(associations, extra),
            *findings.group_findings(correlations, contrasts),
        ],
        cautions=[
            *run.cautions(),
            *findings.table_cautions(table, analysis, include_truncated),
        ],
    )
    if out is not None:
        save(found, Path(out).expanduser())
    return found


def _chosen(rows: list[Observation], field: str, wanted: Sequence[str]) -> list[Observation]:
    wanted = [wanted] if isinstance(wanted, str) else wanted
    known = list(dict.fromkeys(getattr(row, field) for row in rows))
    for name in wanted:
        if name not in known:
            names = one_line(", ".join(filter(None, known))) or "none"
            raise RgLocalError(f"No trace has the {field} {name!r}. There are: {names}.")
    return [row for row in rows if not wanted or getattr(row, field) in wanted]


def save(found: Stats, folder: Path) -> None:
    """Write the statistics' JSON, tables and figures into a folder."""
    from rg_local.statistics.figures import CAPTIONS, draw_all
    from rg_local.util.plotting import FORMATS

    files = {
        "stats.json": found.model_dump_json(indent=2).encode(),
        "stats.md": f"{as_markdown(found)}\n".encode(),
        # With a byte-order mark, by which Excel recognises UTF-8.
        "table1.csv": as_csv(found).encode("utf-8-sig"),
        "table1.tex": as_latex(found).encode(),
    }
    files |= {f"figure-{name}.{kind}": data for name, kind, data in draw_all(found, FORMATS)}
    with writing(folder / "stats.json"):
        # A figure from an earlier call would pass for one of these results.
        for stale in {f"figure-{n}.{kind}" for n in CAPTIONS for kind in FORMATS} - files.keys():
            (folder / stale).unlink(missing_ok=True)
    for name, data in files.items():
        with replacing(folder / name) as file:
            file.write(data)
