"""A run in a few lines: counts, mean metrics and cost."""

from collections import Counter
from collections.abc import Iterable, Iterator
from statistics import fmean

from rg_local.judges.check_record import JudgeCheck
from rg_local.method.metrics import Metrics
from rg_local.results.measures import MEASURES
from rg_local.results.row import Row
from rg_local.util import screen
from rg_local.util.errors import one_line
from rg_local.util.records import Printed, Record, Usage

OF_TEXT = (
    "verify_share",
    "explore_share",
    "after_answer_share",
    "repeated_share",
    "abandoned_share",
    "tool_calls",
)
"""The measures beyond the graph that a summary shows."""
_IN_FINDINGS = {
    "after_answer_share": "comes after the final answer is first reached",
    "abandoned_share": "is work that the final answer does not use",
}
LABEL_WIDTH = 18


class Mean(Record):
    """The mean of one metric over n graphs."""

    value: float | None
    n: int
    undefined: int
    """Graphs left out because the metric is undefined for them."""


class Summary(Printed):
    """A run's counts, mean metrics and cost. It prints as the end of `rg-local analyze` does."""

    analysis: str
    judge: str
    llm_judge: bool
    check: JudgeCheck | None = None
    """Of an LLM judge, on a sample of its graphs."""
    ok: int = 0
    skipped: int = 0
    failed: int = 0
    pending: int = 0
    not_selected: int = 0
    """Traces of the inputs that belong to shards that have not been run."""
    broken_rows: int = 0
    windowed: int = 0
    unconverged: int = 0
    not_english: int = 0
    truncated_left_out: int = 0
    right: int = 0
    wrong: int = 0
    """As accuracy counts them, here and in the statistics: a cut-off and a loop are wrong."""
    right_but_unfinished: int = 0
    """Those of `wrong` that have the right answer."""
    verdicts: dict[str, int] = {}
    """Of the answers that we graded."""
    means: dict[str, Mean] = {}
    text_means: dict[str, Mean] = {}
    usage: Usage = Usage()

    def __str__(self) -> str:
        return screen.joined(
            screen.bullets("Findings", self._findings()),
            self._table(),
            screen.bullets("What to distrust", self._cautions()),
            [f"{label:<{LABEL_WIDTH}}{text}" for label, text in self._judging()],
        )

    def _findings(self) -> Iterator[str]:
        counts = f"{self.ok} done, {self.skipped} skipped, {self.failed} failed"
        yield f"Traces: {counts}" + (f", {self.pending} pending." if self.pending else ".")
        if self.right or self.wrong or self.verdicts:
            unknown = self.ok + self.skipped + self.failed + self.pending - self.right - self.wrong
            graded = [f"{n} {verdict.replace('_', ' ')}" for verdict, n in self.verdicts.items()]
            text = f"Answers: {self.right} right, {self.wrong} wrong, {unknown} unknown."
            is_same = self.verdicts.keys() <= {"correct", "incorrect"}
            yield text if is_same else f"{text} Graded here: {', '.join(graded)}."
        for name, clause in _IN_FINDINGS.items():
            if mean := self.text_means.get(name):
                yield f"On average, {mean.value:.0%} of the reasoning {clause}."

    def _table(self) -> list[str]:
        def row(name: str, mean: Mean) -> list[str]:
            measure = next(one for one in MEASURES if one.name == name)
            form = {"percent": ".1%", "count": ".1f", "decimal": ".3f"}[measure.shown_as]
            value = "undefined" if mean.value is None else format(mean.value, form)
            return [measure.label, value, f"{mean.n} of {mean.n + mean.undefined}"]

        rows = [row(name, mean) for name, mean in (self.means | self.text_means).items()]
        return screen.table(["", "Mean", "Traces with a value"], rows)

    def _cautions(self) -> Iterator[str]:
        if self.check and self.check.warning:
            yield self.check.warning
        counts = [
            ("Input rows that could not be read", self.broken_rows),
            ("Traces of shards that have not been run", self.not_selected),
            ("Traces that were cut off, and are left out of the means", self.truncated_left_out),
            (
                "Traces that are marked or graded correct, but count as wrong because they were "
                "cut off or end in a loop",
                self.right_but_unfinished,
            ),
            ("Traces that were too long for the judge, and were judged in windows", self.windowed),
            ("Graphs that reached the sample cap without converging", self.unconverged),
            ("Traces that are not in English, and so lack some measures", self.not_english),
        ]
        yield from (f"{what}: {count}." for what, count in counts if count)
        if "after_answer_share" in self.text_means:
            yield "The first answer is found by rules that can err, so read a few traces."

    def _judging(self) -> Iterator[tuple[str, str]]:
        caveat = "" if self.llm_judge else ", not the paper's method"
        yield "Judge", f"{one_line(self.judge)}{caveat} (analysis {self.analysis})"
        if check := self.check:
            yield "Judge check", f"{check.verdict.replace('_', ' ')}, on {check.traces} traces"
        if (usage := self.usage).requests:
            yield "Judge replies", f"{usage.requests:,}, {usage.invalid_replies} invalid"
            yield "Prompt tokens", _prompt_tokens(usage)
            yield "Generated tokens", f"{usage.generated_tokens:,}"


def _prompt_tokens(usage: Usage) -> str:
    total, cached = usage.prompt_tokens, usage.cached_tokens
    if cached is None:
        return f"{total:,} (cached: unknown; serve with --enable-prompt-tokens-details)"
    return f"{total - cached:,} computed, {cached:,} cached ({cached / max(total, 1):.0%})"


def summarize(rows: Iterable[Row], start: Summary, include_truncated: bool) -> Summary:
    """Fill in `start`, which holds what the rows themselves cannot tell."""
    counts: Counter[str] = Counter()
    values: dict[str, list[float | None]] = {n: [] for n in (*Metrics.model_fields, *OF_TEXT)}
    verdicts: Counter[str] = Counter()
    usage, paid_for = start.usage, set[str]()
    for row in rows:
        counts[row.status] += 1
        counts["right"] += row.counted_correct is True
        counts["wrong"] += row.counted_correct is False
        counts["right_but_unfinished"] += bool(row.correct and not row.counted_correct)
        if row.verdict:
            verdicts[row.verdict] += 1
        for key in row.costs.keys() - paid_for:
            paid_for.add(key)
            usage += row.costs[key]
        if row.status != "ok":
            continue
        counts["not_english"] += row.english is False
        counts["windowed"] += bool(row.windowed)
        counts["unconverged"] += row.converged is False
        if row.truncated and not include_truncated:
            counts["truncated_left_out"] += 1
        else:
            for name, column in values.items():
                column.append(row.measures[name])
    means = {name: _mean(column) for name, column in values.items()}
    text_means = {name: mean for name in OF_TEXT if (mean := means.pop(name)).n}
    if not any(values["tool_calls"]):  # Most models have no tools.
        text_means.pop("tool_calls", None)
    found = {"verdicts": dict(verdicts.most_common()), "means": means, "text_means": text_means}
    return start.model_copy(update={**counts, **found, "usage": usage})


def _mean(values: list[float | None]) -> Mean:
    defined = [value for value in values if value is not None]
    return Mean(
        value=fmean(defined) if defined else None,
        n=len(defined),
        undefined=len(values) - len(defined),
    )
