"""What every engine offers: a batch of requests in, their replies out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, Self

from pydantic import JsonValue

from rg_local.config.settings import ChatPrompt
from rg_local.util.errors import RgLocalError
from rg_local.util.records import Record

SAMPLING: dict[str, Any] = {
    "top_p": 1.0,
    "top_k": 0,
    "min_p": 0.0,
    "presence_penalty": 0.0,
    "frequency_penalty": 0.0,
    "repetition_penalty": 1.0,
}
"""Neutral sampling values. Always sent, or a server would use the model's own defaults."""

StopReason = Literal["stop", "length", "error"]


@dataclass(frozen=True)
class Request:
    """A prompt whose reply must match a regular expression."""

    prompt: str
    """One user message. The engine applies the chat template."""
    regex: str
    max_tokens: int
    temperature: float
    seed: int
    logprobs: int = 0
    """How many of the likeliest first tokens to report."""


@dataclass(frozen=True)
class Rendered:
    """A prompt in the model's chat template."""

    text: str
    tokens: list[int]


@dataclass(frozen=True)
class Completion:
    """A request to a target model, which generates with no grammar."""

    tokens: list[int]
    """The prompt's token ids. They are sent as they are, so that nothing adds a second BOS."""
    max_tokens: int
    temperature: float
    top_p: float
    top_k: int
    seed: int
    ignore_eos: bool = False
    """Write all of `max_tokens`, as a benchmark needs."""
    on_tokens: Callable[[int], None] | None = field(default=None, compare=False)
    """An engine that can tell calls this now and then, with the number of tokens so far."""

    @classmethod
    def greedy(cls, tokens: list[int], max_tokens: int) -> Self:
        """Build a request for the likeliest continuation."""
        return cls(tokens, max_tokens, temperature=0, top_p=1, top_k=0, seed=0)

    @property
    def sampling(self) -> dict[str, Any]:
        """The sampling parameters in vLLM's terms.

        Special tokens are kept, because some models' reasoning markers are special tokens.
        """
        own = ("max_tokens", "temperature", "top_p", "top_k", "seed", "ignore_eos")
        keep = {"skip_special_tokens": False, "spaces_between_special_tokens": False}
        return SAMPLING | keep | {name: getattr(self, name) for name in own}

    def check(self, reply: "Reply") -> None:
        """Raise if the engine cut the prompt or the reply short."""
        check_prompt(len(self.tokens), reply.prompt_tokens)
        if reply.stop_reason == "length" and reply.generated_tokens < self.max_tokens:
            raise RgLocalError(
                f"The engine cut a reply off at {reply.generated_tokens} tokens, below max_tokens "
                f"({self.max_tokens}). Start the server with --generation-config vllm."
            )


@dataclass(frozen=True)
class Branch:
    """A short greedy continuation that branches off a long text, as a probe does."""

    shared: list[int]
    """The start of the long text. An engine computes it once for all branches."""
    own: list[int]
    """The tokens that follow it in this prompt alone. There is at least one."""
    max_tokens: int
    scored: Sequence[int]
    """The tokens whose log-probabilities are wanted at each position, likely or not.

    Top-k log-probabilities are no alternative beside this: vLLM's V1 model runner drops them for a
    whole batch as soon as one request in it names its tokens.
    """
    stop: Sequence[int] = ()
    """Tokens that end the continuation, as the model's end token does."""

    @property
    def sampling(self) -> dict[str, Any]:
        """The parameters in vLLM's terms. Unlike `prompt_logprobs`, these use the cache."""
        return SAMPLING | {
            "temperature": 0,
            "max_tokens": self.max_tokens,
            "logprob_token_ids": list(self.scored),
            "stop_token_ids": list(self.stop),
        }


@dataclass(frozen=True)
class BranchReply:
    """The greedy continuation of a branch."""

    tokens: list[int]
    """With the token that ended it."""
    logprobs: list[dict[int, float]]
    """For each of those: its own log-probability and those of the scored tokens, by token id."""
    prompt_tokens: int
    cached_tokens: int | None


@dataclass(frozen=True)
class Reply:
    """An engine's reply to one request, with its token counts."""

    text: str
    """A judge's reply without any thinking, or all that a target wrote."""
    stop_reason: StopReason
    prompt_tokens: int
    cached_tokens: int | None
    generated_tokens: int
    logprobs: Sequence[tuple[str, float]] = ()
    """The first token's top log-probabilities, under the grammar and before any temperature."""
    server: str | None = None


class ModelIdentity(Record):
    """Everything about a model that can change a result, and so not its address or its speed.

    Cache keys hash these fields, so adding one would have users redo finished work.
    """

    engine: str
    model: str
    revision: str | None
    """The hub commit, a local folder's fingerprint, or the user's label for a server."""
    context: int
    options: dict[str, JsonValue]

    @property
    def label(self) -> str:
        """The name in outputs, such as `vllm:Qwen/Qwen3-8B` or `encoder`."""
        return self.model if self.engine == self.model else f"{self.engine}:{self.model}"


class Engine(Protocol):
    """The interface to a language model.

    Creating an engine is cheap and loads no weights, so a finished run never starts one.
    """

    identity: ModelIdentity
    max_in_flight: int | None
    """How many prompts it can keep cached, where that is known."""
    replicas: int
    """How many copies of the model share the work. Each gets its own prompts in flight."""
    cache_tokens: int | None
    """How many tokens one replica's KV cache holds. Known, if at all, once it has started."""

    async def start(self) -> dict[str, str]:
        """Get ready to generate. Returns the versions of any software on another machine."""

    async def count_tokens(self, prompt: str) -> int:
        """Return the prompt's length in tokens, chat template included. It needs no `start`."""

    async def ask_constrained(self, requests: Sequence[Request]) -> list[Reply]:
        """Answer each request under its grammar.

        Raises TraceError if these requests failed, and RgLocalError if any other would too.
        """

    async def ask_freely(self, prompt: str, max_tokens: int) -> Reply:
        """Answer a judge's prompt greedily with no grammar, and keep special tokens in the text."""

    async def render(self, prompt: ChatPrompt, thinking: bool) -> Rendered:
        """Apply the chat template and tokenize.

        This works before `start`, so that a prompt that does not fit costs no loading.
        """

    async def generate(self, request: Completion) -> Reply:
        """Generate a completion with no grammar. Raises as `ask_constrained` does."""

    async def encode(self, text: str) -> list[int]:
        """Tokenize a text, and add no BOS. Like `decode`, it needs no `start`."""

    async def decode(self, tokens: Sequence[int]) -> str:
        """The text of some tokens, special ones included."""

    async def continue_branches(self, branches: Sequence[Branch]) -> list[BranchReply]:
        """Continue branches of one text. Raises as `ask_constrained` does.

        Give the shortest first. Sliding-window and Mamba layers can reuse a cache only that way.
        """

    async def close(self) -> None: ...


def check_prompt(sent: int, read: int) -> None:
    """Raise if the engine read another number of tokens than it was sent."""
    if read != sent:
        raise RgLocalError(
            f"The engine read {read} tokens of a prompt that has {sent}. It must neither trim a "
            "prompt nor add a BOS to it."
        )


def stop_reason(finish_reason: str | None) -> StopReason:
    """Map vLLM's finish reason to ours. Anything but "stop" or "length" is an error."""
    known: dict[str | None, StopReason] = {"stop": "stop", "length": "length"}
    return known.get(finish_reason, "error")
