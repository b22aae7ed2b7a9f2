"""The rules for stopping a model's thinking early. Each sees only the probes that came before."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rg_local.probes.records import GradedProbe

RuleKind = Literal["agreement", "confidence", "budget"]


class Rule(NamedTuple):
    """Stop when `value` answers in a row agree, above that probability, or at that many tokens."""

    kind: RuleKind
    value: float


_BUDGETS = (250, 500, 750, 1000, 1500, 2000, 3000, 4000, 6000, 8000, 12000, 16000, 24000, 32000)
RULES = (
    *(Rule("agreement", count) for count in (2, 3, 4, 5, 6, 8)),
    *(Rule("confidence", probability) for probability in (0.5, 0.8, 0.9, 0.95, 0.99, 0.999)),
    *(Rule("budget", tokens) for tokens in _BUDGETS),
)


def usable(probes: Sequence[GradedProbe]) -> list[GradedProbe]:
    """The probes at which a rule may stop. The last is always one, and the one at 0 never."""
    return [*(probe for probe in probes[:-1] if probe.scheduled and probe.tokens), probes[-1]]


def stop(rule: Rule, probes: Sequence[GradedProbe]) -> tuple[GradedProbe, int]:
    """The `usable` probe at which a rule stops, and the tokens that its probes decoded.

    A rule that never fires lets the thinking end, and takes the last probe's answer.
    """
    if rule.kind == "budget":
        # It needs only one probe. If none lies within the budget, that is the first.
        probe = next((p for p in reversed(probes) if p.tokens <= rule.value), probes[0])
        return probe, probe.decoded
    decoded, in_a_row, previous = 0, 0, None
    for probe in probes:
        decoded += probe.decoded
        in_a_row = 0 if probe.same_as is None else in_a_row + 1 if probe.same_as == previous else 1
        previous = probe.same_as
        if rule.kind == "agreement" and in_a_row >= rule.value:
            break
        if rule.kind == "confidence" and in_a_row and (probe.probability or 0) > rule.value:
            break
    return probe, decoded
