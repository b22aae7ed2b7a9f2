"""The tables of the stages that compute a result for each trace.

The store, resuming, `status` and `Run` all go through these tables. A new entry gets a folder of
its own, keyed by its own settings, so adding or changing it redoes no graph.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from pydantic import JsonValue

from rg_local.answers import history
from rg_local.answers.history_record import AnswerHistory
from rg_local.behaviours import asking, model, repetition
from rg_local.behaviours.records import Behaviours, QuestionAnswers, Wording
from rg_local.config.settings import Settings
from rg_local.judges.base import Judge
from rg_local.method.edge_records import EdgeEstimate
from rg_local.method.step_records import Clustering
from rg_local.results.result import QUESTION
from rg_local.traces.record import Trace
from rg_local.util.progress import Progress
from rg_local.util.records import Keyed

R = TypeVar("R", bound=Keyed)
T = TypeVar("T")

StageSettings = dict[str, JsonValue]


@dataclass(frozen=True)
class Stage(Generic[R]):
    """One kind of result that the judge makes from a trace's steps."""

    name: str
    """Its row in `status`, and up to any colon its folder in the run."""
    record: type[R]
    """What it stores. A record's key must be the clustering's `edges_key`, a hash of the steps."""
    settings: Callable[[Judge], StageSettings | None]
    """All that decides its results, beside the steps. None turns it off."""
    compute: Callable[[Judge, Trace, Clustering, Progress], Awaitable[R]]
    """Raises TraceError to fail one trace, which the next call then retries."""


class Helpers(Protocol):
    """What a stage that needs no judge can use."""

    async def on_any_core(self, function: Callable[[Trace], T], trace: Trace) -> T:
        """Call a module's function, perhaps in another process."""

    async def same_answer(self, one: str, other: str) -> bool | None:
        """Compare two answers as the grader would. None means that it cannot tell."""


@dataclass(frozen=True)
class TextStage(Generic[R]):
    """One kind of result that needs only the trace. Analyses with any judge share it."""

    name: str
    record: type[R]
    """What it stores. A record's key must be the trace's."""
    settings: Callable[[Settings], StageSettings | None]
    compute: Callable[[Trace, Helpers], Awaitable[R]]


def _asking_settings(judge: Judge, prompt: str) -> StageSettings:
    return {"method": asking.METHOD, "prompt": judge.prompts.hash(prompt)}


EDGES = Stage(
    name="edges",
    record=EdgeEstimate,
    settings=lambda judge: judge.stage_settings().edges,
    compute=lambda judge, trace, clustering, progress: judge.edges(trace, clustering, progress),
)

JUDGED_BEHAVIOURS = Stage(
    name="judged_behaviours",
    record=Behaviours,
    settings=lambda judge: (
        _asking_settings(judge, "behaviours") if judge.settings.behaviours == "judge" else None
    ),
    compute=lambda judge, trace, clustering, progress: judge.ask(
        partial(asking.judge_behaviours, trace, clustering), trace, progress
    ),
)

STAGES: list[Stage[Any]] = [EDGES, JUDGED_BEHAVIOURS]
"""In the order in which they run. The user's questions follow them."""


def question_stage(name: str) -> Stage[QuestionAnswers]:
    """The stage that answers the user's question of this name."""

    def settings(judge: Judge) -> StageSettings:
        own = judge.settings
        votes = {"votes": own.min_samples} if own.thinking_tokens else {}
        asked = own.questions[name].model_dump(mode="json")
        return _asking_settings(judge, "question") | asked | votes

    def compute(
        judge: Judge, trace: Trace, clustering: Clustering, progress: Progress
    ) -> Awaitable[QuestionAnswers]:
        work = partial(asking.answer_question, judge.settings.questions[name], trace, clustering)
        return judge.ask(work, trace, progress)

    return Stage(QUESTION + name, QuestionAnswers, settings, compute)


async def _answer_history(trace: Trace, helpers: Helpers) -> AnswerHistory:
    mentions = await helpers.on_any_core(history.find_mentions, trace)
    return await history.answer_history(trace, mentions, helpers.same_answer)


TEXT_STAGES: list[TextStage[Any]] = [
    TextStage(
        name="behaviours",
        record=Behaviours,
        settings=lambda settings: (
            {"method": model.METHOD, "weights": model.weights_hash()}
            if settings.behaviours == "fitted"
            else None
        ),
        compute=lambda trace, helpers: helpers.on_any_core(model.label_behaviours, trace),
    ),
    TextStage(
        name="answers",
        record=AnswerHistory,
        settings=lambda settings: {"method": history.METHOD, "tolerance": settings.tolerance},
        compute=_answer_history,
    ),
    TextStage(
        name="wording",
        record=Wording,
        settings=lambda settings: {"method": repetition.METHOD},
        compute=lambda trace, helpers: helpers.on_any_core(repetition.measure_wording, trace),
    ),
]
