"""What a reader of a run should know about its inputs and its analysis, as sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rg_local.answers.grade_record import Grade
from rg_local.config.spec import BUILT_IN_JUDGES
from rg_local.engines.models import is_same_name
from rg_local.readers.cutoffs import Endings
from rg_local.results.problems import SplitProblems
from rg_local.stages.analysis import Analysis
from rg_local.stages.probing import Probing
from rg_local.store.journal import Journal
from rg_local.store.records import TraceList
from rg_local.store.store import Store
from rg_local.util.errors import one_line
from rg_local.util.progress import counted


def of_labels(
    store: Store, keys: Sequence[str], grades: Journal[Grade], regrade: bool
) -> Iterator[str]:
    """Count the traces whose input says right where we grade wrong, or the other way round."""
    counts: Counter[tuple[bool, bool]] = Counter()
    for trace in store.index(keys):
        label = trace.harness_correct if trace.correct is None else trace.correct
        grade = grades.get(trace.grade_key) if trace.grade_key and label is not None else None
        if grade and grade.verdict in ("correct", "incorrect") and grade.correct != label:
            counts[trace.correct is not None and not regrade, bool(label)] += 1
    for label_counts, advice in (
        (True, "The input's labels are what counts. To count our grades, analyze with --regrade."),
        (False, "Our grades are what counts."),
    ):
        marked_wrong, marked_right = counts[label_counts, False], counts[label_counts, True]
        if marked_wrong or marked_right:
            yield (
                f"The input's labels disagree with our grades in {marked_wrong + marked_right} of "
                f"{len(keys)} traces. Marked wrong, but with the gold answer: {marked_wrong}. "
                f"Marked right, but with another answer: {marked_right}. {advice}"
            )


def of_cut_offs(inputs: Sequence[TraceList]) -> Iterator[str]:
    """Count the traces that an input of a later call shows to have ended otherwise."""
    endings = Endings(count for listed in inputs for count in listed.endings)
    now_and_then = (
        zip(endings.changes(listed.endings), listed.inferred, strict=True) for listed in inputs
    )
    if count := sum(abs(now - then) for pairs in now_and_then for now, then in pairs):
        yield (
            f"For {count} traces, a later input of their model changes whether they were cut off. "
            "To apply that, give `analyze` their input again."
        )


def of_repeats(store: Store, inputs: Sequence[TraceList]) -> Iterator[str]:
    """Count the traces whose text is in more than one file, or one set of rows."""
    seen: set[str] = set()
    repeats = 0
    for listed in (listed for listed in inputs if listed.distinct):
        start = 0
        for size in listed.files.values() or [len(listed.traces)]:
            index = store.index(listed.traces[start : start + size])
            texts = [trace.text_key for trace in index if trace.has_units]
            repeats += sum(text in seen for text in texts)
            seen.update(texts)
            start += size
    if repeats:
        yield (
            f"{repeats} traces have the same question and reasoning as a trace of another input. "
            "Each counts as an attempt of its own."
        )


def of_problem_ids(problems: SplitProblems) -> Iterator[str]:
    """Count the problem ids that the inputs use for more than one question."""
    if shared := {name.rpartition("#")[0] for name in problems.ids.values()}:
        yield (
            f"{len(shared)} problem ids each stand for different questions, which count as "
            "different problems. Their ids have a suffix after #."
        )


def of_missing(in_other_shards: int, broken_rows: int) -> Iterator[str]:
    """Count the input rows that have no trace in the run."""
    if in_other_shards:
        yield f"{in_other_shards} traces are missing: their shards have not run."
    if broken_rows:
        yield f"{broken_rows} input rows are missing: they could not be read."


def of_analysis(store: Store, analysis: Analysis, is_known: bool) -> Iterator[str]:
    """Say what the analysis lacks, and which of several it is, unless the reader knows that."""
    if not analysis.text_stages:
        yield (
            "This analysis is from an earlier release, and has no behaviours, answer history "
            "or repetition. `rg-local analyze RUN` adds them, and needs no judge."
        )
    if analysis.judge.engine in BUILT_IN_JUDGES and analysis.edges.get("method") in (None, 1, 2):
        yield (
            "These graphs are from a version of the judge that linked unrelated steps, and whose "
            "contradictions and dead ends were mostly wrong. Analyze the traces again."
        )
    others = [label for label in Analysis.read_all(store) if label != analysis.id]
    if others and not is_known:
        yield (
            f"These results are those of the run's latest analysis, {analysis.id}. "
            f"`--analysis` reads the others: {', '.join(others)}."
        )


def of_probing(probing: Probing, keys: Sequence[str], rows_name_models: bool) -> Iterator[str]:
    """Tell of probes that are not shown, and of a target whose name is not that of the writer."""
    latest = {call.model: call for call in reversed(probing.calls)}
    for stage, hidden in probing.hidden.items():
        if count := len(hidden.intersection(keys)):
            yield (
                f"The {stage} of {counted(count, 'trace')} are kept but not shown, because they "
                "were made with another target, other settings or another analysis's steps. To "
                "show them, run their command again."
            )
    for model, call in latest.items():
        if rows_name_models and not is_same_name(model, call.target.model):
            yield (
                f"The traces of {one_line(model)} were probed by {one_line(call.target.model)}. "
                "If that is another model, the probes say what it makes of the text, and not what "
                "the writer held."
            )
