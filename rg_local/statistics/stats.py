"""`stats`: from a run to its statistics."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

from rg_local.config.offline import disable_telemetry
from rg_local.results.columns import as_label, as_names
from rg_local.results.measures import MeasureFunction, mirrors_in
from rg_local.results.row import shifted
from rg_local.results.run import Run, as_run
from rg_local.statistics.collecting import Collected, StatsOptions, collect, graph_values
from rg_local.statistics.files import save
from rg_local.statistics.findings import cautions, correctness, differences, stopping
from rg_local.statistics.formats import as_html
from rg_local.statistics.groups import DEFAULT_COLUMNS
from rg_local.statistics.main_table import differing_measures
from rg_local.statistics.observations import Floats
from rg_local.statistics.results import Stats
from rg_local.statistics.terminal import as_screen
from rg_local.util.errors import RgLocalError
from rg_local.util.files import StrPath
from rg_local.util.records import Printed

FEWEST_DRAWS = 100

Measures = Mapping[str, MeasureFunction] | Iterable[str] | None


class ShownStats(Stats, Printed):
    """The statistics, which print on one screen and show as tables in Jupyter."""

    def __str__(self) -> str:
        return as_screen(self)

    def _repr_html_(self) -> str:
        return as_html(self)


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
    measures: Measures = None,
    by: str | Sequence[str] = (),
    baseline: object = None,
    where: str | Sequence[str] = (),
    all_files: bool = False,
) -> ShownStats:
    """Compare a run's groups, and test which measures go with correctness beyond length.

    `by` names the columns that make the groups, by default the model and the condition, and
    `baseline` the value that the others are compared with. `where` filters, as in "seed!=0".

    `measures` picks what the table and the figures show: names of measures or of numeric metadata
    columns, or {"name": function} for your own. With `out`, one table and a few figures are written
    into that folder, and with `all_files` every table and figure.
    """
    if draws < FEWEST_DRAWS or not 0 <= seed < 2**32:
        raise RgLocalError(f"Give at least {FEWEST_DRAWS} draws, and a seed from 0 to 2^32 - 1.")
    disable_telemetry()
    are_functions = isinstance(measures, Mapping) or callable(measures)
    run = as_run(run, measures if are_functions else None)  # type: ignore[arg-type]
    request = StatsOptions(
        by=as_names(by) or DEFAULT_COLUMNS,
        picked=as_names(measures or ()),
        where=as_names(where),
        any_of={"model": as_names(models), "condition": as_names(conditions)},
        tokenizer=tokenizer,
        include_truncated=include_truncated,
    )
    found = _describe(run, request, as_label(baseline), draws, seed)
    if out is not None:
        save(found, Path(out).expanduser(), all_files)
    return found


def _describe(
    run: Run, request: StatsOptions, baseline: str | None, draws: int, seed: int
) -> ShownStats:
    # These take seconds to import.
    from threadpoolctl import threadpool_limits

    from rg_local.statistics import inference
    from rg_local.statistics.bootstrap import Bootstrap
    from rg_local.statistics.cells import correlate, table_cells
    from rg_local.statistics.controls import Controls
    from rg_local.statistics.families import Tester
    from rg_local.statistics.prediction import predict
    from rg_local.statistics.stopping import describe_probes

    collected, bootstrap = collect(run, request), Bootstrap(draws, seed)
    data, grouping, measures = collected.data, collected.grouping, collected.measures
    pairs, extra = grouping.pairs(baseline), inference.extra_names(measures)
    variants = functools.cache(lambda: _variants(run, collected, request))
    tester = Tester(data, Controls(bootstrap), measures, variants)
    # Missing attempts have no row, so only their model and condition are known.
    missing = {} if request.where else run.missing_attempts()
    within = [p for p in pairs if p.column is not None and grouping.columns[p.column] != "model"]
    # The matrices are small, and on a busy machine threads would mostly wait for each other.
    with threadpool_limits(1):
        table = table_cells(collected, bootstrap, missing)
        associations = inference.associate(tester)
        prediction, trends = predict(data, bootstrap, measures), inference.trends(tester, grouping)
        contrasts = inference.contrast(tester, grouping, within)
        between = inference.contrast(tester, grouping, [p for p in pairs if p not in within])
        rules, probed = describe_probes(collected, bootstrap)
    found = ShownStats(
        judge=run.analysis.label,
        llm_judge=run.analysis.llm_judge,
        analysis=run.analysis.id,
        tau_pos=run.thresholds[0],
        tau_neg=run.thresholds[1],
        tokenizer=collected.tokenizer,
        include_truncated=request.include_truncated,
        draws=draws,
        seed=seed,
        by=list(request.by),
        where=list(request.where),
        picked=list(request.picked),
        extra_measures=extra,
        table=table,
        correlations=correlate(table, extra, mirrors_in(measures)),
        associations=associations,
        prediction=prediction,
        contrasts=contrasts,
        model_contrasts=between,
        trends=trends,
        stopping=rules,
        probed=probed,
        verdict=correctness.verdict(associations),
        differing=[],
        findings=[],
        cautions=[],
    )
    topics = [
        list(stopping.findings(found)),
        list(differences.findings(found, measures)),
        list(correctness.findings(found, measures)),
    ]
    findings = [text for topic in topics for text in topic]
    # A screen has room for only a few, so the topics take turns.
    by_priority = [text for in_turn in zip_longest(*topics) for text in in_turn if text]
    notes = [*run.cautions(), *collected.cautions, *cautions.of_tables(found, collected.totals)]
    notes += stopping.cautions(found)
    texts = {"findings": findings, "by_priority": by_priority, "cautions": notes}
    return found.model_copy(update=texts | {"differing": differing_measures(found, measures)})


def _variants(
    run: Run, collected: Collected, request: StatsOptions
) -> dict[str, dict[str, Floats]]:
    """The graphs' measures at other thresholds, and by the run's other judges."""
    pairs = zip(shifted(run.thresholds), collected.at_other_thresholds, strict=True)
    found = {f"thresholds {tau_pos:g}/{tau_neg:g}": values for (tau_pos, tau_neg), values in pairs}
    for other in run.other_judges():
        values = graph_values(other, collected.trace_keys, request.include_truncated)
        found[f"the {other.analysis.label} judge"] = values
    return found
