"""Counts the tokens of traces with a tokenizer that the user names."""

from collections.abc import Callable
from pathlib import Path

from rg_local.config.bundle_manifest import located
from rg_local.results.result import WORDS
from rg_local.results.run import Run
from rg_local.util.errors import RgLocalError, one_line


def token_counts(run: Run, tokenizer: str) -> list[int]:
    """Count each result's tokens with a model's tokenizer."""
    split = _load(tokenizer)
    return [len(split("\n\n".join([*r.units, r.answer or ""]).strip())) for r in run]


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
