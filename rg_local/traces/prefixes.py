"""Cuts a model's output at a paragraph's end, and closes the thinking in the model's own markers.

`Trace.reasoning` is trimmed and has lost its markers, so a model must not be given that to go on
from. These are pure functions over the text that the model really wrote.
"""

import re
from dataclasses import dataclass

from rg_local.traces.markers import FAMILIES, FUSED, Markers
from rg_local.traces.markers import HARMONY as HARMONY_FAMILY
from rg_local.traces.reasoning import family_of
from rg_local.traces.record import Trace
from rg_local.traces.units import Span
from rg_local.util.errors import TraceError, one_line


@dataclass(frozen=True)
class Delimiters:
    """What a model writes before its thinking, and between the thinking and the reply."""

    opening: str
    closing: str

    @property
    def space(self) -> str:
        """What a model usually writes between its last word of thinking and `closing`."""
        return "\n" * self.closing.endswith("\n")


NO_MARKERS = Delimiters("", "")
HARMONY = Delimiters(
    "<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"
)
THINK_TAGS = Delimiters("<think>\n", "</think>\n\n")
KNOWN = (
    HARMONY,
    Delimiters("<|channel>thought\n", "<channel|>"),
    Delimiters("<seed:think>", "</seed:think>"),
    Delimiters("[THINK]", "[/THINK]"),
    Delimiters("<|START_THINKING|>", "<|END_THINKING|>"),
    Delimiters("<mm:think>", "</mm:think>"),
    THINK_TAGS,
    Delimiters("<thought>\n", "</thought>\n\n"),
    Delimiters("◁think▷", "◁/think▷"),
)
"""For a trace that does not show both markers: it was cut off, or its reasoning came apart."""

_LINE_ENDS = re.compile(r"(?:[^\S\n]*\n)*")
_SPACE = re.compile(r"\s*")


@dataclass(frozen=True)
class Thinking:
    """A model's output up to the end of its thinking, as it follows the rendered prompt."""

    text: str
    cuts: list[int]
    """`text[: cuts[n]]` holds the first n units, with the line ends that follow them."""
    closing: str
    """It ends the thinking. It is empty for a model that writes no markers."""
    space: str
    """What the model writes between its last word of thinking and `closing`."""
    reply: str
    """All that follows `closing`."""

    def next_stop(self, units: int) -> int:
        """The fewest units, from this many on, after which the model itself is thinking.

        gpt-oss's output also holds its calls of tools and their results, which cannot be closed.
        """
        for count in range(units, len(self.cuts) - 1):
            message = self.text.rfind(HARMONY.opening, 0, self.cuts[count])
            since = message + len(HARMONY.opening), self.cuts[count]
            if message < 0 or self.text.find("<|", *since) < 0:
                return count
        return len(self.cuts) - 1

    def closing_after(self, prefix: str) -> str:
        """What to add to a start of `text`, so that the model's reply comes next."""
        if self.closing or not prefix:
            return self.closing if prefix[-1:].isspace() else self.space + self.closing
        return "\n" * (2 - min(2, len(prefix) - len(prefix.rstrip("\n"))))

    def closed_after(self, units: int) -> str:
        """The output with only its first units of thinking, up to where the reply begins."""
        prefix = self.text[: self.cuts[units]]
        return prefix + self.closing_after(prefix)


