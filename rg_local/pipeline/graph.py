"""`graph`: from a string to a `Graph`, with no files."""

import logging
import os
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, overload

from rg_local.config.settings import Settings
from rg_local.judges.base import Judge
from rg_local.judges.loaded import JudgeChoice
from rg_local.pipeline.keys import analysis_of
from rg_local.pipeline.runner import Observer, Traces, run_stages
from rg_local.readers.completions import Chat, as_completions, as_questions
from rg_local.readers.in_memory import InMemory
from rg_local.readers.read import read_traces
from rg_local.readers.read_log import ReadLog
from rg_local.readers.rows import BrokenRow, InputRow
from rg_local.results.graph import Graph
from rg_local.results.reading import graph_of
from rg_local.stages.analysis import QUESTION
from rg_local.stages.records import StageRecords
from rg_local.stages.stage import StageModels
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError, TraceError
from rg_local.util.files import StrPath

log = logging.getLogger(__name__)


@overload
def graph(
    text: str,
    *,
    question: str | None = None,
    config: StrPath | None = None,
    progress: bool = False,
    **settings: Any,
) -> Graph: ...


@overload
def graph(
    text: Iterable[Chat],
    *,
    question: Chat | Iterable[Chat] | None = None,
    config: StrPath | None = None,
    progress: bool = False,
    **settings: Any,
) -> list[Graph | None]: ...


def graph(
    text: str | Iterable[Chat],
    *,
    question: Chat | Iterable[Chat] | None = None,
    config: StrPath | None = None,
    progress: bool = False,
    **settings: Any,
) -> Graph | list[Graph | None]:
    """Make the graph of one model output, or of each in a list. Nothing is written to disk.

    A text is read as a file's `response` field is, so think tags mark the reasoning. Further
    keywords are settings, as for `analyze`. In a loop, pass `judge=` a judge from `load_judge`.

    A list is judged concurrently, which keeps vLLM busy, and takes one `question` or one for each
    text. Its items may be lists of chat messages too. A text with no reasoning, or one that the
    judge fails on, gives None and a warning in a list, and raises RgLocalError alone.
    """
    texts = as_completions(text)
    questions = as_questions(question, len(texts))
    if "out" in settings:
        raise RgLocalError("graph writes no files. For a run folder, use analyze.")
    # Not Path.is_file, which raises for a name that is too long.
    if isinstance(text, str) and os.path.isfile(text):  # noqa: PTH113
        log.warning("graph takes %s as a trace's text. To read that file, use analyze.", text)
    choice = JudgeChoice.of(config, settings)
    traces = _read(texts, questions, choice.settings)
    outcomes = choice.run(partial(_make_graphs, traces, progress))
    if isinstance(text, str):
        if isinstance(outcomes[0], TraceError):
            raise RgLocalError(f"There is no graph: {outcomes[0]}.") from outcomes[0].__cause__
        return outcomes[0]
    for position, outcome in enumerate(outcomes):
        if isinstance(outcome, TraceError):
            log.warning("The text at position %d has no graph: %s.", position, outcome)
    return [outcome if isinstance(outcome, Graph) else None for outcome in outcomes]


def _read(texts: Sequence[Chat], questions: Sequence[Chat], settings: Settings) -> list[Trace]:
    # A loaded judge's settings may name the fields of some file, and there is none here.
    fields = {"question": "question", "response": "response"}
    settings = settings.model_copy(update={"fields": fields, "problems": None})
    # In a list, so that a text that looks like a list is still taken as one response.
    rows = (
        InputRow(f"position {position}", {"question": question or "", "response": [text]})
        for position, (text, question) in enumerate(zip(texts, questions, strict=True))
    )
    read_log = ReadLog()
    items = list(read_traces(InMemory("texts", rows), settings, read_log))
    for warning in read_log.warnings():
        log.warning("%s", warning)
    if broken := next((item for item in items if isinstance(item, BrokenRow)), None):
        raise RgLocalError(f"{broken}.")
    return [item for item in items if isinstance(item, Trace)]


class _ErrorsByText(Observer):
    """Keeps each text's error for the caller, in place of a warning."""

    def __init__(self) -> None:
        self.by_text: dict[str, TraceError] = {}

    def stage_failed(self, trace: Trace, error: TraceError) -> None:
        self.by_text.setdefault(trace.text_key, error)


async def _make_graphs(
    given: Sequence[Trace], show_progress: bool, judge: Judge
) -> list[Graph | TraceError]:
    """Run the stages that `analyze` runs, and keep their records in memory."""
    if judge.settings.questions:
        log.warning("graph answers none of your own questions. For those, use analyze.")
    analysis, errors = analysis_of(judge), _ErrorsByText()
    traces, records = Traces.in_memory(given), StageRecords.of(None, analysis)
    stages = [stage for stage in records.stages if not stage.name.startswith(QUESTION)]
    await run_stages(
        stages, traces, records, StageModels(judge.settings, judge), show_progress, errors
    )

    outcomes: list[Graph | TraceError] = []
    for trace, index in zip(given, traces.indexes, strict=True):
        found = {stage.name: records.get(stage, index) for stage in stages}
        made = graph_of(trace, found, (analysis.tau_pos, analysis.tau_neg))
        error = errors.by_text.get(trace.text_key)
        outcomes.append(error or made or TraceError("the reasoning is empty"))
    return outcomes
