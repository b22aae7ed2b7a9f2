"""Chooses how probabilities become edges, from predictions for traces that were left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rg_local.config.settings import Settings
from rg_local.judges.learned.arrays import Floats, Integers
from rg_local.judges.learned.edges import Links, step_pairs
from rg_local.judges.learned.network import Network
from rg_local.judges.learned.predict import Edges, decide
from rg_local.judges.learned.weights import KNEE, Decision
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
    contradicts: Floats

    def judged(self, decision: Decision) -> Edges:
        """Returns the judgement of each pair that has a candidate link."""
        return decide(self.edge, self.contradicts, decision)

    def found(self, decision: Decision) -> Integers:
        """Returns the relations at the default thresholds, as a matrix."""
        edges, found = self.judged(decision), np.zeros_like(self.true)
        weights = np.asarray(edges.score * edges.sign, dtype=np.float64)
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
        cls, example: Example, links: Links, own_starts: list[int], edge: Network, sign: Network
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
                sign.probabilities(pairs.columns | pairs.wording)[:, 0],
            )

        return cls(example, graph(example.labelled.even_starts), graph(own_starts))


def choose_decision(predicted: Sequence[Predicted]) -> Decision:
    """Returns the decision that finds as many contradictions as are labelled, with the least bias.

    The bias is that of density and linearity, each relative to its spread among labelled graphs.
    """
    graphs = [graph for trace in predicted for graph in (trace.even, trace.own)]

    def excess_contradictions(cut: float) -> int:
        found = sum(int(np.sum(graph.found(_decision(1, cut)) < 0)) for graph in graphs)
        return abs(found - sum(int(np.sum(graph.true < 0)) for graph in graphs))

    cut = min((np.arange(20, 51) / 100).tolist(), key=excess_contradictions)
    labelled = np.array([_density_and_linearity(graph.true) for graph in graphs])

    def bias(decision: Decision) -> float:
        found = np.array([_density_and_linearity(graph.found(decision)) for graph in graphs])
        relative = (found - labelled).mean(axis=0) / (labelled.std(axis=0) + 1e-6)
        return float(np.sum(relative**2))

    best = min((_decision(share / 100, cut) for share in range(90, 111)), key=bias)
    return best.model_copy(update={"slope_above_knee": _slope_above_knee(graphs)})


def _slope_above_knee(graphs: Sequence[ScoredGraph]) -> float:
    """Fits by least squares how much likelier a contradiction gets with its probability."""
    signs = np.concatenate([graph.true[graph.sources, graph.targets] for graph in graphs])
    excess = np.concatenate([graph.contradicts for graph in graphs]) - KNEE
    above = (signs != 0) & (excess > 0)
    gain = (signs[above] < 0) - KNEE
    slope = excess[above] @ gain / (excess[above] @ excess[above] + 1e-9)
    # The floor keeps the order of the probabilities.
    return round(float(np.clip(slope, 0.25, 1)), 2)


def _decision(edges_per_expected: float, cut: float) -> Decision:
    return Decision(
        threshold=_DEFAULTS.tau_pos, edges_per_expected=edges_per_expected, contradiction_cut=cut
    )


def _density_and_linearity(relations: Integers) -> tuple[float, float]:
    metrics = graph_metrics(relations)
    return metrics.exploration_density or 0.0, metrics.linearity
