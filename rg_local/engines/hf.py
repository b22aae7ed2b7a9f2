"""transformers with outlines, on a CPU or a GPU. A prompt is computed once for all its samples."""

import asyncio
import copy
import functools
import itertools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from rg_local.config.settings import ChatPrompt, EngineSettings
from rg_local.engines.base import (
    Branch,
    BranchReply,
    Completion,
    ModelIdentity,
    Rendered,
    Reply,
    Request,
)
from rg_local.engines.chat import Chat
from rg_local.engines.fast_grammars import Compiler
from rg_local.engines.gpus import default_device
from rg_local.engines.hf_free import continue_branches, generate_unconstrained
from rg_local.engines.models import affecting_results, find_model
from rg_local.util.errors import RgLocalError, TraceError, one_line

T = TypeVar("T")

BATCH_TOKENS = 65536
"""The most prompt tokens in one batch. Every sample has its own copy of the prompt's KV cache."""


@dataclass(frozen=True)
class _Prefix:
    """Prefilled tokens, with their KV cache and the logits of the next token."""

    tokens: list[int]
    cache: Any
    logits: Any


class TransformersEngine:
    """An engine that runs the model with transformers, and constrains it with outlines."""

    max_in_flight: int | None = 1
    replicas = 1
    cache_tokens: int | None = None

    def __init__(self, settings: EngineSettings) -> None:
        if settings.thinking_tokens:
            raise RgLocalError(
                "A thinking judge needs vLLM. With hf:, leave --thinking-tokens out."
            )
        arguments: dict[str, Any] = dict(settings.engine_args)
        arguments.pop("revision", None)
        self._source = find_model(settings.spec.name, settings.wanted_revision)
        self._device = arguments.pop("device") if "device" in arguments else default_device()
        arguments.setdefault("dtype", "float32" if self._device == "cpu" else "auto")
        self._arguments = arguments
        self._chat = Chat(self._source, settings)
        self._prefix: _Prefix | None = None
        self._closing = threading.Event()
        # One thread owns the model and the tokenizer; the event loop stays free.
        self._thread = ThreadPoolExecutor(1)
        self.identity = ModelIdentity(
            engine="transformers",
            model=self._source.name,
            revision=self._source.revision,
            context=self._source.context(settings.context),
            options=affecting_results(arguments) | settings.prompt_options,
        )

    async def start(self) -> dict[str, str]:
        import outlines
        from outlines.backends.outlines_core import OutlinesCoreBackend
        from outlines_core import Index
        from transformers import AutoModelForCausalLM

        source, arguments, tokenizer = self._source, self._arguments, self._chat.tokenizer
        try:
            model = AutoModelForCausalLM.from_pretrained(
                source.location, revision=source.commit, **arguments
            )
            self._model = (model if "device_map" in arguments else model.to(self._device)).eval()
        except Exception as error:
            raise RgLocalError(
                f"transformers could not load {source.name}: {one_line(error)}"
            ) from error
        limit = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        if limit and self.identity.context > limit:
            raise RgLocalError(f"{source.name} has a context of {limit} tokens. Lower --context.")

        self._tokenizer = tokenizer
        vocabulary = OutlinesCoreBackend(outlines.from_transformers(model, tokenizer)).vocabulary
        # outlines would let a title hold control tokens, as if they were text.
        for token in tokenizer.added_tokens_decoder.values():
            if token.special:
                vocabulary.remove(token.content)
        narrowed = Compiler(vocabulary, tokenizer).vocabulary_for
        self._compile = functools.lru_cache(64)(lambda regex: Index(regex, narrowed(regex)))
        return {}

    async def count_tokens(self, prompt: str) -> int:
        return len(await self._in_thread(lambda: self._chat.judge_tokens(prompt)))

    async def render(self, prompt: ChatPrompt, thinking: bool) -> Rendered:
        return await self._in_thread(lambda: self._chat.render(prompt, thinking))

    async def ask_constrained(self, requests: Sequence[Request]) -> list[Reply]:
        return await self._in_thread(lambda: self._ask(requests))

    async def ask_freely(self, prompt: str, max_tokens: int) -> Reply:
        tokens = await self._in_thread(lambda: self._chat.judge_tokens(prompt))
        return await self.generate(Completion.greedy(tokens, max_tokens))

    async def generate(self, request: Completion) -> Reply:
        return await self._in_thread(
            lambda: generate_unconstrained(self._model, self._chat, request, self._closing)
        )

    async def encode(self, text: str) -> list[int]:
        return await self._in_thread(lambda: self._chat.encode(text))

    async def decode(self, tokens: Sequence[int]) -> str:
        return await self._in_thread(lambda: self._chat.decode(tokens))

    async def continue_branches(self, branches: Sequence[Branch]) -> list[BranchReply]:
        return await self._in_thread(
            lambda: continue_branches(self._model, self._chat, branches, self._closing)
        )

    async def _in_thread(self, work: Callable[[], T]) -> T:
        import torch

        try:
            return await asyncio.wrap_future(self._thread.submit(work))
        except torch.OutOfMemoryError:
            raise TraceError("the model ran out of memory; lower --context, or use vLLM") from None

    def _ask(self, requests: Sequence[Request]) -> list[Reply]:
        import torch

        groups = [list(group) for _, group in itertools.groupby(requests, lambda r: r.prompt)]
        prompts = [self._chat.judge_tokens(group[0].prompt) for group in groups]
        # The common prefix of all prompts is that of the two that sort first and last.
        shared = _common_start(min(prompts), max(prompts))
        replies: list[Reply] = []
        with torch.inference_mode():
            cached = len(shared)
            if self._prefix is None or self._prefix.tokens != shared:
                # Dropping the old prefix first frees what cannot be reused.
                kept, self._prefix = _reusable(self._prefix, shared[:-1]), None
                cached = len(kept.tokens) if kept else 0
                self._prefix = self._prefill(shared, kept) if shared else None
            for group, tokens in zip(groups, prompts, strict=True):
                prefix = self._prefill(tokens, self._prefix)
                rows = max(1, BATCH_TOKENS // len(tokens))
                for first in range(0, len(group), rows):
                    batch = group[first : first + rows]
                    for request, generated in zip(batch, self._decode(prefix, batch), strict=True):
                        replies.append(self._reply(request, generated, prefix, cached))
                        cached = len(tokens)
                cached = len(shared)
        return replies

    def _prefill(self, tokens: list[int], start: _Prefix | None) -> _Prefix:
        """Run the model on the tokens that `start` does not already hold."""
        import torch

        if start and start.tokens == tokens:
            return start
        rest = torch.tensor(
            [tokens[len(start.tokens) if start else 0 :]], device=self._model.device
        )
        cache = copy.deepcopy(start.cache) if start else None
        output = self._model(rest, past_key_values=cache, use_cache=True, logits_to_keep=1)
        return _Prefix(tokens, output.past_key_values, output.logits[:, -1])

    def _decode(self, prefix: _Prefix, requests: Sequence[Request]) -> list[list[int]]:
        """Sample each request's tokens under its grammar.

        This is our own loop, because `generate` has one temperature and one seed for a whole batch.
        """
        import torch
        from outlines_core import Guide

        device = self._model.device
        guides = [Guide(self._compile(request.regex)) for request in requests]
        generators = [torch.Generator().manual_seed(request.seed) for request in requests]
        generated: list[list[int]] = [[] for _ in requests]
        cache = None
        # For each unfinished sample, its row in the cache and the logits. All begin with row 0.
        rows, logits = dict.fromkeys(range(len(requests)), 0), prefix.logits
        while not self._closing.is_set():
            scores, going = logits.float().cpu(), []
            for i, row in rows.items():
                token = _pick(scores[row], guides[i], requests[i].temperature, generators[i])
                generated[i].append(token)
                if token != self._tokenizer.eos_token_id:
                    guides[i].advance(token, return_tokens=False)
                    if len(generated[i]) < requests[i].max_tokens:
                        going.append(i)
            if not going:
                break
            # Samples that have agreed so far share a row. At low temperatures many do.
            paths = {i: (rows[i], generated[i][-1]) for i in going}
            distinct = list(dict.fromkeys(paths.values()))
            rows = {i: distinct.index(path) for i, path in paths.items()}
            kept = [row for row, _ in distinct]
            cache = copy.deepcopy(prefix.cache) if cache is None else cache
            if kept != list(range(len(scores))):
                cache.reorder_cache(torch.tensor(kept, device=device))
            last = torch.tensor([[token] for _, token in distinct], device=device)
            logits = self._model(last, past_key_values=cache, use_cache=True).logits[:, -1]
        return generated

    def _reply(self, request: Request, tokens: list[int], prefix: _Prefix, cached: int) -> Reply:
        return Reply(
            text=self._chat.decode(tokens, skip_special_tokens=True),
            stop_reason="stop" if tokens[-1:] == [self._tokenizer.eos_token_id] else "length",
            prompt_tokens=len(prefix.tokens),
            cached_tokens=cached,
            generated_tokens=len(tokens),
            logprobs=self._logprobs(request, prefix) if request.logprobs else (),
        )

    def _logprobs(self, request: Request, prefix: _Prefix) -> list[tuple[str, float]]:
        from outlines_core import Guide

        allowed = sorted(Guide(self._compile(request.regex)).get_tokens())
        logprobs = prefix.logits[0, allowed].float().log_softmax(dim=0).tolist()
        likeliest = sorted(zip(logprobs, allowed, strict=True), reverse=True)[: request.logprobs]
        return [
            (self._chat.decode([token], skip_special_tokens=True), logprob)
            for logprob, token in likeliest
        ]

    async def close(self) -> None:
        self._closing.set()
        self._thread.shutdown(cancel_futures=True)
        self._model = self._prefix = None


def _common_start(one: list[int], other: list[int]) -> list[int]:
    pairs = zip(one, other, strict=False)
    return [a for a, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)]


def _reusable(prefix: _Prefix | None, tokens: list[int]) -> _Prefix | None:
    """Crop a prefix to what it shares with the tokens, as a trace's titles and matrices do."""
    from transformers.cache_utils import DynamicLayer

    # A sliding window or a recurrent state cannot go back.
    if prefix is None or any(type(layer) is not DynamicLayer for layer in prefix.cache.layers):
        return None
    common = _common_start(prefix.tokens, tokens)
    if len(common) < len(tokens) // 2:
        return None
    if surplus := len(prefix.tokens) - len(common):
        prefix.cache.crop(-surplus)
    return _Prefix(common, prefix.cache, logits=None)


def _pick(scores: Any, guide: Any, temperature: float, generator: Any) -> int:
    """Sample one of the tokens that the grammar allows. Temperature 0 takes the likeliest."""
    import torch

    # Sorted, because outlines lists them in an order that differs from process to process.
    allowed = torch.tensor(guide.get_tokens()).sort().values
    if temperature == 0:
        return int(allowed[scores[allowed].argmax()])
    probabilities = torch.softmax(scores[allowed] / temperature, dim=0)
    return int(allowed[torch.multinomial(probabilities, 1, generator=generator)])
