"""`measure`: the measures that need no judge, in memory, and fast enough for a reward function."""

import functools
import logging
from collections.abc import Iterable, Sequence
from typing import Any, overload

from rg_local.config.settings import Settings, load_settings
from rg_local.pipeline.runner import Traces, run_stages
from rg_local.readers.completions import (
    Chat,
    as_completions,
    as_golds,
    as_questions,
    read_completion,
)
from rg_local.results.measures import MEASURES, evaluate
from rg_local.results.problems import SplitProblems
from rg_local.results.reading import ResultReader
from rg_local.stages.grades import grade_stages
from rg_local.stages.records import StageRecords
from rg_local.stages.stage import StageModels
from rg_local.stages.table import STAGES
from rg_local.traces.record import Trace
from rg_local.util.concurrency import run_blocking
from rg_local.util.errors import RgLocalError, TraceError

log = logging.getLogger(__name__)

SETTINGS = ("think_start", "think_end", "tolerance", "grade_timeout")
TEXT_MEASURES = [measure for measure in MEASURES if measure.topic in ("behaviour", "tools")]
_FIELDS = ("truncated", "looping", "tokens", "english", "extracted_answer")

Measured = dict[str, Any]


@overload
def measure(
    completions: str,
    *,
    question: Chat | None = None,
    gold: object = None,
    thinking: bool = True,
    **settings: Any,
) -> Measured: ...


@overload
def measure(
    completions: Iterable[Chat],
    *,
    question: Chat | Iterable[Chat] | None = None,
    gold: object = None,
    thinking: bool = True,
    **settings: Any,
) -> list[Measured]: ...


def measure(
    completions: str | Iterable[Chat],
    *,
    question: Chat | Iterable[Chat] | None = None,
    gold: object = None,
    thinking: bool = True,
    **settings: Any,
) -> Measured | list[Measured]:
    """Give a dict of the measures that need no judge, for one completion or for each in a list.

    A completion or a `question` is a string or a list of chat messages. Give one `question` and one
    `gold` answer for all completions, or one for each. Each dict also has `truncated`, `looping`,
    `tokens`, `english`, `extracted_answer` and `correct`. A value that cannot be known is None.

    A completion that does not close its thinking and reply is `truncated`, and is never `correct`.
    For a model that writes no markers of thinking, give `thinking=False`. Further keywords are the
    settings `think_start`, `think_end`, `tolerance` and `grade_timeout`.
    """
    if unknown := settings.keys() - {*SETTINGS}:
        raise RgLocalError(
            f"measure has no argument {min(unknown)!r}. It takes question, gold, thinking, "
            f"{', '.join(SETTINGS)}."
        )
    # One trace at a time keeps it to one core. A trainer's other processes need theirs.
    loaded = load_settings(None, settings | {"in_flight": 1})
    chats = as_completions(completions)
    questions, golds = as_questions(question, len(chats)), as_golds(gold, len(chats))
    traces = []
    for given in zip(chats, questions, golds, strict=True):
        try:
            traces.append(read_completion(*given, thinking, loaded))
        except TraceError as error:
            raise RgLocalError(f"The completion at position {len(traces)}: {error}.") from None
    if len(traces) > 1 and all(trace.truncated and trace.parts == "unmarked" for trace in traces):
        _warn_of_no_markers()
    found = run_blocking(_measure(traces, loaded))
    return found[0] if isinstance(completions, str) else found


@functools.cache  # Once, and not at every training step.
def _warn_of_no_markers() -> None:
    log.warning(
        "No completion closes its thinking, so all count as cut off. If their markers were skipped "
        "as special tokens, decode them with those. If the model writes none, give thinking=False."
    )


async def _measure(given: Sequence[Trace], settings: Settings) -> list[Measured]:
    """Run those stages of `analyze` that need no model."""
    stages = [stage for stage in (*grade_stages(True, None), *STAGES) if stage.model is None]
    traces = Traces.in_memory(given)
    records = StageRecords(None, stages, {stage.name: stage.name for stage in stages})
    await run_stages(stages, traces, records, StageModels(settings), show_progress=False)

    reader = ResultReader("", "", (settings.tau_pos, settings.tau_neg), [], SplitProblems(ids={}))
    measured = []
    for trace, index in zip(given, traces.indexes, strict=True):
        found = {stage.name: record for stage in stages if (record := records.get(stage, index))}
        result = reader.result_of("", trace, found, None, wants_grade=trace.gold is not None)
        values = evaluate(TEXT_MEASURES, result)
        measured.append(
            {name: getattr(result, name) for name in _FIELDS}
            | {"correct": result.counted_correct}
            | (values if trace.units else dict.fromkeys(values))
        )
    return measured
