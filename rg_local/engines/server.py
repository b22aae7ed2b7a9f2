"""The user's own vLLM server."""

import asyncio
import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Self

from pydantic import ValidationError

from rg_local.config.settings import ChatPrompt, EngineSettings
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
from rg_local.engines.http import Connection, NotFound
from rg_local.engines.server_replies import (
    BranchCompletion,
    ChatReply,
    Count,
    Models,
    ServedModel,
    Shape,
    Text,
    TextReply,
    Tokens,
    Version,
    parse,
)
from rg_local.engines.templates import closing_of, without_today
from rg_local.engines.warm_up import WarmUp
from rg_local.util.concurrency import gather, worker_number
from rg_local.util.errors import RgLocalError, TraceError

log = logging.getLogger(__name__)

TEMPLATE_TOKENS = 128
"""The tokens allowed for the chat template if the server cannot count tokens."""

LONGEST_TO_TOKENIZE = 120_000
"""The bytes of text in one request to /tokenize. From vLLM 0.35, it may refuse 131,072 tokens."""

PLACEHOLDER = "PROMPT-GOES-HERE"
MASKED_LOGPROB = -9999
"""What vLLM reports for a token that the grammar forbids."""


@dataclass(frozen=True)
class Frame:
    """The text that a chat template puts around a prompt."""

    before: str
    after: str
    reply_prefix: str
    """What a judge's prompt adds after that, such as the end of a thinking block."""


