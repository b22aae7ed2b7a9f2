"""Says in plain words what the numbers support, and what to distrust."""

import math
from collections.abc import Iterator, Mapping, Sequence

from rg_local.runs.analysis import Analysis
from rg_local.statistics.observations import CORE, LENGTH, STRUCTURE
from rg_local.statistics.results import (
    LEVEL,
    Association,
    Cell,
    Contrast,
    Correlation,
    Prediction,
    Test,
    Verdict,
)
from rg_local.statistics.wording import interval, label, measure_label, p_value

SHOWN_CONTRASTS = 5
LARGE_EFFECT = 0.1
"""Data that cannot rule out ten points of accuracy for one SD say next to nothing."""


def _controlled(
    associations: Mapping[str, Association], names: Sequence[str] = STRUCTURE
) -> list[tuple[str, str, Test]]:
    """List the length-controlled tests that could be run, as (measure, comparison, test)."""
    found = []
    for name in names:
        one = associations[name]
        ways = {"across problems": one.adjusted, "within a problem": one.within_problem}
        found += [(name, way, test) for way, test in ways.items() if test and test.p is not None]
    return found


def _largest_plausible_effect(tests: Sequence[tuple[str, str, Test]]) -> float:
    """Return the largest effect inside the intervals of the more precise comparison."""
    ends: dict[str, list[float]] = {}
    for _, way, test in tests:
        ends.setdefault(way, []).extend(abs(end or 0) for end in (test.low, test.high))
    return min(map(max, ends.values()), default=math.inf)


def verdict(associations: Mapping[str, Association]) -> Verdict:
    """Decide whether structure is associated with correctness beyond length.

    With no significant test, the verdict depends on whether a large effect is ruled out.
    """
    tests = _controlled(associations)
    if any(test.significant for _, _, test in tests):
        return "structure_matters"
    return "too_little_data" if _largest_plausible_effect(tests) > LARGE_EFFECT else "no_evidence"


def structure_findings(
    associations: Mapping[str, Association], prediction: Mapping[str, Prediction]
) -> Iterator[str]:
    """Yield sentences on how structure and length go with correctness, trace by trace."""
    tests = _controlled(associations)
    if not tests:
        test = associations["branching_ratio"].adjusted
        reason = test.reason if test else None
        yield f"These data cannot tell whether structure matters beyond length: {reason}."
    elif significant := [found for found in tests if found[2].significant]:
        yield "Structure goes with correctness beyond length. That is an association, not a cause."
        for name, way, test in significant:
            yield (
                f"At the same length, {way}, one SD more {measure_label(name).lower()} goes with "
                f"{interval(test, 'accuracy', True)} points of accuracy "
                f"(corrected p {p_value(test.p_holm)})."
            )
    else:
        opening = (
            "There is too little data to tell whether structure matters beyond length."
            if verdict(associations) == "too_little_data"
            else "There is no evidence that structure goes with correctness beyond length."
        )
        largest = _largest_plausible_effect(tests)
        yield (
            f"{opening} No test is significant, and effects of up to {largest * 100:.1f} "
            "points of accuracy for one SD of a metric still fit the data."
        )
    if lost := [
        measure_label(name).lower()
        for name in STRUCTURE
        if associations[name].unadjusted.significant
        and not any(test.significant for other, _, test in tests if other == name)
    ]:
        yield (
            f"Significant with length ignored, but not with it controlled: {', '.join(lost)}. "
            "Length may explain that, or the controls may have cost too much precision."
        )
    for name in LENGTH:
        if (test := associations[name].unadjusted).significant:
            yield (
                f"Traces with more {name} are right {'more' if (test.value or 0) > 0 else 'less'} "
                f"often: {interval(test, 'accuracy', True)} points for one SD."
            )
    if prediction:
        yield (
            "On unseen problems, length alone tells right from wrong with an AUROC of "
            f"{interval(prediction['length'].auroc)}, where 0.5 is chance. Adding structure "
            f"changes that by {interval(prediction['length+structure'].gain, signed=True)}."
            + (
                " An AUROC below chance comes from fitting noise, so that change says little."
                if (prediction["length"].auroc.value or 0) < 0.5
                else ""
            )
        )


def group_findings(
    correlations: Mapping[str, Correlation], contrasts: Sequence[Contrast]
) -> Iterator[str]:
    """Yield sentences on the correlations over groups and the differences between conditions."""
    known = {name: found for name in CORE if (found := correlations[name]).r is not None}
    if known:
        name, best = max(known.items(), key=lambda item: abs(item[1].r or 0))
        holds = best.p_holm is not None and best.p_holm < LEVEL
        yield (
            f"Over {best.n} groups, accuracy correlates most with the mean of "
            f"{measure_label(name).lower()} (r = {best.r:.2f}, {'' if holds else 'not '}"
            "significant after correction). Groups share models and problems, so such a p is "
            "optimistic."
        )
    elif (groups := correlations["tokens"].n) < 3:
        yield f"The paper's correlations need three graded groups, and this run has {groups}."
    tested = [one for one in contrasts if one.differences["accuracy"].p is not None]
    differing = [one for one in tested if one.differences["accuracy"].significant]
    if tested:
        yield f"Accuracy differs significantly in {len(differing)} of {len(tested)} paired tests."
    elif contrasts:
        yield "The conditions have too few graded problems in common to compare their accuracy."
    differing.sort(key=lambda one: -abs(one.differences["accuracy"].value or 0))
    for one in differing[:SHOWN_CONTRASTS]:
        yield (
            f"{label(one.model)}: {label(one.condition)} against {label(one.baseline)}, "
            f"{interval(one.differences['accuracy'], 'accuracy', True)} points."
        )


def extra_findings(associations: Mapping[str, Association], extra: Sequence[str]) -> Iterator[str]:
    """Name the measures beyond the paper's that go with correctness at the same length."""
    for name, way, test in _controlled(associations, extra):
        if test.significant:
            yield (
                f"Of the further measures, at the same length, {way}, one SD more "
                f"{measure_label(name).lower()} goes with {interval(test, 'accuracy', True)} "
                f"points of accuracy (corrected p {p_value(test.p_holm)}, "
                f"{test.problems} problems)."
            )


def table_cautions(
    cells: Sequence[Cell], analysis: Analysis, include_truncated: bool
) -> Iterator[str]:
    """Say what a reader of the tables should distrust, and which traces they leave out."""

    def total(rate: str) -> int:
        return sum(round(cell.rates[rate] * cell.n) for cell in cells)

    if not analysis.llm_judge:
        yield (
            f"The graphs come from the {label(analysis.label)} judge, which is not the paper's "
            "method. A result about its graphs, or the lack of one, need not hold for an LLM "
            "judge's."
        )
    if count := total("pending"):
        yield f"The run is unfinished. Traces not yet judged: {count}."
    if count := total("failed") + total("empty"):
        yield f"Traces with no graph ({count}) count in the accuracy, and in no graph metric."
    if count := total("cut_off"):
        fate = "are included in" if include_truncated else "are left out of"
        yield f"Cut-off traces ({count}) {fate} the graph metrics and the trace-level tests."
    if count := sum(cell.ungraded for cell in cells):
        yield f"Answers with no grade ({count}) are left out of the accuracy. See its bounds."
    if len({cell.problems for cell in cells}) > 1:
        yield "The groups differ in their number of problems, so compare rows with care."
