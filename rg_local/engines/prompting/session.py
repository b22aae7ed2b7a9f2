"""Sends the queries about one trace to an engine, and checks every reply."""

import asyncio
import contextlib
import copy
import math
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

from rg_local.config.settings import EngineSettings, Settings
from rg_local.engines.base import Engine, Reply, Request
from rg_local.engines.prompting.admission import Admission
from rg_local.engines.prompting.grammar import Grammar
from rg_local.engines.prompting.prompts import Prompts
from rg_local.engines.prompting.thinking_check import check_thinking_is_off
from rg_local.util.concurrency import gather, worker_number
from rg_local.util.errors import RgLocalError, TraceError, one_line
from rg_local.util.progress import Progress
from rg_local.util.records import Usage, digest

T = TypeVar("T")
V = TypeVar("V")

MARKER_TOKENS = 8
"""The allowance for the tokens that end the thinking and the reply."""
REPLICA_WAIT = 120


@dataclass(frozen=True)
class Query(Generic[T, V]):
    """A rendered prompt, with the grammar that its reply must follow."""

    prompt: str
    grammar: Grammar[T]
    content: V
    """The caller's own description of what the prompt shows, such as its window of units."""


class ContextTooSmall(TraceError):
    """Even the smallest form of a query does not fit the judge's context."""


