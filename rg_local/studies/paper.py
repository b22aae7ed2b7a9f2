"""The paper's Table 1 (arXiv:2505.13890), to be shown beside a run's and never tuned towards."""

from rg_local.statistics.formats import markdown_table
from rg_local.statistics.observations import STRUCTURE
from rg_local.statistics.results import Cell, Interval, Stats
from rg_local.statistics.tables import Table, provenance
from rg_local.statistics.wording import MISSING, label, measure_label, number

COLUMNS = ("accuracy", *STRUCTURE, "steps")
LLAMA, QWEN, QWEN3 = "DeepSeek-R1-Distill-Llama-8B", "DeepSeek-R1-Distill-Qwen-14B", "Qwen3-32B"
TABLE_1 = {
    (LLAMA, "zero-shot"): (0.445, 0.117, 0.564, 0.676, 0.744, 11.6),
    (LLAMA, "concise"): (0.412, 0.065, 0.252, 0.426, 0.947, 8.6),
    (LLAMA, "explanatory"): (0.327, 0.057, 0.238, 0.392, 0.926, 10.8),
    (QWEN, "zero-shot"): (0.518, 0.122, 0.612, 0.719, 0.716, 15.8),
    (QWEN, "concise"): (0.485, 0.069, 0.264, 0.453, 0.931, 12.2),
    (QWEN, "explanatory"): (0.453, 0.061, 0.243, 0.420, 0.946, 14.2),
    (QWEN3, "zero-shot"): (0.562, 0.188, 0.835, 0.760, 0.444, 19.0),
    (QWEN3, "concise"): (0.537, 0.110, 0.529, 0.634, 0.766, 15.6),
    (QWEN3, "explanatory"): (0.501, 0.069, 0.283, 0.449, 0.931, 18.0),
}
SHOTS = 3
"""The shot count that we assume for the few-shot rows. The paper does not give it."""


def paper_cells() -> list[Cell]:
    """Return the paper's Table 1 as `Cell` records, so that our statistics can run on it."""
    return [
        Cell(
            model=model,
            condition=style,
            style=style,
            shots=None,
            n=0,
            problems=0,
            accuracy=Interval(value=accuracy),
            ungraded=0,
            missing=0,
            accuracy_bounds=(accuracy, accuracy),
            means={"tokens": Interval()}
            | {name: Interval(value=mean) for name, mean in zip(COLUMNS[1:], means, strict=True)},
            rates={},
            step_counts={},
        )
        for (model, style), (accuracy, *means) in TABLE_1.items()
    ]


def beside_the_paper(stats: Stats) -> str:
    """Return a Markdown table with each measured value beside the published one."""
    from rg_local.statistics.cells import correlate

    rows, matched = [], []
    for (model, style), published in TABLE_1.items():
        # Match the start of the name, so that a quantized copy is shown too, under its own name.
        own = [c for c in stats.table if c.model.startswith(model) and c.style == style]
        cell = next((cell for cell in own if cell.shots in (0, SHOTS)), None)
        if cell:
            matched.append(cell)
        means = {"accuracy": cell.accuracy, **cell.means} if cell else {}
        pairs = [
            f"{number(means.get(name, Interval()).value, name)} / {number(value, name)}"
            for name, value in zip(COLUMNS, published, strict=True)
        ]
        rows.append(
            [label(cell.model) if cell else model, style, str(cell.n if cell else 0), *pairs]
        )
    ours, theirs = correlate(matched), correlate(paper_cells())
    r = [f"{number(ours[name].r)} / {number(theirs[name].r)}" for name in COLUMNS[1:]]
    rows.append([f"r with accuracy, over {ours['steps'].n} / 9 rows", "", "", MISSING, *r])
    note = (
        f"{provenance(stats)} The paper does not give its shots, its exemplars, its open-ended "
        "questions or its thresholds, so the two need not agree."
    )
    header = ["Model", "Style", "n", *(measure_label(name) for name in COLUMNS)]
    return markdown_table(Table("Measured / in the paper", note, header, rows, labels=2))
