"""A run in a few lines: counts, mean metrics and cost."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean

from rg_local.judges.check_record import JudgeCheck
from rg_local.method.metrics import Metrics
from rg_local.results.row import Row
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
        counts = f"{self.ok} done, {self.skipped} skipped, {self.failed} failed"
        caveat = "" if self.llm_judge else ", not the paper's method"
        lines = [
            ("Judge", f"{one_line(self.judge)}{caveat} (analysis {self.analysis})"),
            ("Traces", counts + (f", {self.pending} pending" if self.pending else "")),
        ]
        if check := self.check:
            verdict = check.verdict.replace("_", " ")
            lines.insert(
                1, ("Judge check", check.warning or f"{verdict}, on {check.traces} traces")
            )
        notes = [
            (self.broken_rows, "input rows could not be read"),
            (self.not_selected, "more belong to shards that have not been run"),
            (self.windowed, "judged in windows, being too long for the judge"),
            (self.unconverged, "reached the sample cap without converging"),
            (self.not_english, "not in English, so their measures of English wording are null"),
            (self.truncated_left_out, "cut off, and left out of the means"),
        ]
        lines += [("", f"{count} {note}") for count, note in notes if count]
        if self.right or self.wrong or self.verdicts:
            unknown = self.ok + self.skipped + self.failed + self.pending - self.right - self.wrong
            lines.append(("Answers", f"{self.right} right, {self.wrong} wrong, {unknown} unknown"))
        if self.right_but_unfinished:
            count = self.right_but_unfinished
            why = "count as wrong because they were cut off or end in a loop"
            lines.append(("", f"{count} are marked or graded correct, but {why}"))
        if self.verdicts:
            graded = (f"{n} {verdict.replace('_', ' ')}" for verdict, n in self.verdicts.items())
            lines.append(("", f"graded here: {', '.join(graded)}"))
        for name, mean in (self.means | self.text_means).items():
            value = "undefined" if mean.value is None else f"{mean.value:.3f}"
            left_out = f", {mean.undefined} undefined" if mean.undefined else ""
            lines.append(
                (name.replace("_", " ").capitalize(), f"{value} (mean of {mean.n}{left_out})")
            )
        cost = [
            ("Judge replies", f"{self.usage.requests:,}, {self.usage.invalid_replies} invalid"),
            ("Prompt tokens", _prompt_tokens(self.usage)),
            ("Generated tokens", f"{self.usage.generated_tokens:,}"),
        ]
        lines += cost if self.usage.requests else []
        return "\n".join(f"{label:<21}{text}" for label, text in lines)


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
