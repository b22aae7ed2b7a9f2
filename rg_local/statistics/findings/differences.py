"""The findings on how the groups differ, in length, accuracy, structure and behaviour."""

from collections.abc import Iterator, Sequence

from rg_local.results.measures import Measure
from rg_local.statistics.results import Contrast, Differences, Stats, Test, Trend
from rg_local.statistics.wording import (
    amount,
    comparison_name,
    in_text,
    listed,
    retest_summary,
)

SHOWN_COMPARISONS = 3
SHOWN_MEASURES = 3

Topics = dict[str, list[str]]


def findings(stats: Stats, measures: Sequence[Measure]) -> Iterator[str]:
    """Yield a finding for each trend, and for the pairs of groups that differ most."""
    titles = {"structure": "structure", "behaviour": "behaviour", "probes": "forced answers"}
    titles |= {"roles": "abandoned work", "tools": "the use of tools"}
    topics: Topics = {}
    for measure in measures:
        if measure.topic != "length" and not measure.mirrors and stats.has_values(measure):
            topics.setdefault(titles.get(measure.topic, "your measures"), []).append(measure.name)
    # A trend says more than each of its levels against the first.
    along = {trend.column for trend in stats.trends}
    contrasts = [*stats.contrasts, *stats.model_contrasts]
    pairs = [contrast for contrast in contrasts if contrast.column not in along]
    for compared, noun in ((stats.trends, "trends"), (pairs, "pairs of groups")):
        tested = [c for c in compared if c.differences["tokens"].p is not None]
        if untested := [c for c in compared if c not in tested]:
            which = f"{len(untested)} {noun}" if untested[1:] else comparison_name(untested[0])
            yield f"There is no test for {which}: {untested[0].differences['tokens'].reason}."
        if len(tested) > SHOWN_COMPARISONS:
            yield _overview(tested, noun, topics)
            tested = sorted(filter(_firm_count, tested), key=_firm_count, reverse=True)
        for comparison in tested[:SHOWN_COMPARISONS]:
            yield _comparison(comparison, topics, stats)


def _firm(test: Test) -> bool:
    return test.firmness == "firm"


def _firm_count(comparison: Differences) -> int:
    return sum(map(_firm, [*comparison.differences.values(), *comparison.adjusted.values()]))


def _overview(tested: Sequence[Differences], noun: str, topics: Topics) -> str:
    def count(names: Sequence[str], adjusted: bool = False) -> int:
        tests = (c.adjusted if adjusted else c.differences for c in tested)
        return sum(any(_firm(own[name]) for name in names) for own in tests)

    counts = {"length": count(["tokens"])}
    if any(comparison.differences["accuracy"].p is not None for comparison in tested):
        counts["accuracy"] = count(["accuracy"])
    parts = [f"{number} in {what}" for what, number in counts.items() if number]
    alike = [what for what, number in counts.items() if not number]
    for topic, names in topics.items():
        if count(names) or count(names, True):
            parts.append(f"{count(names)} in {topic} ({count(names, True)} at the same length)")
        else:
            alike.append(topic)
    if not parts:
        return f"Of {len(tested)} {noun}, none is shown to differ in {listed(alike, 'or')}."
    none = f" None is shown to differ in {listed(alike, 'or')}." * bool(alike)
    return f"Of {len(tested)} {noun}, {listed(parts).replace(' in ', ' differ in ', 1)}.{none}"


def _comparison(comparison: Contrast | Trend, topics: Topics, stats: Stats) -> str:
    tokens, accuracy = comparison.differences["tokens"], comparison.differences["accuracy"]
    design = "the same problems" if comparison.paired else "different problems"
    sentences = [f"{comparison_name(comparison)}, on {design} ({tokens.problems})."]
    limited = {"tokens": tokens, "accuracy": accuracy} if comparison.token_limit else {}
    if limited:
        amounts = [amount(test, name) for name, test in limited.items() if test.significant]
        sentences.append(
            "Their token limits differ, so their full lengths and accuracies cannot be compared. "
            f"With all traces cut off at {comparison.token_limit:,.0f} tokens, "
            + (f"they differ by {listed(amounts)}." if amounts else "neither is shown to differ.")
        )
    if _firm(tokens):
        more = "longer" if (tokens.value or 0) > 0 else "shorter"
        verb = "get" if isinstance(comparison, Trend) else "are"
        means = _lengths(comparison, stats)
        sentences.append(f"Traces {verb} {more}: {amount(tokens, 'tokens')}{means}.")
    if _firm(accuracy):
        fewer = f", on the {accuracy.problems} with grades" * (accuracy.problems < tokens.problems)
        sentences.append(f"Accuracy differs: {amount(accuracy, 'accuracy')}{fewer}.")
    alike = [] if _firm(tokens) else ["length"]
    alike += ["accuracy"] if accuracy.p is not None and not _firm(accuracy) else []
    alike = [] if limited else alike
    for topic, names in topics.items():
        if found := list(_topic(comparison, topic, names)):
            sentences += found
        elif any(comparison.differences[name].p is not None for name in names):
            alike.append(topic)
    if alike:
        sentences.append(f"No difference is shown in {listed(alike, 'or')}.")
    return " ".join(sentences)


def _lengths(comparison: Contrast | Trend, stats: Stats) -> str:
    if not isinstance(comparison, Contrast):
        return ""
    own, base = (
        next(cell.means["tokens"].value or 0 for cell in stats.table if cell.group == group)
        for group in (comparison.group, comparison.baseline_group)
    )
    # The test may be of fewer problems, or weigh them otherwise, than these means.
    agrees = abs(own - base - (comparison.differences["tokens"].value or 0)) < 1
    return f" ({own:,.0f} against {base:,.0f})" if agrees else ""


def _topic(comparison: Differences, topic: str, names: Sequence[str]) -> Iterator[str]:
    """Say which of a topic's measures differ, and what is left of that at the same length."""

    def strongest(tests: dict[str, Test], firm: bool = True) -> list[str]:
        found = [n for n in names if tests[n].significant and _firm(tests[n]) == firm]
        return sorted(found, key=lambda name: tests[name].p or 0)

    def amounts(found: list[str], tests: dict[str, Test]) -> str:
        shown = [f"{in_text(name)} {amount(tests[name], name)}" for name in found[:SHOWN_MEASURES]]
        return listed(shown + [f"{len(found) - len(shown)} more"] * (len(found) > len(shown)))

    plain, adjusted = strongest(comparison.differences), strongest(comparison.adjusted)
    testable = [name for name in plain if comparison.adjusted[name].p is not None]
    if plain:
        yield f"They differ in {topic}: {amounts(plain, comparison.differences)}."
    if adjusted:
        opening = "At the same length" if plain else f"They differ in {topic} at the same length"
        yield f"{opening}: {amounts(adjusted, comparison.adjusted)}."
    elif unsure := strongest(comparison.adjusted, firm=False):
        note = retest_summary(comparison.adjusted[unsure[0]])
        yield f"At the same length: {amounts(unsure[:1], comparison.adjusted)}. {note}"
    elif testable:
        left = amounts(testable[:1], comparison.adjusted)
        yield f"At the same length, none of that is significant ({left})."
    elif plain:
        reason = comparison.adjusted[plain[0]].reason
        yield f"There is no test of that at the same length: {reason}."
    elif unsure := strongest(comparison.differences, firm=False):
        test = comparison.differences[unsure[0]]
        yield f"In {topic}: {amounts(unsure[:1], comparison.differences)}. {retest_summary(test)}"
