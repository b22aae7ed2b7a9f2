"""What a study stores beside its traces."""

from datetime import date, datetime

from pydantic import JsonValue

from rg_local.config.models import Sampling
from rg_local.engines.base import ModelIdentity
from rg_local.traces.problem import Exemplar, Rewrite
from rg_local.util.records import Keyed, Record, digest


class Generation(Keyed):
    """All that a target wrote for one prompt and seed."""

    text: str
    cut_off: bool
    prompt_tokens: int
    tokens: int


class ChangedQuestion(Record):
    """A multiple-choice question that was rewritten or left out."""

    id: str
    original: str
    rewrite: Rewrite


class TargetRecord(Record):
    """Which model a target was, and which exemplars it saw."""

    name: str
    identity: ModelIdentity
    generations: str
    """The key of its generations."""
    max_tokens: int
    sampling: Sampling | None = None
    """Null in older runs, whose `Study.config` has it."""
    exemplars: list[Exemplar]
    """In order. A prompt with k shots has the first k that are not its own problem."""


class PlannedTarget(Record):
    """The attempts that one target is to make."""

    name: str
    generations: str
    """The key of its generations."""
    attempts: list[str]
    """The key of each within them."""


class Plan(Record):
    """All that a study's targets are to write."""

    name: str | None
    targets: list[PlannedTarget]
    earlier: str | None = None
    """The trace list of those of its traces that the run already had, for `status`."""

    @property
    def id(self) -> str:
        return digest(self.model_dump(exclude={"earlier"}))


class Study(Record):
    """One finished generation stage."""

    finished: datetime
    name: str | None
    config: dict[str, JsonValue]
    prompt: str
    """The hash of problem.jinja."""
    problems: str
    """A hash of the problems and the pool as they were read."""
    targets: list[TargetRecord]
    changed_questions: list[ChangedQuestion]
    cells: dict[str, str]
    """The name of each cell's trace list."""
    missing: int
    """Attempts that have no trace."""
    versions: dict[str, str]
    plan: str | None = None
    template_date: date | None = None
    """As in `Launch`."""
