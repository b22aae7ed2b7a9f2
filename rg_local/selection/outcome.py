"""What `select` returns, and how it reads."""

from pydantic import Field

from rg_local.results.result import WORDS
from rg_local.statistics.results import Interval, Test
from rg_local.statistics.wording import interval
from rg_local.util import screen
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

    def finding(self, tokenizer: str) -> str:
        total, before = self.traces + sum(self.whole.values()), self.tokens_before
        unit = "estimated tokens" if tokenizer == WORDS else "tokens"
        text = (
            f"Cut {self.traces:,} of {counted(total, 'trace')}, from {before:,} to "
            f"{self.tokens_after:,} {unit} in all ({1 - self.tokens_after / before:.1%} fewer)."
        )
        if self.confirmed and self.traces:
            text += " The model gave the same answer after each cut."
        return text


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

    @property
    def length_caution(self) -> str | None:
        """What to do so that a trainer cuts no row short, unless all are known to fit."""
        is_estimate = self.tokenizer == WORDS
        if not (is_estimate or self.too_long):
            return None
        estimates = " Those are estimates, to which a tokenizer and a template usually add."
        return (
            f"Train with max_length=None, so that no reply is cut off. TRL's default of "
            f"{TRAINER_LENGTH:,} tokens is too short for {counted(self.too_long, 'row')}, and the "
            f"longest has {self.longest:,}.{estimates * is_estimate}"
        )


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
        kept = f"Kept {len(self.ids)} of {self.candidates} traces: {self.rule}."
        if self.by_lot:
            kept += f" {self.by_lot} of them tie with others, and were chosen by lot (--seed)."
        findings, cautions = [kept, *self.findings], self.cautions
        if rows := self.rows:
            findings += [self.cut.finding(rows.tokenizer)] if self.cut else []
            findings.append(f"Made {counted(rows.count, 'row')}. {rows.form}")
            cautions = [*filter(None, [rows.length_caution]), *cautions]
        return screen.joined(
            screen.bullets("Findings", findings),
            self._accuracies(),
            self._left_alone(),
            screen.bullets("What to distrust", cautions),
        )

    def _accuracies(self) -> list[str]:
        def row(name: str) -> list[str]:
            gain = interval(self.gain[name], "accuracy", True) if name in self.gain else ""
            return [TITLES[name], interval(self.accuracy[name], "accuracy"), gain]

        header = ["", f"Accuracy (%), {self.problems} problems", "This selection minus it"]
        return screen.table(header, map(row, self.accuracy)) if self.problems else []

    def _left_alone(self) -> list[str]:
        """The kept traces that were not cut or have no row, by the reason."""
        whole = self.cut.whole if self.cut else {}
        left_out = self.rows.left_out if self.rows else {}
        reasons = [f"{count:,} left whole, because {why}." for why, count in whole.items()]
        reasons += [f"{count:,} left out, because {why}." for why, count in left_out.items()]
        return screen.bullets("Of the kept traces", reasons)
