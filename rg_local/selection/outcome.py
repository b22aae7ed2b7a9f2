"""What `select` returns, and how it reads."""

from pydantic import Field

from rg_local.results.result import WORDS
from rg_local.statistics.results import Interval, Test
from rg_local.statistics.wording import interval
from rg_local.util.progress import counted
from rg_local.util.records import Printed, Record

TITLES = {
    "selected": "This selection",
    "weighted_vote": "Vote weighted by the score",
    "random": "Random choice",
    "shortest": "Shortest",
    "longest": "Longest",
    "majority_vote": "Majority vote",
    "best_possible": "Best possible",
}

TRAINER_LENGTH = 1024
"""The default `max_length` of TRL's SFT and DPO trainers, which drop all tokens beyond it."""


class Shortened(Record):
    """What `cut` did to the kept traces that a row can hold."""

    traces: int
    """Those that were cut."""
    whole: dict[str, int]
    """The others, by the reason why they stay whole."""
    tokens_before: int
    tokens_after: int
    """Those of the thinking and the reply, in cut and whole traces together."""
    confirmed: bool
    """Whether a target gave the same answer after each cut."""

    def lines(self, tokenizer: str) -> list[str]:
        total, before = self.traces + sum(self.whole.values()), self.tokens_before
        unit = "estimated tokens" if tokenizer == WORDS else "tokens"
        lines = [
            f"Cut {self.traces:,} of {counted(total, 'trace')}, from {before:,} to "
            f"{self.tokens_after:,} {unit} in all ({1 - self.tokens_after / before:.1%} fewer)."
        ]
        if self.confirmed and self.traces:
            lines.append("The model gave the same answer after each cut.")
        return lines + [f"  {count:,} left whole: {why}." for why, count in self.whole.items()]


class TrainingRows(Record):
    """The rows of the formats "messages" and "pairs"."""

    count: int
    left_out: dict[str, int]
    """The kept traces that have no row, by the reason."""
    form: str
    """Where a row holds the thinking, and whether that was checked, as a sentence."""
    too_long: int
    """The rows of more than `TRAINER_LENGTH` tokens, with their prompt."""
    longest: int
    tokenizer: str
    """That of `for_model`, or else "words" for an estimate."""

    def lines(self) -> list[str]:
        is_estimate = self.tokenizer == WORDS
        lines = [
            f"Made {counted(self.count, 'row')}. {self.form}",
            *(f"  {count:,} left out: {why}." for why, count in self.left_out.items()),
            f"Over TRL's default max_length of {TRAINER_LENGTH:,} tokens: "
            f"{counted(self.too_long, 'row')}. The longest has {self.longest:,}.",
        ]
        if is_estimate:
            lines.append("  Those are estimates, to which a tokenizer and a template usually add.")
        if is_estimate or self.too_long:
            lines.append("  Train with max_length=None, so that no reply is cut off.")
        return lines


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
    cut: Shortened | None = None
    rows: TrainingRows | None = None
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
        lines += self.findings
        if self.rows:
            lines += self.cut.lines(self.rows.tokenizer) if self.cut else []
            lines += self.rows.lines()
        return "\n".join([*lines, *(f"Caution: {caution}" for caution in self.cautions)])
