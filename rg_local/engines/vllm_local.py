"""vLLM in process, with its outlines backend."""

import dataclasses
import difflib
import functools
import importlib.util
import itertools
import json
import math
import os
from collections.abc import Callable, Sequence
from typing import Any

from rg_local.config.bundle_manifest import located
from rg_local.config.settings import SMALLEST_CONTEXT, ChatPrompt, EngineSettings
from rg_local.engines import fast_grammars
from rg_local.engines.base import (
    SAMPLING,
    Branch,
    BranchReply,
    Completion,
    ModelIdentity,
    Rendered,
    Reply,
    Request,
    stop_reason,
)
from rg_local.engines.chat import Chat, keeps_spaces, loses_spaces
from rg_local.engines.gpus import GIB, UNIFIED_SHARE, Card, find_cards, vllm_problems
from rg_local.engines.models import affecting_results, find_model
from rg_local.engines.vllm_log import VllmLog
from rg_local.engines.warm_up import WarmUp
from rg_local.engines.weights import damaged_weights, download_weights
from rg_local.util.concurrency import gather, worker_number
from rg_local.util.errors import RgLocalError, TraceError, one_line

INSTALL_HINT = "Install it with `pip install '.[vllm]'` in the rg-local checkout"

ENVIRONMENT = {
    # vLLM's default of 5 s is too short for our grammars with a vocabulary of Qwen's size.
    "VLLM_REGEX_COMPILATION_TIMEOUT_S": "600",
    fast_grammars.SWITCH: "1",
    # Without this, vLLM finds its address by opening a socket towards a public one.
    "VLLM_HOST_IP": "127.0.0.1",
    # A forked child cannot use CUDA once the parent has so much as asked for a GPU.
    "VLLM_WORKER_MULTIPROC_METHOD": "spawn",
    # FlashInfer's sampler may need nvcc, and vLLM never uses it for seeded requests such as ours.
    "VLLM_USE_FLASHINFER_SAMPLER": "0",
    "VLLM_LOGGING_STREAM": "ext://sys.stderr",
}

DEFAULT_ARGS: dict[str, Any] = {
    "enable_prefix_caching": True,
    # By default a sliding-window layer caches only a prompt's end, and our prompts part earlier.
    "prefix_cache_retention_interval": None,
    # Every request hashes its whole prompt. SHA-256 guards against other users, and we have none.
    "prefix_caching_hash_algo": "xxhash",
    "generation_config": "vllm",
    "disable_log_stats": True,
    "worker_extension_cls": "rg_local.engines.vllm_lifeline.Lifeline",
}

TOKENS_BETWEEN_REPORTS = 32

ENCODER_RESERVE = 3 * GIB
"""What a judge leaves free on a card, for the sentence encoder, its CUDA context and a desktop."""


def sized_arguments(cards: Sequence[Card], beside_encoder: bool) -> dict[str, Any]:
    """The defaults of those engine arguments that depend on the cards' memory."""
    if not cards:
        return {}
    is_unified = any(card.unified for card in cards)
    total = min(card.total for card in cards) * (UNIFIED_SHARE if is_unified else 1)
    # vLLM's own default is up to four times this, and a model with Mamba layers refuses to start
    # if it has fewer cache blocks than sequences.
    arguments: dict[str, Any] = {"max_num_seqs": 256 if total >= 70 * GIB else 64}
    if is_unified:
        arguments["gpu_memory_utilization"] = UNIFIED_SHARE
    elif beside_encoder:  # A model that runs alone is left to take all that vLLM would.
        fraction = min(max(1 - ENCODER_RESERVE / total, 0.85), 0.95)
        arguments["gpu_memory_utilization"] = round(fraction, 2)
    return arguments


def vllm_installed() -> bool:
    """Whether vLLM can be imported, found without the cost of importing it."""
    return importlib.util.find_spec("vllm") is not None


