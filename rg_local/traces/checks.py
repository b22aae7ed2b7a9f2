"""Looks at a finished reading for signs that it is wrong, and says which flag might mend it."""

import re
from collections.abc import Sequence

from rg_local.config.settings import ReadSettings
from rg_local.traces.contents import is_about_the_problem, texts_of
from rg_local.traces.read_log import ReadLog
from rg_local.traces.reasoning import CLOSING_ONLY, UNMARKED
from rg_local.traces.record import Trace
from rg_local.util.errors import TraceError, one_line

LONG_FIELD = 200
LONGEST_ERROR = 1000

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
    _check_unused(traces, read_log)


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
        read_log.warn(
            "Some rows have empty reasoning and a long answer, and get no graph. If the answer "
            "holds the reasoning and a field is empty, give --field reasoning="
        )


def _check_unused(traces: Sequence[Trace], read_log: ReadLog) -> None:
    read = max(len(trace.reasoning) + len(trace.answer or "") for trace in traces)
    for field in texts_of(traces[0].metadata):
        if field.size <= read or field.is_prompt:
            continue
        known = [part for trace in traces for part in (trace.reasoning, trace.question)]
        if any(len(part) > 20 and part in text for part in known for text in field.texts):
            continue
        is_long = field.size >= max(LONG_FIELD, 2 * read) and not is_about_the_problem(field.path)
        if is_long or field.has_markers:
            read_log.caution(
                f"The field `{one_line(field.path, 80)}` has more text than the response, and is "
                f"not used. If it is the model's output, give "
                f"--field response={one_line(field.path, 80)}"
            )


class FileCheck:
    """Counts over one file, for the signs that no single row shows."""

    def __init__(self, read_log: ReadLog) -> None:
        self._log = read_log
        self._markers_before = read_log.markers.copy()
        self._traces = self._tiny_traces = 0

    def add(self, trace: Trace) -> None:
        """Count a trace of the file."""
        text = trace.reasoning
        self._traces += 1
        if trace.parts == "unmarked" and 0 < len(text) < 30 and len(text.split()) <= 2:
            self._tiny_traces += 1

    def finish(self, settings: ReadSettings) -> None:
        """Record what looks wrong in the file as a whole."""
        markers = self._log.markers - self._markers_before
        if markers[CLOSING_ONLY] and markers[UNMARKED] and not settings.unmarked_is_truncated:
            self._log.caution(
                "Some responses have only a closing marker, and some have none. If the prompt "
                "opened the thinking, those with none were cut off: give --unmarked-is-truncated"
            )
        if 2 * self._tiny_traces > self._traces:
            self._log.caution(
                "Most of the reasoning is only a word or two, and may be the final answer. If "
                "another field has the model's whole output, give --field response=NAME"
            )