def thinking_of(
    trace: Trace, output: str | None, prompt: str = "", usual: Delimiters = NO_MARKERS
) -> Thinking:
    """Find a trace's units in `output`, which is all that the model wrote, if that is known.

    `prompt` is the rendered prompt, whose template may have opened the thinking. `usual` has the
    model's markers, for a trace that does not show them. The trace must have a unit.
    """
    output, spans = _located(trace, output)
    first, last = spans[0][0], _after_last_tool(output, spans[-1][1])
    # The model wrote this white space before it closed the thinking, so it belongs to the text.
    end = _after(_SPACE, output, last)
    own = _own_delimiters(output, first, last, end, usual)
    in_prompt = opened_by(prompt, usual)

    if own != NO_MARKERS:
        delimiters = _completed(own, usual)
    elif trace.parts == "unmarked" and usual != HARMONY:  # gpt-oss always writes in some channel.
        delimiters = in_prompt or NO_MARKERS
    else:
        delimiters = in_prompt or usual

    space = output[len(output[:first].rstrip()) : first]
    if in_prompt:
        # A dataset may have put the template's opening back in front of the output.
        opening = "" if own.opening and prompt[-1].isspace() else space
    else:
        opening = delimiters.opening or space
    cuts = [first, *(_after(_LINE_ENDS, output, stop) for _, stop in spans[:-1]), end]
    return Thinking(
        text=opening + output[first:end],
        cuts=[cut - first + len(opening) for cut in cuts],
        closing=delimiters.closing,
        space=output[last:end] if own.closing else delimiters.space,
        reply=output[end + len(own.closing) :] if own.closing else trace.answer or "",
    )


def opened_by(prompt: str, usual: Delimiters = NO_MARKERS) -> Delimiters | None:
    """The markers of the thinking that a rendered prompt ends by opening, if it does."""
    return next((d for d in (usual, *KNOWN) if _ends_with(prompt, d.opening)), None)


def ends_closed(prompt: str) -> bool:
    """Whether a rendered prompt ends by closing the thinking, as it does when that is off."""
    return any(_ends_with(prompt, known.closing) for known in KNOWN)


def _located(trace: Trace, output: str | None) -> tuple[str, list[Span]]:
    """The output with each unit's span in it, or else the reasoning with its own spans."""
    # An output that has lost its special tokens is no longer what the model wrote.
    if output and (family := family_of(output)) != FUSED:
        opening = re.search(FAMILIES[family].start, output) if family else None
        # A short first unit could also be found inside the opening marker, or before it.
        for position in (opening.end(), 0) if opening else (0,):
            spans = []
            for unit in trace.units:
                if (start := output.find(unit, position)) < 0:
                    break
                position = start + len(unit)
                spans.append((start, position))
            else:
                return output, spans
    return trace.reasoning, trace.unit_spans


def _after_last_tool(output: str, last_thought: int) -> int:
    """Where gpt-oss's thinking ends, if it called tools between its last thought and its reply.

    Otherwise their results would pass for part of the closing marker, which every probe sees.
    """
    reply = re.compile(FAMILIES[HARMONY_FAMILY].end).search(output, last_thought)
    return max(last_thought, output.rfind("<|end|>", last_thought, reply.start()) if reply else 0)


def _own_delimiters(output: str, first: int, last: int, end: int, usual: Delimiters) -> Delimiters:
    """The markers around the units, as the output has them. One that it lacks is empty."""
    start, stop = (re.escape(text.strip()) or "(?!)" for text in (usual.opening, usual.closing))
    for markers in filter(None, [FAMILIES.get(family_of(output) or ""), Markers(start, stop)]):
        opening = re.compile(markers.start).search(output, 0, first)
        closing = re.compile(markers.end).search(output, last)
        if opening or closing:
            # gpt-oss may have called a tool before its first thought.
            begins = opening.start() if opening and "<|call|>" not in output[:first] else 0
            return Delimiters(
                output[begins:first] if opening else "",
                output[end : _after(_SPACE, output, closing.end())] if closing else "",
            )
    return NO_MARKERS


def _completed(own: Delimiters, usual: Delimiters) -> Delimiters:
    """Add the marker that belongs to the only one that an output shows."""
    for known in (usual, *KNOWN):
        if _ends_with(own.opening, known.opening) or _ends_with(own.closing, known.closing):
            return Delimiters(own.opening or known.opening, own.closing or known.closing)
    if own.closing:
        return own
    if tag := re.fullmatch(r"<([\w:]+)>\s*", own.opening):
        return Delimiters(own.opening, f"</{tag[1]}>\n\n")
    raise TraceError(
        f"its thinking begins with {one_line(own.opening, 40)} and is never closed; give the "
        "marker that closes it with --think-start and --think-end"
    )


def _ends_with(text: str, marker: str) -> bool:
    return bool(marker.strip()) and text.rstrip().endswith(marker.strip())


def _after(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position
