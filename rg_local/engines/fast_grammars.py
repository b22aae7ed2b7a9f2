"""Has outlines compile our grammars against only the tokens that they can ever admit.

It tries every token in every state, which takes seconds for a vocabulary of 150,000. A clustering
or a matrix is spelled in some twenty characters, and so in a few hundred tokens. Leaving the
others out gives the very same masks.
"""

import os
import re
import threading
from typing import Any

SWITCH = "RG_LOCAL_FAST_GRAMMARS"

# Matches a regex with no dot, negation, flag or class other than a range of digits. Every character
# that such a regex admits is written in it.
_SPELLED_OUT = re.compile(r'(?:[A-Za-z0-9 ":,{}()\[\]|?+]|\\[{}\[\]]|(?<=\d)-(?=\d)|-(?=\]))*')
_ALWAYS = set('0123456789+- ":,{}[]')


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
            spelled = [one for one in (text, f" {text}") if token in (whole.get(one) or ())]
            if not spelled:
                return whole
            spellings.setdefault(spelled[0], []).append(token)
        return Vocabulary(end, spellings)


class QuietGuide:
    """An outlines guide whose `advance` does not list the allowed tokens.

    vLLM throws that list away. Within a title it holds nearly the whole vocabulary, and building
    it takes milliseconds of the engine's one thread for each token.
    """

    def __init__(self, guide: Any) -> None:
        self._guide = guide

    def __getattr__(self, name: str) -> Any:
        return getattr(self._guide, name)

    def advance(self, token: int) -> None:
        self._guide.advance(token, return_tokens=False)


def patch_vllm() -> None:
    """Make vLLM compile grammars against narrowed vocabularies.

    This is a vLLM plugin, which acts only in the engines that we or `serving/serve` start.
    """
    if os.environ.get(SWITCH) != "1":
        return
    from types import SimpleNamespace

    from vllm.v1.structured_output.backend_outlines import OutlinesBackend

    compile_index = getattr(OutlinesBackend, "_compile_index", None)
    # vLLM may load its plugins twice. A version without this method is left slow, but correct.
    if compile_index is None or compile_index.__module__ == __name__:
        return

    def narrowed(backend: Any, regex: str, vocabulary: Any) -> Any:
        compiler = vars(backend).setdefault("_rg", Compiler(vocabulary.inner, backend.tokenizer))
        inner = compiler.vocabulary_for(regex)
        return compile_index(backend, regex, SimpleNamespace(inner=inner, _hash=vocabulary._hash))

    compile_grammar = OutlinesBackend.compile_grammar

    def quiet(backend: Any, *arguments: Any, **keywords: Any) -> Any:
        grammar = compile_grammar(backend, *arguments, **keywords)
        grammar.guide = QuietGuide(grammar.guide)
        return grammar

    OutlinesBackend._compile_index = narrowed
    OutlinesBackend.compile_grammar = quiet
