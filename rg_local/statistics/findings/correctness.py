"""The findings on what goes with a right answer."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rg_local.results.measures import WAIT_RATE, Measure, mirrors_in
from rg_local.statistics.observations import LENGTH, STRUCTURE
from rg_local.statistics.results import (
    FEWEST_FOR_CLAIM,
    FEWEST_GROUPS,
    Association,
    Stats,
    Test,
    Verdict,
)
from rg_local.statistics.wording import in_text, interval, listed, p_value, retest_summary

LARGE_EFFECT = 0.1
"""Data that cannot rule out ten points of accuracy for one SD say next to nothing."""


@dataclass(frozen=True)
class _ControlledTest:
    name: str
    way: str
    test: Test

    def __str__(self) -> str:
        test = self.test
        return (
            f"At the same length, {self.way}, one SD more {in_text(self.name)} goes with "
            f"{interval(test, 'accuracy', True)} points of accuracy ({test.problems} problems, "
            f"corrected p {p_value(test.p_holm)}). {retest_summary(test)}"
        ).strip()


def _controlled(
    associations: Mapping[str, Association], names: Sequence[str]
) -> list[_ControlledTest]:
    """List the length-controlled tests that could be run."""
    found = []
    for name in names:
        tests = associations[name]
        ways = {"across problems": tests.adjusted, "within a problem": tests.within_problem}
        found += [_ControlledTest(name, way, t) for way, t in ways.items() if t and t.p is not None]
    return found


def _claims(tests: Sequence[_ControlledTest]) -> list[str]:
    """Describe each test that is significant and has enough problems."""
    no_claim = (None, "too_few_problems")
    return [str(result) for result in tests if result.test.firmness not in no_claim]


def _largest_plausible_effect(tests: Sequence[_ControlledTest]) -> float:
    """Return the largest effect inside the intervals of the more precise comparison."""
    ends: dict[str, list[float]] = {}
    for result in tests:
        test = result.test
        if test.problems >= FEWEST_FOR_CLAIM:
            ends.setdefault(result.way, []).extend(abs(end or 0) for end in (test.low, test.high))
    return min(map(max, ends.values()), default=math.inf)


def verdict(associations: Mapping[str, Association]) -> Verdict:
    """Decide whether the paper's metrics go with correctness beyond length and the wait rate.

    With no firm finding, the verdict depends on whether a large effect is ruled out.
    """
    tests = _controlled(associations, STRUCTURE)
    if any(result.test.firmness == "firm" for result in tests):
        return "structure_matters"
    return "too_little_data" if _largest_plausible_effect(tests) > LARGE_EFFECT else "no_evidence"


def findings(stats: Stats, measures: Sequence[Measure]) -> Iterator[str]:
    """Yield sentences on how structure, behaviour and length go with correctness."""
    if not any(cell.accuracy.n for cell in stats.table):
        yield "Nothing is tested against correctness, since no answer has a grade or a gold."
        return
    yield from _structure(stats)
    yield from _further(stats, measures)
    for name in LENGTH:
        test = stats.associations[name].unadjusted
        if test.firmness == "firm":
            yield (
                f"Traces with more {name} are right {'more' if (test.value or 0) > 0 else 'less'} "
                f"often: {interval(test, 'accuracy', True)} points for one SD "
                f"({test.problems} problems)."
            )
    yield from _prediction(stats)
    groups = stats.correlations["tokens"].n
    if 1 < groups < FEWEST_GROUPS:
        yield (
            f"The paper's correlations over groups are not reported. They need {FEWEST_GROUPS} "
            f"graded groups, and there are {groups}."
        )


def _structure(stats: Stats) -> Iterator[str]:
    tests, example = _controlled(stats.associations, STRUCTURE), stats.associations[STRUCTURE[1]]
    if not tests:
        reason = example.adjusted and example.adjusted.reason
        yield f"These data cannot tell whether structure matters beyond length: {reason}."
        return
    problems = max(result.test.problems for result in tests)
    largest = _largest_plausible_effect(tests)
    if stats.verdict == "structure_matters":
        yield (
            f"On {problems} problems, structure goes with correctness beyond length and the wait "
            "rate. That is an association, not a cause."
        )
    elif problems < FEWEST_FOR_CLAIM:
        yield (
            "There is too little data to tell whether structure matters beyond length: a claim "
            f"needs {FEWEST_FOR_CLAIM} problems, and there are {problems}."
        )
    else:
        opening = (
            "there is too little data to tell whether structure matters beyond length"
            if stats.verdict == "too_little_data"
            else "there is no firm evidence that structure goes with correctness beyond length"
        )
        yield (
            f"On {problems} problems, {opening}. Effects of up to {largest * 100:.1f} points of "
            "accuracy for one SD of one of the paper's metrics still fit the data."
        )
    yield from _claims(tests)
    lost = [
        in_text(name)
        for name in STRUCTURE
        if stats.associations[name].unadjusted.firmness == "firm"
        and not any(result.test.significant for result in tests if result.name == name)
    ]
    if lost:
        yield (
            f"Significant with length ignored, but not with it controlled: {listed(lost)}. "
            "Length may explain that, or the controls may have cost too much precision."
        )
    if all(result.way != "within a problem" for result in tests) and example.within_problem:
        yield f"No test compares the traces of one problem: {example.within_problem.reason}."


def _further(stats: Stats, measures: Sequence[Measure]) -> Iterator[str]:
    mirrored = mirrors_in(measures)
    tests = _controlled(stats.associations, [n for n in stats.extra_measures if n not in mirrored])
    claimed = _claims(tests)
    yield from claimed
    problems = max((result.test.problems for result in tests), default=0)
    if not claimed and problems >= FEWEST_FOR_CLAIM:
        yield (
            f"None of the {len({result.name for result in tests})} further measures is shown to "
            f"go with correctness at the same length ({problems} problems)."
        )
    for name in stats.picked if tests else []:
        test = stats.associations[name].adjusted
        if test and test.p is None:
            yield f"There is no test of {in_text(name)} at the same length: {test.reason}."


def _prediction(stats: Stats) -> Iterator[str]:
    length = stats.prediction.get("length")
    if length is None or length.problems < FEWEST_FOR_CLAIM:
        return
    added = {"structure": "structure", WAIT_RATE: "the wait rate", "behaviour": "behaviour"}
    added["tools"] = "the use of tools"
    gains = [
        f"{interval(stats.prediction[f'length+{name}'].gain, signed=True)} for {words}"
        for name, words in added.items()
        if f"length+{name}" in stats.prediction
    ]
    below_chance = " An AUROC below chance comes from fitting noise, so those changes say little."
    yield (
        f"Cross-validated over {length.problems} problems, length alone tells right from wrong "
        f"with an AUROC of {interval(length.auroc)}, where 0.5 is chance. Adding measures "
        f"changes it by {listed(gains)}."
        + (below_chance if (length.auroc.value or 0) < 0.5 else "")
    )
