"""A trace's reasoning graph: its stored steps and edge estimates, under two thresholds."""

import copy
import os
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rg_local.answers.history_record import AnswerHistory
from rg_local.behaviours.records import Behaviours, Label, Role
from rg_local.method import votes
from rg_local.method.edge_records import EdgeEstimate
from rg_local.method.edges import adjacency_matrix, weight_matrix
from rg_local.method.metrics import Metrics, forward_edges, graph_metrics
from rg_local.method.step_records import Clustering, Step
from rg_local.results.drawing.backbone import Backbone, lay_out
from rg_local.results.extra_metrics import ExtraMetrics, follow
from rg_local.results.graph_parts import Edge, GraphStep
from rg_local.traces.units import unit_offsets
from rg_local.util.errors import RgLocalError
from rg_local.util.files import replacing
from rg_local.util.records import Usage

if TYPE_CHECKING:
    import networkx


class Graph:
    """Steps that support or contradict each other. Get one from `graph` or `Result.graph`."""

    def __init__(
        self,
        units: Sequence[str],
        clustering: Clustering,
        estimate: EdgeEstimate,
        tau_pos: float,
        tau_neg: float,
        truncated: bool = False,
        behaviours: Behaviours | None = None,
        history: AnswerHistory | None = None,
        roles: Sequence[Role] | None = None,
    ) -> None:
        self._units = units
        self._behaviours, self._history = behaviours, history
        self.truncated = truncated
        """Whether the trace was cut off, so that its last step is no conclusion."""
        self.roles = None if truncated else roles
        """What an LLM judge says became of each step. With no conclusion, that cannot be known."""
        self.clustering = clustering
        self.estimate = estimate
        self._thresholds = tau_pos, tau_neg

    def __repr__(self) -> str:
        return f"<Graph: {len(self.steps)} steps, {len(self.edges)} edges>"

    @property
    def key(self) -> str:
        """A hash of the text and the steps, shared by traces whose text is the same."""
        return self.estimate.key

    @property
    def tau_pos(self) -> float:
        """A pair is a support edge when its weight is at least this."""
        return self._thresholds[0]

    @property
    def tau_neg(self) -> float:
        """A pair is a contradict edge when its weight is at most minus this."""
        return self._thresholds[1]

    @property
    def usage(self) -> Usage:
        """The requests and tokens that the graph cost."""
        return self.clustering.usage + self.estimate.usage

    @cached_property
    def steps(self) -> list[GraphStep]:
        """The steps in reading order, each with its `title`, `text`, `kind` and `role`."""
        texts = ("\n\n".join(filter(None, self._units_of(s))) for s in self.clustering.steps)
        steps = zip(self.step_dicts(), texts, strict=True)
        return [GraphStep(**step, text=text) for step, text in steps]

    def step_dicts(self) -> list[dict[str, Any]]:
        """The steps as plain dicts, without their text. Exports use this."""
        roles: Sequence[Role | None] = self.roles or [None] * len(self.kinds)
        steps = zip(self.clustering.steps, self.kinds, roles, strict=True)
        return [vars(step) | {"kind": kind, "role": role} for step, kind, role in steps]

    @cached_property
    def _step_offsets(self) -> list[int]:
        """Where each step begins in `Trace.text`, and where the last one ends."""
        offsets = unit_offsets(map(len, self._units))
        return [*(offsets[step.first_unit] for step in self.clustering.steps), offsets[-1]]

    @cached_property
    def kinds(self) -> list[Label | None]:
        """What most of each step does."""
        if self._behaviours is None:
            return [None] * len(self.clustering.steps)
        return list(self._behaviours.kinds(self._step_offsets))

    @cached_property
    def first_answer_step(self) -> int | None:
        """The step in which the final answer is first reached, if that is known."""
        found = (
            (held for held in self._history.candidates if held.is_final) if self._history else ()
        )
        return next((bisect_right(self._step_offsets, held.end - 1) - 1 for held in found), None)

    def with_thresholds(self, tau_pos: float, tau_neg: float) -> "Graph":
        """The graph that the same estimates give under other thresholds."""
        other = copy.copy(self)
        other._thresholds = tau_pos, tau_neg  # noqa: SLF001
        for name in ("adjacency", "edges", "metrics", "extra_metrics"):
            vars(other).pop(name, None)
        return other

    def _units_of(self, step: Step) -> Sequence[str]:
        return self._units[step.first_unit : step.last_unit + 1]

    @cached_property
    def step_sizes(self) -> list[int]:
        """The length of each step, in characters."""
        return [sum(map(len, self._units_of(step))) for step in self.clustering.steps]

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """The paper's antisymmetric matrix W of p(support) - p(contradict)."""
        return weight_matrix(self.estimate, len(self.clustering.steps))

    @cached_property
    def adjacency(self) -> NDArray[np.int64]:
        """The paper's antisymmetric matrix A. Only the half above the diagonal holds edges."""
        return adjacency_matrix(self.weights, *self._thresholds)

    @cached_property
    def edges(self) -> list[Edge]:
        """The pairs of steps whose weight reaches a threshold."""
        return [Edge(**edge) for edge in self.edge_dicts()]

    def edge_dicts(self) -> list[dict[str, Any]]:
        """The edges as plain dicts. Exports use this, since making a record of each is slow."""
        weight = self.weights.item
        edges: list[dict[str, Any]] = [
            {
                "source": source,
                "target": target,
                "relation": "support" if sign > 0 else "contradict",
                "weight": weight(source, target),
            }
            for source, target, sign in forward_edges(self.adjacency)
        ]
        pairs = self.estimate.pairs
        signs = {
            (p.source, p.target): p.sign_probability
            for p in pairs
            if p.sign_probability is not None
        }
        for edge in edges if signs else []:
            edge["sign_probability"] = signs.get((edge["source"], edge["target"]))
        return edges

    @cached_property
    def metrics(self) -> Metrics:
        """The paper's four metrics, and the number of steps."""
        return graph_metrics(self.adjacency)

    @cached_property
    def extra_metrics(self) -> ExtraMetrics:
        """Metrics beyond the paper's: depth, and dead-end, contradicted and abandoned steps."""
        signed = self.estimate.signed
        return follow(self.adjacency, self.step_sizes, self.truncated, signed, self.roles)

    @property
    def samples(self) -> int:
        """How many adjacency matrices were sampled; with several windows, the most of any."""
        return max((window.samples for window in self.estimate.windows), default=0)

    @property
    def max_error(self) -> float | None:
        """The largest standard error by the paper's formula; None if nothing was sampled."""
        errors = [window.max_error for window in self.estimate.windows]
        return max((error for error in errors if error is not None), default=None)

    @property
    def converged(self) -> bool | None:
        """Whether the stopping rule held; None if nothing was sampled."""
        return all(window.converged for window in self.estimate.windows) if self.samples else None

    @property
    def windowed(self) -> bool:
        """Whether the judge saw the trace in parts, not whole."""
        return self.clustering.windowed or self.estimate.windowed

    def to_networkx(self) -> "networkx.DiGraph[int]":
        """The graph as a `networkx.DiGraph`, whose nodes are step indexes."""
        import networkx

        graph: networkx.DiGraph[int] = networkx.DiGraph()
        for index, step in enumerate(self.steps):
            graph.add_node(index, text=step.text, **step.model_dump(exclude_none=True))
        for edge in self.edges:
            graph.add_edge(
                edge.source, edge.target, **edge.model_dump(exclude={"source", "target"})
            )
        return graph

    def backbone(self) -> Backbone:
        """Lay the graph out in lanes, as its map shows it."""
        return lay_out(self.edges, len(self.clustering.steps), self.roles)

    def save(self, path: str | os.PathLike[str], *, all_edges: bool = False) -> None:
        """Draw the graph's map into a .svg, .png or .pdf file.

        Edges that a longer path implies are left out, unless `all_edges`.
        """
        from rg_local.util.plotting import FORMATS

        file = Path(path).expanduser()
        if (kind := file.suffix.lower()[1:]) not in FORMATS:
            raise RgLocalError(f"Give a file that ends in .svg, .png or .pdf, not {file.name}.")
        with replacing(file) as opened:
            opened.write(self.draw(kind, all_edges=all_edges))

    def draw(self, kind: str, *, all_edges: bool = False) -> bytes:
        """The graph's picture in the format svg, png or pdf."""
        from rg_local.results.drawing.picture import Map, draw
        from rg_local.results.drawing.plain_titles import plain_title

        titles, backbone = [plain_title(s.title) for s in self.clustering.steps], self.backbone()
        placed = [route.edge for route in backbone.routes] + ([] if all_edges else backbone.implied)
        arcs = [edge for edge in self.edges if edge not in placed]
        shown = titles, self.kinds, self.roles, self.first_answer_step
        return draw(Map(*shown, backbone, arcs, self.estimate.signed), kind)

    def _repr_svg_(self) -> str:
        return self.draw("svg").decode()

    def without_text(self) -> "Graph":
        """A copy with the same edges and metrics, but no text and no titles."""
        steps = [
            s.model_copy(update={"title": f"Step {n}"})
            for n, s in enumerate(self.clustering.steps, 1)
        ]
        clustering = self.clustering.model_copy(update={"steps": steps})
        units = [""] * len(self._units)
        graph = Graph(units, clustering, self.estimate, *self._thresholds, self.truncated)
        graph.step_sizes, graph.kinds = self.step_sizes, self.kinds
        graph.first_answer_step, graph.roles = self.first_answer_step, self.roles
        return graph

    def details(self) -> dict[str, object]:
        """The evidence behind the graph, as plain JSON values."""
        pairs = [pair.model_dump(mode="json") for pair in self.estimate.pairs]
        for pair in pairs:
            if pair["votes"]:
                counts = np.array([pair["votes"]])
                pair["error"] = float(votes.standard_errors(counts)[0])
                pair["exact_error"] = float(votes.exact_standard_errors(counts)[0])
        return {
            "candidates": [candidate.model_dump() for candidate in self.clustering.candidates],
            "pairs": pairs,
            "W": self.weights.tolist(),
            "A": self.adjacency.tolist(),
            "clustering_windows": [window.model_dump() for window in self.clustering.windows],
            "edge_windows": [window.model_dump() for window in self.estimate.windows],
            "shortened_for_title": self.clustering.shortened_for_title,
            "usage": self.usage.model_dump(),
        }
