"""What a reader of the tables should distrust, and which traces they leave out."""

from collections.abc import Iterator, Sequence

from rg_local.statistics.collecting import Totals
from rg_local.statistics.groups import DEFAULT_COLUMNS
from rg_local.statistics.results import Stats
from rg_local.statistics.wording import label


def of_tables(stats: Stats, totals: Sequence[Totals]) -> Iterator[str]:
    """Yield the cautions that follow from the tables themselves."""
    cells = stats.table

    def total(rate: str) -> int:
        return sum(round(cell.rates[rate] * cell.n) for cell in cells)

    if not stats.llm_judge:
        yield (
            f"The graphs come from the {label(stats.judge)} judge, which is not the paper's "
            "method. A result about its graphs, or the lack of one, need not hold for an LLM "
            "judge's."
        )
    if count := total("pending"):
        yield f"The run is unfinished. Traces not yet judged: {count}."
    if count := total("failed") + total("empty"):
        yield (
            f"Traces with no graph ({count}) count in accuracy, length and the input's columns, "
            "and in no other measure."
        )
    if (count := total("cut_off")) and stats.include_truncated:
        yield f"Cut-off traces ({count}) are included in all measures and tests."
    elif count:
        yield (
            f"Cut-off traces ({count}) count in accuracy, length and the input's columns, and are "
            "left out of the other measures and their tests. --include-truncated counts them."
        )
    if count := sum(group.statuses["not_english"] for group in totals):
        yield (
            f"Traces that are not in English ({count}) have no measures that rest on English "
            "wording, such as the wait rate, so no test of them is controlled for it."
        )
    if count := sum(comparison.token_limit is not None for comparison in stats.comparisons):
        yield (
            f"In {count} comparisons, one group was cut off at a length that another ran past. "
            "Their tests hold all traces to the lower limit, and the groups' own means do not."
        )
    count = sum(cell.ungraded for cell in cells)
    if 0 < count < sum(cell.n for cell in cells):
        yield f"Answers with no grade ({count}) are left out of the accuracy. See its bounds."
    if len({cell.problems for cell in cells}) > 1:
        yield "The groups differ in their number of problems, so compare rows with care."
    for place, name in enumerate(DEFAULT_COLUMNS):
        values = {origin[place] for group in totals for origin in group.origins}
        if len(cells) > 1 and len(values) > 1 and name not in stats.by:
            yield (
                f"The groups are not split by {name}, so a difference between them may be one "
                f"between {name}s. To keep those apart, add --by {name}."
            )
