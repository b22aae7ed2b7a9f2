"""The problems that a study asks, the pool of its exemplars, and any borrowed traces."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from rg_local.config.settings import ReadSettings
from rg_local.readers.read import read_traces
from rg_local.readers.read_log import ReadLog
from rg_local.store.study_records import ChangedQuestion
from rg_local.studies.config import StudyConfig
from rg_local.studies.problems.open_ended import discusses_options, rewrite_key
from rg_local.studies.problems.read import distinct, make_problem, read_problems
from rg_local.studies.problems.sources import GPQA_REQUEST, KNOWN, Source
from rg_local.traces.problem import Problem, Rewrite, plain
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError
from rg_local.util.records import digest

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Materials:
    """The data that a study's prompts are made from."""

    problems: list[Problem]
    pool: list[Problem]
    """The candidates for exemplars, in the seeded order in which they are taken."""
    borrowed: Mapping[str, list[Trace]] | None
    """Another model's traces for use as exemplars, by normalised question."""
    changed: list[ChangedQuestion] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def fingerprint(self) -> str:
        """Hash the problems and the pool, to detect a change in the data."""
        return digest(
            [[problem.model_dump() for problem in part] for part in (self.problems, self.pool)]
        )

    def open_ended(self, rewrites: Mapping[str, Rewrite]) -> "Materials":
        """Return a copy with multiple-choice questions rewritten or left out, as decided."""

        def is_kept(problem: Problem) -> bool:
            return not problem.wrong_options or rewrites[rewrite_key(problem)].verdict == "kept"

        problems, changed = [], []
        for problem in self.problems:
            if is_kept(problem):
                problems.append(problem)
                continue
            rewrite = rewrites[rewrite_key(problem)]
            changed.append(
                ChangedQuestion(id=problem.id, original=problem.question, rewrite=rewrite)
            )
            if rewrite.question:
                problems.append(problem.model_copy(update={"question": rewrite.question}))
        notes = []
        if any(problem.wrong_options for problem in self.problems):
            left_out = len(self.problems) - len(problems)
            by_rule = any(r.by == "rule" and r.verdict == "kept" for r in rewrites.values())
            summary = (
                f"Of {len(self.problems)} multiple-choice questions, {len(changed) - left_out} "
                f"were rewritten and {left_out} left out. The run's questions.csv lists them."
            )
            if by_rule:
                summary += " No LLM checked the others, so some may need their options."
            notes = [summary, GPQA_REQUEST]
        # A rewritten question no longer fits its worked solution.
        pool = [p for p in self.pool if is_kept(p) and not discusses_options(p)]
        return replace(self, problems=problems, pool=pool, changed=changed, notes=notes)


def gather_materials(config: StudyConfig) -> Materials:
    """Read a study's problems, its pool of exemplars and any borrowed traces."""
    dataset = read_problems(config.dataset)
    problems = dataset[: config.limit]
    styles = {c.style for target in config.targets for c in config.conditions_of(target)}
    if styles == {"zero-shot"}:
        return Materials(problems, [], None)

    borrowed = _read_borrowed(config.borrowed_traces) if config.borrowed_traces else None
    known = KNOWN.get(config.dataset.source)
    if config.exemplars:
        pool = read_problems(config.exemplars)
    elif borrowed:
        traces = (trace for group in borrowed.values() for trace in group)
        pool = distinct(make_problem("", t.question, t.gold, "") for t in traces if t.gold)
    elif known and known.exemplars:
        pool = read_problems(Source(source=known.exemplars))
    else:
        pool = dataset

    # Exclude the whole dataset, so that raising the limit later leaves the exemplars as they are.
    asked = {plain(problem.question) for problem in dataset}
    # Two GPQA files can word one record slightly differently.
    records = {problem.id for problem in dataset if problem.wrong_options}
    outside = [p for p in pool if plain(p.question) not in asked and p.id not in records]
    if not outside:
        log.info("The exemplars are other problems of the dataset itself.")
    pool = sorted(outside or pool, key=lambda p: digest([config.seed, plain(p.question)]))
    return Materials(problems, pool, borrowed)


def _read_borrowed(source: str) -> dict[str, list[Trace]]:
    traces, read_log = defaultdict(list), ReadLog()
    for item in read_traces(source, ReadSettings(), read_log):
        if not isinstance(item, Trace):
            raise RgLocalError(f"The borrowed traces cannot be read: {item}.")
        if item.question:
            traces[plain(item.question)].append(item)
    for warning in read_log.warnings():
        log.warning("%s", warning)
    if not traces:
        raise RgLocalError(f"{source} has no trace with a question. See `rg-local preview`.")
    return dict(traces)
