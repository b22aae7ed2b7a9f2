"""Puts a prompt into a local model's chat template."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, cast

from jinja2 import TemplateError

from rg_local.config.bundle_manifest import located
from rg_local.config.settings import ChatPrompt, EngineSettings
from rg_local.engines.base import Rendered
from rg_local.engines.models import ModelSource
from rg_local.engines.templates import closing_of, with_fixed_date
from rg_local.util.errors import RgLocalError, one_line

SPACED = "one two\n\nthree"

_PIECE = 4096
_SEAM = 64
"""The characters before a cut that are tokenized again, to check that the cut splits no token."""


def keeps_spaces(tokenizer: Any) -> bool:
    """Whether white space survives encoding and decoding with this tokenizer.

    R1-Distill-Llama names a wrong tokenizer class, under which all white space is dropped.
    transformers corrects that by the model's hub name, and so not for a copy in a folder.
    """
    return SPACED in tokenizer.decode(tokenizer.encode(SPACED), clean_up_tokenization_spaces=False)


def loses_spaces(name: str) -> RgLocalError:
    """Build the error for a tokenizer that drops white space."""
    return RgLocalError(
        f"The tokenizer of {name} loses spaces or line breaks, so the model would read garbled "
        'text. In its tokenizer_config.json, set "tokenizer_class" to "PreTrainedTokenizerFast".'
    )


def load_tokenizer(location: str, name: str, **options: Any) -> Any:
    """Load a tokenizer, as a plain fast tokenizer if its own class drops spaces."""
    from transformers import AutoTokenizer, PreTrainedTokenizerFast

    try:
        tokenizer = AutoTokenizer.from_pretrained(location, **options)
        if type(tokenizer).__name__ == "MistralCommonBackend":
            # That class ignores the Jinja template, whose system prompt asks for the thinking.
            plain = AutoTokenizer.from_pretrained(location, mistral_format=False, **options)
            tokenizer = plain if getattr(plain, "chat_template", None) else tokenizer
        if not keeps_spaces(tokenizer):
            tokenizer = PreTrainedTokenizerFast.from_pretrained(location, **options)
    except Exception as error:
        raise RgLocalError(
            f"transformers could not load the tokenizer of {name}: {one_line(error)}"
        ) from error
    if not keeps_spaces(tokenizer):
        raise loses_spaces(name)
    if isinstance(template := getattr(tokenizer, "chat_template", None), str):
        tokenizer.chat_template = with_fixed_date(template)
    return tokenizer


class Chat:
    """A model's tokenizer and template, loaded when first needed and without its weights."""

    def __init__(self, source: ModelSource, settings: EngineSettings) -> None:
        self._source, self._settings = source, settings
        self._start_tokens = lru_cache(2 * settings.in_flight)(self._in_pieces)
        self._piece_tokens = lru_cache(2048)(self.encode)

    @cached_property
    def tokenizer(self) -> Any:
        source, given = self._source, cast(dict[str, Any], self._settings.engine_args)
        options = {k: given[k] for k in ("cache_dir", "token", "trust_remote_code") & given.keys()}
        if "hf_token" in given:
            options["token"] = given["hf_token"]
        own = "tokenizer" in given
        options["revision"] = given.get("tokenizer_revision") if own else source.commit
        location = located(given["tokenizer"]) if own else source.location
        return load_tokenizer(location, source.name, **options)

    def decode(self, tokens: Sequence[int], skip_special_tokens: bool = False) -> str:
        """Decode tokens. Special ones are kept, since some models use them as reasoning markers."""
        options = {
            "skip_special_tokens": skip_special_tokens,
            "clean_up_tokenization_spaces": False,
        }
        return str(self.tokenizer.decode(list(tokens), **options))

    def render(self, prompt: ChatPrompt, thinking: bool) -> Rendered:
        """Put a prompt into the chat template, as both text and tokens."""
        text = self._apply(prompt, thinking, tokenize=False)
        # In one call, since tokenizing a rendered template can add a second BOS.
        return Rendered(text, list(self._apply(prompt, thinking, tokenize=True)))

    def judge_tokens(self, prompt: str) -> list[int]:
        """The tokens of a prompt whose reply is constrained. Thinking that is off is closed."""
        thinking = self._settings.thinking_tokens > 0
        text = self._apply(prompt, thinking, tokenize=False)
        closing = "" if thinking else self._reply_prefix
        if not self._text_is_enough:
            return self.render(prompt, thinking).tokens + (self.encode(closing) if closing else [])
        # A trace's titles, and its pairs, are asked in prompts that differ only in their last
        # paragraph. What comes before that paragraph's first space is tokenized once for all.
        cut = text.find(" ", text.rfind("\n\n", 0, len(text) - self._template_end))
        text += closing
        tokens = self._joined(self._start_tokens(text[:cut]), text, cut) if cut > _SEAM else None
        return tokens or self.encode(text)

    def _in_pieces(self, text: str) -> list[int]:
        """Tokenize a long text in pieces, which the cache has if another text began alike."""
        spaces = (text.find(" ", place) for place in range(_PIECE, len(text), _PIECE))
        cuts = [*sorted({cut for cut in spaces if cut > 0}), len(text)]
        tokens = self._piece_tokens(text[: cuts[0]])
        for cut, end in pairwise(cuts):
            tokens = self._joined(tokens, text[:end], cut) or self.encode(text[:end])
        return tokens

    def _joined(self, start: list[int], text: str, cut: int) -> list[int] | None:
        """The text's tokens, given those of its start. None if the cut would split a token."""
        seam, end = (
            self._piece_tokens(text[cut - _SEAM : cut]),
            self._piece_tokens(text[cut - _SEAM :]),
        )
        is_clean = end[: len(seam)] == seam and start[-1:] == seam[-1:]
        return start + end[len(seam) :] if is_clean else None

    @cached_property
    def _reply_prefix(self) -> str:
        """Found with a fixed prompt, so that no text of a trace can pass for the template's."""
        text = self._apply(SPACED, thinking=False, tokenize=False)
        return closing_of(text) + (self._settings.reply_prefix or "")

    @cached_property
    def _text_is_enough(self) -> bool:
        """Whether a rendered prompt's text gives its tokens, as it does but for Mistral's."""
        rendered = self.render(SPACED, thinking=False)
        return self.encode(rendered.text) == rendered.tokens

    @cached_property
    def _template_end(self) -> int:
        """The number of characters that the template puts after a judge's prompt."""
        text = self._apply(SPACED, self._settings.thinking_tokens > 0, tokenize=False)
        return len(text.rpartition(SPACED)[2])

    def encode(self, text: str) -> list[int]:
        """Tokenize a text, and add no BOS."""
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _apply(self, prompt: ChatPrompt, thinking: bool, tokenize: bool) -> Any:
        try:
            return self.tokenizer.apply_chat_template(
                self._settings.messages(prompt),
                add_generation_prompt=True,
                tokenize=tokenize,
                return_dict=False,
                **self._settings.template_options(thinking),
            )
        except (ValueError, TypeError, TemplateError) as error:
            has_own = self._settings.system is not None or self._settings.template_args
            hint = "Check `system` and `template_args`." if has_own else "It must be a chat model."
            raise RgLocalError(
                f"The model's chat template failed: {one_line(error, 200)} {hint}"
            ) from None