class ServerEngine:
    """An engine that sends its requests to one vLLM server over HTTP."""

    max_in_flight: int | None = None
    replicas = 1
    cache_tokens: int | None = None

    def __init__(
        self, connection: Connection, model: ServedModel, settings: EngineSettings
    ) -> None:
        context = settings.context or model.max_model_len
        if context is None:
            raise RgLocalError("The server does not state its context. Give it with --context.")
        if model.max_model_len and context > model.max_model_len:
            raise RgLocalError(
                f"The server's context is {model.max_model_len} tokens. Lower --context, "
                "or start the server with a larger --max-model-len."
            )
        self.url = f"{connection.root}/v1"
        self._connection = connection
        self._model = model
        self._thinking_tokens = settings.thinking_tokens
        self._settings = settings
        self._frames: dict[bool, Frame | None] = {}
        self._framing = asyncio.Lock()
        self._counts_tokens = True
        self._failures_checked = 0
        self._probing = asyncio.Lock()
        self._dead: RgLocalError | None = None
        self._warm_ups: dict[int, WarmUp] = defaultdict(lambda: WarmUp(self._ask))
        self._spellings: dict[int, str] = {}
        # The id can be an alias such as "judge", which hides a change of model.
        name = model.root or model.id
        if settings.revision and name.startswith("/"):
            # The user vouches for the weights, so they may lie in another folder on each node.
            name = PurePosixPath(name).name
        self.identity = ModelIdentity(
            engine="server",
            model=name,
            revision=settings.revision,
            context=context,
            options=settings.prompt_options,
        )

    @classmethod
    async def connect(cls, url: str, settings: EngineSettings) -> Self:
        """Connect to a server, choose its model, and check whether it can count tokens."""
        if settings.engine_args:
            raise RgLocalError("A server takes no engine arguments. Give them when you start it.")
        connection = Connection(url, settings)
        try:
            engine = cls(connection, _choose(await _models(connection), settings), settings)
            await engine._find_tokenizer()
            await engine._find_caches()
        except BaseException:
            await connection.close()
            raise
        return engine

    async def _find_tokenizer(self) -> None:
        try:
            parse(Count, await self._connection.post("/tokenize", self._chat("Hello")))
        except NotFound:
            log.warning(
                "The server has no /tokenize route, so each byte is counted as a token, "
                "and traces are cut into windows sooner than they need be."
            )
            self._counts_tokens = False
            options = self.identity.options | {"tokenizer": "bytes"}
            self.identity = self.identity.model_copy(update={"options": options})
        except TraceError as error:
            raise RgLocalError(f"The server failed a first test request: {error}") from None

    async def _find_caches(self) -> None:
        """Read the number of data-parallel engines, and the size of the smallest one's cache."""
        metrics = await self._connection.optional_text("/metrics")
        caches = "\n".join(re.findall(r"^vllm:cache_config_info\{.*", metrics, re.MULTILINE))
        engines = set(re.findall(r'\bengine="(\d+)"', caches))
        self.replicas = max(1, len(engines))
        self._connection.set_replicas(self.replicas)
        sizes = re.findall(r'kv_cache_size_tokens="(\d+)"', caches)
        self.cache_tokens = min(map(int, sizes), default=None)

    async def start(self) -> dict[str, str]:
        try:
            return {"vllm (server)": parse(Version, await self._connection.get("/version")).version}
        except TraceError:
            return {}

    def _chat(self, prompt: ChatPrompt, thinking: bool | None = None) -> dict[str, Any]:
        thinking = self._thinking_tokens > 0 if thinking is None else thinking
        return {
            "model": self._model.id,
            "messages": self._settings.messages(prompt),
            "chat_template_kwargs": self._settings.template_options(thinking),
        }

    async def _post(self, path: str, body: dict[str, Any], shape: type[Shape]) -> Shape:
        try:
            reply = parse(shape, await self._connection.post(path, body))
        except TraceError as error:
            if "compilation timed out" in str(error):
                raise RgLocalError(
                    "The server gave up compiling a grammar. "
                    "Start it with VLLM_REGEX_COMPILATION_TIMEOUT_S=600."
                ) from None
            # A trace is at fault only if the server still works. Otherwise the run stops.
            await self._check_alive(path, body, shape)
            raise
        # After any failure, the server that answers may be another one.
        if self._failures_checked != self._connection.failures:
            await self._check_model()
        return reply

    def _simplest(self, path: str, failed: dict[str, Any]) -> dict[str, Any]:
        """Return a minimal request body for the route that failed."""
        if path == "/tokenize":
            return self._chat("Hello")
        if path == "/detokenize":
            return failed | {"tokens": failed["tokens"][:1]}
        if path == "/v1/completions":
            grammar = (
                {"structured_outputs": {"regex": "[01]"}} if "structured_outputs" in failed else {}
            )
            return failed | grammar | {"prompt": failed["prompt"][:1], "max_tokens": 1}
        request = Request("Begin.", "[01]", max_tokens=1, temperature=0, seed=0)
        return self._chat(request.prompt) | self._sampling(request)

    async def _check_alive(self, path: str, failed: dict[str, Any], shape: type[Shape]) -> None:
        """Raise RgLocalError if the server fails even a minimal request.

        The check uses the route that failed, because vLLM's other routes still answer when its
        engine hangs.
        """
        async with self._probing:
            if self._dead is None:
                try:
                    await self._check_model(all_retries=False)
                    parse(shape, await self._connection.probe(path, self._simplest(path, failed)))
                except TraceError as error:
                    self._dead = RgLocalError(
                        f"The server at {self.url} fails even the simplest request: {error}. "
                        "See its log, and restart it. The same command then resumes."
                    )
                except RgLocalError as error:
                    self._dead = error
            if self._dead:
                raise self._dead

    async def _check_model(self, all_retries: bool = True) -> None:
        failures = self._connection.failures
        if self._model not in await _models(self._connection, all_retries):
            raise RgLocalError(
                f"The server at {self._connection.root} no longer serves {self.identity.model} "
                "as it did. Start it as before, and run the same command."
            )
        self._failures_checked = failures

    async def count_tokens(self, prompt: str) -> int:
        if not self._counts_tokens:
            return len(prompt.encode()) + TEMPLATE_TOKENS
        first, *further = _pieces(prompt)
        text = await self._corrected(first)
        bodies = [
            self._chat(first) if text is None else self._text(text),
            *map(self._text, further),
        ]
        counts = await gather(self._post("/tokenize", body, Count) for body in bodies)
        return sum(reply.count for reply in counts)

    async def _corrected(self, prompt: str) -> str | None:
        """A judge's prompt in the corrected template, or None if the chat route is to render it."""
        # A judge that thinks needs the chat route, whose parser takes the thinking out.
        frame = None if self._thinking_tokens else await self._frame(thinking=False)
        if frame:
            return frame.before + prompt + frame.after + frame.reply_prefix
        if self._settings.reply_prefix:
            raise RgLocalError(
                "--reply-prefix needs the server's /tokenize and /detokenize routes."
            )
        return None

    async def ask_constrained(self, requests: Sequence[Request]) -> list[Reply]:
        # Each replica compiles grammars for itself.
        await self._warm_ups[worker_number.get() % self.replicas].prepare(requests)
        replies = await gather(self._ask(request) for request in requests)
        await self._check_model()  # A proxy can swap the model with no request failing.
        return replies

    def _sampling(self, request: Request) -> dict[str, Any]:
        body = {
            **SAMPLING,
            "temperature": request.temperature,
            "seed": request.seed,
            "max_tokens": request.max_tokens,
            "structured_outputs": {"regex": request.regex},
        }
        if self._thinking_tokens:
            body["thinking_token_budget"] = self._thinking_tokens
        return body

    async def _ask(self, request: Request) -> Reply:
        if text := await self._corrected(request.prompt):
            body = self._text(text) | self._sampling(request)
            if request.logprobs:
                # This route keys tokens by their text, under which two tokens can be one letter.
                body |= {"logprobs": request.logprobs, "return_tokens_as_token_ids": True}
            return await self._complete(body)
        body = self._chat(request.prompt) | self._sampling(request)
        if request.logprobs:
            body |= {"logprobs": True, "top_logprobs": request.logprobs}
        return await self._chat_reply(body)

    async def ask_freely(self, prompt: str, max_tokens: int) -> Reply:
        sampling = Completion.greedy([], max_tokens).sampling
        if text := await self._corrected(prompt):
            return await self._complete(self._text(text) | sampling)
        return await self._chat_reply(self._chat(prompt) | sampling, keep_thinking=True)

    async def _chat_reply(self, body: dict[str, Any], keep_thinking: bool = False) -> Reply:
        completion = await self._post("/v1/chat/completions", body, ChatReply)
        choice, usage = completion.choices[0], completion.usage
        tokens = choice.logprobs.content if choice.logprobs else None
        # A server's reasoning parser drops the model's own markers, so the usual ones stand in.
        thoughts = (choice.message.reasoning or "").strip() if keep_thinking else ""
        return Reply(
            text=(thoughts and f"<think>\n{thoughts}\n</think>\n\n")
            + (choice.message.content or ""),
            stop_reason=stop_reason(choice.finish_reason),
            prompt_tokens=usage.prompt_tokens,
            cached_tokens=usage.cached_tokens,
            generated_tokens=usage.completion_tokens,
            logprobs=[(top.token, top.logprob) for top in tokens[0].top_logprobs] if tokens else (),
            server=self.url,
        )

    def _text(self, text: str) -> dict[str, Any]:
        """A request for text that is already in the template, and so has its BOS."""
        return {"model": self._model.id, "prompt": text, "add_special_tokens": False}

    async def _frame(self, thinking: bool) -> Frame | None:
        """The template's text with the date fixed, or None if the server's rendering is right."""
        async with self._framing:
            if self._counts_tokens and thinking not in self._frames:
                self._frames[thinking] = await self._find_frame(thinking)
            return self._frames.get(thinking)

    async def _find_frame(self, thinking: bool) -> Frame | None:
        tokens = (await self._post("/tokenize", self._chat(PLACEHOLDER, thinking), Tokens)).tokens
        # A gateway may hide this route alone, and judging can do without it.
        body = {"model": self._model.id, "tokens": tokens}
        reply = await self._connection.optional_text("/detokenize", body)
        try:
            text = Text.model_validate_json(reply).prompt
        except ValidationError:
            log.warning(
                "The server's /detokenize route does not answer, so its chat template cannot "
                "be checked for an open thinking block or today's date."
            )
            text = ""
        fixed = without_today(text, self._settings.system or "")
        before, found, after = fixed.partition(PLACEHOLDER)
        prefix = "" if thinking else closing_of(text) + (self._settings.reply_prefix or "")
        return Frame(before, after, prefix) if found and (fixed != text or prefix) else None

    async def _rendered(self, body: dict[str, Any]) -> Rendered:
        tokens = (await self._post("/tokenize", body, Tokens)).tokens
        return Rendered(await self.decode(tokens), tokens)

    async def encode(self, text: str) -> list[int]:
        return (await self._post("/tokenize", self._text(text), Tokens)).tokens

    async def decode(self, tokens: Sequence[int]) -> str:
        body = {"model": self._model.id, "tokens": list(tokens)}
        return (await self._post("/detokenize", body, Text)).prompt

    async def render(self, prompt: ChatPrompt, thinking: bool) -> Rendered:
        if not self._counts_tokens:
            raise RgLocalError("A target's server needs vLLM's /tokenize and /detokenize routes.")
        frame = await self._frame(thinking)
        if frame and isinstance(prompt, str):
            return await self._rendered(self._text(frame.before + prompt + frame.after))
        rendered = await self._rendered(self._chat(prompt, thinking))
        if not frame:
            return rendered
        # The frame is that of one user message, so a conversation gets its date fixed by itself.
        own_text = "\n".join(turn["content"] for turn in self._settings.messages(prompt))
        return await self._rendered(self._text(without_today(rendered.text, own_text)))

    async def generate(self, request: Completion) -> Reply:
        # Not the chat route, where a reasoning parser would take the output apart.
        body = {"model": self._model.id, "prompt": request.tokens, **request.sampling}
        reply = await self._complete(body)
        await self._check_model()
        return reply

    async def continue_branches(self, branches: Sequence[Branch]) -> list[BranchReply]:
        # One after another, since requests that are sent together can arrive in any order.
        replies = [await self._continue(branch) for branch in branches]
        await self._check_model()
        return replies

    async def _continue(self, branch: Branch) -> BranchReply:
        body = {"model": self._model.id, "prompt": branch.shared + branch.own, **branch.sampling}
        # `logprobs` only has to be set. The scored tokens take the place of the likeliest.
        body |= {"logprobs": 1, "return_tokens_as_token_ids": True}
        reply = await self._post("/v1/completions", body, BranchCompletion)
        found = reply.choices[0].logprobs
        return BranchReply(
            found.tokens, found.top_logprobs, reply.usage.prompt_tokens, reply.usage.cached_tokens
        )

    async def _complete(self, body: dict[str, Any]) -> Reply:
        reply = await self._post("/v1/completions", body, TextReply)
        choice = reply.choices[0]
        first_token = choice.logprobs.top_logprobs[:1] if choice.logprobs else []
        by_id = [
            (token, logprob)
            for top in first_token
            for token, logprob in (top or {}).items()
            if logprob > MASKED_LOGPROB
        ]
        for token in {token for token, _ in by_id} - self._spellings.keys():
            self._spellings[token] = await self.decode([token])
        return Reply(
            text=choice.text,
            stop_reason=stop_reason(choice.finish_reason),
            prompt_tokens=reply.usage.prompt_tokens,
            cached_tokens=reply.usage.cached_tokens,
            generated_tokens=reply.usage.completion_tokens,
            logprobs=[(self._spellings[token], logprob) for token, logprob in by_id],
            server=self.url,
        )

    async def close(self) -> None:
        await self._connection.close()


def _pieces(text: str) -> list[str]:
    """Halve a text until /tokenize accepts each piece. A cut changes the count by a token or so."""
    if len(text.encode(errors="replace")) <= LONGEST_TO_TOKENIZE:
        return [text]
    return _pieces(text[: len(text) // 2]) + _pieces(text[len(text) // 2 :])


async def _models(connection: Connection, all_retries: bool = False) -> list[ServedModel]:
    try:
        return parse(Models, await connection.get("/v1/models", all_retries)).data
    except TraceError as error:
        raise RgLocalError(
            f"No vLLM server answers at {connection.root}/v1: {error}. "
            "Check that it is up. The same command then resumes."
        ) from None


def _choose(models: list[ServedModel], settings: EngineSettings) -> ServedModel:
    names = ", ".join(model.id for model in models)
    if settings.served_model:
        for model in models:
            if model.id == settings.served_model:
                return model
        raise RgLocalError(f"The server has no model {settings.served_model}. It has: {names}.")
    if len({model.root or model.id for model in models}) > 1:
        raise RgLocalError(f"The server has several models ({names}). Pick one: --served-model.")
    return models[0]
