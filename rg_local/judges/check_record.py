"""The outcome of checking a judge with no labels."""

from typing import Literal

from rg_local.util.errors import one_line
from rg_local.util.records import Printed

Verdict = Literal["informative", "uninformative", "too_little_data"]


class JudgeCheck(Printed):
    """Whether a judge's far edges agree with the encoder judge's more than distance explains."""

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
        lines += [f"{count} of the graphs have {kind}." for kind, count in self.degenerate.items()]
        lines.append("Agreement is not truth. For a score against people's labels, give LABELS.")
        return "\n".join(lines + [f"Caution: {caution}" for caution in self.cautions])
