"""Several servers with one model, as one engine.

Each worker keeps to one server, and takes a new trace only when it has finished the last. So a
trace stays with the server that has its prefix cached, and a faster server gets more traces.
"""

import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import Self, TypeVar

from rg_local.config.settings import ChatPrompt, EngineSettings
from rg_local.engines.base import Branch, BranchReply, Completion, Rendered, Reply, Request
from rg_local.engines.http import Unavailable, check_url
from rg_local.engines.server import ServerEngine
from rg_local.util.concurrency import gather, worker_number
from rg_local.util.errors import RgLocalError

log = logging.getLogger(__name__)

T = TypeVar("T")


class ServerPool:
    """An engine that spreads requests over identical servers, and fails over between them."""

    max_in_flight: int | None = None
    cache_tokens: int | None = None

    def __init__(self, servers: Sequence[ServerEngine]) -> None:
        self.identity = servers[0].identity
        self.replicas = len(servers) * min(server.replicas for server in servers)
        self._servers, self._alive = servers, list(servers)

    @classmethod
    async def connect(cls, urls: Sequence[str], settings: EngineSettings) -> Self:
        """Connect to the servers that answer, and check that they serve the same model."""

        async def reach(url: str) -> ServerEngine | RgLocalError:
            try:
                return await ServerEngine.connect(url, settings)
            except RgLocalError as error:
                return error

        for url in urls:
            check_url(url)
        found = await gather(map(reach, urls))
        servers = [result for result in found if isinstance(result, ServerEngine)]
        errors = dict.fromkeys(str(result) for result in found if isinstance(result, RgLocalError))
        if not servers:
            raise RgLocalError("\n".join(errors))
        for error in errors:
            log.warning("%s\nThe other servers go on without it.", error)
        pool = cls(servers)
        if other := next((server for server in servers if server.identity != pool.identity), None):
            await pool.close()
            raise RgLocalError(
                f"The servers differ, so their results cannot be mixed: {_describe(servers[0])}, "
                f"and {_describe(other)}. Start them alike. If only the folder of the weights "
                "differs, vouch for them with --revision LABEL."
            )
        return pool

    async def _ask(self, call: Callable[[ServerEngine], Awaitable[T]]) -> T:
        """Run a call on this worker's server, and move to another server if that one fails."""
        number, second_try = worker_number.get(), False
        while True:
            server = self._servers[number % len(self._servers)]
            if server not in self._alive:
                server = self._alive[number // len(self._servers) % len(self._alive)]
            # A data-parallel server picks an engine by a worker's number among its own workers.
            own_number = worker_number.set(worker_number.get() // len(self._servers))
            try:
                return await call(server)
            except Unavailable:
                # A server that only fails is the quickest of all, and would get every trace.
                others = [other for other in self._alive if other is not server]
                if second_try or not others:
                    raise
                number, second_try = self._servers.index(others[number % len(others)]), True
            except RgLocalError as error:
                if self._alive == [server]:
                    raise
                if server in self._alive:
                    self._alive.remove(server)
                    log.warning("%s\nThe other servers take over its work.", error)
            finally:
                worker_number.reset(own_number)

    async def start(self) -> dict[str, str]:
        found = await gather(server.start() for server in self._servers)
        self.cache_tokens = min(filter(None, (s.cache_tokens for s in self._servers)), default=None)
        names = {name for versions in found for name in versions}
        return {name: ", ".join(sorted({v[name] for v in found if name in v})) for name in names}

    async def count_tokens(self, prompt: str) -> int:
        return await self._ask(lambda server: server.count_tokens(prompt))

    async def ask_constrained(self, requests: Sequence[Request]) -> list[Reply]:
        return await self._ask(lambda server: server.ask_constrained(requests))

    async def ask_freely(self, prompt: str, max_tokens: int) -> Reply:
        return await self._ask(lambda server: server.ask_freely(prompt, max_tokens))

    async def render(self, prompt: ChatPrompt, thinking: bool) -> Rendered:
        return await self._ask(lambda server: server.render(prompt, thinking))

    async def generate(self, request: Completion) -> Reply:
        return await self._ask(lambda server: server.generate(request))

    async def encode(self, text: str) -> list[int]:
        return await self._ask(lambda server: server.encode(text))

    async def decode(self, tokens: Sequence[int]) -> str:
        return await self._ask(lambda server: server.decode(tokens))

    async def continue_branches(self, branches: Sequence[Branch]) -> list[BranchReply]:
        return await self._ask(lambda server: server.continue_branches(branches))

    async def close(self) -> None:
        await gather(server.close() for server in self._servers)


def _describe(server: ServerEngine) -> str:
    identity = server.identity
    counting = ", without /tokenize" if "tokenizer" in identity.options else ""
    return f"{server.url} has {identity.model} with a context of {identity.context}{counting}"