class VllmEngine:
    """An engine that loads the model with vLLM on this machine."""

    max_in_flight: int | None = None
    cache_tokens: int | None = None

    def __init__(self, settings: EngineSettings) -> None:
        model = settings.spec.name
        if not vllm_installed():
            raise RgLocalError(f"vLLM is not installed. {INSTALL_HINT}, or use --judge hf:{model}.")
        arguments: dict[str, Any] = dict(settings.engine_args)
        if "model" in arguments:
            raise RgLocalError("Name the model in --judge vllm:MODEL, not in an engine argument.")
        if settings.thinking_tokens and "reasoning_parser" not in arguments:
            raise RgLocalError(
                "A thinking judge needs vLLM's reasoning parser for its model, "
                "such as --engine-arg reasoning_parser=qwen3."
            )
        wanted = arguments.pop("max_model_len", settings.context)
        usable = wanted is None or (isinstance(wanted, int) and wanted >= SMALLEST_CONTEXT)
        if not usable or settings.context not in (None, wanted):
            raise RgLocalError(
                f"Give the context once, with --context, as {SMALLEST_CONTEXT} tokens or more."
            )
        arguments.pop("revision", None)
        self._source = find_model(model, settings.wanted_revision)
        self._arguments = arguments
        self._chat = Chat(self._source, settings)
        self._thinking_tokens = settings.thinking_tokens
        self._beside_encoder = settings.beside_encoder
        self._request_ids = itertools.count()
        self._llm: Any = None
        self._log: VllmLog | None = None
        self._template_options = settings.template_options(settings.thinking_tokens > 0)
        self.replicas: int = arguments.get("data_parallel_size", 1)
        if not isinstance(self.replicas, int) or self.replicas < 1:
            raise RgLocalError("data_parallel_size must be a whole number, 1 or more.")
        # A prompt is counted first, and then sent in several rounds.
        self._tokens = functools.lru_cache(2 * settings.in_flight)(self._chat.judge_tokens)
        # Each replica compiles grammars for itself.
        self._warm_ups = [
            WarmUp(lambda request: self._ask(request, self._tokens(request.prompt)))
            for _ in range(self.replicas)
        ]
        self.identity = ModelIdentity(
            engine="vllm",
            model=self._source.name,
            revision=self._source.revision,
            context=self._source.context(wanted),
            options=affecting_results(arguments) | settings.prompt_options,
        )

    async def start(self) -> dict[str, str]:
        for name, value in ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        os.environ["RG_LOCAL_OWNER_PID"] = str(os.getpid())
        self._log = VllmLog()
        try:
            # Before the download, since this finds a misspelt argument or an unusable GPU.
            with self._log.capturing_children():
                from vllm.usage.usage_lib import UsageContext
                from vllm.v1.engine.async_llm import AsyncLLM

                arguments = self._engine_args()
            download_weights(self._source, self._arguments)
            with self._log.capturing_children():
                # This context gets the batch sizes that vLLM tunes for offline throughput.
                self._llm = AsyncLLM.from_engine_args(
                    arguments, usage_context=UsageContext.LLM_CLASS
                )
        except RgLocalError:
            raise
        except Exception as error:
            cause = self._log.explain(error)
            if damage := damaged_weights(self._source):
                cause = f"{damage}\nvLLM said: {cause}"
            raise RgLocalError(f"vLLM could not start {self._source.name}: {cause}") from error
        self._log.mark_started()
        self.cache_tokens = self._llm.vllm_config.cache_config.kv_cache_size_tokens
        return {}

    def _engine_args(self) -> Any:
        from vllm.config import StructuredOutputsConfig
        from vllm.engine.arg_utils import AsyncEngineArgs
        from vllm.platforms import current_platform

        known = [field.name for field in dataclasses.fields(AsyncEngineArgs)]
        for name in self._arguments.keys() - known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {close[0]}?" if close else "See `vllm serve --help=all`."
            raise RgLocalError(f"vLLM has no engine argument named {name!r}. {hint}")
        cards = [] if current_platform.is_cpu() else find_cards()
        # Cards that the engine will not use are no obstacle.
        sizes = (f"{kind}_parallel_size" for kind in ("tensor", "pipeline", "data"))
        cards = cards[: math.prod(self._arguments.get(size, 1) for size in sizes)]
        if problems := list(vllm_problems(cards)):
            raise RgLocalError("\n".join(problems))
        arguments = DEFAULT_ARGS | sized_arguments(cards, self._beside_encoder) | self._arguments
        if "vision_config" in json.loads(self._source.config.read_bytes()):
            # We send only text, and a vision encoder would take memory from the cache.
            arguments.setdefault("language_model_only", True)
        if "tokenizer" in arguments:
            arguments["tokenizer"] = located(arguments["tokenizer"])
        if current_platform.is_cpu():
            # vLLM 0.32 on a CPU crashes when it splits the prompt of a seeded request.
            arguments.setdefault("enable_chunked_prefill", False)
            arguments.setdefault("max_num_batched_tokens", self.identity.context)
            # Each request computes its prompt's last block again. The CPU's default has 128 tokens.
            arguments.setdefault("block_size", 32)
        structured = {"backend": "outlines", **arguments.pop("structured_outputs_config", {})}
        return AsyncEngineArgs(
            model=self._source.location,
            revision=self._source.commit,
            max_model_len=self.identity.context,
            structured_outputs_config=StructuredOutputsConfig(**structured),
            **arguments,
        )

    @functools.cached_property
    def _can_compile_grammars(self) -> bool:
        """Whether vLLM's own tokenizer, which it compiles grammars with, keeps white space."""
        return keeps_spaces(self._llm.get_tokenizer())

    async def count_tokens(self, prompt: str) -> int:
        return len(self._tokens(prompt))

    async def ask_constrained(self, requests: Sequence[Request]) -> list[Reply]:
        if not self._can_compile_grammars:
            raise loses_spaces(self._source.name)
        await self._warm_ups[worker_number.get() % self.replicas].prepare(requests)
        # One request a sample, not n > 1: each has its own temperature and seed, and vLLM's
        # count of cached tokens overstates the reuse within a request.
        tokens = {prompt: self._tokens(prompt) for prompt in {r.prompt for r in requests}}
        return await gather(self._ask(request, tokens[request.prompt]) for request in requests)

    async def _ask(self, request: Request, tokens: list[int]) -> Reply:
        from vllm.sampling_params import RequestOutputKind, SamplingParams, StructuredOutputsParams

        parameters = SamplingParams(
            temperature=request.temperature,
            seed=request.seed,
            max_tokens=request.max_tokens,
            structured_outputs=StructuredOutputsParams(regex=request.regex),
            thinking_token_budget=self._thinking_tokens or None,
            logprobs=request.logprobs or None,
            output_kind=RequestOutputKind.FINAL_ONLY,
            # vLLM's own decoding first reads the whole prompt, anew for each request.
            detokenize=False,
            **SAMPLING,
        )
        result = await self._run(
            tokens,
            parameters,
            reasoning_ended=None if self._thinking_tokens else True,
            reasoning_parser_kwargs={"chat_template_kwargs": self._template_options},
        )
        [completion] = result.outputs
        first_token = completion.logprobs[0] if completion.logprobs else {}
        logprobs = [(self._decode([token]), top.logprob) for token, top in first_token.items()]
        return _reply(result, self._decode(self._after_thinking(completion)), logprobs)

    async def ask_freely(self, prompt: str, max_tokens: int) -> Reply:
        return await self.generate(Completion.greedy(self._tokens(prompt), max_tokens))

    async def render(self, prompt: ChatPrompt, thinking: bool) -> Rendered:
        return self._chat.render(prompt, thinking)

    async def generate(self, request: Completion) -> Reply:
        from vllm.sampling_params import RequestOutputKind, SamplingParams

        parameters = SamplingParams(
            output_kind=RequestOutputKind.CUMULATIVE,
            stream_interval=TOKENS_BETWEEN_REPORTS,
            detokenize=False,
            **request.sampling,
        )
        result = await self._run(request.tokens, parameters, request.on_tokens)
        [completion] = result.outputs
        # Decode with the tokenizer that made the prompt, since `Chat` may have corrected it and
        # vLLM's is uncorrected.
        return _reply(result, self._chat.decode(_without_end_token(completion)))

    async def encode(self, text: str) -> list[int]:
        return self._chat.encode(text)

    async def decode(self, tokens: Sequence[int]) -> str:
        return self._chat.decode(tokens)

    async def continue_branches(self, branches: Sequence[Branch]) -> list[BranchReply]:
        # They reach the scheduler in this order, so they can all go at once and decode together.
        return await gather(map(self._continue, branches))

    async def _continue(self, branch: Branch) -> BranchReply:
        from vllm.sampling_params import RequestOutputKind, SamplingParams

        parameters = SamplingParams(
            output_kind=RequestOutputKind.FINAL_ONLY, detokenize=False, **branch.sampling
        )
        result = await self._run(branch.shared + branch.own, parameters)
        [completion] = result.outputs
        return BranchReply(
            tokens=list(completion.token_ids),
            logprobs=[
                {token: entry.logprob for token, entry in position.items()}
                for position in completion.logprobs or []
            ],
            prompt_tokens=len(result.prompt_token_ids),
            cached_tokens=result.num_cached_tokens,
        )

    async def _run(
        self,
        tokens: list[int],
        parameters: Any,
        on_tokens: Callable[[int], None] | None = None,
        **options: Any,
    ) -> Any:
        from vllm.exceptions import VLLMError

        prompt = {"type": "token", "prompt_token_ids": tokens}
        if self.replicas > 1:  # A trace's requests must go to the card that has its prefix.
            options["data_parallel_rank"] = worker_number.get() % self.replicas
        outputs = self._llm.generate(prompt, parameters, str(next(self._request_ids)), **options)
        try:
            async for result in outputs:
                if on_tokens:
                    on_tokens(len(result.outputs[0].token_ids))
        except Exception as error:
            if self._llm.errored and self._log:
                raise RgLocalError(
                    "vLLM's engine died. Finished traces are saved, and the same command resumes. "
                    + self._log.explain(error)
                ) from error
            if isinstance(error, VLLMError | ValueError):
                cause = one_line(error.__cause__ or error)
                raise TraceError(f"vLLM refused a request: {cause}") from error
            raise
        return result

    def _after_thinking(self, completion: Any) -> list[int]:
        """The tokens of the reply itself, without the thinking and the end token."""
        tokens = _without_end_token(completion)
        if self._thinking_tokens:
            marker = self._llm.vllm_config.reasoning_config.natural_reasoning_end_token_ids
            for end in range(len(marker), len(tokens) + 1):
                if tokens[end - len(marker) : end] == marker:
                    return tokens[end:]
        return tokens

    def _decode(self, tokens: list[int]) -> str:
        return self._chat.decode(tokens, skip_special_tokens=True)

    async def close(self) -> None:
        if self._llm is not None:
            self._llm.shutdown()
            self._llm = None
        if self._log:
            self._log.close()


def _without_end_token(completion: Any) -> list[int]:
    return list(completion.token_ids)[: -1 if completion.finish_reason == "stop" else None]


def _reply(result: Any, text: str, logprobs: Sequence[tuple[str, float]] = ()) -> Reply:
    [completion] = result.outputs
    return Reply(
        text=text,
        stop_reason=stop_reason(completion.finish_reason),
        prompt_tokens=len(result.prompt_token_ids),
        cached_tokens=result.num_cached_tokens,
        generated_tokens=len(completion.token_ids),
        logprobs=logprobs,
    )
