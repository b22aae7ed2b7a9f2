"""How names and numbers read in every table, figure and finding."""

from collections.abc import Sequence

from rg_local.results.columns import as_number
from rg_local.results.measures import MEASURES, WAIT_RATE
from rg_local.statistics.results import Contrast, Named, Stats, Stopping, Test, Trend
from rg_local.util.errors import one_line
from rg_local.util.records import Estimate

MISSING = "\N{EN DASH}"
_OUTCOMES = {("correct", "true"): "right traces", ("correct", "false"): "wrong traces"}


def measure_label(name: str) -> str:
    """Return the heading of a measure, accuracy or tokens. A user's own measure uses its name."""
    labels = {"accuracy": "Accuracy", "tokens": "Tokens"} | {m.name: m.label for m in MEASURES}
    return labels.get(name, name)


def in_text(name: str) -> str:
    """Return a measure's name for the middle of a sentence."""
    heading = measure_label(name)
    return label(name) if heading == name else heading.lower()


def listed(items: Sequence[str], last: str = "and") -> str:
    """Join items as "a, b and c"."""
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def in_percent(name: str) -> bool:
    """Whether a measure is a share, which tables and figures show in percent."""
    return name == "accuracy" or any(m.name == name and m.shown_as == "percent" for m in MEASURES)


def heading(name: str) -> str:
    """Return a measure's heading with its unit."""
    return measure_label(name) + (" (%)" if in_percent(name) else "")


def number(value: float | None, measure: str = "", signed: bool = False) -> str:
    """Format a value with the digits that suit its measure. Shares are shown in percent."""
    if value is None:
        return MISSING
    if in_percent(measure):
        value, digits = value * 100, 1
    elif measure == "tokens":
        digits = 0
    elif abs(value) >= 100 or measure == WAIT_RATE:
        digits = 1
    else:
        digits = 1 if any(m.name == measure and m.shown_as == "count" for m in MEASURES) else 3
    return f"{value:{'+' if signed else ''}z.{digits}f}"


def interval(estimate: Estimate | None, measure: str = "", signed: bool = False) -> str:
    """Format an estimate as "value [low, high]", or as the value alone if it has no interval."""
    if estimate is None:
        return MISSING
    text = number(estimate.value, measure, signed)
    if estimate.low is None:
        return text
    low, high = (number(end, measure, signed) for end in (estimate.low, estimate.high))
    return f"{text} [{low}, {high}]"


def p_value(p: float | None) -> str:
    """Format a p-value to three decimals, or as "<0.001"."""
    if p is None:
        return MISSING
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def tested(test: Test | None, measure: str) -> str:
    """Format a test's signed estimate and interval, with a mark if it is significant."""
    mark = "" if not (test and test.significant) else " *" if test.firmness == "firm" else " ?"
    return interval(test, measure, signed=True) + mark


MARKS = (
    "* marks a firm finding: p < 0.05 after Holm's correction, also in each retest. "
    "? marks one that is significant, but fragile, explained by the wait rate, from too few "
    "problems, or true only under a token limit."
)


def amount(test: Test, measure: str) -> str:
    """Format a difference for a sentence, with its unit."""
    unit = " points" if in_percent(measure) else " tokens" if measure == "tokens" else ""
    return number(test.value, measure, signed=True) + unit


def retest_summary(test: Test) -> str:
    """Say how a significant test fared when it was tried again."""
    failed = [label(name) for name, held in test.retests.items() if held is False]
    if test.firmness == "fragile":
        return f"That is fragile: it is not significant with {listed(failed, 'or')}."
    if test.firmness == "wait_rate":
        return 'That is not significant once the rate of words such as "wait" is controlled for.'
    held = [name for name, held in test.retests.items() if held]
    judges = [label(name) for name in held if not name.startswith("thresholds")]
    unknown = [label(name) for name, held in test.retests.items() if held is None]
    sentences = [f"It holds with {listed(['other thresholds', *judges])}."] if held else []
    sentences += [f"The graphs of {name} are too few or too alike to tell." for name in unknown]
    return " ".join(sentences)


def level_name(column: str, value: str | None) -> str:
    """Name a group's value in one column, for a table that has that column's heading."""
    return _OUTCOMES.get((column, value or "")) or label(value)


def group_name(group: Named) -> str:
    """Name a group by its values. A bare number or a boolean gets its column's name."""
    parts = [
        _OUTCOMES.get((column, value))
        or (label(value) if as_number(value) is None else f"{label(column)} {value}")
        for column, value in group.items()
        if value is not None
    ]
    return ", ".join(parts) or "the rest"


def comparison_name(comparison: Contrast | Trend) -> str:
    """Name what is compared, as in "qwq: concise against zero-shot"."""
    if isinstance(comparison, Trend):
        shared, levels = comparison.group, [label(level) for level in comparison.levels]
        text = f"{label(comparison.column)} from {levels[0]} to {levels[-1]}"
    else:
        first, second = comparison.group, comparison.baseline_group
        shared = {name: value for name, value in first.items() if second[name] == value}
        own, baseline = (
            group_name({name: value for name, value in group.items() if name not in shared})
            for group in (first, second)
        )
        text = f"{own} against {baseline}"
    return f"{group_name(shared)}: {text}" if any(shared.values()) else text


def rule_name(rule: Stopping) -> str:
    """Say when a rule stops the thinking, as in "when 3 probes in a row agree"."""
    return {
        "agreement": f"when {rule.value:g} probes in a row agree",
        "confidence": f"when a probe's probability passes {rule.value:g}",
        "budget": f"at {rule.value:,.0f} tokens",
    }[rule.rule]


def is_headline(rule: Stopping) -> bool:
    """Whether tables show a rule, and figures label it. The JSON has all."""
    return rule.value in (2, 3, 4, 0.9, 0.99, 250, 500, 1000, 2000, 4000, 8000, 16000)


def label(name: str | None) -> str:
    """Make a model's or a condition's name, which comes from the user's data, safe to show."""
    return MISSING if name is None else one_line(name, 80)


def judge_name(stats: Stats) -> str:
    """The judge's label, with a caveat unless it is an LLM as in the paper."""
    return label(stats.judge) + ("" if stats.llm_judge else " (not the paper's method)")


def length_unit(tokenizer: str) -> str:
    """Describe in words how tokens were counted."""
    known = {"engine": "the engine's count", "words": "estimated as words and punctuation marks"}
    return known.get(tokenizer, f"the tokenizer of {label(tokenizer)}")
