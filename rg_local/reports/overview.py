"""What the report says of the run as a whole."""

import base64
import dataclasses
import json
from collections.abc import Mapping

from rg_local.behaviours.records import MEANINGS
from rg_local.reports import lead
from rg_local.results.measures import Measure
from rg_local.results.run import Run
from rg_local.statistics.findings import differences, stopping
from rg_local.statistics.main_table import main_table
from rg_local.statistics.results import Stats
from rg_local.statistics.tables import all_tables
from rg_local.statistics.wording import judge_name, length_unit
from rg_local.util.secrets import without_secrets

OF_SIGNED_EDGES = ("dead_end_share", "contradicted_share")


def overview(run: Run, stats: Stats) -> dict[str, object]:
    """Build the data of the report's overview: settings, findings, tables and figures."""
    from rg_local.statistics.figures.draw import CAPTIONS, draw_all, main_figures
    from rg_local.util.plotting import BEHAVIOUR_COLOURS

    of_groups = list(differences.findings(stats, run.measures))
    of_probes = list(stopping.findings(stats))
    analysis, has_probes = run.analysis, bool(stats.probed)

    def is_shown(measure: Measure) -> bool:
        """Those that only some judges or some models give would fill the page with dashes."""
        if measure.topic in ("roles", "tools") or measure.name in OF_SIGNED_EDGES:
            return stats.has_values(measure)
        return measure.topic != "probes" or has_probes

    settings = {
        "Judge": analysis.judge.model_dump() | {"analysis": analysis.id},
        "Sampling": analysis.sampling,
        "Steps": analysis.steps,
        "Edges": analysis.edges | {"tau_pos": stats.tau_pos, "tau_neg": stats.tau_neg},
        **{name.capitalize(): values for name, values in analysis.further_stages.items()},
        "Grading": analysis.grades,
        # The latest call for each model comes last. A prompt could give a question away.
        **{
            f"Probes of {call.model}": call.target.model_dump() | {"every": call.settings["every"]}
            for call in reversed(run.probing.calls)
        },
    }
    return {
        "name": run.folder.name,
        "judge": judge_name(stats),
        "judgeLabel": stats.judge,
        "lengthUnit": length_unit(stats.tokenizer),
        "thresholds": {"support": stats.tau_pos, "contradict": stats.tau_neg},
        "measures": [
            {
                "name": measure.name,
                "label": measure.short_label or measure.label,
                "form": measure.shown_as,
                "description": measure.description,
                "mayMove": measure.topic not in ("behaviour", "probes", "tools"),
            }
            for measure in run.measures
            if is_shown(measure)
        ],
        "behaviours": MEANINGS,
        "colours": BEHAVIOUR_COLOURS,
        **lead.groups(stats),
        "check": lead.judge_check(run),
        "graded": lead.graded_findings(stats, run.measures),
        "differences": of_groups,
        "stopping": of_probes,
        "findings": [text for text in stats.findings if text not in of_groups + of_probes],
        "cautions": stats.cautions,
        "tables": [dataclasses.asdict(table) for table in (main_table(stats), *all_tables(stats))],
        # As images, in which no script can run.
        "figures": [
            {"name": name, "caption": CAPTIONS[name], "svg": base64.b64encode(svg).decode()}
            for name, _, svg in draw_all(stats, ["svg"], main_figures(stats))
        ],
        "settings": {title: _as_text(values) for title, values in settings.items() if values},
    }


def _as_text(values: Mapping[str, object]) -> dict[str, str]:
    return {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in without_secrets(values).items()
        if value not in (None, {})
    }
