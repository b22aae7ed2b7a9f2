"""An analysis: the settings that decide a run's results, and the keys that come from them."""

from collections.abc import Iterator, Mapping
from typing import Self

from pydantic import JsonValue

from rg_local.config.settings import Settings
from rg_local.engines.base import SAMPLING, ModelIdentity
from rg_local.engines.models import ModelSource
from rg_local.prompting.prompts import Prompts
from rg_local.util.records import Record, digest

METHODS = {"steps": 1, "edges": 1, "grades": 1, "encoder": 1}
"""Raise a stage's number when a change of code changes its results.
Earlier results then stay readable, and are not mixed with new ones."""

SAMPLING_SETTINGS = {"seed", "temperatures", "thinking_tokens"}
STEP_SETTINGS = {"candidates", "weights", "min_target_steps", "max_target_steps"}
EDGE_SETTINGS = {"min_samples", "max_samples", "epsilon"}
GRADE_SETTINGS = {"tolerance", "grade_timeout"}


class Grader(Record):
    """A model that grades in the judge's place."""

    identity: ModelIdentity
    thinking_tokens: int


def grading_settings(settings: Settings, prompts: Prompts, by_judge: bool) -> dict[str, JsonValue]:
    values = settings.model_dump(mode="json", include=GRADE_SETTINGS)
    values |= {"method": METHODS["grades"], "by_judge": by_judge}
    return values | ({"prompt": prompts.hash("grade")} if by_judge else {})


class Analysis(Record):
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

    @classmethod
    def of(
        cls,
        settings: Settings,
        judge: ModelIdentity,
        prompts: Prompts,
        encoder: ModelSource,
        grader: Grader | None = None,
    ) -> Self:
        llm = judge.engine != "encoder"

        def values(names: set[str]) -> dict[str, JsonValue]:
            return settings.model_dump(mode="json", include=names)

        sampling = values(SAMPLING_SETTINGS) | SAMPLING if llm else {}
        steps = values(STEP_SETTINGS if llm else {"min_target_steps", "max_target_steps"})
        steps |= {"encoder": encoder.name, "encoder_revision": encoder.revision}
        grades = grading_settings(settings, prompts, by_judge=llm or grader is not None)
        edges: dict[str, JsonValue] = {"method": METHODS["edges" if llm else "encoder"]}
        steps["method"] = METHODS["steps" if llm else "encoder"]
        if llm:
            steps |= {"prompt": prompts.hash("steps"), "title_prompt": prompts.hash("title")}
            if settings.edge_method == "direct":
                edges |= {"edge_method": "direct", "prompt": prompts.hash("pair")}
            else:
                edges |= values(EDGE_SETTINGS) | {"prompt": prompts.hash("edges")}
        if grader:
            grades["grader"] = grader.model_dump()
        own = [] if grader else [judge.model_dump(), settings.thinking_tokens]
        grades_key = digest([*own, grades])
        steps_key = digest([judge.model_dump(), sampling, steps])
        edges_key = digest([steps_key, edges])
        return cls(
            id=digest(
                [edges_key, settings.tau_pos, settings.tau_neg, grades_key, settings.regrade]
            )[:12],
            grades_key=grades_key,
            grades=grades,
            regrade=settings.regrade,
            steps_key=steps_key,
            edges_key=edges_key,
            judge=judge,
            sampling=sampling,
            steps=steps,
            edges=edges,
            tau_pos=settings.tau_pos,
            tau_neg=settings.tau_neg,
        )

    @property
    def label(self) -> str:
        """The judge as every output names it."""
        return self.judge.label + (", direct edges" if "edge_method" in self.edges else "")

    def differences(self, other: "Analysis") -> list[str]:
        keys = {"id", "grades_key", "steps_key", "edges_key"}
        return list(_differences(self.model_dump(exclude=keys), other.model_dump(exclude=keys)))


def _differences(one: Mapping[str, object], other: Mapping[str, object]) -> Iterator[str]:
    for name in {**one, **other}:
        a, b = one.get(name), other.get(name)
        if isinstance(a, dict) and isinstance(b, dict):
            yield from (f"{name}.{inner}" for inner in _differences(a, b))
        elif a != b:
            yield name
