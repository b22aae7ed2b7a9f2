"""The labelled traces that the judges are fitted on, and their division by problem."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from rg_local.calibration.labels import Labelled, Link, read_labels
from rg_local.judges.learned.evidence import Evidence
from rg_local.traces.record import Trace

FOLDS = 4
WRITTEN = "model-written"

# Each trace names its paragraphs, and for each the paragraphs that it depends on.
_COMPOSITIONS: tuple[dict[str, tuple[str, ...]], ...] = (
    {"wrong": (), "correction": ("wrong",)},
    {"right": (), "agreement": ("right",)},
    {"right": (), "doubt": ("right",)},
    {"wrong": (), "correction": ("wrong",), "answer": ("correction",)},
    {"setup": (), "wrong": ("setup",), "correction": ("wrong",)},
    {"setup": (), "right": ("setup",), "agreement": ("right",)},
    {"setup": (), "wrong": ("setup",), "correction": ("wrong",), "answer": ("correction",)},
    {
        "setup": (),
        "right": ("setup",),
        "agreement": ("right",),
        "recheck": ("right",),
        "answer": ("right",),
    },
    {"setup": (), "right": ("setup",), "doubt": ("right",)},
    {"right": (), "doubt": ("right",), "agreement": ("right", "doubt")},
    {"right": (), "agreement": ("right",), "recheck": ("right",)},
    {"setup": (), "right": ("setup",), "recheck": ("right",), "agreement": ("right",)},
)


@dataclass(frozen=True)
class Example:
    """A labelled trace, with what decides its weight and the rows of the report that it is in."""

    labelled: Labelled
    evidence: Evidence
    source: str
    """The name of the file of labels, or `WRITTEN`."""
    domain: str
    model: str

    @property
    def problem(self) -> str:
        """A hash of the question."""
        return self.labelled.trace.problem_id

    @property
    def by_people(self) -> bool:
        """Whether people labelled it. Only their traces have labelled boundaries."""
        return self.labelled.boundaries is not None


def read_examples(paths: Sequence[Path]) -> list[Example]:
    """Reads the files, keeping the first copy of a trace that is in several.

    An id such as `aime2024_3_QwQ-32B` gives the domain and the model.
    """
    examples: dict[str, Example] = {}
    for path in paths:
        for labelled in read_labels(path):
            trace = labelled.trace
            named = re.fullmatch(r"([^_]+)_\d+_(.+)", trace.id or "")
            domain, model = named.groups() if named else ("unknown", "unknown")
            evidence = Evidence(trace.question, trace.units)
            examples.setdefault(
                trace.text_key, Example(labelled, evidence, path.name, domain, model)
            )
    return list(examples.values())


def written_examples(path: Path) -> Iterator[Example]:
    """Composes short traces from a file of model-written cases."""
    for number, case in enumerate(yaml.safe_load(path.read_text(encoding="utf-8"))):
        for composition in _COMPOSITIONS:
            names = list(composition)
            spans, offset = [], 0
            for name in names:
                spans.append((offset, offset + len(case[name])))
                offset += len(case[name]) + 2
            trace = Trace(
                id=f"{number}-{'-'.join(names)}",
                problem_id=f"written-{number}",
                model=WRITTEN,
                question=case["question"],
                reasoning="\n\n".join(case[name] for name in names),
                unit_spans=spans,
            )
            links = [
                Link(
                    source=names.index(source),
                    target=names.index(target),
                    relation="contradict" if target == "correction" else "support",
                )
                for target, sources in composition.items()
                for source in sources
            ]
            evidence = Evidence(trace.question, trace.units)
            yield Example(Labelled(trace, links, None), evidence, WRITTEN, WRITTEN, WRITTEN)


def set_aside(examples: Sequence[Example]) -> set[str]:
    """Returns every fifth problem of each group, in the order of their hashes."""
    groups = _problem_groups([example for example in examples if example.source != WRITTEN])
    return {problem for group in groups for problem in group[2::5]}


def assign_folds(examples: Sequence[Example]) -> list[int]:
    """Returns each example's fold. All traces of one problem share a fold."""
    problems = [problem for group in _problem_groups(examples) for problem in group]
    fold_of = {problem: place % FOLDS for place, problem in enumerate(problems)}
    return [fold_of[example.problem] for example in examples]


def _problem_groups(examples: Sequence[Example]) -> list[list[str]]:
    """Groups the problems by domain. People labelled so few that theirs are one group."""
    group_of: dict[str, str] = {}
    for example in examples:
        group_of.setdefault(example.problem, "people" if example.by_people else example.domain)
    groups = defaultdict(list)
    for problem in sorted(group_of):
        groups[group_of[problem]].append(problem)
    return [groups[name] for name in sorted(groups)]
