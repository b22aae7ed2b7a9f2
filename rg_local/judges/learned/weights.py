"""The fitted weights of the two learned judges, which `scripts/fit-judges` rebuilds."""

import functools
from pathlib import Path
from typing import Literal

from rg_local.judges.learned.network import Layer, Network
from rg_local.util.records import Record

Name = Literal["encoder", "attention"]


class LanguageModel(Record):
    """The model whose attention is read, and the parts of it that are kept."""

    name: str
    revision: str
    heads: list[tuple[int, int]]
    """The layer and the number of each kept head, counted from 0 and in ascending order."""
    state_layers: list[int]
    """The layers whose outputs are pooled over each unit, in ascending order."""

    @property
    def layers(self) -> int:
        """The number of layers that have to be run."""
        return 1 + max(*(layer for layer, _ in self.heads), *self.state_layers)


class Decision(Record):
    """How probabilities become edges' scores."""

    threshold: float
    """The default threshold of support, at which the number of edges is unbiased."""
    edges_per_expected: float
    """The number of scores above that threshold, over the sum of the edges' probabilities."""


class Weights(Record):
    """Everything that was fitted for one judge."""

    credit: str
    fitted_on: list[str]
    """The text keys of the traces, so that a score on them can be marked as optimistic."""
    language_model: LanguageModel | None
    """This is null for the judge that reads only the text."""
    state_components: Layer | None
    """The projection of a unit's hidden states on their principal components."""
    boundary: Network
    """Gives the probability that a unit begins a step."""
    step_cost: float
    """The cost of one more step, in log-odds."""
    link: Network
    """Gives the probability of a link between two units."""
    edge: Network
    """Gives the probability of an edge between two steps."""
    decision: Decision


def weights_file(name: Name) -> Path:
    """Returns the path of a judge's shipped weights."""
    return Path(__file__).with_name(f"{name}.json")


@functools.cache
def load_weights(name: Name) -> Weights:
    """Returns a judge's shipped weights."""
    return Weights.model_validate_json(weights_file(name).read_bytes())
