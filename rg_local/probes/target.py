"""The model that wrote some traces, and each trace as the tokens that it saw and wrote."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from rg_local.config.models import Target
from rg_local.config.settings import ChatPrompt
from rg_local.engines.base import Engine, Rendered
from rg_local.engines.prompting.admission import Admission
from rg_local.engines.templates import check_can_think
from rg_local.probes.vocabulary import BoxEnds, Vocabulary, token_ends
from rg_local.traces.prefixes import Delimiters, Thinking, thinking_of
from rg_local.traces.reasoning import family_of
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError, TraceError

IN_FLIGHT = 64
"""How many traces a target works on at once, on each server, unless its `in_flight` says."""
_PLACE = "PROMPT-GOES-HERE"


@dataclass(frozen=True)
class Exchange:
    """What a model was given for one trace, and what it wrote."""

    prompt: ChatPrompt
    output: str | None
    """None if the input has only the reasoning and the reply, apart from each other."""
    prompt_tokens: int | None = None
    """As the engine counted them when a study generated the trace."""


@dataclass(frozen=True)
class Transcript:
    """A trace's prompt and thinking as token ids.

    The thinking is tokenized once and then sliced. Prefixes that are tokenized one by one could
    end in other tokens than the model wrote, and would miss the prefix cache.
    """

    prompt: Rendered
    thinking: Thinking
    tokens: list[int]
    """Those of `thinking.text`."""
    cuts: list[int]
    """`tokens[: cuts[n]]` holds the first n units."""

    def prefix(self, units: int) -> list[int]:
        """The prompt, and the model's output up to the end of its first units."""
        return self.prompt.tokens + self.tokens[: self.cuts[units]]

    @cached_property
    def lengths(self) -> list[int]:
        """The tokens in the first n units, without the marker that opens the thinking."""
        return [cut - self.cuts[0] for cut in self.cuts]

    def schedule(self, step_starts: Sequence[int], every: int) -> dict[int, bool]:
        """The numbers of units after which to probe, each with whether a rule may stop there.

        A stopping rule may use the first paragraph end after every so many tokens, and the very
        end, since it could find those while the model writes. It may not use a step's end, because
        the steps are drawn with the whole trace in view.
        """
        lengths, last = self.lengths, len(self.cuts) - 1
        regular = (n for n in range(1, last) if lengths[n] // every > lengths[n - 1] // every)
        places = dict.fromkeys(map(self.thinking.next_stop, [0, *step_starts]), False)
        places |= dict.fromkeys(map(self.thinking.next_stop, [*regular, last]), True)
        return dict(sorted(places.items()))


@dataclass
class TargetClient:
    """One engine, with all that probing asks of its tokenizer only once."""

    engine: Engine
    config: Target
    exchange_of: Callable[[Trace], Exchange]
    lead_in: str
    """The words between the end of the thinking and the brace that opens a forced answer."""
    vocabulary: Vocabulary
    box_ends: BoxEnds
    delimiters: Delimiters
    admission: Admission
    _versions: dict[str, str] | None = None
    _frames: dict[bool, Rendered] = field(default_factory=dict)

    @classmethod
    async def open(
        cls, engine: Engine, config: Target, exchange_of: Callable[[Trace], Exchange], lead_in: str
    ) -> Self:
        """Read the tokenizer. No weights are loaded until the engine starts."""
        vocabulary = Vocabulary(engine)
        try:
            rendered = await engine.render("Hello", config.thinking)  # Its errors name their fixes.
            ends, delimiters = await vocabulary.box_ends(), await vocabulary.usual_delimiters()
        except TraceError as error:
            raise RgLocalError(f"{engine.identity.model} cannot tokenize a text: {error}") from None
        if config.thinking:
            check_can_think(rendered.text, engine.identity.model, config.template_args)
        if config.think_end:
            delimiters = Delimiters(config.think_start or "", config.think_end)
        return cls(
            engine, config, exchange_of, lead_in, vocabulary, ends, delimiters, Admission(engine)
        )

    async def start(self) -> dict[str, str]:
        """Start the engine, unless it runs already. Returns a server's versions."""
        if self._versions is None:
            self._versions = await self.engine.start()
        return self._versions

    @property
    def in_flight(self) -> int:
        """How many traces to work on at once."""
        wanted = self.config.in_flight or IN_FLIGHT
        return min(wanted, self.engine.max_in_flight or wanted) * self.engine.replicas

    async def transcript(self, trace: Trace) -> Transcript:
        """Put a trace into the model's own template and markers."""
        exchange = self.exchange_of(trace)
        prompt = await self._render(exchange.prompt, self._was_thinking(trace, exchange.output))
        if exchange.prompt_tokens not in (None, len(prompt.tokens)):
            raise TraceError(
                f"its prompt now has {len(prompt.tokens)} tokens, and had {exchange.prompt_tokens} "
                "in the study; give the model, `system` and `template_args` that the study used"
            )
        thinking = thinking_of(trace, exchange.output, prompt.text, self.delimiters)
        tokens = await self.engine.encode(thinking.text)
        ends = [0, *token_ends(thinking.text, await self.vocabulary.spell(tokens))]
        # A token that runs past a cut, such as a blank line with the next indentation, stays whole.
        cuts = [min(bisect_left(ends, cut), len(tokens)) for cut in thinking.cuts[:-1]]
        return Transcript(prompt, thinking, tokens, [*cuts, len(tokens)])

    async def _render(self, prompt: ChatPrompt, thinking: bool) -> Rendered:
        """Apply the chat template, unless the input's prompt is in it already."""
        if thinking not in self._frames:
            self._frames[thinking] = await self.engine.render(_PLACE, thinking)
        frame = self._frames[thinking]
        ending = frame.text.partition(_PLACE)[2]
        # What ends the user's turn and begins the model's, such as <|im_end|><|im_start|>assistant.
        turn = ending.partition("<think>")[0].partition("</think>")[0].strip()
        if not (isinstance(prompt, str) and turn.startswith(("<", "[")) and turn in prompt):
            return await self.engine.render(prompt, thinking)
        [first] = await self.vocabulary.spell(frame.tokens[:1])
        bos = "" if first in prompt else first
        text = bos + prompt.rpartition(turn)[0] + ending.lstrip()
        return Rendered(text, await self.engine.encode(text))

    def _was_thinking(self, trace: Trace, output: str | None) -> bool:
        """The template's switch. A finished output with no markers was written with it off."""
        if "thinking" in self.config.model_fields_set:
            return self.config.thinking
        return trace.parts != "unmarked" or trace.truncated or bool(output and family_of(output))

    def check_fit(self, tokens: int, other_fix: str = "") -> None:
        """Refuse a request that needs more than the context."""
        if tokens > (context := self.engine.identity.context):
            raise TraceError(
                f"it needs more than the target's context of {context} tokens; {other_fix}raise "
                "--context or the server's --max-model-len"
            )
