"""What the overview leads with: the groups, the judge's check, and how firm each finding is."""

from collections.abc import Iterator, Sequence

from rg_local.behaviours.records import LABELS
from rg_local.results.measures import Measure, mirrors_in
from rg_local.results.run import Run
from rg_local.statistics.results import Stats, Test
from rg_local.statistics.wording import (
    amount,
    comparison_name,
    group_name,
    in_text,
    number,
    retest_summary,
)

MOST_FINDINGS = 200

_MEANS = {
    "tokens": "Tokens",
    "steps": "Steps",
    "after_answer_share": "After the answer (%)",
    "repeated_share": "Repeated (%)",
}
_GRADES = {
    "firm": ("firm", True),
    "fragile": ("fragile", False),
    "wait_rate": ("no better than the wait rate", False),
    "too_few_problems": ("too few problems", False),
    "token_limit": ("only under a token limit", False),
}
_VERDICTS = {
    "structure_matters": ("firm", True),
    "no_evidence": ("no evidence", None),
    "too_little_data": ("too little data", None),
}


def groups(stats: Stats) -> dict[str, object]:
    """A short table of the groups, with the shares of their behaviours for a bar."""
    rows = [
        {
            "name": group_name(cell.group) if stats.table[1:] else "all",
            "cells": [
                str(cell.n),
                number(cell.accuracy.value, "accuracy"),
                *(number(cell.means[name].value, name) for name in _MEANS),
            ],
            "shares": [cell.means[f"{label}_share"].value or 0 for label in LABELS],
        }
        for cell in stats.table
    ]
    return {"groups": rows, "groupHeader": ["n", "Right (%)", *_MEANS.values()]}


def judge_check(run: Run) -> dict[str, object]:
    """Whether the judge's graphs were found informative, or why that is not known."""
    if check := run.check:
        is_good = {"informative": True, "uninformative": False}.get(check.verdict)
        text = check.warning or f"On {check.traces} traces, {check.reason}. Agreement is not truth."
        text += f" {check.foreign_steps}" if check.foreign_steps else ""
        return {"label": check.verdict.replace("_", " "), "isGood": is_good, "text": text}
    text = (
        "`rg-local calibrate RUN` says whether its graphs are informative."
        if run.analysis.llm_judge
        else "`rg-local calibrate TRACES` tests with no labels whether a judge links unrelated "
        "steps. To score it, correct a few graphs here, and give `calibrate` the labels."
    )
    return {"label": "not checked", "isGood": None, "text": text}


def graded_findings(stats: Stats, measures: Sequence[Measure]) -> list[dict[str, object]]:
    """The verdict, and then each significant test, with how it fared when it was tried again."""
    found: list[dict[str, object]] = []
    if any(cell.accuracy.n for cell in stats.table):
        label, is_good = _VERDICTS[stats.verdict]
        text = "Structure goes with correctness beyond length"
        found.append({"label": label, "isGood": is_good, "text": text + "?" * (not is_good)})
    mirrors = mirrors_in(measures)
    for name, text, test in _tests(stats):
        if test and test.firmness and name not in mirrors:
            label, is_good = _GRADES[test.firmness]
            text += f" ({test.problems} problems)"
            note = retest_summary(test)
            found.append({"label": label, "isGood": is_good, "text": text, "note": note})
    if not found:
        return [{"label": "none", "isGood": None, "text": "No test is significant."}]
    return found[:MOST_FINDINGS]


def _tests(stats: Stats) -> Iterator[tuple[str, str, Test | None]]:
    """Length and accuracy as they are, and every other measure with length controlled for."""
    for name, tests in stats.associations.items():
        ways = {", at the same length": tests.adjusted, ", within a problem": tests.within_problem}
        for way, test in (ways if tests.adjusted else {"": tests.unadjusted}).items():
            size = test and amount(test, "accuracy")
            yield name, f"One SD more {in_text(name)}{way}: {size} of accuracy", test
    for pair in stats.comparisons:
        for name, plain in pair.differences.items():
            test = pair.adjusted.get(name, plain)
            way = " at the same length" if name in pair.adjusted else ""
            size = amount(test, name).removesuffix(" tokens")
            yield name, f"{comparison_name(pair)}: {in_text(name)} {size}{way}", test
