"""Chooses how probabilities become edges, from predictions for traces that were left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rg_local.config.settings import Settings
from rg_local.judges.learned.arrays import Floats, Integers
from rg_local.judges.learned.edges import Links, step_pairs
from rg_local.judges.learned.network import Network
from rg_local.judges.learned.predict import decide
from rg_local.judges.learned.weights import Decision
from rg_local.method.metrics import graph_metrics
from rg_local.method.votes import threshold
from rg_local.training.examples import Example

_DEFAULTS = Settings()


@dataclass(frozen=True)
class ScoredGraph:
    """The probabilities and the labels for one clustering of a trace."""

    starts: list[int]
    true: Integers
    """The labelled relations, as a matrix."""
    sources: Integers
    targets: Integers
    edge: Floats
    related: Floats

    def found(self, decision: Decision) -> Integers:
        """Returns the relations at the default thresholds, as a matrix."""
        weights = np.asarray(decide(self.edge, self.related, decision), dtype=np.float64)
        found = np.zeros_like(self.true)
        found[self.sources, self.targets] = threshold(weights, _DEFAULTS.tau_pos, _DEFAULTS.tau_neg)
        return found


@dataclass(frozen=True)
class Predicted:
    """The predictions for one trace, on even steps and on the judge's own."""

    example: Example
    even: ScoredGraph
    own: ScoredGraph

    @classmethod
    def of(
        cls, example: Example, links: Links, own_starts: list[int], edge: Network
    ) -> "Predicted":
        """Applies the networks to both clusterings."""

        def graph(starts: list[int]) -> ScoredGraph:
            pairs = step_pairs(example.evidence, links, starts)
            return ScoredGraph(
                starts,
                example.labelled.true_edges(starts),
                pairs.sources,
                pairs.targets,
                edge.probabilities(pairs.columns)[:, 0],
                pairs.related,
            )

        return cls(example, graph(example.labelled.even_starts), graph(own_starts))


def choose_decision(predicted: Sequence[Predicted]) -> Decision:
    """Returns the decision with the least bias.

    The bias is that of density and linearity, each relative to its spread among labelled graphs.
    """
    graphs = [graph for trace in predicted for graph in (trace.even, trace.own)]
    labelled = np.array([_density_and_linearity(graph.true) for graph in graphs])

    def bias(decision: Decision) -> float:
        found = np.array([_density_and_linearity(graph.found(decision)) for graph in graphs])
        relative = (found - labelled).mean(axis=0) / (labelled.std(axis=0) + 1e-6)
        return float(np.sum(relative**2))

    shares = (np.arange(90, 111) / 100).tolist()
    return min(
        (Decision(threshold=_DEFAULTS.tau_pos, edges_per_expected=s) for s in shares), key=bias
    )


def _density_and_linearity(relations: Integers) -> tuple[float, float]:
    metrics = graph_metrics(relations)
    return metrics.exploration_density or 0.0, metrics.linearity
