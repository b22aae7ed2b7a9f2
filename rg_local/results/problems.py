"""Tells apart different problems that share an id, as those of two data sets numbered from 0 do.

One problem's prompt may still differ from trace to trace: by a chat template, by an instruction,
or by the condition.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from rg_local.answers.extract import gold_answer
from rg_local.answers.normalize import value_of
from rg_local.traces.record import Trace, UniqueNames
from rg_local.util.records import Keyed, Record, digest

LEAST_SHARED = 0.8
"""Two prompts ask one problem if the shorter has this share of its own words in the other."""


class SplitProblems(Record):
    """A new id for each problem that shares its id with another."""

    ids: dict[str, str]
    """By the key of a prompt."""

    def id_of(self, trace: Trace) -> str:
        """The id of a trace's problem, which is the input's unless that is shared."""
        return self.ids.get(_prompt_key(trace), trace.problem_id) if self.ids else trace.problem_id


class Names(Keyed):
    """The ids that can be given only in view of all traces of a run."""

    traces: list[str]
    """Each trace's unique id, in order."""
    problems: SplitProblems


def find_names(traces: Iterable[Trace], key: str) -> Names:
    """Give ids to the traces and their problems, in one pass."""
    unique, names = UniqueNames(), list[str]()

    def named(trace: Trace) -> Trace:
        names.append(unique.claim(trace.name))
        return trace

    problems = split_problems(map(named, traces))
    return Names(key=key, traces=names, problems=problems)


@dataclass
class _Prompts:
    """Some prompts of one id that are known to ask the same."""

    keys: list[str]
    questions: list[str]
    """Each as its lower-case words, with one space before and after each."""
    conditions: set[str | None] = field(default_factory=set)
    golds: set[str] = field(default_factory=set)

    def take(self, other: "_Prompts") -> None:
        self.keys += other.keys
        self.questions += other.questions
        self.conditions |= other.conditions
        self.golds |= other.golds

    def has_other_gold(self, other: "_Prompts") -> bool:
        return bool(self.golds and other.golds) and not self.golds & other.golds


def _prompt_key(trace: Trace) -> str:
    # With no question, only the gold can tell two problems apart.
    return digest([trace.problem_id, trace.question, trace.options, trace.question or trace.gold])


def _gold(trace: Trace) -> str:
    """The gold in a form that neither its notation nor the order of the options changes."""
    gold = gold_answer(trace.gold or "")
    gold = trace.lettered_options.get(gold.strip("()"), gold)
    return value.canonical if (value := value_of(gold)) else gold.lower()


def split_problems(traces: Iterable[Trace]) -> SplitProblems:
    """Find the ids that stand for several problems, and name each of those."""
    by_id: dict[str, dict[str, _Prompts]] = {}
    for trace in traces:
        prompts, own = by_id.setdefault(trace.problem_id, {}), _prompt_key(trace)
        if own not in prompts:
            text = " ".join([trace.question, *sorted(trace.options or [])]).lower()
            prompts[own] = _Prompts([own], [re.sub(r"\W+", " ", f" {text} ")])
        prompts[own].conditions.add(trace.condition)
        prompts[own].golds.update([_gold(trace)] if trace.gold else [])
    if not (shared := {name: prompts for name, prompts in by_id.items() if len(prompts) > 1}):
        return SplitProblems(ids={})

    # Words that stand under most ids are those of a template or an instruction.
    counts = Counter(
        word
        for prompts in shared.values()
        for word in {word for prompt in prompts.values() for word in prompt.questions[0].split()}
    )
    common = {word for word, count in counts.items() if count > max(1, len(shared) / 2)}
    ids: dict[str, str] = {}
    for name, prompts in shared.items():
        problems = _joined([prompts[own] for own in sorted(prompts)], common)
        if len(problems) > 1:
            ids |= {
                own: f"{name}#{min(problem.keys)[:6]}"
                for problem in problems
                for own in problem.keys
            }
    return SplitProblems(ids=ids)


def _joined(prompts: list[_Prompts], common: set[str]) -> list[_Prompts]:
    """Join the prompts that read alike, and then those that only their conditions tell apart."""
    alike: list[_Prompts] = []
    for prompt in prompts:
        if same := next((group for group in alike if _read_alike(group, prompt, common)), None):
            same.take(prompt)
        else:
            alike.append(prompt)
    problems: list[_Prompts] = []
    for prompt in alike:
        apart = (problem for problem in problems if not problem.conditions & prompt.conditions)
        if same := next((problem for problem in apart if not problem.has_other_gold(prompt)), None):
            same.take(prompt)
        else:
            problems.append(prompt)
    return problems


def _read_alike(known: _Prompts, prompt: _Prompts, common: set[str]) -> bool:
    [question] = prompt.questions
    if known.has_other_gold(prompt):  # Only the same question can have had its gold corrected.
        return bool(question.strip()) and question in known.questions
    for other in known.questions:
        short, long = sorted(({*text.split()} - common for text in (question, other)), key=len)
        is_within = question in other or other in question
        if is_within or len(short & long) >= LEAST_SHARED * len(short) > 0:
            return True
    return False
