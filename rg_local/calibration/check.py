"""Checks a run's judge with no labels, on a sample of its graphs."""

import heapq

import numpy as np

from rg_local.calibration.measures import Floats
from rg_local.config.spec import BUILT_IN_JUDGES
from rg_local.judges.check_record import JudgeCheck
from rg_local.judges.informative import FEWEST_STEPS, Compared, assess
from rg_local.judges.learned.predict import Evidence, step_edges
from rg_local.judges.learned.weights import load_weights
from rg_local.results.graph import Graph
from rg_local.results.run import Run
from rg_local.util.errors import RgLocalError

LARGEST_SAMPLE = 100


def compared(question: str, units: list[str], graph: Graph) -> Compared:
    """Run the encoder judge on a graph's steps. It needs no model, and no GPU."""
    starts = [step.first_unit for step in graph.steps]
    reference = np.zeros((len(starts), len(starts)))
    edges = step_edges(Evidence(question, units), starts, load_weights("encoder"))
    reference[np.triu_indices(len(starts), 1)] = edges.score
    return Compared(np.asarray(graph.weights), reference, *step_sizes(units, starts))


def step_sizes(units: list[str], starts: list[int]) -> tuple[Floats, Floats]:
    """The numbers of units and of characters in each step."""
    lengths = np.array([len(unit) for unit in units], dtype=np.float64)
    return np.add.reduceat(np.ones(len(units)), starts), np.add.reduceat(lengths, starts)


def check_run(run: Run) -> JudgeCheck:
    """Check the judge of a run, on up to `LARGEST_SAMPLE` of its graphs."""
    # A graph's key is a hash, so the smallest keys are a random sample. Copies count once.
    places = {
        result.graph.key: (position, result.id)
        for position, result in enumerate(run)
        if result.graph and len(result.graph.steps) >= FEWEST_STEPS
    }
    if not places and not any(result.graph for result in run):
        raise RgLocalError(f"{run.folder} has no graph yet. Run `rg-local analyze` to resume it.")
    chosen = dict(places[key] for key in heapq.nsmallest(LARGEST_SAMPLE, places))
    sample = [compared(r.question, r.units, r.graph) for r in run.at_positions(chosen) if r.graph]
    check = assess(run.analysis.label, sample)
    if run.analysis.judge.engine in BUILT_IN_JUDGES:
        note = "This judge shares its features with the encoder judge, so agreement says little."
        return check.model_copy(update={"cautions": [note]})
    return check