class LlmClient:
    """One engine with its prompts and settings, which all sessions on it share."""

    def __init__(
        self, engine: Engine, engine_settings: EngineSettings, prompts: Prompts, settings: Settings
    ) -> None:
        self.engine = engine
        self.engine_settings = engine_settings
        self.prompts = prompts
        self.settings = settings
        wanted = engine_settings.in_flight
        self.in_flight = min(wanted, engine.max_in_flight or wanted) * engine.replicas
        self.slots = asyncio.Semaphore(self.in_flight)
        self.reserved = Admission(engine).reserved

    @property
    def windows_at_once(self) -> int:
        """How many prompts one long trace may have open. It must leave slots to other traces."""
        cached = (self.engine.cache_tokens or math.inf) / self.engine.identity.context
        return max(1, int(min(self.in_flight // 2, cached)))

    def with_settings(self, settings: Settings) -> Self:
        """A client with other sampling settings, which shares this one's limit on open prompts."""
        other = copy.copy(self)
        other.settings = settings
        return other

    async def start(self) -> dict[str, str]:
        """Start the engine, and test its grammars and template. Returns a server's versions."""
        versions = await self.engine.start()
        await check_replicas(self.engine, self.engine_settings, check_new_replica)
        return versions


class Session:
    """The requests for one stage of one trace. It seeds them, checks them and adds up the cost."""

    def __init__(self, client: LlmClient, text_key: str, progress: Progress) -> None:
        self.prompts = client.prompts
        self.settings = client.settings
        self.thinking_tokens = client.engine_settings.thinking_tokens
        self.context = client.engine.identity.context
        self.usage = Usage()
        self._engine = client.engine
        self._engine_settings = client.engine_settings
        self._text_key = text_key
        self._progress = progress
        self._slots = client.slots
        self._own_slots = asyncio.Semaphore(client.windows_at_once)

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """Hold one of the limited slots for prompts in flight.

        Keep it through all rounds on a prompt, so that the prompt's prefix stays in the engine's
        cache.
        """
        async with self._own_slots, self._slots:
            yield

    async def fits(self, query: Query[T, V]) -> bool:
        """Whether the context holds the prompt and its longest reply."""
        return await self._context_fraction(query) <= 1

    async def fit(
        self, whole: Query[T, V] | None, split: Callable[[int], list[Query[T, V]]], size: int
    ) -> list[Query[T, V]]:
        """Return `whole` if it fits the context, or else `split(budget)` for a budget that fits.

        The budget is in characters. It shrinks from `size`, the number of characters of the trace
        in the whole query. Planning in characters and checking in tokens spares a server one
        request for every unit.
        """
        queries, budget = [whole] if whole else split(size), size
        while True:
            fractions = await gather(self._context_fraction(query) for query in queries)
            if max(fractions) <= 1:
                return queries
            worst = queries[fractions.index(max(fractions))]
            budget = int(0.97 * min(budget, len(worst.prompt)) / max(fractions))
            if budget < 300:
                raise ContextTooSmall(
                    f"the judge's context of {self.context} tokens leaves no room for this trace "
                    "beside the prompt and the reply; raise --context or lower --thinking-tokens"
                )
            queries = split(budget)

    async def sample(self, query: Query[T, V], name: str, draws: range) -> list[T]:
        """Sample one reply for each index in `draws`, as one batch on one shared prefix.

        A draw's index sets its temperature and, together with `name`, its seed.
        """
        temperatures = self.settings.temperatures
        requests = [
            self._request(query, temperatures[draw % len(temperatures)], f"{name}/{draw}")
            for draw in draws
        ]
        return [query.grammar.read(reply.text) for reply in await self._replies(requests)]

    async def most_likely(self, query: Query[T, V]) -> T:
        """Return the parsed reply under greedy decoding."""
        return (await self.most_likely_each([query]))[0]

    async def most_likely_each(self, queries: Sequence[Query[T, V]]) -> list[T]:
        """Do the same for several queries, as one batch."""
        requests = [self._request(query, 0, "greedy") for query in queries]
        replies = zip(queries, await self._replies(requests) if requests else [], strict=True)
        return [query.grammar.read(reply.text) for query, reply in replies]

    async def letter_probabilities(self, prompts: Sequence[str], letters: str) -> list[list[float]]:
        """For each prompt, return the probability that the reply is each of the letters."""
        # A letter can have two tokens, and vLLM reports at most 20 by default.
        top = max(10, 2 * len(letters))
        requests = [
            Request(prompt, f"[{letters}]", max_tokens=1, temperature=0, seed=0, logprobs=top)
            for prompt in prompts
        ]
        return [_letter_probabilities(reply, letters) for reply in await self._replies(requests)]

    def _max_tokens(self, grammar: Grammar[T]) -> int:
        return grammar.longest + self.thinking_tokens + MARKER_TOKENS

    async def _context_fraction(self, query: Query[T, V]) -> float:
        """Return the fraction of the context that the prompt and the longest reply would take."""
        prompt_tokens = await self._engine.count_tokens(query.prompt)
        return (prompt_tokens + self._max_tokens(query.grammar)) / self.context

    def _request(self, query: Query[T, V], temperature: float, name: str) -> Request:
        return Request(
            prompt=query.prompt,
            regex=query.grammar.regex,
            max_tokens=self._max_tokens(query.grammar),
            temperature=temperature,
            # Hashed, because with seed + i the runs with nearby seeds would share samples.
            seed=int(digest([self.settings.seed, self._text_key, name])[:15], 16),
        )

    async def _replies(self, requests: Sequence[Request]) -> list[Reply]:
        replies = await self._engine.ask_constrained(requests)
        self._progress.replied(len(replies), sum(reply.generated_tokens for reply in replies))
        faults = [_fault(reply, r.regex) for reply, r in zip(replies, requests, strict=True)]
        for reply, fault in zip(replies, faults, strict=True):
            self.usage += Usage(
                requests=1,
                invalid_replies=fault is not None,
                prompt_tokens=reply.prompt_tokens,
                cached_tokens=reply.cached_tokens,
                generated_tokens=reply.generated_tokens,
            )
        if fault := next(filter(None, faults), None):
            # It is this trace's failure only if the engine still gives sound replies at all.
            await check_own_replica(self._engine, self._engine_settings)
            raise TraceError(fault)
        return replies


def _letter_probabilities(reply: Reply, letters: str) -> list[float]:
    # A vocabulary can spell one letter with two tokens. Masked tokens come to 0.
    masses = [sum(math.exp(p) for token, p in reply.logprobs if token == x) for x in letters]
    if not sum(masses) > 0:
        raise TraceError(
            "the engine gave no log-probabilities; direct edges and questions need them"
        )
    return [mass / sum(masses) for mass in masses]


def _fault(reply: Reply, regex: str) -> str | None:
    """Say what is wrong with a reply, or return None if it matches the regex."""
    if reply.stop_reason == "error":
        return (
            "the engine gave up on a request, most likely because compiling its grammar timed "
            "out; start vLLM with VLLM_REGEX_COMPILATION_TIMEOUT_S=600"
        )
    if re.fullmatch(regex, reply.text):
        return None
    cut = ", or cuts replies short" if reply.stop_reason == "length" else ""
    return (
        f"the engine ignores the output constraint{cut}: it replied {one_line(reply.text, 80)!r}. "
        "It must be vLLM 0.32 or later, with nothing in between that drops `structured_outputs`. "
        "A judge that always thinks needs --thinking-tokens"
    )


async def check_replicas(
    engine: Engine,
    settings: EngineSettings,
    check: Callable[[Engine, EngineSettings], Awaitable[None]],
) -> None:
    """Run a check on every replica, so that a faulty one stops a run before it takes a trace."""
    if engine.replicas == 1:
        return await check(engine, settings)

    async def check_one(replica: int) -> None:
        worker_number.set(replica)
        # A replica that hangs must not keep the others idle. Its later replies are still checked.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(min(settings.timeout, REPLICA_WAIT)):
                await check(engine, settings)

    await gather(map(check_one, range(engine.replicas)))


async def check_new_replica(engine: Engine, settings: EngineSettings) -> None:
    """Test this worker's replica before its first use: its grammars, and its chat template."""
    await check_own_replica(engine, settings)
    if not settings.thinking_tokens:
        await check_thinking_is_off(engine, settings)


async def check_own_replica(engine: Engine, settings: EngineSettings) -> None:
    """Send this worker's replica a test request, and raise if it ignores the grammar."""
    request = Request(
        prompt="Say hello.",
        regex=r'\{"constrained":[01]\}',
        max_tokens=32 + settings.thinking_tokens + MARKER_TOKENS,
        temperature=0,
        seed=0,
    )
    try:
        [reply] = await engine.ask_constrained([request])
        fault, where = _fault(reply, request.regex), f" at {reply.server}" if reply.server else ""
    except (TraceError, RuntimeError) as error:
        fault, where = one_line(error, 600), ""
    if fault:
        raise RgLocalError(f"The judge{where} failed a test request: {fault}.")
