"""Counts the tokens of traces for which no engine did."""

import re
from collections.abc import Callable
from pathlib import Path

from rg_local.config.bundle_manifest import located
from rg_local.results.result import Result
from rg_local.util.errors import RgLocalError, one_line

ENGINE, WORDS = "engine", "words"

# Chinese and Japanese put no spaces between words, so there each character counts.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|\S")


def token_counter(tokenizer: str) -> Callable[[Result], int]:
    """Return a function that counts a result's tokens: by engine, by words or by a tokenizer."""
    if tokenizer == ENGINE:
        return _from_engine
    split = _WORD.findall if tokenizer == WORDS else _load(tokenizer)
    return lambda result: len(split("\n\n".join([*result.units, result.answer or ""]).strip()))


def _from_engine(result: Result) -> int:
    if result.tokens is None:
        raise RgLocalError("Only a study's traces have an engine's count. Name another tokenizer.")
    return result.tokens


def _load(name: str) -> Callable[[str], list[int]]:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from tokenizers import Tokenizer

    path = Path(located(name)).expanduser()
    try:
        if path.exists():
            file = path / "tokenizer.json" if path.is_dir() else path
        elif isinstance(cached := try_to_load_from_cache(name, "tokenizer.json"), str):
            file = Path(cached)
        else:
            file = Path(hf_hub_download(name, "tokenizer.json"))
        tokenizer = Tokenizer.from_file(str(file))
    except Exception as error:
        raise RgLocalError(
            f"Cannot load the tokenizer {name}: {one_line(error, 200)}\nGive a hub model or a "
            f"folder that has a tokenizer.json, or `{WORDS}`, which needs none."
        ) from None
    # An encoder's tokenizer would otherwise give every long trace the same length.
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return lambda text: list(tokenizer.encode(text, add_special_tokens=False).ids)
