"""Finds how a model's chat template must be given the thinking, so that a trainer learns from it.

Templates differ: one reads think tags in `content`, one only a field of its own, and one deletes
the thinking whatever it is given. So we try each form by rendering it, and go by no model's name.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from rg_local.config.offline import disable_telemetry
from rg_local.config.settings import THINKING_SWITCHES
from rg_local.engines.chat import load_tokenizer
from rg_local.engines.models import find_model
from rg_local.readers.conversation import Turns
from rg_local.traces.prefixes import KNOWN, THINK_TAGS, Delimiters, ends_closed, opened_by
from rg_local.util.errors import RgLocalError, TraceError, one_line

FIELDS = ("reasoning_content", "thinking", "reasoning")
"""The fields of a message from which templates take the thinking."""

_THOUGHT, _REPLY = "THOUGHT-GOES-HERE", "REPLY-GOES-HERE"
_ASKED = [{"role": "user", "content": "QUESTION-GOES-HERE"}]

Message = Callable[[str, str], dict[str, str]]
"""Makes the assistant's message of a thinking and a reply."""


class ModelTemplate:
    """One model's tokenizer and chat template, with the form of row that suits them."""

    @classmethod
    def load(cls, model: str) -> Self:
        """Load them from a folder, the active bundle or the hub. It needs no weights."""
        disable_telemetry()
        name = model.removeprefix("vllm:").removeprefix("hf:")
        if (folder := Path(name).expanduser()).is_dir():
            return cls(name, load_tokenizer(str(folder), name))
        source = find_model(name)
        return cls(name, load_tokenizer(source.location, name, revision=source.commit))

    def __init__(self, name: str, tokenizer: Any) -> None:
        self.name, self._tokenizer = name, tokenizer
        if not tokenizer.chat_template:
            raise RgLocalError(f"{name} has no chat template. Give a chat model to --for.")
        self.options: dict[str, bool] = {}
        """The arguments that the template needs in order to think, which each row must carry."""
        try:
            plain = self._render(_ASKED, True)
            self.options = {
                switch: True
                for switch in THINKING_SWITCHES
                if self._render(_ASKED, True, **{switch: True}) != plain
            }
            own_markers = self._find_markers()
            self._markers = own_markers or THINK_TAGS
            self._message, self.form = self._find_form(thinks=own_markers is not None)
        except TraceError as error:
            raise RgLocalError(
                f"No row can keep its thinking under the chat template of {name}: {error}. Give "
                "--for a model that thinks, or a folder with the template that you train with."
            ) from None
        added = tokenizer.added_tokens_decoder.values()
        self._special_tokens = [token.content for token in added if token.special]

    @property
    def takes_messages(self) -> bool:
        """If not, a row holds text that is rendered already."""
        return self._message is not None

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def row(self, prompt: Turns, thinking: str, reply: str) -> tuple[Turns | str, Turns | str, str]:
        """A row's prompt and completion, and the text that a trainer makes of the two.

        Raises TraceError unless that text has the thinking and the reply whole and in their places.
        """
        self._check_tokens(prompt, f"{thinking}\n{reply}")
        start = self._render(prompt, True)
        if self._message is None:
            completion = self._completion(start, thinking, reply)
            return self._without_bos(start), completion, start + completion
        frame = self._render([*prompt, self._message(_THOUGHT, _REPLY)])
        before, _, rest = frame.partition(_THOUGHT)
        between, _, after = rest.partition(_REPLY)
        message = self._message(thinking, reply)
        rendered = self._render([*prompt, message])
        is_intact = rendered == before + thinking + between + reply + after
        if not (is_intact and self._follows(start, frame)):
            raise TraceError("the chat template changes their text")
        return prompt, [message], rendered

    def _check_tokens(self, prompt: Turns, output: str) -> None:
        """Refuse text that the model would read as structure, as in a prompt that is rendered."""
        markers = [self._markers.opening.strip(), self._markers.closing.strip()]
        asked = " ".join(turn["content"] for turn in prompt)
        for token in (*markers, *self._special_tokens):
            # A prompt may ask for the markers by name.
            if token in output or (token in asked and token not in markers):
                raise TraceError(f"their text holds {token}, which the model reads as a marker")

    def _find_markers(self) -> Delimiters | None:
        """The markers of thinking that the template or the vocabulary has, if any."""
        known = f"{self._tokenizer.chat_template} {' '.join(self._tokenizer.get_added_vocab())}"
        named = (markers for markers in KNOWN if markers.closing.strip() in known)
        return opened_by(self._render(_ASKED, True)) or next(named, None)

    def _find_form(self, thinks: bool) -> tuple[Message | None, str]:
        """The first form of message that works, with a sentence about it. None stands for text."""
        start = self._render(_ASKED, True)
        if ends_closed(start):
            raise TraceError("its prompt closes the thinking")
        checked = f"Each was checked with the chat template of {self.name}"
        for place, message in self._messages():
            try:
                frame = self._render([*_ASKED, message(_THOUGHT, _REPLY)])
            except TraceError:
                continue
            if self._follows(start, frame) and (place != "content" or self._is_marked_once(frame)):
                return message, f"{checked}, and has its thinking in `{place}`."
        if not (thinks and self._end_of_turn):
            raise TraceError("it drops or misplaces the text of a message")
        return None, f"They are rendered text, since the template of {self.name} drops thinking."

    def _messages(self) -> Iterator[tuple[str, Message]]:
        def in_field(field: str) -> Message:
            return lambda thought, reply: {"role": "assistant", "content": reply, field: thought}

        def in_content(thought: str, reply: str) -> dict[str, str]:
            text = self._markers.opening + self._closed(thought) + reply
            return {"role": "assistant", "content": text}

        yield from ((field, in_field(field)) for field in FIELDS)
        yield "content", in_content

    def _closed(self, thinking: str) -> str:
        return thinking + self._markers.space + self._markers.closing

    @staticmethod
    def _follows(start: str, frame: str) -> bool:
        """Whether the thinking and then the reply come after the prompt that inference uses."""
        between = frame.partition(_THOUGHT)[2].partition(_REPLY)[0]
        has_both = frame.count(_THOUGHT) == frame.count(_REPLY) == 1
        in_order = has_both and frame.index(_THOUGHT) < frame.index(_REPLY)
        return in_order and bool(between.strip()) and frame.startswith(start.rstrip())

    def _is_marked_once(self, frame: str) -> bool:
        """A template may put an empty thinking of its own first, and ours then in the reply."""
        before = frame.partition(_ASKED[0]["content"])[2].partition(_THOUGHT)[0]
        opening, closing = self._markers.opening.strip(), self._markers.closing.strip()
        return before.count(opening) == 1 and closing not in before

    def _completion(self, start: str, thinking: str, reply: str) -> str:
        """All that the model writes after a rendered prompt, up to the end of its turn."""
        if opened_by(start):
            opening = "" if start[-1].isspace() else self._markers.space
        else:
            opening = self._markers.opening
        return opening + self._closed(thinking) + reply + self._end_of_turn

    @cached_property
    def _end_of_turn(self) -> str:
        answered = self._render([*_ASKED, {"role": "assistant", "content": _REPLY}])
        return answered.partition(_REPLY)[2].rstrip()

    def _without_bos(self, text: str) -> str:
        """A trainer tokenizes text with special tokens, which would give it a second BOS."""
        tokenizer = self._tokenizer
        adds_bos = tokenizer.bos_token and tokenizer.encode("a")[0] == tokenizer.bos_token_id
        return text.removeprefix(tokenizer.bos_token) if adds_bos else text

    def _render(self, messages: Turns, is_prompt: bool = False, **options: bool) -> str:
        try:
            return str(
                self._tokenizer.apply_chat_template(
                    messages,
                    add_generation_prompt=is_prompt,
                    tokenize=False,
                    **self.options | options,
                )
            )
        except Exception as error:  # A template is a program, and may raise anything.
            raise TraceError(f"the chat template fails with: {one_line(error, 200)}") from None
