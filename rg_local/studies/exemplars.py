"""Chooses a target's exemplars."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from rg_local.config.models import Condition
from rg_local.engines.prompting.few_shot import is_same_problem, write_prompt
from rg_local.engines.prompting.prompts import Prompts
from rg_local.pipeline.keys import grading_settings
from rg_local.store.store import Store
from rg_local.studies import helper_models
from rg_local.studies.config import StudyConfig
from rg_local.studies.generation import Attempt
from rg_local.studies.helper_models import HelperModel
from rg_local.studies.materials import Materials
from rg_local.studies.targets import TargetModel
from rg_local.traces.problem import Exemplar, Problem, plain
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError

TRIES_FOR_EACH = 4
"""The problems to try at once for each missing exemplar.

Each further round costs a load of the target, and perhaps of the grader.
"""


@dataclass(frozen=True)
class ExemplarRequirements:
    """What one target's conditions require of the pool of exemplars."""

    conditions: Sequence[Condition]
    materials: Materials

    @property
    def reasoning(self) -> bool:
        """Whether exemplars need a model's reasoning, as in the explanatory style."""
        return any(condition.style == "explanatory" for condition in self.conditions)

    def candidates(self) -> list[Problem]:
        """List the pool's problems that can serve as exemplars in all of the conditions."""
        pool, borrowed = self.materials.pool, self.materials.borrowed
        if any(condition.style == "concise" for condition in self.conditions):
            pool = [problem for problem in pool if problem.solution]
        if self.reasoning and borrowed:
            pool = [problem for problem in pool if plain(problem.question) in borrowed]
        return pool

    def count(self, chosen: Sequence[Problem]) -> int:
        """Return how many exemplars are needed: the largest shot count, or one more.

        The spare is needed if an exemplar is also a problem of the study, and replaces it there.
        """
        shots = max(condition.shots for condition in self.conditions)
        asked = self.materials.problems
        needs_spare = any(
            is_same_problem(exemplar, problem) for exemplar in chosen[:shots] for problem in asked
        )
        return shots + 1 if needs_spare else shots

    def without_reasoning(self) -> list[Exemplar]:
        """Take the first candidates as exemplars, with no reasoning.

        Raises if there are too few.
        """
        pool = self.candidates()
        if len(pool) < (count := self.count(pool)):
            raise RgLocalError(
                f"Too few exemplars: the shots need {count}, and {len(pool)} of the pool's "
                f"{len(self.materials.pool)} problems can serve. The concise style needs a worked "
                "solution, and borrowed traces must be for the pool's questions. "
                "Give other `exemplars`, or fewer `shots`."
            )
        return [Exemplar(problem=problem) for problem in pool[:count]]


@dataclass(frozen=True)
class Chooser:
    """Chooses exemplars: the pool's first problems with a correct trace, for all styles alike."""

    store: Store
    config: StudyConfig
    materials: Materials
    prompts: Prompts
    grader: HelperModel
    show_progress: bool

    async def choose(
        self, requirements: ExemplarRequirements, target: TargetModel | None
    ) -> list[Exemplar]:
        """Return the exemplars. `target` writes their reasoning, or if None, it is borrowed."""
        plain_ones = requirements.without_reasoning()
        if not requirements.reasoning:
            return plain_ones
        waiting = requirements.candidates()[: self.config.exemplar_attempts]
        tried, found = len(waiting), list[Exemplar]()
        while len(found) < (count := requirements.count([exemplar.problem for exemplar in found])):
            if not waiting:
                source = f"{target.name} solved" if target else "the borrowed traces solve"
                raise RgLocalError(
                    f"Too few explanatory exemplars: the shots need {count}, and {source} "
                    f"{len(found)} of the {tried} problems tried. Give fewer `shots`, more "
                    "`exemplars` or `exemplar_attempts`, a higher `exemplar_max_tokens`, or "
                    "another model's traces as `borrowed_traces`."
                )
            # What was written earlier comes first: it may be enough, and it needs no model.
            batch = self._written(waiting, target) if target else []
            batch = batch or waiting[: TRIES_FOR_EACH * (count - len(found) + 1)]
            waiting = waiting[len(batch) :]
            traces = await self._own(batch, target) if target else self._borrowed(batch)
            found += await self._right_ones(traces)
        return found[:count]

    def _attempt(self, problem: Problem, target: TargetModel) -> Attempt:
        prompt = write_prompt(self.prompts, problem, Condition(style="zero-shot", shots=0), [])
        limit = self.config.exemplar_max_tokens or target.sampling.max_tokens
        return Attempt.of(prompt, limit, self.config.seed, repeat=0)

    def _written(self, problems: Sequence[Problem], target: TargetModel) -> list[Problem]:
        """Return the leading problems that were already generated or tried.

        Failures count, or a prompt that is too long would cause more generation on every call.
        """
        done, failed = self.store.generations(target.key), self.store.failures(target.key)

        def was_tried(problem: Problem) -> bool:
            return (key := self._attempt(problem, target).key) in done or key in failed

        return list(takewhile(was_tried, problems))

    async def _own(
        self, problems: Sequence[Problem], target: TargetModel
    ) -> list[tuple[Problem, Trace]]:
        """Have the target solve the problems zero-shot, and pair each with its trace."""
        attempts = [self._attempt(problem, target) for problem in problems]
        for missing in (await target.write(self.store, attempts, self.show_progress)).values():
            if not missing.too_long:
                raise _undecided(f"an attempt at one failed ({missing.reason})")
        # Shards that start together each write these, and must all show the same ones.
        written = self.store.generations(target.key)
        return [
            (problem, target.trace(problem, "exemplar", 0, generation))
            for problem, attempt in zip(problems, attempts, strict=True)
            if (generation := written.get_agreed(attempt.key))
        ]

    def _borrowed(self, problems: Sequence[Problem]) -> list[tuple[Problem, Trace]]:
        return [
            (problem, trace.model_copy(update={"gold": problem.answer}).keyed())
            for problem in problems
            for trace in (self.materials.borrowed or {})[plain(problem.question)]
        ]

    async def _right_ones(self, tried: Sequence[tuple[Problem, Trace]]) -> list[Exemplar]:
        """Grade the traces, and make an exemplar of each problem's first correct one."""
        store, grader = self.store, self.grader
        tried = [(p, t) for p, t in tried if t.units and not (t.truncated or t.looping)]
        store.traces.add(trace for _, trace in tried if trace.key not in store.traces)
        rules = grading_settings(grader.settings, self.prompts, grader.has_llm)
        key = await grader.key("exemplars", rules)
        if await helper_models.grade(
            store, [trace.key for _, trace in tried], key, grader, self.show_progress
        ):
            raise _undecided("grading one failed")
        records, right = helper_models.grade_records(store, key, grader), dict[str, Exemplar]()
        grades = records.journal(records.stages[0])
        for problem, trace in tried:
            grade = grades.get_agreed(trace.grade_key)
            if grade.correct if grade else trace.correct:
                exemplar = Exemplar(
                    problem=problem, reasoning=trace.reasoning, reasoning_by=trace.model
                )
                right.setdefault(problem.id, exemplar)
        return list(right.values())


def _undecided(why: str) -> RgLocalError:
    """Build the error for a failed candidate.

    Skipping it would give other exemplars than a rerun.
    """
    return RgLocalError(f"The exemplars cannot be chosen, because {why}. The same command resumes.")
