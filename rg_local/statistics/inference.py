"""Says which tests are made, and which of them are corrected together."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

from rg_local.results.measures import Measure, mirrors_in
from rg_local.statistics.associations import Kind, association, usable, within_group_sd
from rg_local.statistics.contrasts import GroupComparison
from rg_local.statistics.families import PlannedTest, Tester
from rg_local.statistics.groups import FEWEST_FOR_TREND, Grouping, GroupPair
from rg_local.statistics.observations import CORE, LENGTH, STRUCTURE
from rg_local.statistics.results import FEWEST_FOR_CLAIM, Association, Contrast, Test, Trend

_BY_DEFINITION = Test(reason="the measure is defined by the gold answer")
_BY_GROUPING = Test(reason="it follows from how the groups are chosen")
_DECIDE_ACCURACY = ("correct", "truncated", "looping")


def extra_names(measures: Sequence[Measure]) -> list[str]:
    """The measures beyond Table 1's."""
    return [measure.name for measure in measures if measure.name not in CORE]


def associate(tester: Tester) -> dict[str, Association]:
    """Test each measure against correctness."""
    names = [*CORE, *extra_names(tester.measures)]
    by_gold = {measure.name for measure in tester.measures if measure.uses_gold}
    of_input = {measure.name for measure in tester.measures if measure.topic == "metadata"}
    mirrors = mirrors_in(tester.measures)
    kinds: tuple[Kind, ...] = ("unadjusted", "adjusted", "within_problem")
    # Both length-controlled tests form one family, so that asking twice does not inflate the false
    # positive rate.
    plan: dict[Hashable, PlannedTest] = {
        (name, kind): PlannedTest(
            family=(name in CORE, kind == "unadjusted"),
            name=name,
            run=partial(association, kind, needs_graph=name not in of_input),
            controls_length=kind != "unadjusted",
            fewest_problems=FEWEST_FOR_CLAIM,
        )
        for name in names
        for kind in (kinds[:1] if name in LENGTH else kinds)
        if name not in by_gold and name not in mirrors
    }
    tests = tester.run(plan) | {(name, kind): _BY_DEFINITION for name in by_gold for kind in kinds}
    tests |= {
        (n, kind): tests[other, kind].negated() for n, other in mirrors.items() for kind in kinds
    }
    return {
        name: Association(
            sd=within_group_sd(usable(tester.data, name, name not in of_input), name),
            unadjusted=tests[name, "unadjusted"],
            adjusted=tests.get((name, "adjusted")),
            within_problem=tests.get((name, "within_problem")),
        )
        for name in names
    }


def _decided(tester: Tester, grouping: Grouping, places: Sequence[int]) -> set[str]:
    """What differs between some groups by definition, as accuracy does between right and wrong."""
    values = zip(*(grouping.groups[place] for place in places), strict=True)
    varying = {name for name, own in zip(grouping.columns, values, strict=True) if len({*own}) > 1}
    if varying.isdisjoint(_DECIDE_ACCURACY):
        return set()
    return {"accuracy", *(measure.name for measure in tester.measures if measure.uses_gold)}


def _compare(
    tester: Tester, grouping: Grouping, sets: Sequence[Sequence[int]]
) -> list[dict[str, Any]]:
    """Compare the groups of each set, and return the fields of its `Differences`.

    A family of measures is corrected over all of the sets.
    """
    comparisons = [GroupComparison.of(tester.data, groups) for groups in sets]
    extra = extra_names(tester.measures)
    plain, adjusted = ["accuracy", *CORE, *extra], [*STRUCTURE, *extra]

    def family(name: str) -> str:
        return "paper" if name in STRUCTURE else "extra" if name in extra else name

    mirrors = mirrors_in(tester.measures)
    plan: dict[Hashable, PlannedTest] = {}
    for index, comparison in enumerate(comparisons):
        limited = () if comparison.limit is None else ("tokens", "accuracy")
        untested = _decided(tester, grouping, comparison.groups) | mirrors.keys()
        plan |= {
            (index, n, False): PlannedTest(
                (family(n), False), n, comparison.plain, rests_on_limit=n in limited
            )
            for n in plain
            if n not in untested
        }
        plan |= {
            (index, n, True): PlannedTest((family(n), True), n, comparison.adjusted, True)
            for n in adjusted
            if n not in untested
        }
    tests = tester.run(plan)

    def test(index: int, name: str, is_adjusted: bool) -> Test:
        if name in mirrors:
            return test(index, mirrors[name], is_adjusted).negated()
        return tests.get((index, name, is_adjusted), _BY_GROUPING)

    return [
        {
            "paired": comparison.paired,
            "token_limit": comparison.limit,
            "differences": {name: test(index, name, False) for name in plain},
            "adjusted": {name: test(index, name, True) for name in adjusted},
        }
        for index, comparison in enumerate(comparisons)
    ]


def contrast(tester: Tester, grouping: Grouping, pairs: Sequence[GroupPair]) -> list[Contrast]:
    """Compare pairs of groups, with length ignored and with it controlled for."""
    found = []
    compared = _compare(tester, grouping, [(pair.baseline, pair.other) for pair in pairs])
    for pair, tests in zip(pairs, compared, strict=True):
        group, baseline = (
            dict(zip(grouping.columns, grouping.groups[place], strict=True))
            for place in (pair.other, pair.baseline)
        )
        column = None if pair.column is None else grouping.columns[pair.column]
        found.append(
            Contrast(
                model=group.get("model"),
                condition=group.get("condition"),
                baseline=baseline[column] if column else ", ".join(filter(None, baseline.values())),
                column=column,
                group=group,
                baseline_group=baseline,
                **tests,
            )
        )
    return found


def trends(tester: Tester, grouping: Grouping) -> list[Trend]:
    """Test for a rise or a fall along the numeric column, within each value of the others."""
    if (column := grouping.curve) is None:
        return []
    groups = grouping.groups
    known = (
        [at for at in series if groups[at][column] is not None]
        for series in grouping.series(column)
    )
    sets = [places for places in known if len(places) >= FEWEST_FOR_TREND]
    return [
        Trend(
            column=grouping.columns[column],
            levels=[groups[place][column] or "" for place in places],
            group={
                name: value
                for name, value in zip(grouping.columns, groups[places[0]], strict=True)
                if name != grouping.columns[column]
            },
            **tests,
        )
        for places, tests in zip(sets, _compare(tester, grouping, sets), strict=True)
    ]
