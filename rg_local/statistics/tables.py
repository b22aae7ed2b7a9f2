"""The statistics as tables of text, which Markdown, LaTeX and the report all show."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from rg_local.behaviours.records import LABELS
from rg_local.results.measures import MEASURES, mirrors_in
from rg_local.statistics.groups import DEFAULT_COLUMNS
from rg_local.statistics.observations import CORE, STRUCTURE
from rg_local.statistics.results import (
    Cell,
    Contrast,
    Differences,
    Named,
    Stats,
    Test,
    Trend,
    Turns,
)
from rg_local.statistics.wording import (
    MARKS,
    MISSING,
    comparison_name,
    heading,
    interval,
    is_headline,
    judge_name,
    label,
    length_unit,
    level_name,
    measure_label,
    number,
    p_value,
    rule_name,
    tested,
)

SHOWN_REASONS = 4


@dataclass(frozen=True)
class Table:
    """A table of formatted text, independent of the output format."""

    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int
    """How many of the first columns hold names, not numbers."""


def provenance(stats: Stats, with_id: bool = True) -> str:
    """Say which judge, analysis, thresholds and tokenizer the numbers come from."""
    analysis = f", analysis {stats.analysis}" if with_id else ""
    text = (
        f"Judge: {judge_name(stats)}{analysis}, thresholds {stats.tau_pos:g} and "
        f"{stats.tau_neg:g}. Tokens: {length_unit(stats.tokenizer)}."
    )
    if stats.where:
        text += f" Only traces with {label(' and '.join(stats.where))}."
    if stats.include_truncated:
        text += " The graphs of cut-off traces are included."
    return text


def all_tables(stats: Stats) -> list[Table]:
    """Build every table that has rows, in the order in which they are shown."""
    tables = [
        table_one(stats),
        *_extra_means(stats),
        _probed_groups(stats),
        _stopping(stats),
        _turning_steps(stats),
        rates(stats),
        *_differences(stats, "Trends", stats.trends),
        *_differences(stats, "Differences", [*stats.contrasts, *stats.model_contrasts]),
        _associations(stats),
        _prediction(stats),
        _correlations(stats),
    ]
    return [table for table in tables if table.rows]


def by_group(
    stats: Stats, title: str, note: str, header: Sequence[str], cells: Callable[[Cell], list[str]]
) -> Table:
    """Build a table with a row for each group."""
    return _grouped(stats, title, note, header, [(c.group, cells(c)) for c in stats.table])


def _grouped(
    stats: Stats,
    title: str,
    note: str,
    header: Sequence[str],
    rows: Sequence[tuple[Named, list[str]]],
    labels: int = 0,
) -> Table:
    """Put each row's group in front of it. A column that no group has is left out."""
    columns = [name for name in stats.by if any(cell.group[name] for cell in stats.table)]
    named = [
        [*(level_name(name, group[name]) for name in columns), *cells] for group, cells in rows
    ]
    names = [name.capitalize() if name in DEFAULT_COLUMNS else label(name) for name in columns]
    return Table(title, note, [*names, *header], named, labels=len(columns) + labels)


def table_one(stats: Stats) -> Table:
    """Build the paper's Table 1: accuracy and mean measures for each group."""
    return by_group(
        stats,
        "Accuracy and structure",
        "Means with 95% intervals over problems. Accuracy and tokens are over all n attempts, "
        "and the other means over the graphs.",
        ["n", "Accuracy (%)", "Graphs", *map(heading, CORE)],
        lambda cell: [
            str(cell.n),
            interval(cell.accuracy, "accuracy"),
            str(cell.means["steps"].n),
            *(mean_text(cell, name) for name in CORE),
        ],
    )


def _extra_means(stats: Stats) -> Iterator[Table]:
    ours = {measure.name: measure for measure in MEASURES}
    titles: dict[str, list[str]] = {}
    for name in stats.extra_measures:
        if name not in ours:
            title = "Your measures"
        elif ours[name].topic in ("structure", "roles"):
            title = "More of the structure"
        elif ours[name].topic == "tools":
            title = "Tools"
        elif ours[name].topic == "probes":
            title = "The answer, by probes"
        else:
            is_episode = name.removesuffix("_share") in LABELS or name == "switch_rate"
            title = "Behaviours" if is_episode else "The answer and the wording"
        if (
            stats.has_values(ours[name])
            if name in ours
            else any(c.means[name].n for c in stats.table)
        ):
            titles.setdefault(title, []).append(name)
    note = "Means over the traces that have a graph and a value, with 95% intervals over problems."
    for title, names in titles.items():
        means = partial(_means, names)
        yield by_group(stats, title, note, [heading(name) for name in names], means)


