"""How names and numbers read in every table, figure and finding."""

from rg_local.statistics.results import Interval, Test
from rg_local.util.errors import one_line

NAMES = {
    "accuracy": "Accuracy",
    "exploration_density": "Exploration density",
    "branching_ratio": "Branching ratio",
    "convergence_ratio": "Convergence ratio",
    "linearity": "Linearity",
    "steps": "Steps",
    "tokens": "Tokens",
}
MISSING = "\N{EN DASH}"

_SCALES = {"accuracy": (100, 1), "steps": (1, 1), "tokens": (1, 0)}


def number(value: float | None, measure: str = "", signed: bool = False) -> str:
    if value is None:
        return MISSING
    scale, digits = _SCALES.get(measure, (1, 3))
    return f"{value * scale:{'+' if signed else ''}z.{digits}f}"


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


def judge_name(judge: str) -> str:
    return label(judge) + (" (not the paper's method)" if judge == "encoder" else "")


def length_unit(tokenizer: str) -> str:
    known = {"engine": "the engine's count", "words": "words and punctuation marks"}
    return known.get(tokenizer, f"the tokenizer of {label(tokenizer)}")
