"""What `stats` finds. These records are its JSON, key for key."""

from typing import Literal

from pydantic import Field

from rg_local.probes.stopping import RuleKind
from rg_local.results.measures import Measure
from rg_local.util.records import Estimate, Record

LEVEL = 0.05
FEWEST_FOR_CLAIM = 20
"""The fewest problems for a claim about correctness. With fewer, one trace can decide it."""
FEWEST_GROUPS = 6
"""The fewest groups for a correlation over them to get a p-value and a table."""

Robustness = Literal["firm", "fragile", "wait_rate", "too_few_problems", "token_limit"]
Named = dict[str, str | None]
"""A group's value in each of the columns that the run is grouped by."""


class Interval(Estimate):
    """An estimate with its 95% interval and its sample size. An undefined part is null."""

    value: float | None = None
    n: int = 0
    """The number of traces that the estimate is based on."""


class Test(Interval):
    """An estimate with its test against 0, or with the reason why there is no test."""

    problems: int = 0
    p: float | None = None
    p_holm: float | None = None
    """The p-value after Holm's correction for the other tests of its table."""
    reason: str | None = None
    """Why there is no test."""
    firmness: Robustness | None = None
    """For a significant test: `firm`, or else why nothing is claimed."""
    retests: dict[str, bool | None] = {}
    """Whether it stays significant at other thresholds and with other judges. Null if unknown."""

    @property
    def significant(self) -> bool:
        """Whether the corrected p-value is below `LEVEL`."""
        return self.p_holm is not None and self.p_holm < LEVEL

    def negated(self) -> "Test":
        """The same test of a measure that runs the other way."""
        value, low, high = (None if x is None else -x for x in (self.value, self.high, self.low))
        return self.model_copy(update={"value": value, "low": low, "high": high})


class Scatter(Record):
    """One group's values of a measure against length, for drawing."""

    points: list[tuple[float, float]]
    curve: list[tuple[float, float]]
    """The median length and the mean value in some bins of length."""


class Cell(Record):
    """One row of Table 1."""

    group: Named = {}
    model: str
    """It is "all" for a group that has several."""
    condition: str | None
    style: str | None
    shots: int | None
    n: int
    """The number of attempts, graded or not."""
    problems: int
    accuracy: Interval
    ungraded: int
    missing: int
    """A study's attempts that have no trace, and are not in n."""
    accuracy_bounds: tuple[float, float]
    """The accuracy with every ungraded or missing attempt counted as wrong, and as right."""
    means: dict[str, Interval]
    rates: dict[str, float]
    """The shares of the attempts that are cut_off, looping, failed, empty or pending."""
    step_counts: dict[int, int]
    timeline: dict[str, list[float]] = {}
    """Each behaviour's mean share in each twentieth of the reasoning."""
    transitions: dict[str, dict[str, int]] = {}
    by_length: dict[str, Scatter] = Field({}, exclude=True, repr=False)


class Correlation(Record):
    """Pearson's r between a measure's mean and accuracy, over the rows of Table 1."""

    r: float | None
    p: float | None
    n: int
    p_holm: float | None = None
    r_given_steps: float | None = None
    """The partial correlation, with the mean step count held fixed."""


class Association(Record):
    """The change in the probability of a right answer per standard deviation of a measure."""

    sd: float | None
    """The measure's standard deviation within a model and condition."""
    unadjusted: Test
    """The slope with only model and condition controlled for."""
    adjusted: Test | None = None
    """The slope with token and step counts controlled for too. Null for those two themselves."""
    within_problem: Test | None = None
    """The adjusted slope, comparing only traces of the same problem."""


class Prediction(Record):
    """How well one set of features predicts correctness on held-out problems."""

    auroc: Interval
    gain: Interval | None
    """The gain in AUROC over length alone."""
    problems: int


