"""How names and numbers read in every table, figure and finding."""

from rg_local.results.measures import MEASURES
from rg_local.statistics.results import Interval, Stats, Test
from rg_local.util.errors import one_line

MISSING = "\N{EN DASH}"


def measure_label(name: str) -> str:
    """How a measure, accuracy or the token count is headed. A user's own goes by its name."""
    labels = {"accuracy": "Accuracy", "tokens": "Tokens"} | {m.name: m.label for m in MEASURES}
    return labels.get(name, name)


def number(value: float | None, measure: str = "", signed: bool = False) -> str:
    """A value with the digits that suit its measure. Accuracy is shown in percent."""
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
    if estimate is None:
        return MISSING
    text = number(estimate.value, measure, signed)
    if estimate.low is None:
        return text
    low, high = (number(end, measure, signed) for end in (estimate.low, estimate.high))
    return f"{text} [{low}, {high}]"


def p_value(p: float | None) -> str:
    return MISSING if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def tested(test: Test | None, measure: str) -> str:
    return interval(test, measure, signed=True) + (" *" if test and test.significant else "")


def label(name: str | None) -> str:
    """A model's or a condition's name, which comes from the user's data."""
    return MISSING if name is None else one_line(name, 80)


def judge_name(stats: Stats) -> str:
    """The judge's label, with a caveat unless it is an LLM as in the paper."""
    return label(stats.judge) + ("" if stats.llm_judge else " (not the paper's method)")


def length_unit(tokenizer: str) -> str:
    known = {"engine": "the engine's count", "words": "words and punctuation marks"}
    return known.get(tokenizer, f"the tokenizer of {label(tokenizer)}")
