"""The outcome of checking a judge with no labels."""

from typing import Literal

from rg_local.util.errors import one_line
from rg_local.util.records import Printed, Usage

Verdict = Literal["informative", "uninformative", "too_little_data"]


FEWEST_TRACES = 8
"""With fewer, no check gives a verdict."""


class ForeignSteps(Printed):
    """How often a step of another problem, put into the middle of a trace, got no edge."""

    traces: int
    unlinked: int
    own_steps: int
    own_unlinked: int
    """The traces' own steps that got no edge. A judge that links nothing would pass otherwise."""
    usage: Usage = Usage()

    @property
    def fails(self) -> bool:
        """Whether the judge linked most foreign steps, of enough to tell."""
        return self.traces >= FEWEST_TRACES and 2 * self.unlinked < self.traces

    def __str__(self) -> str:
        verdict = " This judge links steps WHATEVER THEY SAY." if self.fails else ""
        return (
            f"Control: a step from another problem got no edge in {self.unlinked} of {self.traces} "
            f"traces ({self.unlinked / self.traces:.0%}). Of the traces' own steps, "
            f"{self.own_unlinked / self.own_steps:.0%} got none.{verdict}"
        )


class JudgeCheck(Printed):
    """Whether a judge's edges follow the text: more than distance explains, and in a control."""

    judge: str
    verdict: Verdict
    reason: str
    sampled: int
    """The graphs that were looked at."""
    traces: int
    """Those of them with enough steps to count."""
    far_pairs: int
    correlation: float | None
    """Of the two judges' weights, given each pair's distance, position and size."""
    low: float | None
    high: float | None
    """The bounds of its 95% interval."""
    degenerate: dict[str, int]
    """For each kind of degenerate graph that occurred, the number of traces that have it."""
    foreign_steps: ForeignSteps | None = None
    cautions: list[str] = []

    @property
    def warning(self) -> str | None:
        """What every output says of an uninformative judge."""
        if self.verdict != "uninformative":
            return None
        return (
            f"The judge {one_line(self.judge)} is uninformative: on {self.traces} traces, "
            f"{self.reason}. Do not rely on its graphs. Take a larger judge, or --judge attention."
        )

    def __str__(self) -> str:
        lines = [f"Judge {one_line(self.judge)}: {self.verdict}, since {self.reason}."]
        lines.append(f"Checked on {self.far_pairs} far pairs of {self.traces} traces.")
        if self.correlation is not None:
            lines.append(
                f"Correlation with the encoder judge, given distance, position and size: "
                f"{self.correlation:.2f} [{self.low:.2f}, {self.high:.2f}]"
            )
        lines += [str(self.foreign_steps)] if self.foreign_steps else []
        lines += [f"{count} of the graphs have {kind}." for kind, count in self.degenerate.items()]
        lines.append("Agreement is not truth. For a score against people's labels, give LABELS.")
        return "\n".join(lines + [f"Caution: {caution}" for caution in self.cautions])