class Differences(Record):
    """How some groups differ in each measure."""

    group: Named
    paired: bool
    """Whether only the problems that the groups share were used, each against itself."""
    token_limit: float | None = None
    """If one group was cut off where another ran on, the length to which all traces were held."""
    differences: dict[str, Test]
    adjusted: dict[str, Test]
    """The same with token and step counts controlled for."""


class Contrast(Differences):
    """One group minus another."""

    model: str | None
    condition: str | None
    baseline: str | None
    """The other group's value in `column`."""
    column: str | None
    """The one in which they differ, or null if they differ in several."""
    baseline_group: Named


class Trend(Differences):
    """The change from the first level to the last, on a line fitted to the levels' ranks."""

    column: str
    levels: list[str]


class Stopping(Record):
    """What one rule for stopping the thinking early does to one group."""

    group: Named
    rule: RuleKind
    value: int | float
    """The answers in a row, the probability, or the tokens."""
    tokens_saved: Interval
    """A share of all thinking tokens, less the tokens that the probes decoded."""
    accuracy_change: Interval
    """Against the last probe's answer."""


class Advice(Record):
    """The rules that saved most within one point of accuracy, as they fare on other problems."""

    chosen_on: int
    scored_on: int
    """Numbers of problems."""
    best: Stopping | None
    budget: Stopping | None
    budget_was_safe: bool
    """If not, every budget lost more than a point, and `budget` is the largest."""


class Turns(Record):
    """The rollouts of a group's wrong traces, or of its right ones."""

    direction: Literal["lost", "won"]
    traces: int
    rollouts: int
    tokens: int
    unfinished: int
    """The rollouts that were cut off or could not be graded."""
    positions: list[float]
    """The middle of each turning step, as a share of its reasoning."""
    behaviours: dict[str, int]
    """How many turning steps have each main behaviour."""
    behaviours_of_all_steps: dict[str, float]
    """The shares among all steps of the same traces, to compare with."""


class ProbedGroup(Record):
    """The traces of one group that have probes."""

    group: Named
    n: int
    problems: int
    from_input: int
    uses_hindsight: bool
    """Whether the places of the input's probes depend on the trace's length."""
    repeated: int
    compared: int
    """In `repeated` of these traces, the last probe gives the model's own answer."""
    own_accuracy: Interval
    last_probe_accuracy: Interval
    ungraded: int
    """The traces with a forced answer that could not be graded."""
    advice: Advice | None
    no_advice: str | None
    """Why `advice` is null."""
    turns: list[Turns]


Verdict = Literal["structure_matters", "no_evidence", "too_little_data"]


class Stats(Record):
    """The full result of `stats`: its settings, tables, tests and findings."""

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
    by: list[str]
    where: list[str]
    picked: list[str]
    """The measures that the user named."""
    extra_measures: list[str]
    """The measures beyond Table 1's, whose tests are corrected as a second family."""
    table: list[Cell]
    correlations: dict[str, Correlation]
    associations: dict[str, Association]
    prediction: dict[str, Prediction]
    contrasts: list[Contrast]
    model_contrasts: list[Contrast]
    """Those between models, or between groups that differ in several columns."""
    trends: list[Trend]
    stopping: list[Stopping]
    probed: list[ProbedGroup]
    verdict: Verdict
    differing: list[str]
    """The measures with a firm difference between some groups, the clearest first."""
    findings: list[str]
    by_priority: list[str] = Field([], exclude=True, repr=False)
    """The findings again, with the main one of each topic first."""
    cautions: list[str]

    def has_values(self, measure: Measure) -> bool:
        """Whether a measure says anything of these traces. Counts of tool calls may all be 0."""
        means = (cell.means[measure.name] for cell in self.table)
        return any(mean.value if measure.topic == "tools" else mean.n for mean in means)

    @property
    def is_study(self) -> bool:
        """Whether its groups are styles of prompting, like those of the paper."""
        return all(cell.shots is not None for cell in self.table)

    @property
    def comparisons(self) -> list[Contrast | Trend]:
        """All trends and contrasts."""
        return [*self.trends, *self.contrasts, *self.model_contrasts]
