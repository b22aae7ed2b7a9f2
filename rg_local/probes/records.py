"""What probing stores for a trace, and the measures that follow from it."""

from itertools import pairwise
from typing import Literal

from rg_local.traces.record import Probe
from rg_local.util.records import Keyed, Record, Usage

HELD = 0.5
"""A forced answer of a lower probability is a guess, and not an answer that the model held."""


class GradedProbe(Probe):
    """A probe, compared with the trace's other probes, with its final answer and with the gold."""

    same_as: int | None
    """The index of the first probe that has an equal answer. Null if it gave no answer."""
    is_final: bool | None
    """Whether it is the answer of the model's own reply. Null if that has no short answer."""
    correct: bool | None
    """Null without a gold, or if the grader's rules cannot tell."""

    @property
    def is_held(self) -> bool:
        """Whether it is more than a guess. An answer with no probability is taken at its word."""
        return self.same_as is not None and (self.probability is None or self.probability >= HELD)


class Probes(Keyed):
    """The probes of one trace, in order."""

    probes: list[GradedProbe]
    target_usage: Usage = Usage()

    @property
    def last(self) -> GradedProbe | None:
        """The probe with which all others are compared. An input's probes may end too early."""
        return self.probes[-1] if self.probes[-1].is_at_the_end else None

    @property
    def settled_position(self) -> float | None:
        """The place of the first probe from which every answer equals the last probe's."""
        last, settled = self.last and self.last.same_as, None
        for probe in reversed(self.probes):
            if last is None or probe.same_as != last:
                break
            settled = probe.position
        return settled

    @property
    def answer_changes(self) -> int | None:
        """How often the held answer changes. The last probe counts however unsure it is."""
        *earlier, last = self.probes
        if self.last is None or last.same_as is None:
            return None
        held = [*(probe.same_as for probe in earlier if probe.is_held), last.same_as]
        return sum(before != after for before, after in pairwise(held))

    @property
    def abandoned_right_answer(self) -> bool | None:
        """Whether the right answer was held, and the last probe gives another."""
        if self.last is None or (ends_right := self.last.correct) is None:
            return None
        return not ends_right and any(probe.is_held and probe.correct for probe in self.probes)

    def with_grade(self, correct: bool | None) -> "Probes":
        """Fill in what no rule could grade from the trace's own grade, or from its label."""

        def graded(probe: GradedProbe) -> GradedProbe:
            # Another answer than a wrong one may be right or wrong.
            is_known = probe.is_final or (correct and probe.is_final is False)
            if probe.correct is not None or correct is None or not is_known:
                return probe
            return probe.model_copy(update={"correct": bool(correct and probe.is_final)})

        return self.model_copy(update={"probes": list(map(graded, self.probes))})


Outcome = Literal["right", "wrong", "cut_off", "ungraded"]
Direction = Literal["lost", "won"]


class Rollout(Keyed):
    """All that the model wrote when it went on from the start of a step."""

    trace: str
    """The trace's key."""
    step: int
    """The step at whose start it begins. The number of steps stands for the end of the last."""
    text: str
    answer: str | None
    outcome: Outcome
    target_usage: Usage


class StepRate(Record):
    """The rollouts from the start of one step."""

    step: int
    right: int
    wrong: int
    cut_off: int
    ungraded: int
    success_rate: float | None
    """Of those that are right or wrong, with its 95% Wilson interval."""
    low: float | None
    high: float | None


class Turn(Record):
    """The step over which the success rate changes most towards the trace's outcome."""

    step: int
    before: float
    after: float
    """The success rates at the step's two ends, as all of the trace's rollouts estimate them."""
    probability: float
    """That the turn is at this very step, and not at another."""


class Rollouts(Keyed):
    """What a trace's rollouts show. Their texts are stored apart, as `Rollout` records."""

    sought: Direction
    """The step that lost the answer is sought in a wrong trace, and the other in a right one."""
    steps: list[StepRate]
    turn: Turn | None
    example: Rollout | None
    """A rollout from before the turn whose outcome is not the trace's."""
    target_usage: Usage
