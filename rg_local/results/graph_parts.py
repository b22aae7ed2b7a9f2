"""The steps and edges of a graph, as its users see them."""

from typing import Literal

from pydantic import Field

from rg_local.behaviours.records import Label, Role
from rg_local.method.edge_records import SignProbability
from rg_local.method.step_records import Step
from rg_local.util.records import Record


class GraphStep(Step):
    """A step together with its text, which is neither stored with it nor exported."""

    text: str = Field(exclude=True, repr=False)
    kind: Label | None = None
    """The behaviour that most of its text has, if the sentences were labelled."""
    role: Role | None = None
    """What became of it, if an LLM judge said so and the trace was not cut off."""


class Edge(Record):
    """A later step, the target, builds on or contradicts an earlier one, the source."""

    source: int
    target: int
    relation: Literal["support", "contradict"]
    weight: float
    """p(support) - p(contradict), so it is negative for a contradiction."""
    sign_probability: SignProbability = None
