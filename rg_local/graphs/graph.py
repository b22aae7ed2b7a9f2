"""A trace's reasoning graph: its stored steps and edge estimates, under two thresholds."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from rg_local.edges import votes
from rg_local.edges.record import EdgeEstimate
from rg_local.graphs.flow import ExtraMetrics, follow
from rg_local.graphs.structure import Metrics, forward_edges, measure
from rg_local.steps.record import Clustering, Step
from rg_local.util.errors import RgLocalError
from rg_local.util.files import replacing
from rg_local.util.records import Record, Usage

if TYPE_CHECKING:
    import networkx


class Edge(Record):
    source: int
    target: int
    relation: Literal["support", "contradict"]
    weight: float
    """p(support) - p(contradict), so it is negative for a contradiction."""


class Graph:
    """Steps that support or contradict each other. Get one from `Result.graph`."""

    def __init__(
        self,
        units: Sequence[str],
        clustering: Clustering,
        estimate: EdgeEstimate,
        tau_pos: float,
        tau_neg: float,
    ) -> None:
        self._units = units
        self._clustering = clustering
        self._estimate = estimate
        self._thresholds = tau_pos, tau_neg

    def __repr__(self) -> str:
        return f"<Graph: {len(self.steps)} steps, {len(self.edges)} edges>"

    @property
    def key(self) -> str:
        """The same for traces that share a graph because their text is the same."""
        return self._estimate.key

    @property
    def tau_pos(self) -> float:
        return self._thresholds[0]

    @property
    def tau_neg(self) -> float:
        return self._thresholds[1]

    @property
    def usage(self) -> Usage:
        return self._clustering.usage + self._estimate.usage

    @property
    def steps(self) -> list[Step]:
        return self._clustering.steps

    @cached_property
    def _sizes(self) -> list[int]:
        return [sum(map(len, self._units[s.first_unit : s.last_unit + 1])) for s in self.steps]

    @cached_property
    def _forward(self) -> NDArray[np.float64]:
        forward = np.zeros((len(self.steps), len(self.steps)))
        for pair in self._estimate.pairs:
            contradict, _, support = pair.probabilities
            forward[pair.source, pair.target] = support - contradict
        return forward.round(12)

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """The paper's W, antisymmetric."""
        return self._forward - self._forward.T

    @cached_property
    def adjacency(self) -> NDArray[np.int64]:
        """The paper's A, antisymmetric. Only the half above the diagonal holds edges."""
        forward = votes.threshold(self._forward, *self._thresholds)
        return forward - forward.T

    @cached_property
    def edges(self) -> list[Edge]:
        return [Edge(**edge) for edge in self._plain_edges()]

    def _plain_edges(self) -> list[dict[str, Any]]:
        """For exports, where making a record of each only to dump it is slow."""
        weight = self._forward.item
        return [
            {
                "source": source,
                "target": target,
                "relation": "support" if sign > 0 else "contradict",
                "weight": weight(source, target),
            }
            for source, target, sign in forward_edges(self.adjacency)
        ]

    @cached_property
    def metrics(self) -> Metrics:
        return measure(self.adjacency)

    @cached_property
    def extra_metrics(self) -> ExtraMetrics:
        """Ours, apart from the paper's: depth, dead ends and contradicted steps."""
        return follow(self.adjacency, self._sizes)

    @property
    def samples(self) -> int:
        """R. Each window stops by itself, so for a windowed trace this is the largest."""
        return max((window.samples for window in self._estimate.windows), default=0)

    @property
    def max_error(self) -> float | None:
        """The largest standard error by the paper's formula; None if nothing was sampled."""
        errors = [window.max_error for window in self._estimate.windows]
        return max((error for error in errors if error is not None), default=None)

    @property
    def converged(self) -> bool | None:
        """Whether the stopping rule held; None if nothing was sampled."""
        return all(window.converged for window in self._estimate.windows) if self.samples else None

    @property
    def windowed(self) -> bool:
        """Whether the judge saw the trace in parts, not whole."""
        return self._clustering.windowed or self._estimate.windowed

    def to_networkx(self) -> "networkx.DiGraph[int]":
        import networkx

        graph: networkx.DiGraph[int] = networkx.DiGraph()
        for index, step in enumerate(self.steps):
            text = "\n\n".join(filter(None, self._units[step.first_unit : step.last_unit + 1]))
            graph.add_node(index, text=text, **step.model_dump())
        for edge in self.edges:
            graph.add_edge(edge.source, edge.target, relation=edge.relation, weight=edge.weight)
        return graph

    def save(self, path: str | os.PathLike[str]) -> None:
        """Draw it into a .svg, .png or .pdf file."""
        from rg_local.graphs.picture import draw
        from rg_local.util.plotting import FORMATS

        file = Path(path).expanduser()
        if (kind := file.suffix.lower()[1:]) not in FORMATS:
            raise RgLocalError(f"Give a file that ends in .svg, .png or .pdf, not {file.name}.")
        with replacing(file) as opened:
            opened.write(draw(self, kind))

    def _repr_svg_(self) -> str:
        from rg_local.graphs.picture import draw

        return draw(self, "svg").decode()

    def _without_text(self) -> "Graph":
        steps = [s.model_copy(update={"title": f"Step {n}"}) for n, s in enumerate(self.steps, 1)]
        clustering = self._clustering.model_copy(update={"steps": steps})
        graph = Graph([""] * len(self._units), clustering, self._estimate, *self._thresholds)
        graph._sizes = self._sizes
        return graph

    def details(self) -> dict[str, object]:
        """The evidence behind the graph, as plain JSON values."""
        pairs = [pair.model_dump(mode="json") for pair in self._estimate.pairs]
        for pair in pairs:
            if pair["votes"]:
                counts = np.array([pair["votes"]])
                pair["error"] = float(votes.standard_errors(counts)[0])
                pair["exact_error"] = float(votes.exact_standard_errors(counts)[0])
        return {
            "candidates": [candidate.model_dump() for candidate in self._clustering.candidates],
            "pairs": pairs,
            "W": self.weights.tolist(),
            "A": self.adjacency.tolist(),
            "clustering_windows": [window.model_dump() for window in self._clustering.windows],
            "edge_windows": [window.model_dump() for window in self._estimate.windows],
            "shortened_for_title": self._clustering.shortened_for_title,
            "usage": self.usage.model_dump(),
        }
