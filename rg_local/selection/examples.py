"""A trace as a conversation to train on, whole or cut."""

import re
from dataclasses import dataclass

from rg_local.readers.conversation import Turns
from rg_local.traces.markers import END_OF_TURN
from rg_local.traces.prefixes import Delimiters, thinking_of
from rg_local.traces.reasoning import family_of, without_trailing
from rg_local.traces.record import Trace


def why_no_row(trace: Trace, output: str | None, needs_both_parts: bool) -> str | None:
    """Why training on a trace would teach the wrong thing, as the end of "These traces ..."."""
    if trace.tool_calls != []:
        # The model would learn to write the tools' results itself, or to rely on unseen ones.
        return "call tools, which a training row cannot hold"
    if needs_both_parts and (trace.truncated or not (trace.units and trace.answer)):
        return "lack the thinking and the reply that --for needs"
    # The reasoning of an output with no markers is all of that output.
    is_plain = trace.units and trace.parts == "unmarked" and not family_of(output or "")
    if not (trace.answer or is_plain or (trace.truncated and trace.units)):
        return "have no reply to train on"
    return None


@dataclass(frozen=True)
class TrainingExample:
    """What a model was given, and what it is to learn to write."""

    prompt: Turns
    trace: Trace
    output: str | None
    """All that the model wrote, if its row has that in one piece."""
    units: int
    """How many units of the thinking are kept."""

    @property
    def thinking(self) -> str:
        """The kept thinking, without markers."""
        trace = self.trace
        return trace.reasoning[: trace.unit_spans[self.units - 1][1]] if self.units else ""

    def in_own_markers(self, usual: Delimiters) -> str:
        """The assistant's turn, with both markers. `usual` has any that the output lacks."""
        trace = self.trace
        if not trace.units:
            if self.output and family_of(self.output) not in (None, "<think>"):
                return without_trailing(self.output, END_OF_TURN)
            return f"{usual.opening}{usual.space}{usual.closing}{trace.answer}"
        thinking = thinking_of(trace, self.output, usual=usual)
        is_whole = self.units == len(trace.units)
        text = (thinking.text if is_whole else thinking.text[: thinking.cuts[self.units]]).rstrip()
        # The model's chat template opened this thinking.
        if not thinking.text[: thinking.cuts[0]].strip() and (thinking.closing or trace.truncated):
            tag = re.match(r"</([\w:]+)>", thinking.closing)
            text = (f"<{tag[1]}>\n" if tag else usual.opening * trace.truncated) + text.lstrip()
        if not trace.answer:
            return text
        # The trainer's template ends the turn itself.
        reply = without_trailing(thinking.reply, END_OF_TURN)
        reply = thinking.reply if reply == thinking.reply.rstrip() else reply
        return text + thinking.space + thinking.closing + reply
