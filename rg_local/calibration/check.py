"""Checks a run's judge with no labels, on a sample of its graphs."""

import heapq

from rg_local.config.spec import BUILT_IN_JUDGES
from rg_local.judges.check_record import JudgeCheck
from rg_local.judges.informative import FEWEST_STEPS, LARGEST_SAMPLE, assess, compare_with_encoder
from rg_local.results.run import Run
from rg_local.util.errors import RgLocalError


def check_run(run: Run) -> JudgeCheck:
    """Check the judge of a run, on up to `LARGEST_SAMPLE` of its graphs."""
    # A graph's key is a hash, so the smallest keys are a random sample. Copies count once.
    places = {
        result.graph.key: position
        for position, result in enumerate(run)
        if result.graph and len(result.graph.steps) >= FEWEST_STEPS
    }
    if not places and not any(result.graph for result in run):
        raise RgLocalError(f"{run.folder} has no graph yet. Run `rg-local analyze` to resume it.")
    chosen = [places[key] for key in heapq.nsmallest(LARGEST_SAMPLE, places)]
    sample = [
        compare_with_encoder(result.question, result.units, graph.clustering.starts, graph.weights)
        for result in run.at_positions(chosen)
        if (graph := result.graph)
    ]
    check = assess(run.analysis.label, sample)
    if run.analysis.judge.engine in BUILT_IN_JUDGES:
        note = "This judge shares its features with the encoder judge, so agreement says little."
        return check.model_copy(update={"cautions": [note]})
    return check
