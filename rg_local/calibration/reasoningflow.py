"""Reads ReasoningFlow's labels as published: one JSON file a trace, with nodes and edges."""

import json
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

from pydantic import BaseModel, NonNegativeInt, ValidationError

from rg_local.util.errors import RgLocalError, describe_invalid, one_line

PEOPLES_LABELS = "data/v0_human_D"
"""The folder of a clone that is read. The others hold other labellers' work on the same traces."""

_CONTRADICTING = {"validate:attack", "reflect:negative", "plan:backtrack"}
_NEITHER = {"reflect:uncertain"}


class _FlowNode(BaseModel):
    id: str
    start: NonNegativeInt
    source: str


class _FlowEdge(BaseModel):
    source_node_id: str
    dest_node_id: str
    label: str


class _FlowText(BaseModel):
    question: str
    response: str


class _FlowDocument(BaseModel):
    doc_id: str
    raw_text: _FlowText
    nodes: list[_FlowNode]
    edges: list[_FlowEdge]


def documents_in(path: Path) -> list[Path]:
    """The files of a clone or of one of its folders, or the one given. Empty for other labels."""
    if path.is_dir():
        folder = path / PEOPLES_LABELS if (path / PEOPLES_LABELS).is_dir() else path
        return sorted(file for file in folder.glob("*.json") if not file.name.startswith("."))
    if path.suffix != ".json":
        return []
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return []  # The reader of our own format gives the message.
    return [path] if isinstance(content, dict) and "raw_text" in content else []


def label_rows(files: list[Path]) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield each file with its content as a row of our own labels."""
    for file in files:
        try:
            document = _FlowDocument.model_validate(json.loads(file.read_bytes()))
            yield file, _row(document)
        except (OSError, ValueError) as error:
            problem = describe_invalid(error) if isinstance(error, ValidationError) else error
            raise RgLocalError(
                f"{file} is not one of ReasoningFlow's files: {one_line(problem)}. Give a clone "
                "of it, one of its folders of labels, or one file of labelled traces."
            ) from None


def _row(document: _FlowDocument) -> dict[str, Any]:
    """A link joins the paragraphs in which its nodes begin. The question's nodes are dropped."""
    response = document.raw_text.response
    paragraphs = response.split("\n\n")
    ends = list(accumulate(len(paragraph) + 2 for paragraph in paragraphs))
    paragraph_of = {}
    for node in document.nodes:
        text = response[node.start :].lstrip()
        if node.source == "response" and text:
            paragraph_of[node.id] = bisect_right(ends, len(response) - len(text))
    relations: dict[tuple[int, int], str] = {}
    for edge in document.edges:
        source, target = paragraph_of.get(edge.source_node_id), paragraph_of.get(edge.dest_node_id)
        if source is None or target is None or source >= target or edge.label in _NEITHER:
            continue
        if relations.get((source, target)) != "contradict":
            relations[source, target] = "contradict" if edge.label in _CONTRADICTING else "support"
    return {
        "id": document.doc_id,
        "question": document.raw_text.question,
        "reasoning": response,
        "links": [
            {"source": source, "target": target, "relation": relation}
            for (source, target), relation in sorted(relations.items())
        ],
    }
