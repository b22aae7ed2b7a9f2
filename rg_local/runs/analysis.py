"""An analysis: the settings that decide a run's results, and the keys that come from them."""

from collections.abc import Iterator, Mapping
from typing import Self

from pydantic import JsonValue

from rg_local.config.settings import Settings
from rg_local.engines.base import ModelIdentity
from rg_local.judges.base import Judge
from rg_local.prompting.prompts import Prompts
from rg_local.runs.stages import EDGES, STAGES
from rg_local.util.records import Record, digest

GRADING_METHOD = 2
"""Raise it when a change of code changes a grade. Old and new grades then stay apart."""

GRADE_SETTINGS = {"tolerance", "grade_timeout"}


class Grader(Record):
    """A model that grades in the judge's place."""

    identity: ModelIdentity
    thinking_tokens: int


def grading_settings(settings: Settings, prompts: Prompts, by_judge: bool) -> dict[str, JsonValue]:
    """The settings that decide a grade. `by_judge` says whether an LLM grades what no rule can."""
    values = settings.model_dump(mode="json", include=GRADE_SETTINGS)
    values |= {"method": GRADING_METHOD, "by_judge": by_judge}
    return values | ({"prompt": prompts.hash("grade")} if by_judge else {})


class Analysis(Record):
    """The settings that decide a run's results, and each stage's cache key, which hashes them."""

    id: str
    grades_key: str
    steps_key: str
    edges_key: str
    judge: ModelIdentity
    sampling: dict[str, JsonValue]
    grades: dict[str, JsonValue]
    regrade: bool
    steps: dict[str, JsonValue]
    edges: dict[str, JsonValue]
    tau_pos: float
    tau_neg: float
    further_stages: dict[str, dict[str, JsonValue]] = {}
    """The settings of each stage in `STAGES` other than the edges."""

    @classmethod
    def of(cls, judge: Judge, grader: Grader | None = None) -> Self:
        """The analysis that this judge makes under its settings."""
        settings, identity = judge.settings, judge.identity.model_dump()
        judged = judge.stage_settings()
        steps_key = digest([identity, judged.sampling, judged.steps])
        further = {stage.name: stage.settings(judge) for stage in STAGES}
        edges = further.pop(EDGES.name)
        edges_key = digest([steps_key, edges])

        by_llm = judge.llm is not None or grader is not None
        grades = grading_settings(settings, judge.prompts, by_judge=by_llm)
        if grader:
            grades["grader"] = grader.model_dump()
            grades_key = digest([grades])
        else:
            grades_key = digest([identity, settings.thinking_tokens, grades])

        parts = [edges_key, settings.tau_pos, settings.tau_neg, grades_key, settings.regrade]
        return cls(
            id=digest([*parts, further] if further else parts)[:12],
            grades_key=grades_key,
            steps_key=steps_key,
            edges_key=edges_key,
            judge=judge.identity,
            sampling=judged.sampling,
            grades=grades,
            regrade=settings.regrade,
            steps=judged.steps,
            edges=edges,
            tau_pos=settings.tau_pos,
            tau_neg=settings.tau_neg,
            further_stages=further,
        )

    @property
    def stage_keys(self) -> dict[str, str]:
        """The cache key of each stage that builds on the steps, by the stage's name."""
        return {EDGES.name: self.edges_key} | {
            name: digest([self.steps_key, name, settings])
            for name, settings in self.further_stages.items()
        }

    @property
    def label(self) -> str:
        """The judge as every output names it."""
        return self.judge.label + (", direct edges" if "edge_method" in self.edges else "")

    @property
    def llm_judge(self) -> bool:
        """Whether the judge is a prompted LLM, as in the paper. No other has sampling settings."""
        return bool(self.sampling)

    @property
    def has_own_grader(self) -> bool:
        """Whether a model other than the judge does the grading."""
        return "grader" in self.grades

    def differences(self, other: "Analysis") -> list[str]:
        """The names of the settings in which two analyses differ."""
        keys = {"id", "grades_key", "steps_key", "edges_key"}
        return list(_differences(self.model_dump(exclude=keys), other.model_dump(exclude=keys)))


def _differences(one: Mapping[str, object], other: Mapping[str, object]) -> Iterator[str]:
    for name in {**one, **other}:
        a, b = one.get(name), other.get(name)
        if isinstance(a, dict) and isinstance(b, dict):
            yield from (f"{name}.{inner}" for inner in _differences(a, b))
        elif a != b:
            yield name
