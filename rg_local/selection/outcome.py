"""What `select` returns, and how it reads."""

from pydantic import Field

from rg_local.statistics.results import Interval, Test
from rg_local.statistics.wording import interval
from rg_local.util.records import Printed

TITLES = {
    "selected": "This selection",
    "weighted_vote": "Vote weighted by the score",
    "random": "Random choice",
    "shortest": "Shortest",
    "longest": "Longest",
    "majority_vote": "Majority vote",
    "best_possible": "Best possible",
}


class Selected(Printed):
    """The traces that were kept, and how that choice compares with others."""

    ids: list[str] = Field(repr=False)
    """In input order."""
    candidates: int
    by_lot: int = 0
    """The kept traces that tie with one that was not kept."""
    rule: str
    problems: int = 0
    """The rest is measured on all problems but those whose kept traces have no grade."""
    accuracy: dict[str, Interval] = {}
    gain: dict[str, Test] = {}
    """This selection's accuracy minus each other strategy's, on the same problems."""
    weighted_vote_gain: Test | None = None
    """Over the majority vote."""
    auroc: dict[str, Interval] = {}
    """Of `score`, `shortest` and `longest`: the mean over the `n` problems with both outcomes."""
    findings: list[str] = []
    cautions: list[str] = []

    def __str__(self) -> str:
        from tabulate import tabulate

        lines = [f"Kept {len(self.ids)} of {self.candidates} traces: {self.rule}."]
        if self.by_lot:
            lines.append(f"{self.by_lot} of them tie with others, and were chosen by lot (--seed).")
        if self.problems:
            rows = [("", f"Accuracy (%), {self.problems} problems", "This selection minus it")]
            for name, found in self.accuracy.items():
                gain = interval(self.gain[name], "accuracy", True) if name in self.gain else ""
                rows.append((TITLES[name], interval(found, "accuracy"), gain))
            lines += ["", tabulate(rows, tablefmt="plain", disable_numparse=True), ""]
        return "\n".join([*lines, *self.findings, *(f"Caution: {c}" for c in self.cautions)])
