"""Adds the stages that need no judge to a finished run, with neither its inputs nor its judge."""

import logging
from datetime import UTC, datetime
from pathlib import Path

from rg_local.config.settings import Settings
from rg_local.pipeline.text_stages import run_text_stages
from rg_local.results.run import Run, open_run
from rg_local.store.inputs import counted_keys, inputs_of
from rg_local.store.store import Store
from rg_local.util.concurrency import run_blocking
from rg_local.util.versions import library_versions

log = logging.getLogger(__name__)


def update_run(folder: Path, wanted: str | None, show_progress: bool) -> Run:
    """Bring the latest analysis, or the one with this name or id, up to date. Its graphs stay."""
    store = Store(folder.expanduser())
    earlier, name = store.analysis(wanted)
    values = {key: earlier.grades[key] for key in ("tolerance", "grade_timeout")}
    by_judge = "judged_behaviours" in earlier.further_stages
    settings = Settings.model_validate(values | {"behaviours": "judge" if by_judge else "fitted"})
    analysis = earlier.with_text_stages(settings)

    inputs = inputs_of(store, earlier.id, name)
    keys = list(dict.fromkeys(counted_keys(list(inputs.values()))))
    run_blocking(run_text_stages(store, keys, store.journals(analysis), settings, show_progress))
    if analysis.id != earlier.id:
        launch = next(one for one in reversed(store.launches()) if one.analysis == earlier.id)
        changes = {
            "started": datetime.now(UTC),
            "analysis": analysis.id,
            "name": name,
            "inputs": {source: store.save_trace_list(one) for source, one in inputs.items()},
            "versions": launch.versions | library_versions(),
        }
        store.save_launch(launch.model_copy(update=changes), analysis)
    return open_run(folder, analysis=name or analysis.id)
