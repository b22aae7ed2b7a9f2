"""Keeps API keys, tokens and passwords out of everything that rg-local writes."""

import re
from collections.abc import Container, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any

REMOVED = "[removed]"

# Not `eos_token`, `max_tokens` or `answer_key`, so a token or a key needs its qualifier.
_KEY = (
    r"(?:(?:api|access|secret|private|subscription|auth|openai|anthropic|wandb)[-_ ]?keys?(?:_id)?"
    r"|(?:hf|hub|api|access|auth|bearer|session|refresh|security|github|id)[-_ ]?token"
    r"|authorization)"
)
_PASSWORD = r"(?:password|passwd|secret|credentials?|cookies?)"
_SECRET_NAME = re.compile(rf"(?:.*[-_ .])?(?:{_KEY}|{_PASSWORD})|token", re.I)
_MAYBE_SECRET_NAME = re.compile(
    r".*[-_](?<!cache_)(?<!trace_)(?<!answer_)(?<!problem_)(?:key|token)", re.I
)
_LIKE_A_KEY = re.compile(r"(?=.*\d)[\w.=+-]{12,}")
_QUOTE = r"\\?[\"']"
_VALUE = r"(?!os\.)[^\s\"'\\,;&}(]{4,}+(?!\()"
_IN_TEXT = [
    re.compile(pattern)
    for pattern in (
        rf"(?i)({_KEY}(?:{_QUOTE})? ?[:=] ?(?:{_QUOTE})?(?:bearer |basic )?+){_VALUE}",
        rf"(?i)({_PASSWORD}(?:=|{_QUOTE}: ?{_QUOTE})){_VALUE}",
        rf"(?i)(--(?:\w+-)?(?:{_KEY}|token|password) ){_VALUE}",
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

    The texts in `verbatim` are kept unchanged wherever they stand, as a model's output must be.
    """
    return {
        name: _cleaned(value, verbatim)
        for name, value in values.items()
        # Beside its log-probability, a `token` is a piece of text.
        if (name == "token" and "logprob" in values) or not _is_secret(name, value, verbatim)
    }


def _is_secret(name: object, value: object, verbatim: Container[str]) -> bool:
    if not isinstance(name, str) or len(name) > 100 or isinstance(value, int | float):
        return False
    if not isinstance(value, str):
        return is_secret_name(name)
    is_key = _MAYBE_SECRET_NAME.fullmatch(name) and (name.isupper() or _LIKE_A_KEY.fullmatch(value))
    return (
        (is_secret_name(name) or bool(is_key)) and not value[:1].isspace() and value not in verbatim
    )


def _is_flag_or_header(name: object) -> bool:
    return isinstance(name, str) and ("-" in name or name.lower() == "authorization")


def _cleaned(value: Any, verbatim: Container[str]) -> Any:
    if isinstance(value, dict):
        return without_secrets(value, verbatim)
    if isinstance(value, list):
        # In a command's arguments and in a header's pair, the name stands before its value.
        return [
            REMOVED
            if _is_flag_or_header(before) and _is_secret(before, item, verbatim)
            else _cleaned(item, verbatim)
            for before, item in pairwise([None, *value])
        ]
    return (
        text_without_secrets(value) if isinstance(value, str) and value not in verbatim else value
    )
