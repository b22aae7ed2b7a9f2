"""What `stats` finds. These records are its JSON, key for key."""

from typing import Literal

from rg_local.util.records import Record

LEVEL = 0.05


class Interval(Record):
    """An estimate with its 95% interval. Each part is null where it is undefined."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    """The traces behind it."""


class Test(Interval):
    problems: int = 0
    p: float | None = None
    p_holm: float | None = None
    """Corrected for the other tests of its table."""
    reason: str | None = None
    """Why there is no test."""

    @property
    def significant(self) -> bool:
        return self.p_holm is not None and self.p_holm < LEVEL


class Cell(Record):
    """One row of Table 1."""

    model: str
    condition: str | None
    style: str | None
    shots: int | None
    n: int
    """All attempts."""
    problems: int
    accuracy: Interval
    ungraded: int
    missing: int
    """A study's attempts that have no trace, and are not in n."""
    accuracy_bounds: tuple[float, float]
    """With every ungraded or missing attempt counted as wrong, and as right."""
    means: dict[str, Interval]
    rates: dict[str, float]
    """The shares of the attempts that are cut_off, looping, failed, empty or pending."""
    step_counts: dict[int, int]


class Correlation(Record):
    r: float | None
    p: float | None
    n: int
    p_holm: float | None = None
    r_given_steps: float | None = None
    """The partial correlation, with the mean step count held fixed."""


class Association(Record):
    """The change in the chance of a right answer for one standard deviation of a measure."""

    sd: float | None
    """Within a model and condition."""
    unadjusted: Test
    """With model and condition controlled for."""
    adjusted: Test | None = None
    """With token and step counts controlled for as well. Null for those two themselves."""
    within_problem: Test | None = None
    """The same, comparing only traces of one problem."""


class Prediction(Record):
    auroc: Interval
    gain: Interval | None
    """Over length alone."""


class Contrast(Record):
    """One condition minus another, on the problems that both have."""

    model: str
    condition: str | None
    baseline: str | None
    differences: dict[str, Test]
    adjusted: dict[str, Test]
    """The differences in structure, with token and step counts controlled for."""


Verdict = Literal["structure_matters", "no_evidence", "too_little_data"]


class Stats(Record):
    """All that `stats` finds."""

    judge: str
    llm_judge: bool
    """Whether the judge is a prompted LLM, as in the paper."""
    analysis: str
    tau_pos: float
    tau_neg: float
    tokenizer: str
    include_truncated: bool
    draws: int
    seed: int
    extra_measures: list[str]
    """The measures beyond Table 1's, whose tests are corrected as a second family."""
    table: list[Cell]
    correlations: dict[str, Correlation]
    associations: dict[str, Association]
    prediction: dict[str, Prediction]
    contrasts: list[Contrast]
    verdict: Verdict
    findings: list[str]
    cautions: list[str]
