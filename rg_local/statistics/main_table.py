"""The one table that `stats` prints and writes: accuracy, length, and the measures that differ."""

from collections.abc import Sequence

from rg_local.results.measures import Measure
from rg_local.statistics.results import Stats
from rg_local.statistics.tables import Table, by_group, mean_text
from rg_local.statistics.wording import heading, label

MOST_MEASURES = 4
USUAL = ("after_answer_share", "settled_position", "verify_share", "repeated_share", "steps")
"""What the table shows where no measure differs."""


def differing_measures(stats: Stats, measures: Sequence[Measure]) -> list[str]:
    """The measures with a firm difference between some groups, the clearest first.

    Those that differ at the same length come first, since the table has the length already.
    """

    def evidence(name: str) -> tuple[int, int, float]:
        plain = [one.differences[name] for one in stats.comparisons]
        adjusted = [one.adjusted[name] for one in stats.comparisons if name in one.adjusted]
        firm = [[test for test in tests if test.firmness == "firm"] for tests in (adjusted, plain)]
        smallest_p = min((test.p or 0 for test in firm[0] or firm[1]), default=1)
        return len(firm[0]), len(firm[1]), -smallest_p

    found = {measure.name: evidence(measure.name) for measure in measures if not measure.mirrors}
    return sorted((n for n in found if any(found[n][:2])), key=found.__getitem__, reverse=True)


def main_measures(stats: Stats) -> list[str]:
    """The names of the table's columns, which the figure of the means has too."""
    known = [name for name in USUAL if any(cell.means[name].n for cell in stats.table)]
    chosen = stats.picked or (stats.differing or known)[:MOST_MEASURES]
    has_accuracy = "correct" not in stats.by and any(cell.accuracy.n for cell in stats.table)
    return list(dict.fromkeys([*["accuracy"] * has_accuracy, "tokens", *chosen]))


def main_table(stats: Stats) -> Table:
    """Build the table, with a row for each group."""
    names = main_measures(stats)
    has_intervals = any(cell.means["tokens"].low is not None for cell in stats.table)
    note = "Means with 95% intervals." if has_intervals else "Means. Intervals need five problems."
    if stats.differing and not stats.picked:
        most = " most" * (len(stats.differing) > MOST_MEASURES)
        note += f" After the tokens come the measures that differ{most} between groups."
    return by_group(
        stats,
        "Accuracy, length and reasoning" if "accuracy" in names else "Length and reasoning",
        note,
        ["n", *(label(heading(name)) for name in names)],
        lambda cell: [str(cell.n), *(mean_text(cell, name) for name in names)],
    )
