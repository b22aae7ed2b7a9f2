"""Reads traces with labelled links or behaviours, and maps those links onto steps."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, NonNegativeInt, ValidationError

from rg_local.behaviours.records import Label
from rg_local.calibration import reasoningflow
from rg_local.config.settings import ReadSettings
from rg_local.method.scoring import even_starts, target_steps
from rg_local.readers.files.detect import file_rows
from rg_local.readers.read_log import ReadLog
from rg_local.readers.rows import BrokenRow
from rg_local.readers.values import clean
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError, TraceError, describe_invalid, one_line
from rg_local.util.records import digest


class Link(BaseModel):
    """A labelled dependency between two paragraphs."""

    source: NonNegativeInt
    target: NonNegativeInt
    relation: Literal["support", "contradict"]


class Sentence(BaseModel):
    """A stretch of the reasoning, by character offsets, with its labelled behaviour."""

    start: NonNegativeInt
    end: NonNegativeInt
    label: Label


class _LabelRow(BaseModel, coerce_numbers_to_str=True):
    id: str | None = None
    question: str | None = None
    reasoning: str
    links: list[Link] | None = None
    boundaries: list[NonNegativeInt] | None = None
    behaviours: list[Sentence] = []
    step_starts: list[NonNegativeInt] | None = None
    begun_from: str | None = None


@dataclass(frozen=True)
class Labelled:
    """A trace with its labelled links, and its labelled boundaries if it has any."""

    trace: Trace
    links: list[Link]
    boundaries: set[int] | None
    has_links: bool = True
    """A trace with only behaviours has no links, which is not the same as none that hold."""
    behaviours: Sequence[Sentence] = ()
    step_starts: list[int] | None = None
    """The steps that the labeller saw, if the links are between steps and not paragraphs."""
    begun_from: str | None = None
    """The judge whose graph the labeller corrected."""

    @property
    def scored_starts(self) -> list[int]:
        """The steps on which edges are scored."""
        return self.step_starts or self.even_starts

    @property
    def even_starts(self) -> list[int]:
        """The even split into the default target number of steps."""
        units = len(self.trace.units)
        return even_starts(units, target_steps(units))

    def true_edges(self, starts: Sequence[int]) -> NDArray[np.int64]:
        """A pair of steps with any link is an edge, and a contradiction if any of its links is."""
        edges = np.zeros((len(starts), len(starts)), dtype=np.int64)
        for link in self.links:
            source, target = np.searchsorted(starts, [link.source, link.target], side="right") - 1
            if source != target and edges[source, target] != -1:
                edges[source, target] = 1 if link.relation == "support" else -1
        return edges


def read_labels(path: Path) -> list[Labelled]:
    """Read a labels file or ReasoningFlow. A broken row is an error, not a smaller sample."""
    found: list[Labelled] = []
    for place, row in _rows(path):
        try:
            if isinstance(row, BrokenRow):
                raise TraceError(row.problem)
            found.append(_labelled(_LabelRow.model_validate(clean(row)), len(found)))
        except (TraceError, ValidationError) as error:
            problem = describe_invalid(error) if isinstance(error, ValidationError) else error
            raise RgLocalError(
                f"{place}: {one_line(problem)}. A labelled row has `reasoning`, and `links` or "
                "`behaviours`. See docs/calibration.md."
            ) from None
    texts = Counter(labelled.trace.text_key for labelled in found)
    repeated = [labelled.trace for labelled in found if texts[labelled.trace.text_key] > 1]
    if repeated:
        raise RgLocalError(
            f"{path} has the trace {one_line(repeated[0].name)} more than once, which would "
            "narrow the intervals falsely. Merge its labels into one row."
        )
    if not found:
        raise RgLocalError(
            f"{path} holds no labelled trace. Give labels, a clone of ReasoningFlow, or one or two "
            "run folders."
        )
    return found


def has_no_labels(path: Path) -> bool:
    """Whether this is a file of ordinary traces, in which no row has a field of labels."""
    if not path.is_file() or reasoningflow.documents_in(path):
        return False
    rows = (row for _, row in _rows(path) if isinstance(row, dict))
    is_unlabelled = [not row.keys() & {"links", "behaviours", "boundaries"} for row in rows]
    return bool(is_unlabelled) and all(is_unlabelled)


def _rows(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield each row of labels with its place, for messages."""
    if not path.exists():
        raise RgLocalError(f"There is no file {path}.")
    documents = reasoningflow.documents_in(path)
    if documents or path.is_dir():
        yield from ((str(file), row) for file, row in reasoningflow.label_rows(documents))
        return
    for row in file_rows(path, ReadSettings(), ReadLog()):
        yield f"{path}, {row.place or 'line 1'}", row if isinstance(row, BrokenRow) else row.data


def _labelled(row: _LabelRow, position: int) -> Labelled:
    # Labels count over this plain split, so think tags and the like are left where they are.
    spans: list[tuple[int, int]] = []
    unit_of, offset = {}, 0
    for index, paragraph in enumerate(row.reasoning.split("\n\n")):
        if paragraph.strip():
            unit_of[index] = len(spans)
            spans.append((offset, offset + len(paragraph)))
        offset += len(paragraph) + 2
    if row.links is None and not row.behaviours:
        raise TraceError("it has neither links nor behaviours")
    if len(spans) < (1 if row.links is None else 2):
        raise TraceError("the reasoning has fewer than two paragraphs")
    if any(not sentence.start < sentence.end <= len(row.reasoning) for sentence in row.behaviours):
        raise TraceError("a behaviour's start and end must lie within the reasoning, in order")
    starts = row.step_starts
    if starts and (starts[0] or starts != sorted(set(starts))):
        raise TraceError("step_starts must rise from 0")

    def unit(index: int) -> int:
        if index not in unit_of:
            raise TraceError(f"paragraph {index}, counting from 0, is empty or does not exist")
        return unit_of[index]

    if backward := next((link for link in row.links or [] if link.source >= link.target), None):
        raise TraceError(
            f"the link from {backward.source} to {backward.target} does not go forward"
        )
    trace = Trace(
        id=row.id or str(position),
        problem_id=digest(row.question or row.reasoning),
        model="labelled",
        question=row.question or "",
        reasoning=row.reasoning,
        unit_spans=spans,
    )
    return Labelled(
        trace,
        links=[
            Link(source=unit(link.source), target=unit(link.target), relation=link.relation)
            for link in row.links or []
        ],
        boundaries=None if row.boundaries is None else set(map(unit, row.boundaries)),
        has_links=row.links is not None,
        behaviours=row.behaviours,
        step_starts=starts and list(map(unit, starts)),
        begun_from=row.begun_from,
    )