def _means(names: Sequence[str], cell: Cell) -> list[str]:
    return [mean_text(cell, name) for name in names]


def mean_text(cell: Cell, name: str) -> str:
    """Format a group's accuracy or mean, with its n if some graphs have no value."""
    if name == "accuracy":
        return interval(cell.accuracy, name)
    mean = cell.means[name]
    fewer = f" (n = {mean.n})" if 0 < mean.n < cell.means["steps"].n else ""
    return interval(mean, name) + fewer


def _probed_groups(stats: Stats) -> Table:
    rows = [
        (
            found.group,
            [
                str(found.n),
                interval(found.own_accuracy, "accuracy"),
                interval(found.last_probe_accuracy, "accuracy"),
                f"{found.repeated} of {found.compared}" if found.compared else MISSING,
            ],
        )
        for found in stats.probed
    ]
    return _grouped(
        stats,
        "The probed traces",
        "The last probe comes after all of the thinking, so it should repeat the model's own "
        "answer. It also gives a cut-off trace an answer.",
        ["n", "Own accuracy (%)", "Last probe's accuracy (%)", "Repeats the own answer"],
        rows,
    )


def _stopping(stats: Stats) -> Table:
    advice = [group.advice for group in stats.probed if group.advice]
    advised = [(r.group, r.rule, r.value) for one in advice for r in (one.best, one.budget) if r]
    rows = [
        (
            rule.group,
            [
                rule_name(rule),
                interval(rule.tokens_saved, "accuracy"),
                interval(rule.accuracy_change, "accuracy", signed=True),
            ],
        )
        for rule in stats.stopping
        if is_headline(rule) or (rule.group, rule.rule, rule.value) in advised
    ]
    return _grouped(
        stats,
        "Stopping early",
        "Thinking tokens as the probes count them, pooled over all probed traces, less those that "
        "the probes decoded. "
        "Accuracy is against the last probe's, with 95% intervals over problems. The best row of "
        "a table is partly luck, so the finding chooses and scores on different problems. "
        "The JSON has more rules.",
        ["Stop", "Tokens saved (%)", "Accuracy change (points)"],
        rows,
        labels=1,
    )


def _turning_steps(stats: Stats) -> Table:
    def cells(turns: Turns) -> list[str]:
        thirds = Counter(min(int(3 * position), 2) for position in turns.positions)
        kinds = ", ".join(f"{name} {count}" for name, count in turns.behaviours.items())
        counts = [turns.rollouts, turns.tokens, turns.traces, len(turns.positions)]
        counts += [thirds[third] for third in range(3)]
        return [turns.direction, *(f"{count:,}" for count in counts), kinds or MISSING]

    return _grouped(
        stats,
        "Turning steps",
        "Rollouts look for the step that lost a wrong trace's answer, or won a right one's. Early, "
        "middle and late are the thirds of the reasoning.",
        [
            *("Answer", "Rollouts", "Their tokens", "Traces", "With a turn"),
            *("Early", "Middle", "Late", "Main behaviour"),
        ],
        [(found.group, cells(turns)) for found in stats.probed for turns in found.turns],
        labels=1,
    )


def rates(stats: Stats) -> Table:
    """Build the table of how many attempts were cut off, looping, failed, ungraded or missing."""
    return by_group(
        stats,
        "What went wrong",
        "Percentages of the n attempts. A failed trace is one that the judge failed on, an empty "
        "one has no reasoning, and a missing one was never generated. The bounds count each "
        "ungraded or missing answer as wrong, and as right.",
        [
            "Cut off",
            "Looping",
            "Failed",
            "Empty",
            "Pending",
            "Ungraded",
            "Missing",
            "Accuracy bounds",
        ],
        lambda cell: [
            *(number(rate, "accuracy") for rate in cell.rates.values()),
            number(cell.ungraded / cell.n, "accuracy"),
            f"{cell.missing} of {cell.n + cell.missing}" if cell.missing else "0",
            " to ".join(number(end, "accuracy") for end in cell.accuracy_bounds),
        ],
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
        if found.p is not None and (name in CORE or name in stats.picked)
    ]
    return Table(
        "Correlation with accuracy over groups",
        "Pearson's r over the rows of the first table, as in the paper. Groups share models "
        "and problems, so p is optimistic, and no finding rests on it.",
        ["Measure", "r", "p", "Corrected p", "n", "r given steps"],
        rows,
        labels=1,
    )


