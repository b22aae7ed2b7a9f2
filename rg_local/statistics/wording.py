"""How names and numbers read in every table, figure and finding."""

from rg_local.results.measures import MEASURES
from rg_local.statistics.results import Interval, Stats, Test
from rg_local.util.errors import one_line

MISSING = "\N{EN DASH}"


def measure_label(name: str) -> str:
    """Return the heading of a measure, accuracy or tokens. A user's own measure uses its name."""
    labels = {"accuracy": "Accuracy", "tokens": "Tokens"} | {m.name: m.label for m in MEASURES}
    return labels.get(name, name)


def number(value: float | None, measure: str = "", signed: bool = False) -> str:
    """Format a value with the digits that suit its measure. Accuracy is shown in percent."""
    if value is None:
        return MISSING
    if measure == "accuracy":
        value, digits = value * 100, 1
    elif measure == "tokens":
        digits = 0
    else:
        digits = 1 if any(m.name == measure and m.shown_as == "count" for m in MEASURES) else 3
    return f"{value:{'+' if signed else ''}z.{digits}f}"


def interval(estimate: Interval | None, measure: str = "", signed: bool = False) -> str:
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
    """Format a test's signed estimate and interval, with a star if it is significant."""
    return interval(test, measure, signed=True) + (" *" if test and test.significant else "")


def label(name: str | None) -> str:
    """Make a model's or a condition's name, which comes from the user's data, safe to show."""
    return MISSING if name is None else one_line(name, 80)


def judge_name(stats: Stats) -> str:
    """The judge's label, with a caveat unless it is an LLM as in the paper."""
    return label(stats.judge) + ("" if stats.llm_judge else " (not the paper's method)")


def length_unit(tokenizer: str) -> str:
    """Describe in words how tokens were counted."""
    known = {"engine": "the engine's count", "words": "words and punctuation marks"}
    return known.get(tokenizer, f"the tokenizer of {label(tokenizer)}")
