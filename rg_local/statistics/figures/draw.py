"""Says which figures there are, and renders those that have something to show."""

from collections.abc import Callable, Iterator, Sequence

from matplotlib.figure import Figure

from rg_local.statistics.figures import behaviours, means, relations, stopping
from rg_local.statistics.main_table import main_measures
from rg_local.statistics.observations import STRUCTURE
from rg_local.statistics.results import Stats
from rg_local.statistics.wording import judge_name, length_unit
from rg_local.util.plotting import render, styled

MOST_GROUPS = 60
"""With more groups than this, only a curve would be legible."""
MOST_PANELS = 12
"""The most groups for a figure that gives each a panel or a colour."""

BY_DEFAULT = ("verify_share", "after_answer_share", "repeated_share", "abandoned_share")

CAPTIONS = {
    "stopping": "What stopping early would save, and what it would cost",
    "behaviours": "Behaviours along the trace",
    "measures": "The means of the groups, with 95% intervals",
    "accuracy": "Accuracy, with 95% intervals (the paper's Figure 5)",
    "tokens": "Mean length of the output (Figure 6)",
    "steps": "The distribution of step counts (Figure 7)",
    "metrics": "Mean graph metrics (Figure 8)",
    "by-length": "Measures against length",
    "transitions": "What follows each behaviour",
    "associations": "Each measure against correctness, with and without length controlled for",
}


def main_figures(stats: Stats) -> list[str]:
    """The figures that are drawn without a request for all. Each takes about a second."""
    tests = (t for one in stats.associations.values() for t in (one.adjusted, one.within_problem))
    has_claim = any(test and test.firmness == "firm" for test in tests)
    wanted = {
        "stopping": True,
        "measures": len(stats.table) > 1,
        "behaviours": True,
        "by-length": bool(stats.picked),
        "associations": has_claim or bool(stats.picked),
    } | dict.fromkeys(("accuracy", "tokens", "steps", "metrics"), stats.is_study)
    return [name for name, is_wanted in wanted.items() if is_wanted]


def draw_all(
    stats: Stats, kinds: Sequence[str], only: Sequence[str]
) -> Iterator[tuple[str, str, bytes]]:
    """Yield the name, format and bytes of each figure that has something to show."""
    judge, tokens = f"Judge: {judge_name(stats)}", f"Tokens: {length_unit(stats.tokenizer)}"
    cells = stats.table
    makers: dict[str, tuple[Callable[[], Figure | None], str]] = {
        "associations": (
            lambda: relations.associations(stats),
            f"Uncorrected 95% intervals. {judge}",
        )
    }
    if len(cells) <= MOST_GROUPS or stats.trends:
        makers |= {
            "measures": (
                lambda: means.draw(stats, main_measures(stats)),
                f"95% intervals. {judge}",
            ),
            "accuracy": (lambda: means.draw(stats, ["accuracy"]), "95% intervals"),
            "tokens": (lambda: means.draw(stats, ["tokens"]), tokens),
            "metrics": (lambda: means.draw(stats, STRUCTURE), judge),
        }
    if len(cells) <= MOST_GROUPS:
        makers["steps"] = (lambda: relations.step_counts(stats), judge)
    if len(cells) <= MOST_PANELS:
        against = stats.picked or (*STRUCTURE, *BY_DEFAULT)
        makers |= {
            "behaviours": (lambda: behaviours.along(cells), "Each trace counts the same"),
            "transitions": (lambda: behaviours.transitions(cells), "Each row sums to 100%"),
            "by-length": (
                lambda: relations.by_length(cells, against),
                f"Dots are traces, and lines are means in bins of length. {tokens}. {judge}",
            ),
        }
    if len(stats.probed) <= MOST_GROUPS:
        note = "95% intervals over problems. The band is within one point of the last probe."
        if any(group.uses_hindsight for group in stats.probed):
            note += " The probes were placed with hindsight."
        makers["stopping"] = (lambda: stopping.curves(stats), note)
    for name in filter(makers.__contains__, only):
        make, footnote = makers[name]
        with styled():
            if (figure := make()) is None:
                continue
            figure.supxlabel(footnote, x=0.99, ha="right", fontsize=6, color="#555555", wrap=True)
            files = []
            for kind in kinds:
                files.append((name, kind, render(figure, kind)))
                figure.set_layout_engine("none")  # Laying it out takes longer than drawing it.
        yield from files
