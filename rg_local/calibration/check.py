"""Checks a run's judge with no labels, on a sample of its graphs."""

import heapq
from functools import partial

from rg_local.calibration.control import NO_CONTROL, run_control
from rg_local.config.spec import BUILT_IN_JUDGES
from rg_local.judges.base import Judge
from rg_local.judges.check_record import ForeignSteps, JudgeCheck
from rg_local.judges.informative import FEWEST_STEPS, LARGEST_SAMPLE, assess, compare_with_encoder
from rg_local.judges.loaded import JudgeChoice
from rg_local.pipeline.keys import analysis_of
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
    control, cautions = run.check.foreign_steps if run.check else None, list[str]()
    if (name := run.analysis.judge.engine) == "encoder":
        tau_pos, tau_neg = run.thresholds
        choice = JudgeChoice.of(None, {"judge": name, "tau_pos": tau_pos, "tau_neg": tau_neg})
        control, cautions = choice.run(partial(_control_of_encoder, run, chosen))
    elif control is None and not (run.check and run.check.warning):
        cautions.append(
            "This run has no control of foreign steps, which needs the judge itself. To make one, "
            "give your traces and the judge: `rg-local calibrate TRACES --judge SPEC`."
        )
    if name in BUILT_IN_JUDGES:
        cautions.append(
            "This judge shares its features with the encoder judge, so agreement says little."
        )
    return assess(run.analysis.label, sample, control).model_copy(update={"cautions": cautions})


async def _control_of_encoder(
    run: Run, positions: list[int], judge: Judge
) -> tuple[ForeignSteps | None, list[str]]:
    """This judge loads no model, so the control is made now. Returns any cautions too."""
    if analysis_of(judge).judge != run.analysis.judge:
        return None, ["This run's judge has other weights than today's, so it gets no control."]
    # With too few graphs for the check itself, any of the run's can still serve here.
    positions = positions if len(positions) > 1 else list(range(min(len(run), LARGEST_SAMPLE)))
    traces = [
        (trace, result.graph.clustering)
        for (trace, _, _), result in zip(
            run.originals(positions), run.at_positions(positions), strict=True
        )
        if result.graph
    ]
    control, _ = await run_control(traces, None, False, judge)
    return control, [] if control else [NO_CONTROL]
