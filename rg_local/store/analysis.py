"""An analysis: the settings that decide a run's results, and the keys that come from them."""

from collections.abc import Iterator, Mapping
from typing import Self

from pydantic import JsonValue

from rg_local.config.settings import OwnQuestion, Settings
from rg_local.engines.base import ModelIdentity
from rg_local.engines.prompting.prompts import Prompts
from rg_local.judges.base import Judge
from rg_local.results.measures import MEASURES, question_measures
from rg_local.results.result import QUESTION
from rg_local.results.tables import RESERVED_NAMES
from rg_local.stages.table import EDGES, STAGES, TEXT_STAGES, question_stage
from rg_local.util.errors import RgLocalError
from rg_local.util.records import Record, digest

GRADING_METHOD = 3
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
    """The settings of each of the judge's stages other than the steps and the edges."""
    text_stages: dict[str, dict[str, JsonValue]] = {}
    """The settings of each stage that needs no judge."""

    @classmethod
    def of(cls, judge: Judge, grader: Grader | None = None) -> Self:
        """The analysis that this judge makes under its settings."""
        settings, identity = judge.settings, judge.identity.model_dump()
        judged = judge.stage_settings()
        steps_key = digest([identity, judged.sampling, judged.steps])
        _check_question_names(settings)
        stages = [*STAGES, *map(question_stage, settings.questions)]
        further = {one.name: own for one in stages if (own := one.settings(judge)) is not None}
        edges = further.pop(EDGES.name)
        edges_key = digest([steps_key, edges])

        by_llm = judge.llm is not None or grader is not None
        grades = grading_settings(settings, judge.prompts, by_judge=by_llm)
        if grader:
            grades["grader"] = grader.model_dump()
            grades_key = digest([grades])
        else:
            grades_key = digest([identity, settings.thinking_tokens, grades])

        return cls(
            id="",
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
        ).with_text_stages(settings)

    def with_text_stages(self, settings: Settings) -> Self:
        """This analysis with today's stages that need no judge, and the id that it then has."""
        text = {one.name: own for one in TEXT_STAGES if (own := one.settings(settings)) is not None}
        parts = [self.edges_key, self.tau_pos, self.tau_neg, self.grades_key, self.regrade]
        name = digest([*parts, self.further_stages, text])[:12]
        return self.model_copy(update={"id": name, "text_stages": text})

    @property
    def questions(self) -> dict[str, OwnQuestion]:
        """The user's own questions, by name."""
        return {
            name.removeprefix(QUESTION): OwnQuestion.model_validate(
                {key: settings[key] for key in OwnQuestion.model_fields}
            )
            for name, settings in self.further_stages.items()
            if name.startswith(QUESTION)
        }

    def extends(self, earlier: "Analysis") -> bool:
        """Whether this has the same graphs, and differs only by added or corrected stages."""
        keeps_all = all(self.further_stages.get(k) == v for k, v in earlier.further_stages.items())
        return keeps_all and all(
            name == "grades.method" or name.startswith(("text_stages.", "further_stages."))
            for name in self.differences(earlier)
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


def _check_question_names(settings: Settings) -> None:
    taken = RESERVED_NAMES | {measure.name for measure in MEASURES}
    for measure in question_measures(settings.questions):
        if measure.name in taken:
            raise RgLocalError(f"There is already a measure {measure.name}. Rename its question.")
        taken.add(measure.name)


def _differences(one: Mapping[str, object], other: Mapping[str, object]) -> Iterator[str]:
    for name in {**one, **other}:
        a, b = one.get(name), other.get(name)
        if isinstance(a, dict) and isinstance(b, dict):
            yield from (f"{name}.{inner}" for inner in _differences(a, b))
        elif a != b:
            yield name
