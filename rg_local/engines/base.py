"""What every engine offers: a batch of requests in, their replies out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from pydantic import JsonValue

from rg_local.records import Record

SAMPLING: dict[str, Any] = {
    "top_p": 1.0,
    "top_k": 0,
    "min_p": 0.0,
    "presence_penalty": 0.0,
    "frequency_penalty": 0.0,
    "repetition_penalty": 1.0,
}
"""Always sent, because a server fills in what a request omits from the model's own defaults."""

StopReason = Literal["stop", "length", "error"]


@dataclass(frozen=True)
class Request:
    prompt: str
    """One user message. The engine applies the chat template."""
    regex: str
    max_tokens: int
    temperature: float
    seed: int
    logprobs: int = 0
    """How many of the likeliest first tokens to report."""


@dataclass(frozen=True)
class Reply:
    text: str
    """Without any thinking."""
    stop_reason: StopReason
    prompt_tokens: int
    cached_tokens: int | None
    generated_tokens: int
    logprobs: Sequence[tuple[str, float]] = ()
    """Of the first token, under the grammar and before any temperature."""


class JudgeIdentity(Record):
    """What about an engine can change a result. Its address and its speed are not part of it."""

    engine: str
    model: str
    revision: str | None
    """The hub commit, a local folder's fingerprint, or the user's label for a server."""
    context: int
    options: dict[str, JsonValue]

    @property
    def label(self) -> str:
        return "encoder" if self.engine == "encoder" else f"{self.engine}:{self.model}"


class Engine(Protocol):
    """Making an engine is cheap and loads no weights, so a finished run never starts one."""

    identity: JudgeIdentity
    max_in_flight: int | None
    """How many prompts it can keep cached, where that is known."""

    async def start(self) -> dict[str, str]:
        """Get ready to generate. Returns the versions of any software on another machine."""

    async def count_tokens(self, prompt: str) -> int:
        """The prompt's length, chat template included."""

    async def generate(self, requests: Sequence[Request]) -> list[Reply]:
        """Raises TraceError if these requests failed, and RgLocalError if any other would too."""

    async def close(self) -> None: ...


def template_options(thinking_tokens: int) -> dict[str, bool]:
    """Qwen's chat templates read the first name, and DeepSeek's the second."""
    return {"enable_thinking": thinking_tokens > 0, "thinking": thinking_tokens > 0}


def stop_reason(finish_reason: str | None) -> StopReason:
    known: dict[str | None, StopReason] = {"stop": "stop", "length": "length"}
    return known.get(finish_reason, "error")
