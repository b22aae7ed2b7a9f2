"""The steps and edges of a graph, as its users see them."""

from typing import Literal

from pydantic import Field

from rg_local.steps.record import Step
from rg_local.util.records import Record


class GraphStep(Step):
    """A step together with its text, which is neither stored with it nor exported."""

    text: str = Field(exclude=True, repr=False)


class Edge(Record):
    """A later step, the target, builds on or contradicts an earlier one, the source."""

    source: int
    target: int
    relation: Literal["support", "contradict"]
    weight: float
    """p(support) - p(contradict), so it is negative for a contradiction."""
