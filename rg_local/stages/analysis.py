"""An analysis: the settings that decide a run's results, and the keys that come from them."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Self

from pydantic import JsonValue

from rg_local.config.settings import OwnQuestion
from rg_local.engines.base import ModelIdentity
from rg_local.judges.check_record import JudgeCheck
from rg_local.store.records import Launch
from rg_local.store.store import Store
from rg_local.util.errors import RgLocalError
from rg_local.util.records import Record, digest

QUESTION = "question:"
"""Begins the name of each stage that answers one of the user's questions."""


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
    """The settings of each other stage that needs a model."""
    text_stages: dict[str, dict[str, JsonValue]] = {}
    """The settings of each other stage that needs no model. Analyses with any judge share those."""

    @classmethod
    def read(cls, store: Store, wanted: str | None = None) -> tuple[Self, str | None]:
        """The latest analysis, or the latest with this name or id, and the name that it goes by."""
        launches = store.launches()
        for launch in reversed(launches):
            if wanted in (None, launch.name, launch.analysis):
                name = None if wanted == launch.analysis else launch.name
                return store.read(f"analyses/{launch.analysis}.json", cls), name
        if not launches:
            raise RgLocalError(
                f"{store.folder} has no analysis yet. Run `rg-local analyze`, or `rg-local study` "
                "through its judging stage."
            )
        known = ", ".join(store.labels())
        raise RgLocalError(f"{store.folder} has no analysis {wanted!r}. It has: {known}.")

    @classmethod
    def read_all(cls, store: Store) -> dict[str, Self]:
        """Each analysis that no later one extends, by its name or else its id. Oldest first."""
        latest = {label: cls.read(store, label)[0] for label in store.labels()}
        named = {launch.name for launch in store.launches()}
        labels = list(latest)
        return {
            label: latest[label]
            for place, label in enumerate(labels)
            if label in named
            or not any(latest[later].extends(latest[label]) for later in labels[place + 1 :])
        }

    def record_launch(self, store: Store, launch: Launch, versions: dict[str, str]) -> None:
        """Record a call as starting now, which makes this the run's latest analysis."""
        store.write(f"analyses/{self.id}.json", self.model_dump_json(indent=2))
        changes = {"started": datetime.now(UTC), "versions": launch.versions | versions}
        store.save_launch(launch.model_copy(update=changes))

    def save_check(self, store: Store, check: JudgeCheck) -> None:
        """Record a check of the judge that made the edges."""
        # Of two checks of one sample, that with the control sorts last, and so is the one read.
        size = f"{check.sampled:06}{'c' if check.foreign_steps else ''}"
        name = f"checks/{self.edges_key}/{size}-{store.writer}.json"
        store.write(name, check.model_dump_json())

    def read_check(self, store: Store) -> JudgeCheck | None:
        """The check of the judge that had the largest sample, if there is any."""
        return store.read_last(f"checks/{self.edges_key}", JudgeCheck)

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
        """The cache key of each of its stages, by the stage's name."""
        keys = {"grade": self.grades_key, "steps": self.steps_key, "edges": self.edges_key}
        for name, settings in self.further_stages.items():
            keys[name] = digest([self.steps_key, name, settings])
        return keys | {name: digest(settings) for name, settings in self.text_stages.items()}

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