def _effect(test: Test | None) -> str:
    if test is None or test.p is None:
        return MISSING
    return f"{tested(test, 'accuracy')}, p {p_value(test.p_holm)}"


def _associations(stats: Stats) -> Table:
    rows, shown = [], list[Test | None]()
    for name, association in stats.associations.items():
        tests = association.unadjusted, association.adjusted, association.within_problem
        if name not in stats.picked and (name in mirrors_in(MEASURES) or not tests[0].n):
            continue
        shown += tests
        within = str(association.within_problem.problems) if association.within_problem else MISSING
        title = "Tokens (log)" if name == "tokens" else heading(name)
        rows.append(
            [
                title,
                number(association.sd, "" if name == "tokens" else name),
                str(association.unadjusted.n),
                *map(_effect, tests),
                within,
            ]
        )
    has_test = any(tests.unadjusted.p is not None for tests in stats.associations.values())
    return Table(
        "Association with correctness, trace by trace",
        "Points of accuracy for one SD more, with the model, the condition and the group always "
        "controlled for. Each p is corrected, the paper's four metrics apart from the rest. The "
        f"intervals are not. {MARKS}{_reasons(shown)}",
        [
            "Measure",
            "SD",
            "Traces",
            "Length ignored",
            "Length controlled",
            "Also within a problem",
            "Problems with both outcomes",
        ],
        rows if has_test else [],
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
                interval(prediction.auroc),
                interval(prediction.gain, signed=True),
                str(prediction.auroc.n),
            ]
            for name, prediction in stats.prediction.items()
        ],
        labels=1,
    )


def _reasons(tests: Iterable[Test | None]) -> str:
    reasons = list(dict.fromkeys(test.reason for test in tests if test and test.reason))
    return f" Where there is no test: {'; '.join(reasons[:SHOWN_REASONS])}." if reasons else ""


def _difference(comparison: Differences, name: str, adjusted: bool = False) -> str:
    test = (comparison.adjusted if adjusted else comparison.differences)[name]
    fewer = test.value is not None and test.problems < comparison.differences["tokens"].problems
    return tested(test, name) + (f" (n = {test.problems})" if fewer else "")


def _differences(stats: Stats, title: str, found: Sequence[Contrast | Trend]) -> Iterator[Table]:
    what = (
        "The change from the first level to the last, on a line fitted to the levels' ranks."
        if title == "Trends"
        else "The first group minus the second."
    )
    design = "Paired groups are compared on the problems that they share."
    if not all(comparison.paired for comparison in found):
        design += " If unpaired groups do share problems, name those with --field problem_id=NAME."
    names = ("accuracy", *CORE)
    reasons = _reasons(comparison.differences[name] for comparison in found for name in CORE)
    yield Table(
        title,
        f"{what} {design} {MARKS}{reasons}",
        ["Comparison", "Problems", *map(heading, names)],
        [
            [
                comparison_name(comparison),
                f"{comparison.differences['tokens'].problems} "
                + ("paired" if comparison.paired else "unpaired"),
                *(_difference(comparison, name) for name in names),
            ]
            for comparison in found
        ],
        labels=1,
    )
    yield Table(
        f"{title} at the same length",
        "With token and step counts controlled for."
        + _reasons(comparison.adjusted[name] for comparison in found for name in STRUCTURE),
        ["Comparison", *map(heading, STRUCTURE)],
        [
            [
                comparison_name(comparison),
                *(_difference(comparison, name, adjusted=True) for name in STRUCTURE),
            ]
            for comparison in found
        ],
        labels=1,
    )
    shown = [
        (comparison, name)
        for comparison in found
        for name in stats.extra_measures
        if name in stats.picked
        or (
            name not in mirrors_in(MEASURES)
            and (comparison.differences[name].significant or comparison.adjusted[name].significant)
        )
    ]
    yield Table(
        f"{title} in the further measures",
        "Those that are significant or that you named. The JSON has all."
        + _reasons(
            test
            for comparison, name in shown
            for test in (comparison.differences[name], comparison.adjusted[name])
        ),
        ["Comparison", "Measure", "Length ignored", "Length controlled"],
        [
            [
                comparison_name(comparison),
                label(heading(name)),
                _difference(comparison, name),
                _difference(comparison, name, adjusted=True),
            ]
            for comparison, name in shown
        ],
        labels=2,
    )
