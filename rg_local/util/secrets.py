"""Keeps API keys, tokens and passwords out of everything that rg-local writes."""

import re
from collections.abc import Container, Mapping
from functools import lru_cache
from typing import Any

REMOVED = "[removed]"

# Not `eos_token`, `max_tokens` or `answer_key`, so a token or a key needs its qualifier.
_NAME = (
    r"(?:(?:api|access|secret|private|subscription|auth|openai|anthropic|wandb)[-_ ]?keys?(?:_id)?"
    r"|(?:hf|hub|api|access|auth|bearer|session|refresh|security|github|id)[-_ ]?token"
    r"|authorization|password|passwd|secret|credentials?|cookies?)"
)
_SECRET_NAME = re.compile(rf"(?:.*[-_ .])?{_NAME}|token", re.I)
_IN_TEXT = [
    re.compile(pattern)
    for pattern in (
        rf"(?i)({_NAME}\\?[\"']? ?[:=] ?\\?[\"']?(?:bearer |basic )?)[^\s\"'\\,;&}}]{{4,}}",
        r"(\bBearer )[\w.~+/=-]{8,}",
        r"(://)[^\s/@:]{0,100}:[^\s/@]{1,200}(?=@)",
        r"(?i)([?&](?:key|token|sig)=)[^\s\"'&]+",
        r"(?<![\w-])()(?:sk-[\w-]{16,}|(?:hf|ghp|gsk)_[A-Za-z0-9]{20,}|AIza[\w-]{30,})",
    )
]


@lru_cache(4096)
def is_secret_name(name: str) -> bool:
    """Whether a field or a setting of this name holds a secret."""
    return bool(_SECRET_NAME.fullmatch(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.strip())))


def text_without_secrets(text: str) -> str:
    """Replace the keys in a text, such as a URL, a command line or an error message."""
    for pattern in _IN_TEXT:
        text = pattern.sub(rf"\1{REMOVED}", text)
    return text


def without_secrets(values: Mapping[str, Any], verbatim: Container[str] = ()) -> dict[str, Any]:
    """Drop the fields that are named like a secret, at any depth, and the keys inside any text.

    The fields in `verbatim` are kept with their text unchanged, as a model's output must be.
    """
    return {
        name: _cleaned(value, in_text=name not in verbatim)
        for name, value in values.items()
        if name in verbatim or not _is_secret(name, values)
    }


def _is_secret(name: str, fields: Mapping[str, Any]) -> bool:
    # Beside its log-probability, a `token` is a piece of text.
    return is_secret_name(name) and not (name == "token" and "logprob" in fields)


def _cleaned(value: Any, in_text: bool) -> Any:
    if isinstance(value, dict):
        return {k: _cleaned(v, in_text) for k, v in value.items() if not _is_secret(k, value)}
    if isinstance(value, list):
        return [_cleaned(item, in_text) for item in value]
    return text_without_secrets(value) if in_text and isinstance(value, str) else value
