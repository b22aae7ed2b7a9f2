"""The statistics as tables of text, which Markdown, LaTeX and the report all show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rg_local.statistics.observations import CORE, STRUCTURE
from rg_local.statistics.results import Cell, Contrast, Stats, Test
from rg_local.statistics.wording import (
    MISSING,
    interval,
    judge_name,
    label,
    length_unit,
    measure_label,
    number,
    p_value,
    tested,
)


@dataclass(frozen=True)
class Table:
    """A table of formatted text, independent of the output format."""

    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int
    """How many of the first columns hold names, not numbers."""


def provenance(stats: Stats) -> str:
    """Say which judge, analysis, thresholds and tokenizer the numbers come from."""
    text = (
        f"Judge: {judge_name(stats)}, analysis {stats.analysis}, thresholds "
        f"{stats.tau_pos:g} and {stats.tau_neg:g}. Tokens: {length_unit(stats.tokenizer)}."
    )
    if stats.include_truncated:
        text += " The graphs of cut-off traces are included."
    return text


def all_tables(stats: Stats) -> list[Table]:
    """Build every table that has rows, in the order in which they are shown."""
    tables = [
        table_one(stats),
        _extra_means(stats),
        rates(stats),
        _correlations(stats),
        _associations(stats),
        _prediction(stats),
        *_contrasts(stats),
    ]
    return [table for table in tables if table.rows]


def table_one(stats: Stats) -> Table:
    """Build the paper's Table 1: accuracy and mean measures for each model and condition."""
    return Table(
        "Accuracy and structure",
        "Means with 95% intervals over problems. Accuracy and tokens are over all n attempts, "
        "and the other means over the graphs.",
        ["Model", "Condition", "n", "Accuracy (%)", "Graphs", *(measure_label(n) for n in CORE)],
        [
            [
                label(cell.model),
                label(cell.condition),
                str(cell.n),
                interval(cell.accuracy, "accuracy"),
                str(cell.means["steps"].n),
                *(_mean(cell, name) for name in CORE),
            ]
            for cell in stats.table
        ],
        labels=2,
    )


def _extra_means(stats: Stats) -> Table:
    names = stats.extra_measures
    return Table(
        "Further measures",
        "Means over the graphs, with 95% intervals over problems. These measures are not the "
        "paper's. Their tests are corrected among themselves, and do not enter the verdict.",
        ["Model", "Condition", *map(measure_label, names)],
        [
            [label(cell.model), label(cell.condition), *(_mean(cell, name) for name in names)]
            for cell in stats.table
            if names
        ],
        labels=2,
    )


def _mean(cell: Cell, name: str) -> str:
    mean = cell.means[name]
    fewer = f" (n = {mean.n})" if 0 < mean.n < cell.means["steps"].n else ""
    return interval(mean, name) + fewer


def rates(stats: Stats) -> Table:
    """Build the table of how many attempts were cut off, looping, failed, ungraded or missing."""
    return Table(
        "What went wrong",
        "Percentages of the n attempts. A failed trace is one that the judge failed on, an empty "
        "one has no reasoning, and a missing one was never generated. The bounds count each "
        "ungraded or missing answer as wrong, and as right.",
        [
            "Model",
            "Condition",
            "Cut off",
            "Looping",
            "Failed",
            "Empty",
            "Pending",
            "Ungraded",
            "Missing",
            "Accuracy bounds",
        ],
        [
            [
                label(cell.model),
                label(cell.condition),
                *(number(rate, "accuracy") for rate in cell.rates.values()),
                number(cell.ungraded / cell.n, "accuracy"),
                f"{cell.missing} of {cell.n + cell.missing}" if cell.missing else "0",
                " to ".join(number(end, "accuracy") for end in cell.accuracy_bounds),
            ]
            for cell in stats.table
        ],
        labels=2,
    )


def _correlations(stats: Stats) -> Table:
    rows = [
        [
            measure_label(name),
            number(found.r),
            p_value(found.p),
            p_value(found.p_holm),
            str(found.n),
            number(found.r_given_steps),
        ]
        for name, found in stats.correlations.items()
        if stats.correlations["tokens"].n >= 3
    ]
    return Table(
        "Correlation with accuracy over groups",
        "Pearson's r over the rows of the first table, as in the paper.",
        ["Measure", "r", "p", "Corrected p", "n", "r given steps"],
        rows,
        labels=1,
    )


def _effect(test: Test | None) -> str:
    if test is None or test.p is None:
        return MISSING
    return f"{tested(test, 'accuracy')}, p {p_value(test.p_holm)}"


def _associations(stats: Stats) -> Table:
    rows, reasons = [], dict[str, None]()
    for name, one in stats.associations.items():
        tests = one.unadjusted, one.adjusted, one.within_problem
        reasons |= {test.reason: None for test in tests if test and test.reason}
        within = str(one.within_problem.problems) if one.within_problem else MISSING
        title = "Tokens (log)" if name == "tokens" else measure_label(name)
        rows.append([title, number(one.sd), str(one.unadjusted.n), *map(_effect, tests), within])
    return Table(
        "Association with correctness, trace by trace",
        "Points of accuracy for one SD more, with model and condition always controlled for. "
        "Each p is Holm-corrected, and a star marks p < 0.05. The intervals are not corrected."
        + (f" Where there is no test: {'; '.join(reasons)}." if reasons else ""),
        [
            "Measure",
            "SD",
            "Traces",
            "Length ignored",
            "Length controlled",
            "Also within a problem",
            "Mixed problems",
        ],
        rows if any(one.unadjusted.p is not None for one in stats.associations.values()) else [],
        labels=1,
    )


def _prediction(stats: Stats) -> Table:
    return Table(
        "Prediction on unseen problems",
        "Cross-validated by problem, over pairs of traces from one model and condition. "
        "The intervals leave out the variation from refitting, so the tests above decide.",
        ["Predictors", "AUROC", "Gain over length", "Traces"],
        [
            [
                name.replace("_", " ").replace("+", " + ").capitalize(),
                interval(one.auroc),
                interval(one.gain, signed=True),
                str(one.auroc.n),
            ]
            for name, one in stats.prediction.items()
        ],
        labels=1,
    )


def _paired(contrast: Contrast, test: Test, name: str) -> str:
    fewer = test.value is not None and test.problems < contrast.differences["tokens"].problems
    return tested(test, name) + (f" (n = {test.problems})" if fewer else "")


def _contrasts(stats: Stats) -> Iterator[Table]:
    note = "On the problems that both have. A star marks p < 0.05, Holm-corrected down a column."

    def table(title: str, names: Sequence[str], adjusted: bool) -> Table:
        header = ["Model", "Condition", "Minus"]
        if not adjusted:
            header.append("Problems")
        header += ["Accuracy (points)" if n == "accuracy" else measure_label(n) for n in names]
        rows = []
        for one in stats.contrasts if names else []:
            tests = one.adjusted if adjusted else one.differences
            if adjusted and all(tests[name].p is None for name in names):
                continue
            row = [label(one.model), label(one.condition), label(one.baseline)]
            if not adjusted:
                row.append(str(one.differences["tokens"].problems))
            rows.append(row + [_paired(one, tests[name], name) for name in names])
        return Table(title, note, header, rows, labels=3)

    extra = stats.extra_measures
    yield table("Paired differences", ("accuracy", *CORE), adjusted=False)
    yield table("Paired differences at the same length", STRUCTURE, adjusted=True)
    yield table("Further measures: paired differences", extra, adjusted=False)
    yield table("Further measures: paired differences at the same length", extra, adjusted=True)
