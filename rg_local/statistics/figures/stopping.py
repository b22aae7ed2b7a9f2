"""The figure of tokens saved against accuracy, under each kind of stopping rule."""

from typing import get_args

from matplotlib.figure import Figure

from rg_local.probes.stopping import RuleKind
from rg_local.statistics.figures.parts import bars, legend, look, panels, wrapped
from rg_local.statistics.results import Stats
from rg_local.statistics.wording import group_name, is_headline

NAMES = {
    "agreement": "k probes agree",
    "confidence": "Probability > p",
    "budget": "Token budget",
}


def curves(stats: Stats) -> Figure | None:
    """Draw a panel for each group whose traces are probed and graded."""
    groups = [group for group in stats.probed if group.own_accuracy.n]
    if not groups:
        return None
    size = (3.2, 2.5) if groups[1:] else (5.0, 2.4)
    figure, grid = panels(len(groups), size, most_across=3, sharey=True)
    lines = {}
    for axes, group in zip(grid, groups, strict=True):
        axes.axhspan(-1, 1, color="#eeeeee", linewidth=0)
        for index, kind in enumerate(get_args(RuleKind)):
            rules = [r for r in stats.stopping if r.group == group.group and r.rule == kind]
            if not rules:
                continue
            saved, _ = bars([rule.tokens_saved for rule in rules], "accuracy")
            change, errors = bars([rule.accuracy_change for rule in rules], "accuracy")
            style = look(index)
            axes.errorbar(
                saved, change, errors, fmt="none", color=style["color"], alpha=0.3, lw=0.8
            )
            [lines[kind]] = axes.plot(saved, change, markersize=3, linewidth=1, **style)
            labelled: list[float] = []
            for rule, x, y in zip(rules, saved, change, strict=True):
                if is_headline(rule) and all(abs(x - other) > 6 for other in labelled):
                    labelled.append(x)
                    offset = 0, (5, 12, -10)[index]
                    text = axes.annotate(
                        f"{rule.value:g}", (x, y), offset, textcoords="offset points"
                    )
                    text.set(ha="center", size=6, color=style["color"])
        axes.margins(y=0.12)
        axes.set(xlim=(-4, 100), xlabel="Thinking tokens saved (%)")
        axes.set_title(wrapped(f"{group_name(group.group)} (n = {group.n})", 45), loc="left")
        if axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            axes.set_ylabel("Change in accuracy (points)")
    legend(figure, list(lines.values()), [NAMES[kind] for kind in lines])
    return figure
