"""Looks at a finished reading for signs that it is wrong, and says which flag might mend it."""

import re
from collections.abc import Mapping, Sequence

from rg_local.config.settings import FieldName
from rg_local.traces.cutoffs import Draft
from rg_local.traces.fields import Paths
from rg_local.traces.read_log import ReadLog
from rg_local.traces.record import Trace
from rg_local.traces.roles.words import words_of
from rg_local.traces.values import is_no
from rg_local.util.errors import TraceError, one_line

LONGEST_ERROR = 1000

_FAILED = {"error", "failed", "failure", "timeout", "abort", "aborted", "cancelled"}
_TOTALS = re.compile(r"\W*(?:grand )?(?:totals?|sum|mean|average|avg|overall|accuracy)\W*", re.I)
_UNKNOWN_MARKER = re.compile(
    r"[<\[\u25c1][/|\uff5c]{0,2}[\w:|]{0,20}?(?:think|thought|reason|scratch|monologue)[\w:|\uff5c]{0,20}"
    r"[>\]\u25b7]|<[|\uff5c][\w\u2581:]{2,40}[|\uff5c]>|\A<(?!answer)([\w:-]{3,30})>(?=[\s\S]*</\1>)",
    re.I,
)
_ERROR = re.compile(
    r"\W{0,3}(error(\W{0,2}:| code\b| \d{3}\b|\])|api[ _]?error|[\w.]+(error|exception)\b[:(]"
    r"|traceback \(most recent|rate limit (reached|exceeded)|request (timed out|failed)"
    r"|internal server error|connection error|service unavailable|\d{3} (client|server) error)",
    re.I,
)
# A model that is asked about a program may well answer with an error's name.
_OF_AN_API = re.compile(
    r'\A\{\s*"error"|api|http|rate.?limit|time[d ]*out|connection|request|server|quota|overloaded'
    r"|unavailable|context.(length|window)|\b[45]\d\d\b",
    re.I,
)


def check_attempt(
    row: Mapping[str, object], found: Mapping[FieldName, object], paths: Paths, read_log: ReadLog
) -> bool:
    """Whether a row with no output is an attempt. Raises TraceError if its request failed."""
    if any(isinstance(value, str) and _TOTALS.fullmatch(value) for value in row.values()):
        read_log.warn("A row of totals is passed over")
        return False
    for name, value in row.items():
        words = set(words_of(name))
        is_error = words & {"error", "exception", "traceback"} and value and not is_no(value)
        has_failed = words & {"status", "reason"} and str(value).lower() in _FAILED
        if is_error or has_failed:
            raise TraceError(f"the request failed: {one_line(value, 200)}")
    if (
        "question" in paths
        and not found.get("question")
        and found.keys() & {"response", "reasoning"}
    ):
        raise TraceError("the row has neither a question nor an output")
    return True


def check_row(traces: Sequence[Trace], read_log: ReadLog) -> None:
    """Check the traces of one row. Raises TraceError if all of them are an API's error."""
    errors = [
        trace.parts == "unmarked"
        and len(trace.reasoning) <= LONGEST_ERROR
        and bool(_ERROR.match(trace.reasoning))
        for trace in traces
    ]
    if all(errors) and all(_OF_AN_API.search(trace.units[0]) for trace in traces):
        raise TraceError(f"the response is an error message: {one_line(traces[0].reasoning, 100)}")
    if any(errors):
        read_log.caution("Some responses look like an API's error message, and count as attempts")
    for trace in traces:
        _check_text(trace, read_log)


def _check_text(trace: Trace, read_log: ReadLog) -> None:
    text = trace.reasoning
    if re.fullmatch(r"\d{4}-\d\d-\d\d 00:00:00", trace.gold or "") or text in ("#NAME?", "#VALUE!"):
        read_log.caution(
            "A spreadsheet seems to have made a date of a gold such as 1/2, or a formula of a "
            "response. Use the file that it was made from"
        )
    if trace.parts == "unmarked" and _UNKNOWN_MARKER.search(text):
        read_log.caution(
            "Some responses have what looks like an unknown marker, and are read whole as "
            "reasoning. Name the markers with --think-start and --think-end"
        )
    # Byte-level BPE and SentencePiece write a space as one of these two.
    if text.count("\u0120") + text.count("\u2581") > text.count(" ") + 2:
        read_log.caution(
            "Some responses are token pieces that were never decoded, so their paragraphs cannot "
            "be found. Decode them with the model's tokenizer"
        )
    if not text and trace.answer and trace.answer.count("\n\n") >= 2:
        read_log.caution(
            "Some rows have empty reasoning and a long answer, and get no graph. If the answer "
            "holds the reasoning and a field is empty, give --field reasoning="
        )


class FileCheck:
    """Counts over one file, for the signs that no single row shows."""

    def __init__(self, read_log: ReadLog) -> None:
        self._log = read_log
        self._traces = self._tiny_traces = 0

    def add(self, draft: Draft) -> None:
        """Count a trace of the file."""
        text = draft.trace.reasoning
        self._traces += 1
        if draft.trace.parts == "unmarked" and 0 < len(text) < 30 and len(text.split()) <= 2:
            self._tiny_traces += 1

    def finish(self) -> None:
        """Record what looks wrong in the file as a whole."""
        if 2 * self._tiny_traces > self._traces:
            self._log.caution(
                "Most of the reasoning is only a word or two, and may be the final answer. If "
                "another field has the model's whole output, give --field response=NAME"
            )
