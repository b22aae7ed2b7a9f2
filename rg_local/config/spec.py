"""Parses the text that names a model or a judge, such as `vllm:Qwen/Qwen3-8B`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import PlainSerializer, PlainValidator

BUILT_IN_JUDGES = ("encoder", "attention")
"""The judges that need no LLM. `judges/choose.py` has the class of each."""


@dataclass(frozen=True)
class ModelSpec:
    """A parsed spec. Settings and configs hold one, so no other code takes the text apart."""

    text: str
    """As the user wrote it. Stored configs hold this."""
    kind: str
    """`vllm`, `hf`, `server`, `auto`, `custom` for a user's own object, or a built-in judge."""
    name: str = ""
    """The hub name or folder of a model that we load, if the text gives one."""
    urls: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError for text that names nothing."""
        prefix, _, name = text.partition(":")
        if prefix in ("http", "https"):
            urls = re.split(r"[,\s]+(?=https?://)", text.rstrip(", \n"))
            # Refused here, before any config is saved. The message must not repeat the URL.
            if any(re.search(r"//[^/]*@|\?", url) for url in urls):
                raise ValueError(
                    "a server's URL must look like http://HOST:PORT/v1. Put a key in the "
                    "environment variable VLLM_API_KEY, never in the URL"
                )
            return cls(text, "server", urls=tuple(dict.fromkeys(urls)))
        if prefix in ("vllm", "hf", "attention") and name:
            return cls(text, prefix, name)
        if text in ("auto", *BUILT_IN_JUDGES):
            return cls(text, text)
        raise ValueError(
            f"{text.rpartition('@')[2]!r} names no engine, so write vllm:MODEL, hf:MODEL or "
            "http://HOST:PORT/v1. "
            f"A judge can also be {', '.join(BUILT_IN_JUDGES)} or auto"
        )

    def __str__(self) -> str:
        return self.text

    @property
    def is_auto(self) -> bool:
        """Whether the judge is still to be chosen by the machine's GPU."""
        return self.kind == "auto"

    @property
    def is_local(self) -> bool:
        """Whether it is an LLM whose weights we load ourselves."""
        return self.kind in ("vllm", "hf")

    @property
    def is_llm(self) -> bool:
        """Whether it is an LLM that an engine can prompt."""
        return self.is_local or bool(self.urls)


def with_model_name(text: str, change: Callable[[str], str]) -> str:
    """Pass a local model's name or folder through `change`. Any other text stays as it is."""
    try:
        spec = ModelSpec.parse(text)
    except ValueError:
        return text  # Validating the config gives the message.
    return f"{spec.kind}:{change(spec.name)}" if spec.name else text


def _to_spec(value: object) -> ModelSpec:
    if isinstance(value, ModelSpec):
        return value
    if isinstance(value, list | tuple) and all(str(url).startswith("http") for url in value):
        value = ",".join(map(str, value))
    if not isinstance(value, str):
        raise ValueError("give a model's spec as text, or a list of servers' URLs")
    return ModelSpec.parse(value)


Spec = Annotated[ModelSpec, PlainValidator(_to_spec), PlainSerializer(str, return_type=str)]
"""A pydantic field that is given and dumped as text. Several servers may be given as a list."""
