"""Has outlines compile our grammars against only the tokens that they can ever admit.

It tries every token in every state, which takes seconds for a vocabulary of 150,000. A clustering
or a matrix is spelled in some twenty characters, and so in a few hundred tokens. Leaving the
others out gives the very same masks.
"""

import ctypes
import functools
import os
import re
import threading
from typing import Any

SWITCH = "RG_LOCAL_FAST_GRAMMARS"

# Matches a regex with no dot, negation, flag or class other than a range of digits. Every character
# that such a regex admits is written in it.
_SPELLED_OUT = re.compile(r'(?:[A-Za-z0-9 ":;,{}()\[\]|?+]|\\[{}\[\]]|(?<=\d)-(?=\d)|-(?=\]))*')
_ALWAYS = set('0123456789+- ":;,{}[]')

_KEPT_GRAMMARS, _KEPT_MASKS = 4, 512
"""Masks are kept for this many grammars of free text, and for this many states of each."""


@functools.lru_cache(256)
def alphabet_of(regex: str) -> str | None:
    """Return a superset of the characters that a match can contain, or None if that is unclear."""
    if "(?" in regex or "[[" in regex.replace("\\[", "") or not _SPELLED_OUT.fullmatch(regex):
        return None
    return "".join(sorted(_ALWAYS | set(filter(str.isalpha, regex))))


class Compiler:
    """Gives each regex a vocabulary of only the tokens that it could match, cached by alphabet."""

    def __init__(self, vocabulary: Any, tokenizer: Any) -> None:
        self._vocabulary, self._tokenizer = vocabulary, tokenizer
        self._narrowed: dict[str, Any] = {}
        self._lock = threading.Lock()

    def vocabulary_for(self, regex: str) -> Any:
        """Return the narrowed vocabulary, or the full one if the regex's alphabet is unclear."""
        if (alphabet := alphabet_of(regex)) is None:
            return self._vocabulary
        with self._lock:
            if alphabet not in self._narrowed:
                self._narrowed[alphabet] = self._narrow(alphabet)
            return self._narrowed[alphabet]

    def _narrow(self, alphabet: str) -> Any:
        from outlines_core import Index, Vocabulary

        whole, end = self._vocabulary, self._vocabulary.get_eos_token_id()
        anything = Index("[" + "".join(rf"\x{ord(c):02x}" for c in alphabet) + "]*", whole)
        spellings: dict[str, list[int]] = {}
        for token in set(anything.get_allowed_tokens(anything.get_initial_state())) - {end}:
            # outlines can look a token up but cannot list them. Some decoders drop a leading space.
            text = self._tokenizer.decode([token], clean_up_tokenization_spaces=False)
            spelled = [form for form in (text, f" {text}") if token in (whole.get(form) or ())]
            if not spelled:
                return whole
            spellings.setdefault(spelled[0], []).append(token)
        return Vocabulary(end, spellings)


class QuietGuide:
    """An outlines guide that does no work for the whole vocabulary at each token.

    Within a title nearly every token is allowed. `advance` would list them all, which vLLM throws
    away, and the mask would be set bit by bit, both on the engine's one thread.
    """

    def __init__(self, guide: Any, masks: dict[int, bytes] | None) -> None:
        """`masks` keeps each state's mask, and is shared by the guides of one regex."""
        self._guide, self._masks = guide, masks

    def __getattr__(self, name: str) -> Any:
        return getattr(self._guide, name)

    def advance(self, token: int) -> None:
        self._guide.advance(token, return_tokens=False)

    def write_mask_into(self, address: int, elements: int, element_size: int) -> None:
        size, state = elements * element_size, self._guide.get_state()
        if self._masks and len(mask := self._masks.get(state, b"")) == size:
            ctypes.memmove(address, mask, size)
            return
        self._guide.write_mask_into(address, elements, element_size)
        if self._masks is not None and len(self._masks) < _KEPT_MASKS:
            self._masks[state] = ctypes.string_at(address, size)


def patch_vllm() -> None:
    """Make vLLM compile grammars against narrowed vocabularies.

    This is a vLLM plugin, which acts only in the engines that we or `serving/serve` start.
    """
    if os.environ.get(SWITCH) != "1":
        return
    from types import SimpleNamespace

    from vllm.v1.structured_output import backend_outlines
    from vllm.v1.structured_output.backend_outlines import OutlinesBackend

    compile_index = getattr(OutlinesBackend, "_compile_index", None)
    # vLLM may load its plugins twice. A version without this method is left slow, but correct.
    if compile_index is None or compile_index.__module__ == __name__:
        return

    compile_grammar = OutlinesBackend.compile_grammar
    # Grammars compile on several threads. Each leaves here the masks of the index that it got.
    latest = threading.local()
    kept: dict[str, tuple[Any, dict[int, bytes]]] = {}

    def narrowed(backend: Any, regex: str, vocabulary: Any) -> Any:
        compiler = vars(backend).setdefault("_rg", Compiler(vocabulary.inner, backend.tokenizer))
        inner = compiler.vocabulary_for(regex)
        index = compile_index(backend, regex, SimpleNamespace(inner=inner, _hash=vocabulary._hash))
        latest.masks = None
        if inner is vocabulary.inner and (regex in kept or len(kept) < _KEPT_GRAMMARS):
            known, masks = kept.get(regex, (None, {}))
            # A second compilation of a regex may number its states anew.
            latest.masks = masks if known is index else {}
            kept[regex] = index, latest.masks
        return index

    def quiet(backend: Any, *arguments: Any, **keywords: Any) -> Any:
        grammar = compile_grammar(backend, *arguments, **keywords)
        grammar.guide = QuietGuide(grammar.guide, getattr(latest, "masks", None))
        return grammar

    # vLLM parses a request's regex in Python, for each of the samples that share it.
    if validate := getattr(backend_outlines, "validate_regex_is_buildable", None):
        backend_outlines.validate_regex_is_buildable = functools.lru_cache(256)(validate)
    OutlinesBackend._compile_index = narrowed
    OutlinesBackend.compile_grammar = quiet
