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

# No dot, negation, flag or class but a range of digits: all that it admits is written in it.
_SPELLED_OUT = re.compile(r'(?:[A-Za-z0-9 ":,{}()\[\]|?+]|\\[{}\[\]]|(?<=\d)-(?=\d)|-(?=\]))*')
_ALWAYS = set('0123456789+- ":,{}[]')


def alphabet_of(regex: str) -> str | None:
    """At least every character of every match; None if that is not plain from the pattern."""
    if "(?" in regex or "[[" in regex.replace("\\[", "") or not _SPELLED_OUT.fullmatch(regex):
        return None
    return "".join(sorted(_ALWAYS | set(filter(str.isalpha, regex))))


class Compiler:
    def __init__(self, vocabulary: Any, tokenizer: Any) -> None:
        self._vocabulary, self._tokenizer = vocabulary, tokenizer
        self._narrowed: dict[str, Any] = {}
        self._lock = threading.Lock()

    def vocabulary_for(self, regex: str) -> Any:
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
            # A vocabulary cannot be listed, only asked. Some decoders drop a leading space.
            text = self._tokenizer.decode([token], clean_up_tokenization_spaces=False)
            spelled = [one for one in (text, f" {text}") if token in (whole.get(one) or ())]
            if not spelled:
                return whole
            spellings.setdefault(spelled[0], []).append(token)
        return Vocabulary(end, spellings)


def patch_vllm() -> None:
    """A vLLM plugin, which acts only in the engines that we or `serving/serve` start."""
    if os.environ.get(SWITCH) != "1":
        return
    from types import SimpleNamespace

    from vllm.v1.structured_output.backend_outlines import OutlinesBackend

    compile_index = getattr(OutlinesBackend, "_compile_index", None)
    # vLLM may load its plugins twice. And another version's backend is slow, but right.
    if compile_index is None or compile_index.__module__ == __name__:
        return

    def narrowed(backend: Any, regex: str, vocabulary: Any) -> Any:
        compiler = vars(backend).setdefault("_rg", Compiler(vocabulary.inner, backend.tokenizer))
        inner = compiler.vocabulary_for(regex)
        return compile_index(backend, regex, SimpleNamespace(inner=inner, _hash=vocabulary._hash))

    OutlinesBackend._compile_index = narrowed
