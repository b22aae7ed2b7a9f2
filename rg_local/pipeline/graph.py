"""`graph`: from a string to a `Graph`, with no files."""

import asyncio
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, overload

from rg_local.behaviours.model import label_behaviours
from rg_local.behaviours.records import Behaviours
from rg_local.config.settings import Settings
from rg_local.judges.base import Judge
from rg_local.judges.loaded import JudgeChoice
from rg_local.method.edge_records import EdgeEstimate
from rg_local.method.step_records import Clustering
from rg_local.readers.in_memory import InMemory
from rg_local.readers.read import read_traces
from rg_local.readers.read_log import ReadLog
from rg_local.readers.rows import BrokenRow, InputRow
from rg_local.results.graph import Graph
from rg_local.stages.table import JUDGED_BEHAVIOURS
from rg_local.traces.record import Trace
from rg_local.util.concurrency import map_bounded
from rg_local.util.errors import RgLocalError, TraceError
from rg_local.util.files import StrPath
from rg_local.util.progress import progress_bar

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
    text: Iterable[str],
    *,
    question: str | Iterable[str] | None = None,
    config: StrPath | None = None,
    progress: bool = False,
    **settings: Any,
) -> list[Graph | None]: ...


def graph(
    text: str | Iterable[str],
    *,
    question: str | Iterable[str] | None = None,
    config: StrPath | None = None,
    progress: bool = False,
    **settings: Any,
) -> Graph | list[Graph | None]:
    """Make the graph of one model output, or of each in a list. Nothing is written to disk.

    A text is read as a file's `response` field is, so think tags mark the reasoning. Further
    keywords are settings, as for `analyze`. In a loop, pass `judge=` a judge from `load_judge`.

    A list is judged concurrently, which keeps vLLM busy, and takes one `question` or one for each
    text. A text with no reasoning, or one that the judge fails on, gives None and a warning in a
    list, and raises RgLocalError alone.
    """
    texts = _strings(text, "text")
    questions = _strings("" if question is None else question, "question")
    if question is None or isinstance(question, str):
        questions *= len(texts)
    if len(questions) != len(texts):
        raise RgLocalError(
            f"There are {len(texts)} texts and {len(questions)} questions. Give one question for "
            "all texts, or one for each."
        )
    if "out" in settings:
        raise RgLocalError("graph writes no files. For a run folder, use analyze.")
    # Not Path.is_file, which raises for a name that is too long.
    if isinstance(text, str) and os.path.isfile(text):  # noqa: PTH113
        log.warning("graph takes %s as a trace's text. To read that file, use analyze.", text)
    choice = JudgeChoice.of(config, settings)
    traces = _read(texts, questions, choice.settings)
    outcomes = choice.run(partial(_judge_all, traces, progress))
    if isinstance(text, str):
        if isinstance(outcomes[0], TraceError):
            raise RgLocalError(f"There is no graph: {outcomes[0]}.") from outcomes[0].__cause__
        return outcomes[0]
    for position, outcome in enumerate(outcomes):
        if isinstance(outcome, TraceError):
            log.warning("The text at position %d has no graph: %s.", position, outcome)
    return [outcome if isinstance(outcome, Graph) else None for outcome in outcomes]


def _strings(given: object, name: str) -> list[str]:
    # Iterating over a dict or a DataFrame would give its keys, which would pass for texts.
    is_table = isinstance(given, Mapping) or hasattr(given, "columns")
    is_list = isinstance(given, Iterable) and not (is_table or isinstance(given, str | bytes))
    items = list(given) if is_list and isinstance(given, Iterable) else [given]
    for item in items:
        if item is None and is_list:
            raise RgLocalError(f'A {name} is None. Give "" where there is none.')
        if not isinstance(item, str):
            raise RgLocalError(
                f"The {name} must be a string or a list of strings, but it holds a value of type "
                f"{type(item).__name__}. For dicts, chat messages, tables and files, use analyze."
            )
    return [str(item) for item in items]


def _read(texts: Sequence[str], questions: Sequence[str], settings: Settings) -> list[Trace]:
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


async def _judge_all(
    traces: Sequence[Trace], show_progress: bool, judge: Judge
) -> list[Graph | TraceError]:
    settings = judge.settings
    # Samples at a low temperature are often copies, and those are judged once.
    distinct = {trace.text_key: trace for trace in traces if trace.units}
    if distinct:
        await judge.start(will_cluster=any(len(t.units) > 1 for t in distinct.values()))

    if settings.questions:
        log.warning("graph answers none of your own questions. For those, use analyze.")

    async def work(trace: Trace) -> tuple[Clustering, EdgeEstimate, Behaviours] | TraceError:
        try:
            async with judge.admitted(trace):
                steps = await judge.steps(trace, progress)
                edges = await judge.edges(trace, steps, progress)
                if settings.behaviours == "judge":
                    labels = await JUDGED_BEHAVIOURS.compute(judge, trace, steps, progress)
                else:
                    labels = await asyncio.to_thread(label_behaviours, trace)
                return steps, edges, labels
        except TraceError as error:
            return error
        finally:
            progress.trace_finished()

    with progress_bar("Judging", len(distinct), show_progress) as progress:
        found = await map_bounded(work, distinct.values(), judge.in_flight)
    by_text = dict(zip(distinct, found, strict=True))

    def graph_of(trace: Trace) -> Graph | TraceError:
        judged = by_text.get(trace.text_key, TraceError("the reasoning is empty"))
        if isinstance(judged, TraceError):
            return judged
        steps, edges, labels = judged
        thresholds = settings.tau_pos, settings.tau_neg
        return Graph(trace.units, steps, edges, *thresholds, trace.truncated, labels)

    return [graph_of(trace) for trace in traces]
