"""`report`: from a run to HTML files."""

import itertools
import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rg_local.reports.document import Document, is_report
from rg_local.reports.lineup import problem_content
from rg_local.reports.overview import overview
from rg_local.reports.packing import flags, list_row, packed, question_start, trace_content
from rg_local.results.columns import Columns, as_names
from rg_local.results.measures import MeasureFunction
from rg_local.results.result import ENGINE, WORDS, without_text
from rg_local.results.run import Run, as_run
from rg_local.statistics.lengths import token_counts
from rg_local.statistics.results import Stats
from rg_local.statistics.stats import stats
from rg_local.util.errors import RgLocalError
from rg_local.util.files import StrPath, replacing
from rg_local.util.progress import progress_bar

log = logging.getLogger(__name__)

TRACES_PER_FILE = 2000
QUICK = 100
"""A report of at most this many traces needs no progress bar."""


def report(
    run: Run | StrPath,
    out: StrPath | None = None,
    *,
    text: bool = True,
    traces_per_file: int = TRACES_PER_FILE,
    tokenizer: str | None = None,
    include_truncated: bool = False,
    progress: bool = True,
    measures: Mapping[str, MeasureFunction] | None = None,
    by: str | Sequence[str] = (),
) -> Path:
    """Write a run's report, by default to report.html in its folder, and return the path.

    With `text=False` it is report-no-text.html, with no question, reasoning, answer or title.
    `measures` adds your own, as for `Run.to_pandas`. `by` makes the groups, as for `stats`.
    """
    if traces_per_file < 1:
        raise RgLocalError("A file must hold 1 trace or more.")
    run = as_run(run, measures)
    path = run.default_output(_name(text)) if out is None else Path(out).expanduser()
    if path.is_dir():
        path /= _name(text)
    fields = list(filter(Columns(run.measures).is_metadata, as_names(by)))
    if not text and fields:
        log.warning("The values of %s are in the report, as the groups' names.", ", ".join(fields))
    found = stats(run, tokenizer=tokenizer, include_truncated=include_truncated, by=by)
    return write_report(run, found, path, text, traces_per_file, progress)


def write_report(
    run: Run,
    found: Stats,
    path: Path | None = None,
    text: bool = True,
    traces_per_file: int = TRACES_PER_FILE,
    show_progress: bool = True,
) -> Path:
    """Write the report's files from statistics that are already computed. Returns the first."""
    path = path or run.folder / _name(text)
    flagged, tokens, listed = [], [], []
    for row in run.rows():
        flagged.append(flags(row))
        listed.append(_Sample(row.problem_id, row.counted_correct, row.probed is not None))
        tokens.append(row.tokens if found.tokenizer == ENGINE else row.estimated_tokens)
    if found.tokenizer not in (ENGINE, WORDS):
        tokens = token_counts(run, found.tokenizer)
    problems = [sample.problem for sample in listed]
    parts = divide(problems, traces_per_file)
    paths = [_part_path(path, number) for number in range(len(parts))]
    for part_path in paths:
        run.check_output(part_path)
    shared = overview(run, found) | {
        "total": len(run),
        "problems": len(set(problems)),
        "hasText": text,
        "files": [
            {"name": p.name, "flagged": Counter(flag for at in part for flag in flagged[at])}
            for p, part in zip(paths, parts, strict=True)
        ],
    }
    document = Document()
    with progress_bar(
        "Writing the report", len(run), show_progress and len(run) > QUICK
    ) as progress:
        for number, part in enumerate(parts):
            with replacing(paths[number]) as file:
                file.write(document.head().encode())
                rows: list[dict[str, object]] = []
                questions: dict[str, int] = {}
                results = run.at_positions(part)
                for place, result in zip(part, results, strict=True):
                    kept = result if text else without_text(result)
                    content = packed(trace_content(kept, [len(unit) for unit in result.units]))
                    file.write(document.block(f"trace-{len(rows)}", content).encode())
                    question = questions.setdefault(kept.question, len(questions))
                    rows.append(list_row(kept, question, tokens[place], flagged[place], text))
                    progress.trace_finished()
                for first, places in _worth_lining_up([listed[place] for place in part]).items():
                    samples = list(run.at_positions(part[place] for place in places))
                    content = packed(problem_content(samples, text))
                    file.write(document.block(f"problem-{first}", content).encode())
                starts = [question_start(question) for question in questions]
                own = {"file": number, "rows": rows, "questions": starts}
                file.write(document.tail(shared | own).encode())
    # Delete the extra files of an earlier report, which might hold text that this one leaves out.
    later = (_part_path(path, number) for number in itertools.count(len(parts)))
    for stale in itertools.takewhile(lambda file: file.is_file() and is_report(file), later):
        stale.unlink()
    if len(parts) > 1:
        log.info("The report has %d files. Keep them in one folder.", len(parts))
    return path


class _Sample(NamedTuple):
    problem: str
    correct: bool | None
    is_probed: bool


def _worth_lining_up(samples: Sequence[_Sample]) -> dict[int, list[int]]:
    """The places of each problem's samples, by the first, if a wrong one has a way to compare."""
    places = defaultdict(list)
    for place, sample in enumerate(samples):
        places[sample.problem].append(place)
    return {
        own[0]: own
        for own in places.values()
        if any(samples[at].correct is False for at in own)
        and any(samples[at].correct or samples[at].is_probed for at in own)
    }


def _name(text: bool) -> str:
    # Two names, or the next `analyze` would put the text back into a file that is to be shared.
    return "report.html" if text else "report-no-text.html"


def _part_path(first: Path, number: int) -> Path:
    return first.with_stem(f"{first.stem}-part-{number + 1}") if number else first


def divide(problems: Sequence[str], most: int) -> list[list[int]]:
    """Split the traces' positions into files of at most `most`.

    The traces of a problem stay together, so that they can be compared.
    """
    places = defaultdict(list)
    for place, problem in enumerate(problems):
        places[problem].append(place)
    parts: list[list[int]] = [[]]
    for group in places.values():
        for start in range(0, len(group), most):
            piece = group[start : start + most]
            if len(parts[-1]) + len(piece) > most:
                parts.append([])
            parts[-1] += piece
    return [sorted(part) for part in parts]
