"""What `calibrate` finds, and how it reads on a terminal."""

from collections.abc import Sequence

from rg_local.calibration.behaviours import BehaviourScore
from rg_local.calibration.measures import FEWEST_FOR_CORRELATION
from rg_local.calibration.scores import Score
from rg_local.calibration.thresholds import Suggestion
from rg_local.judges.check_record import ForeignSteps
from rg_local.stages.analysis import Analysis
from rg_local.util.errors import one_line
from rg_local.util.records import Estimate, Printed, Record


class BesideGroup(Record):
    """Two judges' scores on the traces that the second was fitted on, or on the others."""

    fitted_on: bool
    ids: list[str]
    judge: dict[str, Score]
    other: dict[str, Score]


class Beside(Record):
    """A learned judge's scores on the same traces and steps."""

    judge: str
    groups: list[BesideGroup]

    def __str__(self) -> str:
        rows = [("", "Traces", "This judge", self.judge, "Best blind rule")]
        for group in self.groups:
            mark = "*" if group.fitted_on else ""
            for name in ("edge_f1", "far_f1", "contradiction_f1"):
                own, other = group.judge[name], group.other[name]
                baseline = _number(max(rule.value or 0 for rule in own.baselines.values()))
                cells = f"{len(group.ids)}{mark}", _shown(own.judge), _shown(other.judge) + mark
                rows.append((_title(name), *cells, baseline))
        note = f"* {self.judge} was fitted on these traces, which flatters its scores."
        return _table(rows) + (f"\n{note}" if any(g.fitted_on for g in self.groups) else "")


class Calibration(Printed):
    """A judge's scores against labels, beside those of baselines that ignore the text."""

    judge: str
    analysis: Analysis
    """The judge's revision, its settings and its prompts' hashes."""
    edge_method: str | None
    tau_pos: float
    tau_neg: float
    traces: int = 0
    """Those with labelled links."""
    failed: int = 0
    scores: dict[str, Score] = {}
    bias: dict[str, Estimate] = {}
    """For each metric, the mean of the judge's value less the labels'."""
    correlations: dict[str, Estimate] = {}
    """For each metric, its correlation with the labelled graph's, given the step count."""
    mean_steps: float | None = None
    mean_target_steps: float | None = None
    suggestion: Suggestion | None = None
    seed_agreement: dict[str, Estimate] = {}
    """Empty for what no seed can change."""
    cautions: list[str] = []
    beside: Beside | None = None
    behaviours: BehaviourScore | None = None
    foreign_steps: ForeignSteps | None = None

    def __str__(self) -> str:
        cautions = "\n".join(f"Caution: {caution}" for caution in self.cautions)
        of_edges = self._of_edges() if self.scores else [str(self.foreign_steps or "")]
        parts = [*of_edges, str(self.behaviours or ""), cautions]
        return "\n\n".join(filter(None, parts))

    def _of_edges(self) -> list[str]:
        method = f", {self.edge_method} edges" if self.edge_method else ""
        rows = [("", "Traces", "Judge [95% interval]", "Baselines", "Verdict")]
        for name, score in self.scores.items():
            baselines = (f"{k} {_number(e.value)}" for k, e in score.baselines.items())
            cells = str(score.traces), _shown(score.judge), ", ".join(baselines), score.verdict
            rows.append((_title(name), *cells))
        return [
            f"Judge {one_line(self.judge)}{method}, on {self.traces} trace(s)",
            _table(rows),
            self._verdict() + (f"\n{self.foreign_steps}" if self.foreign_steps else ""),
            str(self.beside or ""),
            "\n".join(self._notes()),
        ]

    def _verdict(self) -> str:
        verdict = self.scores["edge_f1"].verdict
        if verdict == "better":
            return "This judge finds edges better than linking each step to the next few."
        words = "NO BETTER" if verdict == "no better" else "not shown to be better"
        return f"This judge's edges are {words} than linking each step to the next few."

    def _notes(self) -> list[str]:
        bias = ", ".join(f"{_title(k).lower()} {e.value:+.2f}" for k, e in self.bias.items())
        notes = [f"Bias against the labels: {bias}."]
        if self.traces < FEWEST_FOR_CORRELATION:
            notes.append(f"The metrics' correlations need {FEWEST_FOR_CORRELATION} traces.")
        else:
            each = ", ".join(
                f"{_title(k).lower()} {_shown(e)}" for k, e in self.correlations.items()
            )
            notes.append(f"Correlation with the labels' metrics, given the step count: {each}.")
        if self.mean_steps is not None:
            notes.append(
                f"Its own steps: {self.mean_steps:.1f} a trace, for a default target of "
                f"{self.mean_target_steps:.1f}. Boundary precision counts within a quarter of that."
            )
        if self.seed_agreement:
            agreed = (f"{_title(k)} {_shown(e)}" for k, e in self.seed_agreement.items())
            notes.append(f"Two seeds agree with: {', '.join(agreed)}.")
        if "edge_f1" not in self.seed_agreement:
            notes.append("Its edges do not depend on the seed.")
        if found := self.suggestion:
            gains = found.edge_f1_gain, found.contradiction_f1_gain
            helps = any((gain.low or 0) > 0 for gain in gains)
            harms = any((gain.high or 0) < 0 for gain in gains)
            advice = "That is a trade-off" if harms else "Use them"
            notes.append(
                f"Best thresholds: --tau-pos {found.tau_pos:g} --tau-neg {found.tau_neg:g}. "
                f"Cross-validated, they change edge F1 by {_shown(gains[0])} and contradiction F1 "
                f"by {_shown(gains[1])}. {advice if helps else 'Keep the present ones'}."
            )
        else:
            notes.append("There are too few traces to suggest thresholds.")
        return notes


class Comparison(Printed):
    """The agreement between the graphs of two runs."""

    judges: list[str]
    traces: int
    unmatched: int
    """Graphs that only one of the runs has."""
    same_steps: int
    agreement: dict[str, Estimate]
    blind: dict[str, Estimate]
    """The same for two judges that read nothing: random steps, each linked to the next two."""

    def __str__(self) -> str:
        rows = [
            (_title(k), _shown(e), _number(self.blind[k].value)) for k, e in self.agreement.items()
        ]
        return "\n".join(
            [
                " against ".join(map(one_line, self.judges)),
                f"{self.traces} traces in common, {self.same_steps} of them with the same steps; "
                f"{self.unmatched} graphs are in one run only\n",
                _table([("", "These judges [95% interval]", "Two blind judges"), *rows]),
            ]
        )


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize().replace("f1", "F1")


def _number(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.2f}"


def _shown(estimate: Estimate) -> str:
    bounds = "" if estimate.low is None else f" [{estimate.low:.2f}, {estimate.high:.2f}]"
    return _number(estimate.value) + bounds


def _table(rows: Sequence[Sequence[str]]) -> str:
    from tabulate import tabulate

    return tabulate(rows, tablefmt="plain", disable_numparse=True)
