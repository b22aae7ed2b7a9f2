"""Puts a prompt into a local model's chat template."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from rg_local.config.bundle_manifest import located
from rg_local.engines.base import Rendered, template_options
from rg_local.engines.models import ModelSource
from rg_local.util.errors import RgLocalError, one_line

SPACED = "one two\n\nthree"


def keeps_spaces(tokenizer: Any) -> bool:
    """Whether white space survives encoding and decoding with this tokenizer.

    R1-Distill-Llama names a wrong tokenizer class, under which all white space is dropped.
    transformers corrects that by the model's hub name, and so not for a copy in a folder.
    """
    return SPACED in tokenizer.decode(tokenizer.encode(SPACED))


def loses_spaces(name: str) -> RgLocalError:
    """Build the error for a tokenizer that drops white space."""
    return RgLocalError(
        f"The tokenizer of {name} loses spaces or line breaks, so the model would read garbled "
        'text. In its tokenizer_config.json, set "tokenizer_class" to "PreTrainedTokenizerFast".'
    )


def _apply(tokenizer: Any, prompt: str, thinking: bool, tokenize: bool) -> Any:
    try:
        return tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}],
            add_generation_prompt=True,
            tokenize=tokenize,
            return_dict=False,
            **template_options(thinking),
        )
    except (ValueError, TemplateError) as error:
        raise RgLocalError(
            f"The model's chat template failed: {one_line(error, 200)} "
            "It must be a chat (instruct) model."
        ) from None


def chat_tokens(tokenizer: Any, prompt: str, thinking: bool) -> list[int]:
    """Template and tokenize in one call: tokenizing a rendered template adds a second BOS."""
    return list(_apply(tokenizer, prompt, thinking, tokenize=True))


class Chat:
    """A model's tokenizer and template, loaded when first needed and without its weights."""

    def __init__(self, source: ModelSource, engine_args: Mapping[str, Any]) -> None:
        self._source, self._arguments = source, engine_args

    @cached_property
    def tokenizer(self) -> Any:
        """The tokenizer, reloaded as a plain fast tokenizer if its own class drops spaces."""
        from transformers import AutoTokenizer, PreTrainedTokenizerFast

        source, given = self._source, self._arguments
        options = {k: given[k] for k in ("cache_dir", "token", "trust_remote_code") & given.keys()}
        if "hf_token" in given:
            options["token"] = given["hf_token"]
        own = "tokenizer" in given
        options["revision"] = given.get("tokenizer_revision") if own else source.commit
        location = located(given["tokenizer"]) if own else source.location
        try:
            tokenizer = AutoTokenizer.from_pretrained(location, **options)
            if not keeps_spaces(tokenizer):
                tokenizer = PreTrainedTokenizerFast.from_pretrained(location, **options)
        except Exception as error:
            raise RgLocalError(
                f"transformers could not load the tokenizer of {source.name}: {one_line(error)}"
            ) from error
        if not keeps_spaces(tokenizer):
            raise loses_spaces(source.name)
        return tokenizer

    def decode(self, tokens: Sequence[int]) -> str:
        """Decode tokens and keep the special ones, which some models use as reasoning markers."""
        options = {"skip_special_tokens": False, "clean_up_tokenization_spaces": False}
        return str(self.tokenizer.decode(list(tokens), **options))

    def render(self, prompt: str, thinking: bool) -> Rendered:
        """Put one user message into the chat template, as both text and tokens."""
        text = _apply(self.tokenizer, prompt, thinking, tokenize=False)
        return Rendered(text, chat_tokens(self.tokenizer, prompt, thinking))
