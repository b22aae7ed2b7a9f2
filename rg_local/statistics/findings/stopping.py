"""The findings and cautions on stopping early, and on the steps that lost or won an answer."""

import re
from collections.abc import Iterator
from statistics import median

from rg_local.probes.own_answer import USUAL_RATE
from rg_local.statistics.results import (
    FEWEST_FOR_CLAIM,
    Advice,
    Interval,
    ProbedGroup,
    Stats,
    Stopping,
    Turns,
)
from rg_local.statistics.wording import group_name, interval, listed, rule_name
from rg_local.util.progress import counted

SHOWN_BEHAVIOURS = 3
USUAL_RULE = ("agreement", 3)


def findings(stats: Stats) -> Iterator[str]:
    """Yield the best rule of each probed group, and what its rollouts show."""
    for reason in dict.fromkeys(filter(None, (group.no_advice for group in stats.probed))):
        which = _which(stats, [group for group in stats.probed if group.no_advice == reason])
        yield f"No stopping rule is recommended{which and ' for ' + which}: {reason}."
    for group in stats.probed:
        texts = [_advice(group.advice, group.uses_hindsight)] if group.advice else []
        texts = texts or list(_usual_rule(stats, group))
        for text in [*texts, *map(_turns, group.turns)]:
            yield f"{group_name(group.group)}: {text}" if stats.table[1:] else text
    # With several groups, the table and the tests of their differences say more.
    if not stats.table[1:] and (settled := stats.table[0].means["settled_position"]).n:
        yield (
            f"On average, the forced answer settles {_percent(settled)} of the way into the "
            f"reasoning, in {counted(settled.n, 'trace')}."
        )


def _usual_rule(stats: Stats, group: ProbedGroup) -> Iterator[str]:
    """With too few problems to choose a rule, one that was fixed in advance can still be scored."""
    is_sound = group.own_accuracy.value and group.repeated >= USUAL_RATE * group.compared > 0
    for rule in stats.stopping if is_sound and group.problems < FEWEST_FOR_CLAIM else []:
        if (rule.group, rule.rule, rule.value) == (group.group, *USUAL_RULE):
            yield f"On {counted(group.n, 'trace')}, stopping {rule_name(rule)} {_effect(rule)}."


def _which(stats: Stats, groups: list[ProbedGroup]) -> str:
    """Name some groups, unless the run has no other."""
    if len(groups) == len(stats.table):
        return ""
    return f"{len(groups)} groups" if groups[1:] else group_name(groups[0].group)


def _advice(advice: Advice, uses_hindsight: bool) -> str:
    best, budget = advice.best, advice.budget
    if best is None:
        text = "No stopping rule stayed within one point of accuracy"
    else:
        text = f"Stopping {rule_name(best)} {_effect(best)}"
    if budget is None:
        text += ", and no token budget lies between the first probe and the longest trace."
    elif budget == best:
        text += ". This plain budget was chosen over all other rules."
    else:
        which = "a plain budget" if advice.budget_was_safe else "the largest plain budget"
        text += f", while {which}, {budget.value:,.0f} tokens, {_effect(budget)}."
    text += (
        f" The rules were chosen on {advice.chosen_on} problems, to save most within one point of "
        f"accuracy, and these figures are from the other {advice.scored_on}. Another --seed splits "
        "them otherwise, and may choose another rule."
    )
    if best and (best.accuracy_change.value or 0) < -0.01:
        text += " There the rule lost more than one point."
    return text + (" The probes were placed with hindsight." if uses_hindsight else "")


def _percent(share: Interval) -> str:
    value, space, ends = interval(share, "accuracy").partition(" ")
    return f"{value}%{space}{ends}"


def _effect(rule: Stopping) -> str:
    saved = _percent(rule.tokens_saved)
    change, space, ends = interval(rule.accuracy_change, "accuracy", signed=True).partition(" ")
    change += f" points{space}{ends}"
    return f"saves {saved} of the thinking tokens and changes accuracy by {change}"


def _turns(turns: Turns) -> str:
    outcome = "wrong" if turns.direction == "lost" else "right"
    traces = counted(turns.traces, f"{outcome} trace")
    text = (
        f"{turns.rollouts:,} rollouts wrote {turns.tokens:,} tokens, and found the step that "
        f"{turns.direction} the answer in {len(turns.positions):,} of {traces}."
    )
    if places := turns.positions:
        middle = f"{median(places):.0%} of the way into the reasoning"
        spread = f"from {places[0]:.0%} to {places[-1]:.0%}"
        text += f" Its median place is {middle}, {spread}." if places[1:] else f" It lies {middle}."
    if turns.behaviours:
        kinds = [
            f"{name} in {count} ({turns.behaviours_of_all_steps[name]:.0%} of all steps there)"
            for name, count in list(turns.behaviours.items())[:SHOWN_BEHAVIOURS]
        ]
        text += f" Its main behaviour is {listed(kinds)}."
    return text


def cautions(stats: Stats) -> Iterator[str]:
    """Yield what to distrust in the figures that come from probes and rollouts."""
    groups = stats.probed
    if any(group.uses_hindsight for group in groups):
        yield (
            "The probes that came with the input stand at places that depend on the trace's "
            "length. That takes hindsight, which a stopping rule does not have while the model "
            "writes, so it may save less. `rg-local probe` places probes by tokens."
        )
    if any(0 < group.from_input < group.n for group in groups):
        yield "Some probes came with the input and others are ours, so their schedules may differ."
    if doubted := [group for group in groups if group.repeated < USUAL_RATE * group.compared]:
        which = _which(stats, doubted)
        yield (
            "The last probe repeats the model's own answer in only "
            f"{sum(g.repeated for g in doubted)} of {sum(g.compared for g in doubted)} traces"
            f"{which and ' of ' + which}. The probes may come from another model or another prompt."
        )
    for group in groups:
        own, last = group.own_accuracy.value, group.last_probe_accuracy.value
        if own is not None and last is not None and own - last > 0.01:
            which = _which(stats, [group])
            yield (
                f"Stopping can cost more than it seems{which and ' in ' + which}. A rule is "
                f"compared with the last probe, whose accuracy is {last:.1%} where the model's own "
                f"is {own:.1%}."
            )
    if groups and any(re.match(r"\s*correct\b", name) for name in [*stats.by, *stats.where]):
        yield (
            "Stopping early can only lose accuracy among right traces, and hardly lose any among "
            "wrong ones. For a rule to use, do not split the traces by `correct`."
        )
    probed, total = sum(group.n for group in groups), sum(cell.n for cell in stats.table)
    if 0 < probed < total:
        yield (
            f"Only {probed:,} of {total:,} traces have probes, and the figures from probes "
            "describe those alone. If they were chosen by their outcome, the change in accuracy "
            "is biased."
        )
    if count := sum(group.ungraded for group in groups):
        yield f"In {count} traces, some forced answer could not be graded, and counts as not right."
    if count := sum(turns.unfinished for group in groups for turns in group.turns):
        yield f"Rollouts that were cut off or could not be graded ({count}) are in no success rate."
