"""How a `Run` shows in Jupyter. It reads only the first traces, so it is quick on any run."""

from collections.abc import Sequence

from rg_local.results.measures import Measure
from rg_local.results.result import Result
from rg_local.results.summary import OF_TEXT
from rg_local.stages.analysis import Analysis
from rg_local.util import notebook
from rg_local.util.errors import one_line

SHOWN_ROWS = 10


def run_html(
    first: Sequence[Result],
    total: int,
    analysis: Analysis,
    measures: Sequence[Measure],
    cautions: Sequence[str],
) -> str:
    """The judge, a table of the first results, and any cautions."""
    caveat = "" if analysis.llm_judge else ", which is not the paper's method"
    count = "1 trace" if total == 1 else f"{total:,} traces"
    measures = [
        measure
        for measure in measures
        if measure.topic not in ("behaviour", "probes", "tools") or measure.name in OF_TEXT
    ]
    header = ["id", "model", "status", "correct", *(measure.name for measure in measures)]
    rows = []
    for result in first:
        values: list[object] = [result.id, result.model, result.status, result.correct]
        values += [result.measures.get(measure.name) for measure in measures]
        rows.append([_cell(value) for value in values])
    parts = [
        notebook.paragraph(f"A run of {count}, judged by {analysis.label}{caveat}."),
        notebook.table(header, rows),
    ]
    if total > len(first):
        parts.append(notebook.paragraph(f"These are the first {len(first)}. to_pandas() has all."))
    return notebook.section([*parts, *map(notebook.paragraph, cautions)])


def _cell(value: object) -> str:
    if value is None:
        return ""
    return f"{value:.3f}" if isinstance(value, float) else one_line(value, 60)
