"""Sets out a judge's scores as tables, beside those of the best baseline that ignores the text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np
from tabulate import tabulate

from rg_local.calibration.measures import METRICS, boundary_precision, chain, edge_measures
from rg_local.judges.learned.weights import Decision
from rg_local.training.decision import Predicted, ScoredGraph

_LONGEST_REACH = 6


def report(predicted: Sequence[Predicted], decision: Decision) -> Iterator[str]:
    """Yields the lines of the report."""
    yield "The best rule that links each step to the next few is in brackets, chosen for each cell."
    yield "A metric's cell is its mean absolute error, the rule's, and then the judge's bias."
    header = ["traces", "edge F1", "far F1"]
    header += [metric.removeprefix("exploration_").removesuffix("_ratio") for metric in METRICS]
    rows = [["", *header]]
    for name, group in _groups(predicted).items():
        rows.append([name, *_cells([trace.even for trace in group], decision)])
    for source in dict.fromkeys(trace.example.source for trace in predicted):
        own_steps = [trace.own for trace in predicted if trace.example.source == source]
        rows.append([f"{source}, own steps", *_cells(own_steps, decision)])
    yield from tabulate(
        rows,
        tablefmt="plain",
        stralign="right",
        colalign=["left"],
        disable_numparse=True,
        preserve_whitespace=True,
    ).splitlines()
    yield from _boundaries(predicted)


def _groups(predicted: Sequence[Predicted]) -> dict[str, list[Predicted]]:
    groups = defaultdict(list)
    for trace in predicted:
        example = trace.example
        groups[example.source, 0, example.source].append(trace)
        groups[example.source, 1, f"  domain {example.domain}"].append(trace)
        groups[example.source, 2, f"  model {example.model}"].append(trace)
    return {key[2]: groups[key] for key in sorted(groups)}


def _cells(graphs: Sequence[ScoredGraph], decision: Decision) -> list[str]:
    true = [graph.true for graph in graphs]

    def values(found: Sequence[np.ndarray]) -> dict[str, float]:
        pooled = edge_measures(found, true)
        return {name: np.nan if p.value is None else p.value for name, p in pooled.items()}

    judge = values([graph.found(decision) for graph in graphs])
    rules = [values([chain(len(t), reach) for t in true]) for reach in range(1, _LONGEST_REACH + 1)]
    cells = [str(len(graphs))]
    for name in ("edge_f1", "far_f1"):
        cells.append(f"{judge[name]:.3f} ({np.nanmax([0, *(rule[name] for rule in rules)]):.3f})")
    for metric in METRICS:
        best = min(rule[f"{metric}_error"] for rule in rules)
        cells.append(f"{judge[f'{metric}_error']:.3f} ({best:.3f}) {judge[f'{metric}_bias']:+.3f}")
    return cells


def _boundaries(predicted: Sequence[Predicted]) -> Iterator[str]:
    segmented = [trace for trace in predicted if trace.example.by_people]
    if segmented:
        true = [trace.example.labelled.boundaries for trace in segmented]
        own = boundary_precision([trace.own.starts for trace in segmented], true).value
        even = boundary_precision([trace.even.starts for trace in segmented], true).value
        yield f"Boundary precision is {own:.3f}, and that of an even split {even:.3f}."
    for name, group in (("traces with labelled boundaries", segmented), ("all traces", predicted)):
        if group:
            steps = fmean(len(trace.own.starts) for trace in group)
            target = fmean(len(trace.even.starts) for trace in group)
            yield f"Over {name}, the mean step count is {steps:.1f} and the target {target:.1f}."
