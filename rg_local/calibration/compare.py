"""How far the judges of two finished runs agree. It needs no labels and no judge."""

import numpy as np

from rg_local.calibration.agreement import (
    Sketch,
    boundary_agreement,
    edge_agreement,
    metric_agreement,
)
from rg_local.calibration.measures import chain
from rg_local.calibration.results import Comparison
from rg_local.results.run import Run
from rg_local.util.errors import RgLocalError
from rg_local.util.records import Estimate, digest


def compare(one: Run, other: Run) -> Comparison:
    """Measure how far two runs' graphs agree, on the traces whose text both have."""
    first, second = _sketches(one), _sketches(other)
    shared = [text for text in first if text in second]
    if not shared:
        raise RgLocalError("The two runs have no trace in common that has a graph in both.")
    a, b = [first[text] for text in shared], [second[text] for text in shared]
    rng = np.random.default_rng(0)
    baselines = [[_random_baseline(sketch, rng) for sketch in side] for side in (a, b)]
    return Comparison(
        judges=[f"{r.judge} (analysis {r.analysis})" for r in (next(iter(one)), next(iter(other)))],
        traces=len(shared),
        unmatched=len(first) + len(second) - 2 * len(shared),
        same_steps=sum(x.starts == y.starts for x, y in zip(a, b, strict=True)),
        agreement=_agreement(a, b),
        blind=_agreement(*baselines),
    )


def _agreement(a: list[Sketch], b: list[Sketch]) -> dict[str, Estimate]:
    boundaries = boundary_agreement([s.starts for s in a], [s.starts for s in b])
    return {"boundary_f1": boundaries, **edge_agreement(a, b), **metric_agreement(a, b)}


def _random_baseline(sketch: Sketch, rng: np.random.Generator) -> Sketch:
    """As many steps, placed at random, each linked to the next two."""
    steps = len(sketch.starts)
    starts = rng.choice(np.arange(1, sketch.units), steps - 1, replace=False).tolist()
    return Sketch(sketch.units, [0, *sorted(starts)], chain(steps, 2))


def _sketches(run: Run) -> dict[str, Sketch]:
    return {
        digest([result.question, result.units]): Sketch(
            len(result.units), [step.first_unit for step in graph.steps], np.triu(graph.adjacency)
        )
        for result in run
        if (graph := result.graph)
    }
