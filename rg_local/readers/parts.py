"""Separates one output into its thinking and its reply, and says whether it was cut off."""

from dataclasses import dataclass, replace

from rg_local.config.settings import ReadSettings
from rg_local.readers.cutoffs import Marking
from rg_local.readers.outputs import Output
from rg_local.readers.read_log import ReadLog
from rg_local.traces.endings import breaks_off
from rg_local.traces.reasoning import CLOSING_ONLY, UNMARKED, Split, split_reasoning
from rg_local.traces.record import Parts
from rg_local.traces.tools import ToolCall, has_unread_calls


@dataclass(frozen=True)
class Separated:
    """An output's two parts, with what `cutoffs` needs to know of it."""

    split: Split
    parts: Parts
    marking: Marking
    is_decided: bool
    tool_calls: list[ToolCall] | None
    """None if the output has calls in a form that was not taken apart."""


def separate(
    output: Output, has_reply: bool, is_cut: bool | None, settings: ReadSettings, log: ReadLog
) -> Separated:
    """`has_reply` says whether a field is meant for the reply, and `is_cut` what the file says."""
    split, parts, marking = _split(output, has_reply, settings, log)
    split = replace(split, tool_calls=split.tool_calls or output.tool_calls)
    has_no_reply = has_reply and parts == "separate" and split.reasoning and not split.answer
    if parts == "unmarked" and settings.unmarked_is_truncated and split.reasoning:
        is_cut = True
    if is_cut is not None:
        split = replace(split, truncated=is_cut)
        if has_no_reply and not is_cut:  # Its answer, if it gave one, is in its thinking.
            parts = "unmarked" if marking == "open" else "reasoning_only"
    elif has_no_reply and not settings.no_cutoff_inference and breaks_off(split.reasoning):
        # Some scripts add the closing marker themselves, or save a missing reply as "".
        split = replace(split, truncated=True)

    if output.text or output.reasoning:
        log.markers[split.how] += 1
    else:
        log.caution("Some rows have no output, and count as attempts with no answer")
    if split.dropped:
        log.warn("Text before or between the reasoning blocks is left out")
    is_decided = is_cut is not None or settings.no_cutoff_inference or not split.reasoning
    has_other_calls = not split.tool_calls and has_unread_calls(output.text or "")
    calls = None if has_other_calls else list(split.tool_calls)
    return Separated(split, parts, marking, is_decided, calls)


def _split(
    output: Output, has_reply: bool, settings: ReadSettings, log: ReadLog
) -> tuple[Split, Parts, Marking]:
    markers = settings.think_start, settings.think_end
    split = split_reasoning(output.text or "", *markers)
    thought = output.reasoning
    inside = split.reasoning if split.how != UNMARKED else ""
    if inside and thought and inside not in thought and "reasoning" not in settings.fields:
        log.warn(
            "The response's own reasoning block is read, not a reasoning field that differs. "
            "For the field, give --field reasoning=NAME"
        )
        thought = None
    elif thought is not None and split.how != UNMARKED and not thought.strip():
        thought = None
    elif thought and split.how == UNMARKED and thought.strip() == split.reasoning:
        thought = None  # A parser that finds no marker may copy the whole output into both.

    if thought is None:
        parts: Parts = "unmarked" if split.how == UNMARKED else "separate"
        return split, parts, _marking(split)
    # Either field may still hold markers, and the response may repeat the reasoning.
    apart = split_reasoning(thought, *markers)
    answer = (split.reasoning if split.how == UNMARKED else split.answer) or apart.answer
    # A reply that ends within its thinking has no content at all.
    unfinished = has_reply and output.text is None and output.finish_reason is None
    truncated = split.truncated or (not answer and (apart.truncated or unfinished))
    joined = replace(apart, answer=answer, how="a field of its own", truncated=truncated)
    if has_reply or answer:
        marked = split if inside else apart if not has_reply else None
        return joined, "separate", _marking(marked) if marked else "both"
    return joined, "reasoning_only", _marking(apart)


def _marking(split: Split) -> Marking:
    if split.how == UNMARKED:
        return "none"
    return "open" if split.truncated else "closing_only" if split.how == CLOSING_ONLY else "both"
