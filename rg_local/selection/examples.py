"""A trace as a conversation to train on, whole or cut."""

import re
from dataclasses import dataclass

from rg_local.readers.conversation import Turns
from rg_local.traces.markers import END_OF_TURN, HARMONY
from rg_local.traces.prefixes import Delimiters, thinking_of
from rg_local.traces.reasoning import family_of, without_trailing
from rg_local.traces.record import Trace
from rg_local.util.errors import TraceError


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
        """The assistant's turn, with both markers. `usual` has those that the output does not show.

        Raises TraceError if training on it would teach the model something that it did not do.
        """
        trace = self.trace
        if trace.tool_calls and family_of(self.output or "") != HARMONY:
            raise TraceError("their thinking rests on calls of tools, which a row cannot hold")
        if not trace.units:
            if not trace.answer:
                raise TraceError("they are empty")
            return f"{usual.opening}{usual.space}{usual.closing}{trace.answer}"
        thinking = thinking_of(trace, self.output, usual=usual)
        if thinking.closing and not (trace.answer or trace.truncated):
            raise TraceError("they have no reply after their thinking")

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
