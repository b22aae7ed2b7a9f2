"""Looks at a finished reading for signs that it is wrong, and says which flag might mend it."""

import re
from collections.abc import Mapping

from rg_local.config.settings import FieldName
from rg_local.readers.cutoffs import Draft
from rg_local.readers.fields import Paths
from rg_local.readers.read_log import ReadLog
from rg_local.readers.roles.words import words_of
from rg_local.readers.values import is_no
from rg_local.traces.record import Trace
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
    question = str(found.get("question") or "")
    is_totals = any(isinstance(value, str) and _TOTALS.fullmatch(value) for value in row.values())
    if is_totals and (not question or _TOTALS.fullmatch(question)):
        read_log.warn("A row of totals is passed over")
        return False
    for name, value in row.items():
        words = set(words_of(name))
        is_error = words & {"error", "exception", "traceback"} and value and not is_no(value)
        has_failed = words & {"status", "reason"} and str(value).lower() in _FAILED
        if is_error or has_failed:
            raise TraceError(f"the request failed: {one_line(value, 200)}")
    outputs = [found[role] for role in ("response", "reasoning") if role in found]
    if "question" in paths and not question and outputs and outputs.count(None) == len(outputs):
        raise TraceError("the row has neither a question nor an output")
    return True


def api_error(trace: Trace) -> TraceError | None:
    """Return the error, if a response is only an API's error message and so no attempt."""
    text = trace.reasoning
    is_short = trace.parts == "unmarked" and len(text) <= LONGEST_ERROR
    if is_short and _ERROR.match(text) and _OF_AN_API.search(text):
        return TraceError(f"the response is an error message: {one_line(text, 100)}")
    return None


def check_text(trace: Trace, read_log: ReadLog) -> None:
    """Record any sign that a trace's text was damaged or misread."""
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
